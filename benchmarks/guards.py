"""Replay recorded runs of real models through the real graph: python -m benchmarks.guards DATA

DATA holds *.jsonl files of scored runs, each perhaps beside its *.tools.json. Each user message is one run of the
agent, with the recorded replies and results. No tool has a policy, as for a user who sets none.
"""

import argparse
import json
from collections import Counter
from pathlib import Path

from langchain_core.messages import AIMessage
from langchain_core.tools import StructuredTool

from benchmarks.common import print_table, read_lines
from benchmarks.recordings import functions_of
from surefoot import Limits, build_agent
from surefoot.testing import ScriptedModel


def exchanges(messages: list[dict]) -> list[list[dict]]:
    """What follows each user message."""
    found: list[list[dict]] = []
    for message in messages:
        if message["role"] == "user":
            found.append([])
        elif found:
            found[-1].append(message)
    return [exchange for exchange in found if exchange]


class Replayer:
    def __init__(self, functions: list[dict], limits: Limits) -> None:
        self.model, self.results = ScriptedModel([]), []
        self.agent = build_agent(self.model, map(self._tool, functions), limits=limits)

    def _tool(self, function: dict) -> StructuredTool:
        def recorded(**args: object) -> str:
            return next(text for name, given, text in self.results if (name, given) == (function["name"], args))

        return StructuredTool(name=function["name"], description="-", args_schema=function["parameters"], func=recorded)

    def _step(self, exchange: list[dict], position: int):
        asked = [call["function"] for call in exchange[position].get("tool_calls") or ()]
        calls = [{"name": f["name"], "args": json.loads(f["arguments"]), "id": None} for f in asked]

        def reply(_: object) -> AIMessage:
            results = (message["content"] for message in exchange[position + 1 :])
            self.results = [(call["name"], call["args"], next(results, "")) for call in calls]
            return AIMessage(exchange[position]["content"] or "", tool_calls=calls)

        return reply

    def replay(self, run: dict) -> tuple[str | None, int]:
        """Why it was stopped, if it was, and how many of its recorded calls were never reached."""
        left = sum(message["role"] == "tool" for message in run["messages"])
        for exchange in exchanges(run["messages"]):
            steps = [self._step(exchange, n) for n, message in enumerate(exchange) if message["role"] == "assistant"]
            self.model.script[:], self.model.requests[:] = [*steps, "The recording ends here."], []
            report = self.agent.invoke({"messages": [("user", "Go on.")]})["report"]
            if report["stop_reason"]:
                return report["stop_reason"], left - report["metrics"]["tool_calls"]
            left -= sum(message["role"] == "tool" for message in exchange)
        return None, 0


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    sets = {path: read_lines(path) for path in sorted(parser.parse_args().data.glob("*.jsonl"))}
    rows: list[list[object]] = [
        ["limits", "successful runs stopped", "failed runs stopped", "their calls saved", "reasons"]
    ]
    for name, limits in (("default", Limits()), ("classroom", Limits.classroom())):
        outcomes = []
        for path, runs in sets.items():
            replayer = Replayer(functions_of(path, runs), limits)
            outcomes += [(run["environment_score"] >= 0.9, *replayer.replay(run)) for run in runs]
        good, bad = ([each for each in outcomes if each[0] == kind] for kind in (True, False))
        stopped = [f"{sum(bool(reason) for _, reason, _ in side)} of {len(side)}" for side in (good, bad)]
        reasons = ", ".join(
            f"{reason} {count}" for reason, count in Counter(r for _, r, _ in outcomes if r).most_common()
        )
        rows.append([name, *stopped, sum(saved for _, _, saved in bad), reasons])
    print_table(rows)


if __name__ == "__main__":
    main()
