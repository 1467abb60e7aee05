"""Write the report."""

from collections.abc import Sequence
from typing import Any

from langgraph.types import StateSnapshot

from surefoot.config.agent import Agent
from surefoot.effects import receipt
from surefoot.effects.claims import with_outcome
from surefoot.effects.ledger import Ledger
from surefoot.messages import say, shown
from surefoot.nodes.agent.calls.closing import close_call, closing
from surefoot.nodes.agent.calls.history import by_turn, closed_calls, latest_reply, open_calls
from surefoot.nodes.agent.report import wording
from surefoot.nodes.agent.report.metrics import measure
from surefoot.nodes.agent.state import AgentState, after, text_of
from surefoot.nodes.step import Step
from surefoot.stores.upgrades import upgrade_thread
from surefoot.types.approvals import actions_in
from surefoot.types.calls import Call
from surefoot.types.passages import Citation, cite
from surefoot.types.report import CallRecord, Report, Status

MAX_QUESTION_CHARS = 2000  # that a citation's quote is chosen by


def write_report(
    state: AgentState, agent: Agent, status: Status, thread_id: object, answer: str = "", awaiting: Sequence[Call] = ()
) -> Report:
    """The report of the run so far. Without an `answer`, it says what was done, what was not, and what to do next."""
    run = state["run"]
    calls = [call for turn in by_turn(closed_calls(state)) for call in turn]
    records = _call_records(calls)
    failed = receipt.never_succeeded(calls, agent.toolbox, text_of(state, run["question"]))
    unfinished = wording.unfinished(state, records, failed, status, awaiting)
    stop = run["stop"] if status == "stopped" else None

    next_step = None
    if stop:
        next_step = wording.next_step(stop, records, run["language"])
    elif status == "waiting":
        next_step = shown(say("report.waiting_next", thread=thread_id), run["language"])
    if next_step and not answer:
        answer = wording.account(stop, calls, unfinished, next_step, run["language"])

    experience = state["recalled"].get("experience")
    return {
        "run_id": run["id"],
        "thread_id": None if thread_id is None else str(thread_id),
        "status": status,
        "stop_reason": stop["reason"] if stop else None,
        "stop_detail": stop.get("detail", "") if stop else "",
        "answer": answer,
        "calls": records,
        "effects": receipt.effects(records, agent.toolbox),
        "unfinished": unfinished,
        "next_step": next_step,
        "citations": _citations(state, answer) if status == "completed" else [],
        "experience": [experience["source"]] if experience else [],
        "path": [record["node"] for record in state["step_records"]],
        "metrics": measure(state["step_records"], records, state["run_counters"]["turns"]),
    }


def waiting_report(state: AgentState, agent: Agent, step: Step, why: str) -> Report:
    """The report of a run that is on its way to `approve`, which can write nothing until it is resumed."""
    paused = after(state, {"step_records": [step.record("approve", why)]})
    return write_report(paused, agent, "waiting", step.options.get("thread_id"), awaiting=open_calls(state, "asking"))


def report_of(agent: Agent, snapshot: StateSnapshot, dropped: Ledger | None = None) -> Report:
    """The report of a stored thread. A tool, a hook or a sub-agent may pause the run before one is written.

    A run that was dropped is reported as cancelled. Its ledger is given, for the calls that were in flight.
    """
    state: Any = snapshot.values | upgrade_thread(snapshot.values)
    report: Report | None = state.get("report")
    if report:
        return report
    thread_id = snapshot.config["configurable"]["thread_id"]
    if dropped:
        closed = [close_call(with_outcome(call, dropped), say("calls.when.cancelled")) for call in open_calls(state)]
        stopped = closing(closed) | {"run": {**state["run"], "stop": {"reason": "cancelled"}}}
        return write_report(after(state, stopped), agent, "stopped", thread_id)
    asked = [action for pause in snapshot.interrupts for action in actions_in(pause.value)]
    awaiting = [Call("", action["name"], action["args"]) for action in asked] or open_calls(state, "sent")
    return write_report(state, agent, "waiting", thread_id, awaiting=awaiting)


def _call_records(calls: Sequence[Call]) -> list[CallRecord]:
    records: list[CallRecord] = []
    for call in calls:
        records += [*call.earlier, call.record()]
    return records


def _citations(state: AgentState, answer: str) -> list[Citation]:
    reply = latest_reply(state)
    passages = reply.response_metadata.get("passages", ()) if reply else ()
    question = text_of(state, state["run"]["question"])[:MAX_QUESTION_CHARS]
    return [cite(passage, question, answer) for passage in passages]
