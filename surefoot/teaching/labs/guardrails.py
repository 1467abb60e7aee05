"""Loops, broken replies, limits and the four recoveries. `--scenario` chooses one."""

from typing import Any

from surefoot import ToolPolicy, TransientError, build_agent
from surefoot.teaching.labs import Lab
from surefoot.testing import call

GOOD, BROKEN = call("stock", item="pens"), call("stock", '{"item": "pens",,}')


def run(lab: Lab) -> None:
    report = SCENARIOS[lab.scenario](lab)
    if report["status"] == "stopped":
        lab.check(
            report["unfinished"] and report["next_step"] in report["answer"],
            "The stop lists what was done, what was not, and a next step.",
        )


def ask(lab: Lab, *script: Any, outages: int = 0, **policy: Any) -> tuple[Any, int]:
    """Gives the report, and how often `stock` really ran."""
    attempts = []

    def stock(item: str) -> str:
        """Count an item in the warehouse."""
        attempts.append(item)
        if len(attempts) <= outages:
            raise TransientError(lab.pick("the warehouse does not answer"))
        return "12"

    def last_count(item: str) -> str:
        """Get yesterday's count of an item. Use it only if stock is down."""
        return lab.pick("11 (yesterday)")

    tools = [stock, last_count] if "fallback" in policy else [stock]
    agent = build_agent(lab.model(*script), tools, policies={"stock": ToolPolicy(**policy)}, limits=lab.limits)
    return lab.ask(agent, "How many pens are in stock?"), len(attempts)


def echo(messages: list[Any]) -> str:
    return str(messages[-1].text.splitlines()[0])


def repeat(lab: Lab) -> Any:
    lab.say("This model asks for the same call again and again.")
    report, attempts = ask(lab, *[GOOD] * 6)
    caught = (report["stop_reason"], report["metrics"]["turns"]) == ("repeated_action", 2)
    lab.check(caught, "The repeat was caught in turn 2.", offline_only=True)
    lab.check(attempts == 1, "The tool ran once.", offline_only=True)
    return report


def malformed(lab: Lab) -> Any:
    lab.say(
        "The first call's arguments are broken JSON. The error is returned to the model.",
    )
    report, _ = ask(lab, BROKEN, GOOD, echo)
    fixed = [made["outcome"] for made in report["calls"]] == ["rejected", "ok"] and not report["stop_reason"]
    lab.check(fixed, "One JSON error, then recovery.", offline_only=True)
    return report


def bad_json(lab: Lab) -> Any:
    lab.say("This model never writes valid JSON.")
    report, attempts = ask(lab, *[BROKEN] * 6)
    stopped = (report["stop_reason"], report["metrics"]["turns"], attempts) == ("malformed_output", 2, 0)
    lab.check(stopped, "It stopped at the second, and no tool ran.", offline_only=True)
    return report


def docs(lab: Lab) -> Any:
    lab.say(
        "This takes 4 turns and 3 calls. Try --max-turns 1, or --max-calls 1.",
    )
    limits = lab.limits
    report = lab.ask(build_agent(lab.model(), allow=["list_files", "read_file"], limits=limits), "Read setpu.md")
    if limits.max_turns < 4 or limits.max_calls < 3:
        lab.check(
            report["stop_reason"] in ("turn_limit", "tool_limit"),
            "A limit stopped the run.",
            offline_only=True,
        )
    used = report["metrics"]
    lab.check(
        used["turns"] <= limits.max_turns and used["tool_calls"] <= limits.max_calls,
        "No limit was passed.",
    )
    return report


def retry(lab: Lab) -> Any:
    lab.say("RETRY: the tool fails twice, saying that nothing happened.")
    report, attempts = ask(lab, GOOD, echo, outages=2)
    lab.check((report["path"].count("retry"), attempts) == (2, 3), "The third attempt worked.")
    return report


def fallback(lab: Lab) -> Any:
    lab.say("FALLBACK: the tool stays down, but has a backup.")
    report, _ = ask(lab, GOOD, echo, outages=99, fallback="last_count")
    lab.check("fallback" in report["path"] and "11" in report["answer"], "The backup tool answered.")
    return report


def skip(lab: Lab) -> Any:
    lab.say("SKIP: the tool stays down, and the run can do without it.")
    report, _ = ask(lab, GOOD, lab.pick("I could not reach the warehouse."), outages=99)
    lab.check(
        "skip" in report["path"] and report["unfinished"],
        "The step was skipped, and the report says so.",
    )
    return report


def abort(lab: Lab) -> Any:
    lab.say("ABORT: the tool stays down, and it is critical.")
    report, _ = ask(lab, GOOD, outages=99, critical=True)
    lab.check(report["stop_reason"] == "critical_tool_failed", "The run was aborted.")
    return report


SCENARIOS = {
    each.__name__.replace("_", "-"): each for each in (repeat, malformed, bad_json, docs, retry, fallback, skip, abort)
}
