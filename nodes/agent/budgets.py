"""What is left of a run's turns, calls, tokens, money and time."""

import math
import operator
from collections.abc import Sequence
from typing import NamedTuple

from surefoot.config.agent import Agent
from surefoot.messages import say
from surefoot.models.client import Model
from surefoot.nodes.agent.state import AgentState, Counters
from surefoot.nodes.step import Step
from surefoot.types.report import Usage
from surefoot.types.verdicts import Stop

ALLOWANCE = "surefoot_allowance"  # in the config of a sub-agent: the budget that its caller has left for it
PRICES = "surefoot_prices"  # there too: its caller's prices
USED_IN_CALL = "__surefoot_used_in_call"  # in a step's options: what has been spent inside its call so far


class Budget(NamedTuple):
    """What may be spent. Where there is no limit, it is infinite."""

    turns: float
    calls: float
    tokens: float
    cost: float
    seconds: float


NOTHING = Budget(0, 0, 0, 0, 0)


def whole_budget(agent: Agent, step: Step) -> Budget:
    """The agent's limits, lowered to a caller's allowance."""
    limits = agent.limits
    optional = [limit or math.inf for limit in (limits.max_tokens, limits.max_cost, limits.max_seconds)]
    own = Budget(limits.max_turns, limits.max_calls, *optional)
    allowance = step.options.get(ALLOWANCE)
    if not isinstance(allowance, Budget):
        return own
    return Budget(*map(min, own, allowance))


def share_of_call(state: AgentState, agent: Agent, step: Step) -> Budget:
    """What may be spent inside one running call. Calls that can spend more share evenly what the run has left."""
    running = [call["tool"] for call in state["open_calls"].values() if call["stage"] == "sent"]
    sharing = max(1, sum(map(agent.spends_within, running)))
    budget = left(state["run_counters"], agent, step)
    turns = budget.turns - 1  # one is kept for the answer
    share = Budget(
        turns // sharing, budget.calls // sharing, budget.tokens / sharing, budget.cost / sharing, budget.seconds
    )
    return Budget(*map(operator.sub, share, step.options.get(USED_IN_CALL, NOTHING)))


def left(used: Counters, agent: Agent, step: Step) -> Budget:
    """What the run may still spend."""
    whole = whole_budget(agent, step)
    return Budget(
        turns=whole.turns + used["granted"] - used["turns"],
        calls=whole.calls - used["calls"],
        tokens=whole.tokens - used["tokens"],
        cost=whole.cost - used["cost"],
        seconds=whole.seconds - step.clock,
    )


def seconds_left(agent: Agent, step: Step) -> float:
    if agent.limits.max_seconds is None and ALLOWANCE not in step.options:
        return math.inf
    return whole_budget(agent, step).seconds - step.clock


def is_late(agent: Agent, step: Step, wait: float = 0) -> bool:
    """Is the run's time up, now or after this wait?"""
    return seconds_left(agent, step) - wait <= 0.001  # clocks are rounded when they are stored


def too_few_steps(ahead: Sequence[str], agent: Agent, step: Step) -> Stop | None:
    """LangGraph's `recursion_limit` ends a run with no report. So stop unless these nodes fit, and the last ones."""
    if step.steps_left >= len(ahead) + agent.last_steps:
        return None
    return Stop(say("details.recursion_limit", limit=step.config.get("recursion_limit")), reason="turn_limit")


def spent_budget(used: Counters, agent: Agent, step: Step, next_tokens: int = 0, next_cost: float = 0) -> Stop | None:
    """The stop, if a budget forbids another model call."""
    budget = left(used, agent, step)
    if is_late(agent, step):
        return Stop(reason="time_limit")
    if budget.turns <= 0:
        return Stop(reason="turn_limit")
    if budget.tokens <= next_tokens:
        return Stop(reason="token_limit")
    if budget.cost <= next_cost:
        return Stop(reason="cost_limit")
    return None


def likely_cost(model: Model, input_tokens: int, used: Counters, agent: Agent, step: Step) -> float:
    """Of the next request, if money is limited. Its reply is taken to be as long as the last."""
    if whole_budget(agent, step).cost == math.inf:
        return 0
    return model.likely_cost(input_tokens, used["last_output_tokens"], step.options.get(PRICES))


def after_paying(used: Counters, usage: Usage) -> Counters:
    tokens = used["tokens"] + usage["input_tokens"] + usage["output_tokens"]
    return {**used, "tokens": tokens, "cost": used["cost"] + usage.get("cost", 0)}
