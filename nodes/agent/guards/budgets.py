"""What is left of a run's turns, calls, tokens and time."""

import math
from typing import NamedTuple

from surefoot.core.report import StopReason
from surefoot.nodes.agent.state import Run
from surefoot.nodes.step import Step
from surefoot.parts.agent import Agent


class Budget(NamedTuple):
    """What may be spent. Where there is no limit, it is infinite."""

    turns: float
    calls: float
    tokens: float
    seconds: float


def whole_budget(agent: Agent, step: Step) -> Budget:
    limits = agent.limits
    return Budget(limits.max_turns, limits.max_calls, limits.max_tokens or math.inf, limits.max_seconds or math.inf)


def left(run: Run, agent: Agent, step: Step) -> Budget:
    """What the run may still spend."""
    whole = whole_budget(agent, step)
    return Budget(
        turns=whole.turns - run["turns"],
        calls=whole.calls - run["calls"],
        tokens=whole.tokens - run["tokens"],
        seconds=whole.seconds - step.clock,
    )


def seconds_left(agent: Agent, step: Step) -> float:
    return whole_budget(agent, step).seconds - step.clock


def is_late(agent: Agent, step: Step, wait: float = 0) -> bool:
    """Is the run's time up, now or after this wait?"""
    return seconds_left(agent, step) - wait <= 0.001  # clocks are rounded when they are stored


def spent_budget(run: Run, agent: Agent, step: Step, next_tokens: int = 0) -> StopReason | None:
    """The budget that forbids another model call, if any."""
    budget = left(run, agent, step)
    if is_late(agent, step):
        return "time_limit"
    if budget.turns <= 0:
        return "turn_limit"
    if budget.tokens <= next_tokens:
        return "token_limit"
    return None
