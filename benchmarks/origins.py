"""How often a random amount has an origin, and a right value none: python -m benchmarks.origins RUNS BFCL

RUNS is a folder of scored runs in OpenAI's message format. BFCL is JSON Lines with question, tools and call.
With --live URL MODEL --cache FILE, a model answers 100 of the cases, with and without `careful`.
"""

import argparse
import random
from collections.abc import Iterator
from pathlib import Path

from langchain_core.messages import SystemMessage
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver

from benchmarks.claims import CASUAL, messages_of
from benchmarks.common import print_table, read_lines
from benchmarks.real_model.proxy import Proxy
from benchmarks.recordings import Conversation, Turn, casual, recorded
from surefoot import Limits, ToolPolicy, build_agent, chat_model
from surefoot.models.replies import legal_name
from surefoot.testing import ScriptedModel, call

AMOUNTS = {
    "with cents, up to 500": lambda draw: draw.randint(100, 50_000) / 100,
    "whole, up to 500": lambda draw: draw.randint(2, 500),
    "round, up to 500": lambda draw: draw.randint(1, 50) * 10,
}


def stubs(functions: list[dict], ran: list, direct: bool = False) -> list[StructuredTool]:
    def stub(function: dict) -> StructuredTool:
        def record(**args: object) -> str:
            ran.append({"name": function["name"], "arguments": args})
            return "recorded"

        about = {"name": function["name"], "description": function.get("description", "")}
        return StructuredTool(**about, args_schema=function["parameters"], func=record, return_direct=direct)

    return [stub(function) for function in functions]


class Replayer:
    """Puts one recorded call through a careful agent."""

    def __init__(self, functions: list[dict]) -> None:
        self.model = ScriptedModel([])
        tools = stubs(functions, [], direct=True)
        self.agent = build_agent(self.model, tools, system_prompt="", careful=True)

    def complaint(self, history: list, name: str, args: dict) -> str | None:
        self.model.requests.clear()
        self.model.script[:] = [call(legal_name(name), **args)]
        result = self.agent.invoke({"messages": history})["report"]["calls"][0]["result"]
        return result if "neither the user nor a tool" in result else None


def random_amounts(sets: dict[str, list[Conversation]]) -> None:
    """At each turn that made a change, try paying amounts that nobody meant. The approval gives their origins."""
    draw, model = random.Random(0), ScriptedModel([])
    tools = stubs([{"name": "pay", "parameters": {"additionalProperties": True}}], [])
    policies = {"pay": ToolPolicy(needs_approval=True)}
    agent = build_agent(model, tools, system_prompt="", policies=policies, checkpointer=InMemorySaver())
    rows = [["", "amount", "tried", "stated somewhere", "follows from a sum"]]
    for name, conversations in sets.items():
        origins: dict[str, list[dict]] = {kind: [] for kind in AMOUNTS}
        for history in histories(conversations):
            model.requests.clear()
            model.script[:] = [[call("pay", amounts=[one(draw) for _ in range(10)]) for one in AMOUNTS.values()]]
            (pause,) = agent.invoke({"messages": history}, {"configurable": {"thread_id": "t"}})["__interrupt__"]
            agent.checkpointer.delete_thread("t")
            for kind, found in zip(AMOUNTS, pause.value["origins"], strict=True):
                origins[kind] += found
        for kind, found in origins.items():
            sums = sum("sum" in origin for origin in found)
            stated = sum(origin["origin"] != "nowhere" for origin in found) - sums
            rows.append([name, kind, len(found), f"{stated / len(found):.1%}", f"{sums / len(found):.1%}"])
    print_table(rows)


def histories(conversations: list[Conversation]) -> Iterator[list]:
    """Each conversation up to each turn that made a change, with that turn's lookups."""
    for conversation in conversations:
        history: list = [SystemMessage(conversation.system)]
        for number, turn in enumerate(conversation.turns):
            if turn.has_changed:
                yield [*history, *messages_of(Turn(turn.user, turn.without_changes), number)]
            history += messages_of(turn, number)


def accepted_calls(cases: list[dict], show: bool) -> None:
    """Every tool counts as having side effects here, which is the worst case."""
    wanted = [case for case in cases if case["call"]]
    sent_back = 0
    for case in wanted:
        replayer = Replayer([tool["function"] for tool in case["tools"]])
        complaint = replayer.complaint([("user", case["question"])], case["call"]["name"], case["call"]["arguments"])
        sent_back += bool(complaint)
        if complaint and show:
            print(case["id"], complaint[42:-40], "<-", case["question"][:200])
    print_table([["accepted calls", "sent back"], [len(wanted), sent_back]])


def is_right(case: dict, ran: list[dict]) -> bool:
    """The wanted call with at least the wanted arguments, and no other. Letter case is forgiven."""
    if not case["call"]:
        return not ran
    if [each["name"] for each in ran] != [case["call"]["name"]]:
        return False
    given = ran[0]["arguments"]
    pairs = [(value, given.get(name)) for name, value in case["call"]["arguments"].items()]
    return all(wanted == got or str(wanted).lower() == str(got).lower() for wanted, got in pairs)


def live(cases: list[dict], url: str, name: str) -> None:
    right = {False: [], True: []}
    for case in cases:
        for careful, scores in right.items():
            ran: list[dict] = []
            tools = stubs([tool["function"] for tool in case["tools"]], ran, direct=True)
            limits = Limits(max_turns=3, max_output_tokens=120, timeout=900)
            agent = build_agent(chat_model(name, base_url=url, temperature=0), tools, limits=limits, careful=careful)
            agent.invoke({"messages": [("user", case["question"])]})
            scores.append(is_right(case, ran))
    pairs = list(zip(right[False], right[True], strict=True))
    counts = [len(cases), sum(right[False]), sum(right[True]), pairs.count((True, False)), pairs.count((False, True))]
    print_table([["cases", "right", "right when careful", "lost", "gained"], counts])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path)
    parser.add_argument("bfcl", type=Path)
    parser.add_argument("--live", nargs=2, metavar=("URL", "MODEL"))
    parser.add_argument("--cache", type=Path, default=Path("replies.jsonl"))
    parser.add_argument("--show", action="store_true", help="print each value that was sent back")
    arguments = parser.parse_args()
    cases = read_lines(arguments.bfcl)
    if arguments.live:
        url, name = arguments.live
        live(random.Random(0).sample(cases, 100), Proxy(url, arguments.cache).url, name)
        return
    successful = [each for each in recorded(arguments.runs) if each.is_successful]
    random_amounts({"casual": casual(CASUAL), "recorded": successful})
    accepted_calls(cases, arguments.show)


if __name__ == "__main__":
    main()
