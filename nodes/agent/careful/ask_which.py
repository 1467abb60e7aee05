"""ask_which: put the choice among several records to the user, where the run cannot pause for an approval."""

import uuid
from typing import Any

from langchain_core.messages import AIMessage
from langgraph.types import Command

from surefoot.config.agent import Agent
from surefoot.messages import say, shown
from surefoot.nodes.agent.calls.history import closed_calls
from surefoot.nodes.agent.careful import chances
from surefoot.nodes.agent.state import AgentState
from surefoot.nodes.step import Step
from surefoot.types.verdicts import AMBIGUOUS


def ask_which(state: AgentState, agent: Agent, step: Step) -> Command[Any]:
    """A small model, told to ask, tries the next record instead. No record is shown: one may be a stranger's."""
    question = AIMessage(
        shown(say("report.which_record"), state["run"]["language"]), id=str(uuid.uuid4()), name=agent.name
    )
    run = {**state["run"], "reply": question.id, "judged": False}
    return step.go("guard", say("steps.several_fit"), {"messages": [question], "run": run})


def has_only_a_choice_to_report(state: AgentState, agent: Agent, step: Step) -> bool:
    """If something was changed, or the answer has a format, the model must write it."""
    calls = closed_calls(state)
    if not calls or calls[-1].cause != AMBIGUOUS or state.get("correction") or agent.answer_format:
        return False
    return not chances.may_have_changed_something(calls, agent) and chances.has_steps_left(agent, step)
