"""Write the report."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from langgraph.types import StateSnapshot

from surefoot.config.agent import Agent
from surefoot.effects import receipt
from surefoot.effects.claims import with_outcome
from surefoot.effects.keys import scope_of
from surefoot.effects.ledger import Ledger, Row
from surefoot.effects.record import call_of, receipt_of, with_tries
from surefoot.messages import say, shown
from surefoot.nodes.agent.calls.closing import close_call, closing
from surefoot.nodes.agent.calls.history import (
    by_turn,
    closed_calls,
    latest_reply,
    open_calls,
    run_passages,
    unjudged_calls,
)
from surefoot.nodes.agent.report import wording
from surefoot.nodes.agent.report.metrics import measure
from surefoot.nodes.agent.state import AgentState, after, text_of
from surefoot.nodes.step import Step
from surefoot.runtime.private import path_of
from surefoot.stores.upgrades import upgrade_thread
from surefoot.types.approvals import actions_in
from surefoot.types.calls import Call
from surefoot.types.passages import Citation, cite
from surefoot.types.report import CallRecord, Report, Status

MAX_QUESTION_CHARS = 2000  # that a citation's quote is chosen by


class Thread(NamedTuple):
    """Where a run is stored, as far as its report needs to know."""

    id: object
    ledger: Ledger | None = None  # left out for an agent inside a tool, as the outermost agent's report has its rows
    path: str = ""  # the nodes that the agent runs inside

    @classmethod
    def of(cls, step: Step) -> "Thread":
        return cls(
            step.options.get("thread_id"), step.ledger if step.owner.outer_scope is None else None, step.owner.path
        )


def write_report(
    state: AgentState, agent: Agent, status: Status, thread: Thread, answer: str = "", awaiting: Sequence[Call] = ()
) -> Report:
    """The report of the run so far. Without an `answer`, it says what was done, what was not, and what to do next."""
    run = state["run"]
    calls = [_without_needless_doubt(call, agent) for turn in by_turn(closed_calls(state)) for call in turn]
    calls = agent.as_reported(calls, state, status)
    records = _call_records(calls)
    if thread.ledger:
        records = with_tries(records, own_tries(state, thread.ledger, thread.path))
    failed = receipt.never_succeeded(calls, agent.toolbox, text_of(state, run["question"]))
    unfinished = wording.unfinished(state, records, failed, status, awaiting)
    unfinished += [shown(line, run["language"]) for line in agent.more_unfinished(state)]
    stop = run["stop"] if status == "stopped" else None

    next_step = None
    if stop:
        next_step = wording.next_step(stop, [call for call in records if call["outcome"] == "unknown"], run["language"])
    elif status == "waiting":
        next_step = shown(say("report.waiting_next", thread=thread.id), run["language"])
    if next_step and not answer:
        answer = wording.account(stop, calls, unfinished, next_step, run["language"])

    experience = state["recalled"].get("experience")
    report: Report = {
        "run_id": run["id"],
        "thread_id": None if thread.id is None else str(thread.id),
        "status": status,
        "stop_reason": stop["reason"] if stop else None,
        "stop_detail": stop.get("detail", "") if stop else "",
        "answer": answer,
        "calls": records,
        "effects": receipt.effects(records, agent.toolbox),
        "unfinished": unfinished,
        "next_step": next_step,
        "citations": _citations(state, answer, calls) if status == "completed" else [],
        "experience": [experience["source"]] if experience else [],
        "path": [record["node"] for record in state["step_records"]],
        "metrics": measure(
            state["step_records"], records, state["run_counters"]["turns"] - run.get("turns_of_code", 0)
        ),
    }
    tries = own_tries(state, thread.ledger, thread.path) if thread.ledger else []
    files = _given([*calls, *(call_of(row) for row in tries if "gave" in row.call)], "files")
    if files or agent.files:
        report["files"] = list(dict.fromkeys(files))
    if thread.ledger and "earlier" in run:
        earlier = [row for row in thread.ledger.tries if {row.claim, (row.undo or row).claim} & set(run["earlier"])]
        report["earlier_effects"] = receipt_of(earlier)
    return report


def _without_needless_doubt(call: Call, agent: Agent) -> Call:
    """A lookup that was cut short has only failed: there is nothing for anyone to check."""
    if call.outcome == "unknown" and not agent.toolbox.has_effects(call.tool):
        return call.but(outcome="error")
    return call


def own_tries(state: AgentState, ledger: Ledger, path: str) -> list[Row]:
    """Those of this run, of the agents inside it, and of the calls that were handed over to it."""
    scope, keys = scope_of(state), {call.get("key") for call in state["closed_calls"]}
    return [row for row in ledger.tries_for(scope, keys) if row.key in keys or row.path.startswith(path)]


def waiting_report(state: AgentState, agent: Agent, step: Step, why: str) -> Report:
    """The report of a run that is on its way to `approve`, which can write nothing until it is resumed."""
    paused = after(state, {"step_records": [step.record("approve", why)]})
    return write_report(paused, agent, "waiting", Thread.of(step), awaiting=open_calls(state, "asking"))


def report_of(agent: Agent, snapshot: StateSnapshot, ledger: Ledger | None = None, *, dropped: bool = False) -> Report:
    """The report of a stored thread. A tool, a hook or a sub-agent may pause the run before one is written.

    A run that was `dropped`, by a crash, a cancel or a new question, is reported as cancelled.
    """
    state: Any = snapshot.values | upgrade_thread(snapshot.values)
    report: Report | None = state.get("report")
    if report and not dropped:
        return report

    place = snapshot.config["configurable"]
    thread = Thread(place["thread_id"], ledger, path_of(place.get("checkpoint_ns", "")))
    if dropped:
        calls = [*open_calls(state), *unjudged_calls(state, agent.toolbox)]
        closed = [close_call(with_outcome(call, ledger), say("calls.when.cancelled")) for call in calls]
        stopped = closing(closed) | {"run": {**state["run"], "stop": {"reason": "cancelled"}}}
        return write_report(after(state, stopped), agent, "stopped", thread)

    asked = [action for pause in snapshot.interrupts for action in actions_in(pause.value)]
    awaiting = [Call("", action["name"], action["args"]) for action in asked] or open_calls(state, "sent")
    return write_report(state, agent, "waiting", thread, awaiting=awaiting)


def _call_records(calls: Sequence[Call]) -> list[CallRecord]:
    records: list[CallRecord] = []
    for call in calls:
        records += [*call.earlier, call.record()]
    return records


def _citations(state: AgentState, answer: str, calls: Sequence[Call]) -> list[Citation]:
    """The passages that the answer marks, and then every query that the run has made."""
    reply = latest_reply(state)
    passages = reply.response_metadata.get("passages", ()) if reply else ()
    question = text_of(state, state["run"]["question"])[:MAX_QUESTION_CHARS]
    cited = [cite(passage, question, answer) for passage in passages]
    queries = {(each["source"], each.get("sheet"), each["query"]): each for each in _given(calls, "citations")}
    first = max(run_passages(state), default=0) + 1 if queries else 0
    return cited + [each | {"n": number} for number, each in enumerate(queries.values(), first)]


def _given(calls: Sequence[Call], kind: str) -> list[Any]:
    return [each for call in calls if call.gave for each in call.gave.get(kind, ())]
