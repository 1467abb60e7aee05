"""The agent whose unfinished threads are stored in the folders named `N-unfinished`."""

from langgraph.types import interrupt

from surefoot import Limits, ToolPolicy, build_agent, open_threads
from surefoot.testing import ScriptedModel

QUESTION = "Pay the bill, and where do I keep my API key?"


def shop(script, docs, enter):
    """`enter` gets the name of each tool that starts."""

    def look(item: str) -> str:
        enter("look")
        return f"{item} costs 5"

    def slow_look(item: str) -> str:
        enter("slow_look")
        return f"{item} is in stock"

    def pay(amount: int) -> str:
        enter("pay")
        return f"paid {amount}"

    def refund(amount: int) -> str:
        enter("refund")
        return f"refunded {amount}"

    def sign() -> str:
        name = interrupt("Who signs?")
        enter("sign")
        return f"signed by {name}"

    policies = {name: ToolPolicy(idempotent=True) for name in ("look", "slow_look")}
    policies["refund"] = ToolPolicy(needs_approval=True)
    model, tools = ScriptedModel(script), [look, slow_look, pay, refund, sign]
    limits = Limits(max_turns=4, retry_delay=0)
    return build_agent(model, tools, policies=policies, limits=limits, docs=docs, checkpointer=open_threads()), model
