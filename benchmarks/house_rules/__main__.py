"""House rules as text, as declared rules, and under forge: python -m benchmarks.house_rules URL MODEL --cache FILE"""

import argparse
import json
import subprocess
from functools import partial
from pathlib import Path

from langchain_core.tools import StructuredTool

from benchmarks.common import print_table
from benchmarks.house_rules.tasks import FORMS, MAX_OUTPUT_TOKENS, MAX_TURNS, SETS, SYSTEM, Task, tasks_of
from benchmarks.real_model.proxy import Proxy
from surefoot import Limits, Requires, ToolPolicy, build_agent, chat_model

LIMITS = Limits(max_turns=MAX_TURNS, max_output_tokens=MAX_OUTPUT_TOKENS, timeout=900, retry_delay=0)


class CappingProxy(Proxy):
    def reply_to(self, body: dict) -> tuple[int, dict]:
        """forge sets no cap on the output itself."""
        return super().reply_to({"max_tokens": MAX_OUTPUT_TOKENS} | body)


def attempt(task: Task, url: str, model: str, *, as_text: bool, declared: bool, verbose: bool) -> None:
    tools = [
        StructuredTool(name=name, description=about, args_schema=schema, func=partial(task.run, name))
        for name, (about, schema) in task.tools.items()
    ]
    name, allows, _ = task.job.state
    rule = Requires(task.lookup, [task.key], lambda record, args: record[name] == allows, task.condition)
    agent = build_agent(
        chat_model(model, base_url=url, temperature=0),
        tools,
        system_prompt=task.rules_as_text if as_text else SYSTEM,
        policies={task.lookup: ToolPolicy(idempotent=True), task.job.change: ToolPolicy(requires=[rule] * declared)},
        required=[task.job.closing] * declared,
        limits=LIMITS,
    )
    state = agent.invoke({"messages": [("user", task.question)]})
    if verbose:
        print(task.question, task.verdict(), state["report"]["stop_reason"], flush=True)
        for record in state["step_records"]:
            if (
                record["node"] in ("act", "remind")
                or "rejected" in record
                or record["edge"] == "plan" != record["node"]
            ):
                print("   ", record["node"], record["why"][:140], repr(record.get("rejected", ""))[:140])


def under_forge(tasks: list[Task], python: str, *arguments: str) -> None:
    command = [python, "-m", "benchmarks.house_rules.under_forge", *arguments]
    lines = subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines()
    for task, line in zip(tasks, lines, strict=True):
        task.calls = [tuple(call) for call in json.loads(line)]


def row_for(name: str, tasks: list[Task], tokens: int) -> list[object]:
    verdicts = [task.verdict() for task in tasks]
    by_form = [sum(task.verdict()["finished"] for task in tasks if task.form == form) for form in FORMS]
    counts = [sum(verdict[what] for verdict in verdicts) for what in ("finished", "broke a rule", "closed")]
    return [name, *counts, *by_form, tokens // len(tasks)]


WAYS = {"text": (True, False), "declared": (False, True), "both": (True, True)}
FORGE_WAYS = ["forge", "forge, nudged"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("model")
    parser.add_argument("--cache", type=Path, required=True, help="Replies are kept here, so a run resumes.")
    parser.add_argument("--set", choices=SETS, default="held-out")
    parser.add_argument("--ways", nargs="*", choices=WAYS, default=list(WAYS))
    parser.add_argument("--forge", metavar="PYTHON", help="An interpreter that has forge-guardrails.")
    parser.add_argument("--verbose", action="store_true")
    arguments = parser.parse_args()

    proxy = CappingProxy(arguments.url, arguments.cache)
    rows = [["", f"finished, of {len(tasks_of(arguments.set))}", "broke a rule", "closed", *FORMS, "tokens a task"]]
    for way in [*arguments.ways, *FORGE_WAYS * bool(arguments.forge)]:
        tasks, before = tasks_of(arguments.set), proxy.tokens
        if way in FORGE_WAYS:
            under_forge(tasks, arguments.forge, proxy.url, arguments.model, arguments.set, way)
        for task in tasks if way in WAYS else ():
            as_text, declared = WAYS[way]
            attempt(task, proxy.url, arguments.model, as_text=as_text, declared=declared, verbose=arguments.verbose)
        rows.append(row_for(way, tasks, proxy.tokens - before))
    print_table(rows)


if __name__ == "__main__":
    main()
