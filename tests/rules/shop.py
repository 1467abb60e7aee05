"""A small shop for the tests of rules and undo."""

from langgraph.checkpoint.memory import InMemorySaver

from surefoot import Requires, ToolPolicy, build_agent
from surefoot.testing import ScriptedModel
from tests.helpers import FAST

ONLY_PENDING = "Only a pending order can be cancelled."
PENDING = Requires(
    "get_order", same=["order_id"], check=lambda order, args: order["status"] == "pending", message=ONLY_PENDING
)
READS = ToolPolicy(idempotent=True)


class Shop:
    """`ran` lists each tool that was entered, with its order."""

    def __init__(self):
        self.orders = {7: "pending", 8: "shipped", 9: "pending"}
        self.ran = []

    def get_order(self, order_id: int) -> dict:
        self.ran.append(("get_order", order_id))
        return {"id": order_id, "status": self.orders[order_id]}

    def cancel_order(self, order_id: int, reason: str = "") -> str:
        self.ran.append(("cancel_order", order_id))
        self.orders[order_id] = "cancelled"
        return "cancelled"

    def ship_order(self, order_id: int) -> str:
        self.ran.append(("ship_order", order_id))
        self.orders[order_id] = "shipped"
        return "shipped"

    def write_summary(self, text: str) -> str:
        self.ran.append(("write_summary", text))
        return "written"

    @property
    def tools(self):
        return [self.get_order, self.cancel_order, self.ship_order, self.write_summary]

    @property
    def cancelled(self):
        return [order for tool, order in self.ran if tool == "cancel_order"]

    def agent(self, *script, policies=(), tools=None, **options):
        self.model = ScriptedModel(script)
        policies = {"get_order": READS, "cancel_order": ToolPolicy(requires=[PENDING]), **dict(policies)}
        options = {"checkpointer": InMemorySaver(), "limits": FAST, **options}
        return build_agent(self.model, tools or self.tools, policies=policies, **options)


def made(report):
    return [(call["tool"], call["outcome"]) for call in report["calls"]]
