"""wrap_up: save what can be saved of a run that is about to stop."""

import uuid
from typing import Any

from langchain_core.messages import AIMessage
from langgraph.types import Command

from surefoot.config.agent import Agent
from surefoot.messages import restored, say
from surefoot.messages.stops import reason_label
from surefoot.nodes.agent import budgets
from surefoot.nodes.agent.calls.closing import closing_all
from surefoot.nodes.agent.careful import chances
from surefoot.nodes.agent.careful.notes import notes_of, noting
from surefoot.nodes.agent.prompt.focus import focused
from surefoot.nodes.agent.state import AgentState, Correction, Run
from surefoot.nodes.step import Step

ASK_FOR_BEST_ANSWER = (
    "No more tools can be called. Give your best answer from the results so far, and say what is missing."
)


def wrap_up(state: AgentState, agent: Agent, step: Step) -> Command[Any]:
    """At a limit, ask once for the best answer so far. If a second chance has failed, keep the first answer."""
    run = state["run"]
    limit = notes_of(run).get("limit")
    if limit:  # that request gave nothing of use, and the limit is still why the run stops
        return step.go("abort", reason_label(limit["reason"]), {"run": {**run, "stop": limit}})
    if _has_an_answer_to_keep(state):
        return _keep_the_first_answer(state, agent, step)
    return _ask_for_the_best_answer(state, agent, step)


def can_save_something(state: AgentState, agent: Agent, step: Step) -> bool:
    if was_asked_for_the_best_answer(state, agent, step):
        return True
    stop = state["run"]["stop"]
    assert stop is not None
    is_at_a_limit = stop["reason"] in ("turn_limit", "tool_limit") and not stop.get("detail")
    can_be_asked = is_at_a_limit and agent.answer_format is None
    return (can_be_asked or _has_an_answer_to_keep(state)) and chances.has_steps_left(agent, step)


def was_asked_for_the_best_answer(state: AgentState, agent: Agent, step: Step) -> bool:
    has_a_step_left = budgets.too_few_steps([step.node, "wrap_up"], agent, step) is None
    return "limit" in notes_of(state["run"]) and has_a_step_left


def _has_an_answer_to_keep(state: AgentState) -> bool:
    correction, stop = state.get("correction"), state["run"]["stop"]
    is_meant_to_stop = stop is not None and stop["reason"] in ("cancelled", "guard_stopped")
    return bool(correction and correction.get("is_acceptable")) and not is_meant_to_stop


def _keep_the_first_answer(state: AgentState, agent: Agent, step: Step) -> Command[Any]:
    correction, stop = state["correction"], state["run"]["stop"]
    assert correction is not None
    assert stop is not None
    reply = AIMessage(correction["rejected"], id=str(uuid.uuid4()), name=agent.name)
    run: Run = {**state["run"], "reply": reply.id, "judged": False, "stop": None}
    why = say("steps.first_answer_stands", why=restored(stop.get("detail", ""), stop.get("said")) or stop["reason"])
    return step.go("guard", why, {"messages": [reply], "run": run, "correction": None})


def _ask_for_the_best_answer(state: AgentState, agent: Agent, step: Step) -> Command[Any]:
    """One last request without tools, which may be one turn beyond the limit."""
    run, stop = state["run"], state["run"]["stop"]
    assert stop is not None
    used = state["run_counters"]
    update = closing_all(state, agent.toolbox, stop["reason"])
    update["run"] = focused(noting({**run, "stop": None, "judged": True}, limit=stop), {"tools": []})
    update["run_counters"] = {**used, "granted": used["granted"] + max(0, 1 - budgets.left(used, agent, step).turns)}
    update["correction"] = Correction(rejected="", note=ASK_FOR_BEST_ANSWER)
    return step.go("plan", say("steps.asking_for_the_best"), update, rejected="", kind="", note=ASK_FOR_BEST_ANSWER)
