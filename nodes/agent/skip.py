"""skip: go on without a call whose tool stays unavailable."""

from typing import Any

from langgraph.types import Command

from surefoot.config.agent import Agent
from surefoot.messages import say
from surefoot.nodes.agent.calls.closing import closing
from surefoot.nodes.agent.calls.history import open_calls
from surefoot.nodes.agent.state import AgentState
from surefoot.nodes.step import Step

SKIPPED = "This step was skipped, as the tool stays unavailable. Go on without it, and say so in your answer."


def skip(state: AgentState, agent: Agent, step: Step) -> Command[Any]:
    """Close every call that is still open: skipping is the last recovery that `observe` takes."""
    skipped = [call.ended("skipped", call.phrase, notes=[*call.notes, SKIPPED]) for call in open_calls(state)]
    why = say("steps.going_on_without", tools=", ".join(call.tool for call in skipped))
    return step.go("plan", why, closing(skipped))
