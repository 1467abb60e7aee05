"""retry: wait, then repeat a model call or a tool call that is safe to repeat."""

from typing import Any

from langgraph.types import Command

from surefoot.config.agent import Agent
from surefoot.messages import say
from surefoot.nodes.agent import budgets
from surefoot.nodes.agent.abort import to_abort
from surefoot.nodes.agent.calls.history import open_calls
from surefoot.nodes.agent.calls.recovery import needing
from surefoot.nodes.agent.calls.sending import send_to_act
from surefoot.nodes.agent.state import AgentState
from surefoot.nodes.step import Step
from surefoot.runtime.waiting import CancelError
from surefoot.types.verdicts import Stop


async def retry(state: AgentState, agent: Agent, step: Step) -> Command[Any]:
    """Retry the calls that need it. If there are none, it is the model call that failed."""
    run = state["run"]
    calls = needing("retry", open_calls(state), agent)
    if calls:
        failures = max(call.attempts for call in calls)
        seconds = agent.limits.backoff(failures)
    else:
        failures = state["run_counters"]["failures"]
        seconds = agent.limits.backoff(failures, run["retry_after"]) if failures else 0  # none if it was adapted

    if budgets.is_late(agent, step, wait=seconds):
        return to_abort(step, run, Stop(say("details.no_time_to_retry", seconds=seconds), reason="time_limit"))
    try:
        await step.wait.sleep(seconds)
    except CancelError:
        return to_abort(step, run, Stop(reason="cancelled"))

    what = ", ".join(call.tool for call in calls) or say("steps.the_model")
    why = say("steps.waited", seconds=seconds, attempt=failures + 1, what=what)
    if calls:
        return send_to_act(calls, state, agent, step, why, {}, {})
    return step.go("plan", why)
