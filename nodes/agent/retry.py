"""retry: wait, then repeat a call that is safe to repeat."""

from typing import Any

from langgraph.types import Command

from surefoot.nodes.agent import rules
from surefoot.nodes.agent.abort import to_abort
from surefoot.nodes.agent.parts import Agent
from surefoot.nodes.agent.state import AgentState
from surefoot.nodes.agent.tickets import send_to_act
from surefoot.nodes.step import Step
from surefoot.runtime.waiting import CancelError


async def retry(state: AgentState, agent: Agent, step: Step) -> Command[Any]:
    """With no open call, it is the model call that failed."""
    run, limits = state["run"], agent.limits
    calls = rules.needing("retry", state["open_calls"].values(), agent.toolbox, limits)
    failures = max(call["attempts"] for call in calls) if calls else run["failures"]
    seconds = limits.backoff(failures, 0 if calls else run["retry_after"])
    if rules.is_late(limits, step.clock + seconds):
        return to_abort(step, run, "time_limit", detail=f"A retry would have to wait {seconds:.3g} s.")
    try:
        await step.wait.sleep(seconds)
    except CancelError:
        return to_abort(step, run, "cancelled")
    why = (
        f"waited {seconds:.3g} s; attempt {failures + 1} of {', '.join(call['tool'] for call in calls) or 'the model'}"
    )
    return send_to_act(step, calls, why, {}) if calls else step.go("plan", why)
