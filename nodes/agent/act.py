"""act: run one tool call under a timeout. Each call has its own `Send`, so calls run side by side."""

from typing import Any

from langgraph.types import Command

from surefoot.core.calls import Call
from surefoot.core.report import StepDetails
from surefoot.core.text import call_text, one_line
from surefoot.nodes.agent.acting.attempt import attempt
from surefoot.nodes.agent.calls.tickets import Order, mark_pause, redeem
from surefoot.nodes.step import Step
from surefoot.parts.agent import Agent
from surefoot.runtime.pauses import is_pause
from surefoot.stores.upgrades import upgraded_call


async def act(order: Order, agent: Agent, step: Step) -> Command[Any]:
    """Make one attempt, and hand the call back with its outcome."""
    call = Call(**upgraded_call(order["call"]))
    if redeem(order["ticket"]) or _may_start_again(call, agent) or await mark_pause(step, paused=False):
        call = await _run(call, agent, step)
    else:
        call = call.ended("unknown", "The call was in flight when the run was interrupted.", attempts=call.attempts + 1)

    outcome = call.outcome or "needs a yes"
    details: StepDetails = {"tool": call.tool, "call": call.id, "kind": outcome}
    if outcome == "transient":  # a later attempt takes its place in the conversation
        details["result"] = call.result
    if call.model_calls:
        details["model_calls"] = list(call.model_calls)
    why = f"{call_text(call.tool, call.args, 80)} -> {outcome}: {one_line(call.gist or call.result, 80)}"
    return step.go("observe", why, {"open_calls": {call.id: call.stored()}}, **details)


def _may_start_again(call: Call, agent: Agent) -> bool:
    """After a crash, an idempotent tool runs again, and a sub-agent goes on from its own checkpoints."""
    tool = agent.toolbox.all.get(call.tool)
    if tool is None:
        return False
    return tool.policy.idempotent or (tool.agent is not None and tool.agent.checkpointer is not False)


async def _run(call: Call, agent: Agent, step: Step) -> Call:
    tool = agent.toolbox.allowed.get(call.tool)
    try:
        if agent.middleware.hooks["wrap_tool_call"]:
            from surefoot.nodes.agent.acting.wrapped import run_through_hooks

            return await run_through_hooks(call, agent, step)
        if tool is None:  # the thread was resumed with other tools
            return call.ended("rejected", agent.toolbox.why_not(call.tool))
        return (await attempt(call, tool, agent, step)).call
    except Exception as error:
        if is_pause(error):
            await mark_pause(step, paused=True)
        raise
