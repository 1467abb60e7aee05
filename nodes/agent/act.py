"""act: run one tool call under a timeout. Each call has its own `Send`, so calls run side by side."""

from dataclasses import replace
from typing import Any

from langgraph.types import Command

from surefoot.core.calls import Call
from surefoot.core.report import StepDetails
from surefoot.core.text import call_text, one_line
from surefoot.nodes.agent.calls.tickets import Order, mark_pause, redeem
from surefoot.nodes.agent.guards import budgets
from surefoot.nodes.step import Step
from surefoot.parts.agent import Agent
from surefoot.runtime.pauses import is_pause
from surefoot.stores.upgrades import upgraded_call
from surefoot.tools.running import after_error, after_output, run_tool


async def act(order: Order, agent: Agent, step: Step) -> Command[Any]:
    """Make one attempt, and hand the call back with its outcome."""
    call = await _attempt(order, agent, step)
    assert call.outcome is not None
    details: StepDetails = {"tool": call.tool, "call": call.id, "kind": call.outcome}
    if call.outcome == "transient":  # a later attempt takes its place in the conversation
        details["result"] = call.result
    why = f"{call_text(call.tool, call.args, 80)} -> {call.outcome}: {one_line(call.gist or call.result, 80)}"
    return step.go("observe", why, {"open_calls": {call.id: call.stored()}}, **details)


async def _attempt(order: Order, agent: Agent, step: Step) -> Call:
    call = Call(**upgraded_call(order["call"]))
    started = replace(call, attempts=call.attempts + 1)
    policy = agent.toolbox.policy(call.tool)
    is_safe = redeem(order["ticket"]) or policy.idempotent or await mark_pause(step, paused=False)
    if not is_safe:
        return started.ended("unknown", "The call was in flight when the run was interrupted.")

    tool = agent.toolbox.allowed.get(call.tool)
    seconds = min(policy.timeout or agent.limits.tool_timeout, budgets.seconds_left(agent, step))
    if tool is None:  # the thread was resumed with other tools
        return call.ended("rejected", agent.toolbox.why_not(call.tool))
    if not policy.idempotent and getattr(step.checkpointer, "failure", None):
        return call.ended("rejected", "Not run: the call could not be recorded, so a resume might repeat it.")
    if step.wait.cancelled or seconds <= 0:
        return call.ended("rejected", "Not run: the run was stopping.")

    try:
        output = await run_tool(tool, call, step.config, step.wait, seconds)
        return after_output(started, output, agent.limits.max_result_chars)
    except Exception as error:
        if is_pause(error) and step.checkpointer:
            await mark_pause(step, paused=True)
            raise
        return after_error(started, error, policy, agent.limits.max_result_chars)
