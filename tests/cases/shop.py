"""A small shop, and a model for it that follows a table."""

from surefoot import ToolPolicy, build_agent, evaluate
from surefoot.testing import ScriptedModel, call
from tests.helpers import FAST

LOOK, CANCEL, REFUND = call("get_order", order_id=7), call("cancel_order", order_id=7), call("refund", order_id=7)
GOOD = [LOOK, "Order 7 is pending.", CANCEL, "Order 7 is Cancelled."]
TURNS = ["Where is order 7?", "Cancel it."]


class Shop:
    def __init__(self):
        self.ran = []

    def agent(self, script, policies=None, **options):
        def get_order(order_id: int) -> dict:
            self.ran.append("get_order")
            return {"status": "pending"}

        def cancel_order(order_id: int, reason: str = "none") -> str:
            if order_id == 0:
                raise ValueError("no such order")
            self.ran.append("cancel_order")
            return "cancelled"

        def refund(order_id: int) -> str:
            self.ran.append("refund")
            return "refunded"

        own = {"get_order": ToolPolicy(idempotent=True), "cancel_order": ToolPolicy(needs_approval=True)}
        self.model = ScriptedModel(script)
        tools = [get_order, cancel_order, refund]
        return build_agent(self.model, tools, policies=own | (policies or {}), limits=FAST, **options)


def case(expect, **more):
    return {"id": "late", "turns": TURNS, "approve": True, "expect": expect, **more}


def run(script, cases, **options):
    return evaluate(Shop().agent(script), cases if isinstance(cases, list) else [cases], progress=None, **options)


def failed_checks(result):
    return [problem["check"] for failure in result["cases"][0]["failures"] for problem in failure["problems"]]


TOOLS_FILE = '''
from pathlib import Path
from surefoot import ToolPolicy

ORDERS = {7: "pending"}


def get_order(order_id: int) -> str:
    """Look an order up."""
    return ORDERS[order_id]


def cancel_order(order_id: int) -> str:
    """Cancel an order."""
    if ORDERS[order_id] != "pending":
        raise ValueError("it is not pending")
    ORDERS[order_id] = "cancelled"
    with Path(__file__).with_name("ran.txt").open("a") as file:
        file.write("cancel\\n")
    return "cancelled"


def refund(order_id: int) -> str:
    """Refund an order."""
    return "refunded"


TOOLS = [get_order, cancel_order, refund]
POLICIES = {"get_order": ToolPolicy(idempotent=True), "cancel_order": ToolPolicy(needs_approval=True)}
'''
