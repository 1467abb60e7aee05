"""Which recovery a failed call needs."""

from collections.abc import Iterable
from typing import Literal

from surefoot.config.agent import Agent
from surefoot.types.calls import Call
from surefoot.types.verdicts import OVERTAKEN

Recovery = Literal["abort", "retry", "fallback", "skip"]


def recovery_for(call: Call, agent: Agent) -> Recovery | None:
    """None means that the call's result goes to the model as it is."""
    is_barred_fallback = call.outcome == "rejected" and call.earlier and call.cause != OVERTAKEN
    if call.outcome != "transient" and not is_barred_fallback:
        return None

    policy = agent.toolbox.policy(call.tool)
    retries = agent.limits.tool_retries if policy.retries is None else policy.retries
    if call.outcome == "transient" and call.attempts <= retries:
        return "retry"
    if policy.fallback and policy.fallback not in call.tools:
        return "fallback"
    if any(agent.toolbox.policy(name).critical for name in call.tools):
        return "abort"
    return "skip"


def needing(recovery: Recovery | None, calls: Iterable[Call], agent: Agent) -> list[Call]:
    """Those of the calls that are back and need this recovery."""
    return [call for call in calls if call.stage == "back" and recovery_for(call, agent) == recovery]
