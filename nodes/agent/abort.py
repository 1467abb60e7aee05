"""abort: stop the run, keep its partial results, and tell the user."""

import uuid
from collections.abc import Mapping
from typing import Any

from langchain_core.messages import AIMessage
from langgraph.types import Command

from surefoot.config.agent import Agent
from surefoot.messages import say, shown
from surefoot.messages.stops import reason_label
from surefoot.nodes.agent.calls.closing import closing_all
from surefoot.nodes.agent.guards.user_code import patience
from surefoot.nodes.agent.report.write import Thread, write_report
from surefoot.nodes.agent.state import AgentState, Run, after, stopping
from surefoot.nodes.step import Step
from surefoot.runtime.waiting import Waiter, call_either
from surefoot.tools.results import error_text
from surefoot.types.report import StepDetails
from surefoot.types.verdicts import Stop


async def abort(state: AgentState, agent: Agent, step: Step) -> Command[Any]:
    """Close the calls that are left, and add the message that says what was done and what was not."""
    stop = state["run"]["stop"]
    assert stop is not None
    why = say("steps.stopped_for", reason=reason_label(stop["reason"]))
    return await tell_the_user(state, closing_all(state, agent.toolbox, stop["reason"]), agent, step, why, {})


async def tell_the_user(
    state: AgentState, update: dict[str, Any], agent: Agent, step: Step, why: str, details: StepDetails
) -> Command[Any]:
    """Add the stop message to this update, and take the edge to `finish`."""
    state = after(state, update)
    try:
        text = await _stop_message(state, agent, step)
    except Exception as error:  # the usual message holds details that this user was not meant to see
        text = shown(say("report.stopped_plainly"), state["run"]["language"])
        details["notice"] = say("steps.stop_message_failed", error=error_text(error))

    message = AIMessage(text, id=str(uuid.uuid4()), name=agent.name)
    update["messages"] = [*update.get("messages", ()), message]
    update["run"] = {**state["run"], "reply": message.id, "judged": True, "answer": ""}
    return step.go("finish", why, update, **details)


async def _stop_message(state: AgentState, agent: Agent, step: Step) -> str:
    if isinstance(agent.stop_message, str):
        return agent.stop_message
    stop: Any = state["run"]["stop"]
    report = write_report(state, agent, "stopped", Thread.of(step), stop.get("answer", ""))
    if agent.stop_message is None:
        return report["answer"]
    wait = Waiter(step.wait.blocking)  # a cancelled or late run has a message too
    text = await call_either(agent.stop_message, [report], wait, patience(agent))
    if not isinstance(text, str) or not text.strip():
        raise TypeError("it must return a text that is not empty")
    return text


def to_abort(
    step: Step,
    run: Run,
    stop: Stop,
    update: Mapping[str, Any] | None = None,
    details: StepDetails | None = None,
    **more: str,
) -> Command[Any]:
    """Take the edge to `abort`. `more` are further fields of `Stopping`."""
    stopped = {**run, "stop": {**stopping(stop), **more}}
    return step.go("abort", reason_label(stop.reason), {**(update or {}), "run": stopped}, **(details or {}))
