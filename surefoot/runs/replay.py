"""Run the graph again on a saved run's replies and results: at no cost, and with no side effect."""

from dataclasses import dataclass, replace
from itertools import zip_longest
from pathlib import Path
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from surefoot.graphs.agent import build_agent
from surefoot.messages import say
from surefoot.runs import stand_ins
from surefoot.runs.read import own_steps
from surefoot.runs.steered import RecordedUser
from surefoot.runtime.pauses import UnclearAnswerError
from surefoot.stores.runs import SavedRun
from surefoot.text.strings import one_line
from surefoot.types.limits import Limits
from surefoot.types.report import Report, StepRecord, brief, why_of
from surefoot.types.verdicts import FAILED_CHECK


@dataclass(frozen=True)
class Replay:
    """The result of a replay."""

    report: Report
    difference: str | None  # where it first departs from the recording

    def assert_same(self) -> None:
        """Fail if the replay departed from the recording."""
        if self.difference:
            raise AssertionError(self.difference)


def replay(run: SavedRun | str | Path, **changes: Any) -> Replay:
    """Run the graph again on a saved run, and say where it goes another way.

    Args:
        run: A saved run, or a file from `surefoot runs show ID --json`.
        changes: Arguments of `build_agent`, in place of the recorded ones. With `tools=`, your real tools run against
            the recorded replies, side effects and all.
    """
    if not isinstance(run, SavedRun):
        run = SavedRun.load(Path(run))
    arguments = _arguments(run, changes)
    can_pause = run.report["thread_id"] is not None or any(
        each.needs_approval for each in arguments["policies"].values()
    )
    agent = build_agent(**arguments, checkpointer=InMemorySaver() if can_pause or changes else None)

    if "call_guards" not in changes:  # the stand-ins are there even if the run had no guards
        agent.parts.guards_each_change = run.setup.get("guards_each_change", False)
    if "tools" not in changes:
        agent.parts.shorten = stand_ins.cut_already
    config: Any = {"configurable": {"thread_id": "replay"}}
    user = RecordedUser(run, agent, config)
    state = user.invoke({"messages": [*_sources(run), _numbering(run), run.messages[0]]})
    for decisions in [record["decisions"] for record in run.step_records if "decisions" in record]:
        if "__interrupt__" not in state:
            break
        try:
            state = user.invoke(Command(resume=decisions))
        except UnclearAnswerError:  # other calls wait than in the recording, which the difference then shows
            break
    difference = _other_path(run, state["step_records"]) or _other_outcome(run.report, state["report"])
    return Replay(state["report"], difference)


def _arguments(run: SavedRun, changes: dict[str, Any]) -> dict[str, Any]:
    setup, model = run.setup, stand_ins.recorded_model(run)
    checks = [] if "policies" in changes else [FAILED_CHECK]
    arguments: dict[str, Any] = {
        "model": model,
        "backup_model": model if setup["has_backup"] else None,
        "tools": stand_ins.recorded_tools(run),
        "limits": Limits(**setup["limits"]),
        "prices": {model.model_name: setup.get("price") or {"input": 0, "output": 0}},
        "docs": stand_ins.RecordedRetriever(run) if setup["has_docs"] else None,
        "response_format": setup["response_format"],
        "experience": stand_ins.RecordedAdvisor(run),
        "careful": setup.get("careful", False),
        "required": [name for name in setup.get("required", ()) if name in setup["policies"]],
        "rollback": setup.get("rollback", False),
        "system_prompt": setup["system_prompt"],
        "call_guards": stand_ins.recorded_guards(run, ["asks.", *checks, *_guard_ids("call_guards", run)]),
        "answer_guards": stand_ins.recorded_guards(run, _guard_ids("answer_guards", run)),
    }
    if setup.get("code"):  # the code really runs again, on the recorded results
        arguments |= {"code": True, "tools": [tool for tool in arguments["tools"] if tool.name != "run_python"]}
    if setup.get("answers_by_call"):
        from langchain.agents.structured_output import ToolStrategy

        arguments["response_format"] = ToolStrategy(setup["response_format"])
    names = {getattr(tool, "name", None) or tool.__name__ for tool in changes.get("tools", arguments["tools"])}
    arguments["policies"] = stand_ins.recorded_policies(run, names | {"run_python"} if setup.get("code") else names)
    if "tools" not in changes:
        arguments["allow"] = setup["allowed"]
    arguments |= changes
    keeps = arguments["limits"].keep_results and "tools" in changes  # else `read_result` is a stand-in too
    arguments["limits"] = replace(arguments["limits"], retry_delay=0, keep_results=keeps)
    return arguments


def _guard_ids(kind: str, run: SavedRun) -> list[str]:
    return [f"{kind}[{position}]" for position in range(len(run.setup.get(kind, ())))]


def _sources(run: SavedRun) -> list[BaseMessage]:
    """The facts and the history, if the run's guards looked there for the origins of values or for earlier calls."""
    looks_back = any(policy.get("untrusted") or policy.get("requires") for policy in run.setup["policies"].values())
    if not (looks_back or run.setup.get("careful") or "experience" in run.step_records[0]):
        return []
    return [*map(HumanMessage, run.facts.values()), *run.history]


def _numbering(run: SavedRun) -> AIMessage:
    """A message that gives the passages their numbers, as the thread may have been longer than what is saved."""
    passages = [*run.step_records[0].get("passages", ()), *run.messages[-1].response_metadata.get("passages", ())]
    for message in run.messages:
        passages += message.response_metadata.get("call", {}).get("passages", ())
    return AIMessage("", response_metadata={"passages": passages})


def _other_path(run: SavedRun, records: list[StepRecord]) -> str | None:
    recorded, replayed = _steps(run.step_records), _steps(records)
    start = 2 if recorded[0]["edge"] == "compact" else 1  # a summary is not made again
    for number, (before, now) in enumerate(zip_longest(recorded[start:], replayed[1:]), start + 1):
        if not before or not now or (before["node"], before["edge"]) != (now["node"], now["edge"]):
            return say("saved_runs.other_path", step=number, before=_in_words(before), now=_in_words(now))
    return None


def _steps(records: list[StepRecord]) -> list[StepRecord]:
    """Without those that made room before a request was sent. When that happens depends on the model."""
    steps = own_steps(records)
    unsent = {position for position, record in enumerate(steps) if "unsent" in record}
    steps = [record for position, record in enumerate(steps) if not {position, position - 1} & unsent]
    return [record for record in steps if (record["node"], record["edge"]) != ("plan", "plan")]  # it was steered


def _in_words(record: StepRecord | None) -> str:
    if record is None:
        return say("steps.nothing")
    return say("saved_runs.step", node=record["node"], edge=record["edge"].strip("_"), why=brief(why_of(record), 100))


def _other_outcome(recorded: Report, replayed: Report) -> str | None:
    if recorded["stop_reason"] != replayed["stop_reason"]:
        return say("saved_runs.other_stop", before=recorded["stop_reason"], now=replayed["stop_reason"])
    old_calls, new_calls = ([call for call in each["calls"] if "via" not in call] for each in (recorded, replayed))
    for old, new in zip(old_calls, new_calls, strict=False):
        if "settled" in old and new["outcome"] == "unknown":  # a person did that, after the run
            continue
        if "undo" in old and "undo" not in new and "undo" not in recorded["path"]:  # likewise
            old = old | {"outcome": "ok"}
        if old["outcome"] != new["outcome"] or (old["outcome"] == "ok" and old["result"] != new["result"]):
            return say(
                "saved_runs.other_result", tool=old["tool"], before=one_line(old["result"]), now=one_line(new["result"])
            )
    return None
