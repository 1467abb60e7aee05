"""Run a call through the `wrap_tool_call` hooks. What they ask of their handler is guarded, counted and recorded."""

from dataclasses import replace
from typing import Any

from langchain_core.messages import ToolMessage
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command

from surefoot.config.agent import Agent
from surefoot.nodes.agent.acting.attempt import GRACE_SECONDS, Attempt, runtime_for, with_output
from surefoot.nodes.agent.acting.handler import Handler, NeedsApproval
from surefoot.nodes.agent.calls.closing import close_call
from surefoot.nodes.agent.guards import budgets
from surefoot.nodes.agent.guards.user_code import Halt, stop_for
from surefoot.nodes.agent.guards.view import copied
from surefoot.nodes.step import Step
from surefoot.runtime.layers import Layers
from surefoot.types.calls import Call


async def run_through_hooks(call: Call, agent: Agent, step: Step) -> Call:
    """The call with its outcome, or at the stage "asking" if a hook changed it into one that needs a yes."""
    asked = call.original or {"tool": call.tool, "args": call.args}
    tool = agent.toolbox.allowed.get(asked["tool"])
    runtime = runtime_for(call, agent, step)
    request = ToolCallRequest(
        tool_call={"name": asked["tool"], "args": copied(asked["args"]), "id": call.id, "type": "tool_call"},
        tool=tool.given if tool else None,
        state=runtime.state,
        runtime=runtime,
    )
    handler = Handler(call, request.tool, agent, step)
    layers = Layers(agent.middleware.hooks["wrap_tool_call"], handler, _unwrap)
    try:
        output, _ = await layers.run(request, step.wait, budgets.seconds_left(agent, step) + GRACE_SECONDS)
    except NeedsApproval as needs:
        return _with_others(needs.call, handler.close())
    except Halt as halt:
        stop = halt.stop
    except Exception as error:
        made = handler.close()
        if made and error is made[-1].error:  # the tool's own error, which gets the usual recovery
            return _with_others(made[-1].call, made[:-1])
        stop = stop_for(error, layers.culprit(error), agent, step)
    else:
        return _as_returned(output, handler, agent, step)

    *others, last = handler.close() or [Attempt(close_call(replace(call, stage="ready"), "the run stopped"))]
    ended = replace(last.call, stop={"reason": stop.reason, "detail": stop.why})
    return _with_others(ended, others)


def _unwrap(returned: Any) -> tuple[Any, list[Any]]:
    outputs = returned if isinstance(returned, list) else [returned]
    if not all(isinstance(each, ToolMessage | Command) for each in outputs):
        raise TypeError(f"it must return a ToolMessage or a Command, not {type(returned).__name__}")
    return returned, []


def _as_returned(output: Any, handler: Handler, agent: Agent, step: Step) -> Call:
    """The model gets the hook's words. The outcome stays that of the tool, if the hook let it run."""
    made = handler.close()
    shown = with_output(handler.blank, output, agent, step)
    if not made:
        return replace(shown, outcome="ok" if shown.outcome == "ok" else "rejected")

    real = made[-1].call
    call = replace(real, outcome=real.record()["outcome"])  # the hook has dealt with a failure, so there is no retry
    for field in ("result", "gist", "pictures", "artifact", "message_fields", "commands"):
        setattr(call, field, getattr(shown, field))
    return _with_others(call, made[:-1])


def _with_others(call: Call, others: list[Attempt]) -> Call:
    """Keep the other calls that the hooks made inside this one, and what they spent."""
    inner = []
    call = replace(call)
    for other, _, _ in others:
        inner += [*other.inner, replace(other, id="", via=call.tool).for_the_history()]
        call.model_calls = [*other.model_calls, *call.model_calls]
        call.extra_calls += other.extra_calls
    call.inner = [*inner, *call.inner]
    return call
