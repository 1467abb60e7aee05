"""Run a user's guard or hook under a deadline, and turn its failure into a stop."""

from collections.abc import Callable, Sequence
from typing import Any

from surefoot.config.agent import Agent
from surefoot.messages import say
from surefoot.nodes.agent import budgets
from surefoot.nodes.step import Step
from surefoot.runtime.pauses import is_pause
from surefoot.runtime.waiting import CancelError, call_either
from surefoot.tools.results import error_text
from surefoot.types.verdicts import Stop


def name_of(function: object) -> str:
    """For a message. Nothing is decided by it."""
    return str(getattr(function, "__name__", type(function).__name__))


def patience(agent: Agent) -> float:
    """How many seconds a guard or a hook may take. It may ask a model, or do what a tool does."""
    return max(agent.limits.timeout, agent.limits.tool_timeout)


async def call_user_code(function: Callable[..., Any], arguments: Sequence[Any], agent: Agent, step: Step) -> Any:
    """Call a function, sync or async, for no longer than the run has left."""
    seconds = min(patience(agent), budgets.seconds_left(agent, step))
    return await call_either(function, arguments, step.wait, seconds)


def stop_for(error: Exception, culprit: str, agent: Agent, step: Step) -> Stop:
    """Why the run stops after this error. An `interrupt` is no failure, and is raised again."""
    if is_pause(error):
        if step.checkpointer:
            raise error
        return Stop(say("details.cannot_pause", who=culprit))
    if isinstance(error, CancelError):
        return Stop(reason="cancelled")
    if budgets.is_late(agent, step):
        return Stop(reason="time_limit")
    return Stop(say("details.failed", who=culprit, error=error_text(error)))
