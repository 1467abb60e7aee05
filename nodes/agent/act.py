"""act: run one tool call under a timeout. Each call has its own `Send`, so calls run side by side."""

from typing import Any

from langgraph.types import Command

from surefoot.config.agent import Agent
from surefoot.nodes.agent.acting.attempt import attempt, whole_state
from surefoot.nodes.agent.calls.effects import IN_FLIGHT, adopt, with_key
from surefoot.nodes.agent.calls.pending import was_paused
from surefoot.nodes.agent.calls.sending import Order
from surefoot.nodes.step import Step
from surefoot.stores.upgrades import upgraded_call
from surefoot.text.strings import call_text, one_line
from surefoot.types.calls import Call
from surefoot.types.report import StepDetails


async def act(order: Order, agent: Agent, step: Step) -> Command[Any]:
    """Make one attempt, and hand the call back with its outcome."""
    call = Call(**upgraded_call(order["call"]))
    if "ticket" in order:
        call = await _from_format_1(call, agent, step)
    if call.stage == "sent":
        call = await _run(call, agent, step)

    outcome = call.outcome or "needs a yes"
    details: StepDetails = {"tool": call.tool, "call": call.id, "kind": outcome}
    if outcome == "transient":  # a later attempt takes its place in the conversation
        details["result"] = call.result
    if call.model_calls:
        details["model_calls"] = list(call.model_calls)
    why = f"{call_text(call.tool, call.args, 80)} -> {outcome}: {one_line(call.gist or call.result, 80)}"
    return step.go("observe", why, {"open_calls": {call.id: call.stored()}}, **details)


async def _run(call: Call, agent: Agent, step: Step) -> Call:
    if agent.middleware.hooks["wrap_tool_call"]:
        from surefoot.nodes.agent.acting.wrapped import run_through_hooks

        return await run_through_hooks(call, agent, step)
    tool = agent.toolbox.allowed.get(call.tool)
    if tool is None:  # the thread was resumed with other tools
        return call.ended("rejected", agent.toolbox.why_not(call.tool))
    return (await attempt(call, tool, agent, step)).call


async def _from_format_1(call: Call, agent: Agent, step: Step) -> Call:
    """A call that was sent before there was a ledger may have started, so it gets a row that says so."""
    call = with_key(call, whole_state(agent, step), agent.toolbox, step)
    if agent.toolbox.policy(call.tool).idempotent or await was_paused(step):
        return call
    call = call.ended("unknown", IN_FLIGHT, attempts=call.attempts + 1)
    await adopt(call, step)
    return call
