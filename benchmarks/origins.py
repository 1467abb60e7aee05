"""How often a right value is called invented: python -m benchmarks.origins RUNS BFCL [--live URL MODEL --cache FILE]

RUNS is a folder of scored runs in OpenAI's message format. BFCL is JSON Lines with question, tools and call.
With --live, a model answers 100 of the cases, with and without `careful`.
"""

import argparse
import json
import random
import re
from pathlib import Path

from langchain_core.messages import AIMessage, ToolMessage, convert_to_messages
from langchain_core.tools import StructuredTool

from benchmarks.common import print_table, read_lines
from benchmarks.real_model.proxy import Proxy
from surefoot import Limits, ToolPolicy, build_agent, chat_model
from surefoot.models.replies import legal_name
from surefoot.testing import ScriptedModel, call

READS = re.compile(r"(get|find|search|list|check|can|run)_|calculate$|think$")  # how the runs' tools are named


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

    def __init__(self, functions: list[dict], read_only: list[str]) -> None:
        self.model = ScriptedModel([])
        policies = dict.fromkeys(read_only, ToolPolicy(idempotent=True))
        tools = stubs(functions, [], direct=True)
        self.agent = build_agent(self.model, tools, system_prompt="", policies=policies, careful=True)

    def complaint(self, history: list, name: str, args: dict) -> str | None:
        self.model.requests.clear()
        self.model.script[:] = [call(legal_name(name), **args)]
        result = self.agent.invoke({"messages": history})["report"]["calls"][0]["result"]
        return result if "neither the user nor a tool" in result else None


def replay_runs(folder: Path, show: bool) -> None:
    rows = [["successful runs of", "calls", "with side effects", "sent back"]]
    for file in sorted(folder.glob("*.jsonl")):
        runs = [run for run in read_lines(file) if run["environment_score"] == 1]
        names = {
            made["function"]["name"] for run in runs for m in run["messages"] for made in m.get("tool_calls") or ()
        }
        schemas = file.with_suffix(".tools.json")
        functions = [tool["function"] for tool in json.loads(schemas.read_text())] if schemas.exists() else []
        functions += [{"name": name, "parameters": {}} for name in names - {each["name"] for each in functions}]
        replayer = Replayer(functions, [each["name"] for each in functions if READS.match(each["name"])])
        calls = writes = sent_back = 0
        for run in runs:
            messages = _with_unique_ids(convert_to_messages(run["messages"]))
            for position, message in enumerate(messages):
                for made in getattr(message, "tool_calls", ()):
                    calls += 1
                    if READS.match(made["name"]):
                        continue
                    writes += 1
                    complaint = replayer.complaint(messages[:position], made["name"], made["args"])
                    sent_back += bool(complaint)
                    if complaint and show:
                        print(run["id"], made["name"], complaint[42:-40])
        rows.append([file.stem, calls, writes, sent_back])
    totals = [sum(row[column] for row in rows[1:]) for column in (1, 2, 3)]
    print_table([*rows, ["all", *totals]])


def _with_unique_ids(messages: list) -> list:
    """Some recordings use one id many times, so calls and results are paired by position."""
    waiting = []
    for position, message in enumerate(messages):
        if isinstance(message, AIMessage):
            for slot, made in enumerate(message.tool_calls):
                made["id"] = f"c{position}_{slot}"
            waiting = [made["id"] for made in message.tool_calls]
        elif isinstance(message, ToolMessage) and waiting:
            message.tool_call_id = waiting.pop(0)
    return messages


def accepted_calls(cases: list[dict], show: bool) -> None:
    """Every tool counts as having side effects here, which is the worst case."""
    wanted = [case for case in cases if case["call"]]
    sent_back = 0
    for case in wanted:
        replayer = Replayer([tool["function"] for tool in case["tools"]], [])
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
    replay_runs(arguments.runs, arguments.show)
    accepted_calls(cases, arguments.show)


if __name__ == "__main__":
    main()
