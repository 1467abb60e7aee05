"""finish: write the report."""

from collections.abc import Callable
from typing import Any

from langgraph.constants import END
from langgraph.types import Command

from surefoot.config.agent import Agent
from surefoot.effects.keys import scope_of
from surefoot.effects.ledger import Ledger
from surefoot.messages import say
from surefoot.nodes.agent.calls.handoffs import parent_command
from surefoot.nodes.agent.calls.history import settled_unseen
from surefoot.nodes.agent.report.write import Thread, write_report
from surefoot.nodes.agent.state import AgentState, after, text_of
from surefoot.nodes.step import Step
from surefoot.types.report import Status


async def finish(
    state: AgentState,
    agent: Agent,
    step: Step,
    more_output: Callable[[AgentState, Agent], dict[str, Any]] | None = None,
) -> Command[Any]:
    """End the run, or hand over to a parent graph. The latest reply is the answer, even if `abort` wrote it."""
    run = state["run"]
    status: Status = "stopped" if run["stop"] else "completed"
    why = say(f"steps.status.{status}")
    answer = run.get("answer") or text_of(state, run["reply"])
    ended = after(state, {"step_records": [step.record(END, why)]})
    report = write_report(ended, agent, status, Thread.of(step), answer)

    handoff = run.get("handoff") if status == "completed" else None
    if step.ledger and step.owner.outer_scope is None:
        await _mark_reported(state, step.ledger, step, hands_over=bool(handoff))
    if handoff:
        return parent_command(handoff, state, agent, report)
    more = more_output(state, agent) if more_output else {}
    return step.go(END, why, {"report": report, **more})


async def _mark_reported(state: AgentState, ledger: Ledger, step: Step, *, hands_over: bool) -> None:
    """No later run need show these calls to its model. If this write is lost, they are still in the history."""
    rows = ledger.rows_of(scope_of(state))
    rows = [row for row in rows if not step.owner.is_beside(row.place, row.step)]
    seen = {call.get("key") for call in state["closed_calls"]}  # a rewind may have taken a call from the model
    seen |= {row.key for row in ledger.undos}
    lost = [row.key for row in rows if row.key not in seen and row.path == step.owner.path and row.outcome]
    own = [row.key for row in rows if row.key not in lost]
    recovered = [] if hands_over else state["run"].get("recovered", [])  # the next agent's report replaces this one
    unseen = {row.key for row in settled_unseen(state, ledger)}
    keys = [key for key in (*recovered, *own) if key not in unseen]
    if keys or lost:
        await step.owner.note({"type": "report", "keys": keys, "lost": lost}, blocking=step.wait.blocking)
