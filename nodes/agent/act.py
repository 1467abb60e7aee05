"""act: run one tool call under a timeout. Each call has its own `Send`, so calls run side by side."""

from collections.abc import Awaitable, Callable
from typing import Any

from langgraph.types import Command

from surefoot.config.agent import Agent
from surefoot.messages import say
from surefoot.nodes.agent.calls.running import Attempt, run_call
from surefoot.nodes.agent.calls.sending import Order
from surefoot.nodes.step import Step
from surefoot.text.strings import call_text
from surefoot.types.calls import Call
from surefoot.types.report import StepDetails, brief

WayToRun = Callable[[Call, Agent, Step], Awaitable[Attempt]]


async def act(order: Order, agent: Agent, step: Step, run: WayToRun = run_call) -> Command[Any]:
    """Make one attempt, and hand the call back with its outcome. An option may hand in its own way to `run`."""
    call = Call(**order["call"])
    if call.stage == "sent":
        call = (await run(call, agent, step)).call

    outcome = call.outcome or ("held" if call.stage == "held" else "needs a yes")
    details: StepDetails = {"tool": call.tool, "call": call.id, "kind": outcome}
    if outcome == "transient":  # a later attempt takes its place in the conversation
        details["result"] = call.result
    if call.original or call.decided:
        details["args"] = call.args
    if call.model_calls:
        details["model_calls"] = list(call.model_calls)
    result = brief(call.gist or call.phrase, 80)
    why = say(f"steps.ran.{outcome}", call=call_text(call.tool, call.args, 80), result=result)
    return step.go("observe", why, {"open_calls": {call.id: call.stored()}}, **details)
