"""Turns and tokens of one job on 50 items, with and without `code=True`: python -m benchmarks.code_job

The job: look at each order, and refund those that came late. The models are scripted, so this is what each way costs
when it is done without a mistake. Tokens are LangChain's approximate count of the requests and the replies.
"""

import json

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.messages.utils import count_tokens_approximately
from langchain_core.outputs import ChatGeneration, ChatResult

from surefoot import Limits, ToolPolicy, build_agent

ORDERS = range(1000, 1050)
LATE = [number for number in ORDERS if number % 5 == 0]
CODE = """for number in list_orders():
    if get_order(number)["days_late"] > 3:
        refund(number)"""


def list_orders() -> list[int]:
    """List the numbers of the open orders."""
    return list(ORDERS)


def get_order(number: int) -> dict:
    """Look up one order."""
    lines = [{"sku": f"A-{number}-{line}", "name": "Desk lamp", "quantity": 2, "price": 19.5} for line in range(4)]
    return {"number": number, "city": "Leeds", "lines": lines, "days_late": 6 if number in LATE else 0}


def refund(number: int) -> str:
    """Refund one order."""
    return f"Refunded {number}."


class Counting(BaseChatModel):
    turns: list
    tools: list
    sent: list
    _llm_type = "counting"

    def bind_tools(self, tools, **kwargs):
        self.tools = list(tools)
        return self

    def _generate(self, messages, stop=None, run_manager=None, **kwargs):
        turn = len(self.sent)
        calls = [{"name": name, "args": args, "id": f"c{turn}-{n}"} for n, (name, args) in enumerate(self.turns[turn])]
        reply = AIMessage("" if calls else "The late orders are refunded.", tool_calls=calls)
        schemas = len(json.dumps(self.tools, default=str)) // 4
        self.sent.append((count_tokens_approximately(messages) + schemas, count_tokens_approximately([reply])))
        return ChatResult(generations=[ChatGeneration(message=reply)])


def main() -> None:
    listing = [("list_orders", {})]
    looks = [("get_order", {"number": number}) for number in ORDERS]
    refunds = [("refund", {"number": number}) for number in LATE]
    ways = {
        "one call a turn": [[each] for each in listing + looks + refunds],
        "parallel calls": [listing, looks, refunds],
        "code=True": [[("run_python", {"code": CODE})]],
    }
    print("| way | model turns | input tokens | output tokens | refunds | seconds |\n" + "| --- " * 6 + "|")
    for way, turns in ways.items():
        model = Counting(turns=[*turns, []], tools=[], sent=[])
        agent = build_agent(
            model,
            [list_orders, get_order, refund],
            policies=dict.fromkeys(["list_orders", "get_order"], ToolPolicy(idempotent=True)),
            limits=Limits(max_turns=100, max_calls=100),
            code=way == "code=True",
        )
        report = agent.invoke({"messages": [("user", "Refund the open orders that are over 3 days late.")]})["report"]
        assert sorted(each["args"]["number"] for each in report["effects"]) == LATE, report["unfinished"]
        read, written = map(sum, zip(*model.sent, strict=True))
        seconds = report["metrics"]["seconds"]
        print(f"| {way} | {len(model.sent)} | {read:,} | {written:,} | {len(report['effects'])} | {seconds:.1f} |")


if __name__ == "__main__":
    main()
