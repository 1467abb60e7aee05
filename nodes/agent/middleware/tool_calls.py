"""Run a call through the `wrap_tool_call` hooks. What they ask of their handler is guarded, counted and recorded."""

from typing import Any

from langchain_core.messages import ToolMessage
from langgraph.prebuilt.tool_node import ToolCallRequest
from langgraph.types import Command

from surefoot.config.agent import Agent
from surefoot.messages import say
from surefoot.nodes.agent import budgets
from surefoot.nodes.agent.calls.closing import close_call
from surefoot.nodes.agent.calls.running import GRACE_SECONDS, Attempt, runtime_for, with_output
from surefoot.nodes.agent.guards.calls import known_tool
from surefoot.nodes.agent.guards.user_code import stop_for
from surefoot.nodes.agent.guards.view import RunView
from surefoot.nodes.agent.middleware.hooks import Middleware, notes_of
from surefoot.nodes.agent.middleware.layers import Layers
from surefoot.nodes.agent.middleware.tool_handler import Handler
from surefoot.nodes.agent.state import stopping
from surefoot.nodes.step import Step
from surefoot.runtime.copies import copied
from surefoot.types.calls import Call
from surefoot.types.verdicts import Reject, Stop, Verdict


def offered_tool(middleware: Middleware, call: Call, run: RunView) -> Verdict:
    """The rule in place of `known_tool`: hooks may have hidden some tools from the model, or added their own."""
    is_models_choice = call.stage == "new" and not (call.earlier or call.approved or call.via)
    if not is_models_choice:
        return known_tool(call, run)
    offered = notes_of(run.control).get("offered")
    is_wrapped = bool(middleware.hooks["wrap_tool_call"])
    if offered is not None and call.tool not in offered and (call.tool in run.toolbox.all or not is_wrapped):
        return Reject(say("calls.not_offered", tool=call.tool, tools=", ".join(offered) or "none"))
    if is_wrapped and not run.toolbox.has_allow_list:
        return None  # if a hook has to bring the tool, the call is checked then
    return known_tool(call, run)


async def run_through_hooks(middleware: Middleware, call: Call, agent: Agent, step: Step) -> Attempt:
    """The way to run that `act` is handed. The call is "asking" if a hook changed it into one that needs a yes."""
    request = _request_for(call, agent, step)
    handler = Handler(call, request.tool, agent, step)
    layers = Layers(middleware.hooks["wrap_tool_call"], handler, _unwrap)
    try:
        output, _ = await layers.run(request, step.wait, budgets.seconds_left(agent, step) + GRACE_SECONDS)
    except Exception as error:
        made = handler.close()
        if made and error is made[-1].error:  # the tool's own error, which gets the usual recovery
            return _with_others(made[-1].call, made[:-1])
        return _stopped(call, made, stop_for(error, layers.culprit(error), agent, step))

    match handler.left_for:
        case Stop() as stop:
            return _stopped(call, handler.close(), stop)
        case Call() as asking:
            return _with_others(asking, handler.close())
    return await _as_returned(output, handler, agent, step)


def _request_for(call: Call, agent: Agent, step: Step) -> ToolCallRequest:
    """Hooks always start from the call as the model made it."""
    asked = call.original or {"tool": call.tool, "args": call.args}
    tool = agent.toolbox.allowed.get(asked["tool"])
    runtime = runtime_for(call, agent, step.config)
    return ToolCallRequest(
        tool_call={"name": asked["tool"], "args": copied(asked["args"]), "id": call.id, "type": "tool_call"},
        tool=tool.given if tool else None,
        state=runtime.state,
        runtime=runtime,
    )


def _stopped(call: Call, made: list[Attempt], stop: Stop) -> Attempt:
    *others, last = made or [Attempt(close_call(call.but(stage="ready"), say("calls.when.stopped")))]
    return _with_others(last.call.but(stop=stopping(stop)), others)


def _unwrap(returned: Any) -> tuple[Any, list[Any]]:
    outputs = returned if isinstance(returned, list) else [returned]
    if not all(isinstance(each, ToolMessage | Command) for each in outputs):
        raise TypeError(f"it must return a ToolMessage or a Command, not {type(returned).__name__}")
    return returned, []


async def _as_returned(output: Any, handler: Handler, agent: Agent, step: Step) -> Attempt:
    """The model gets the hook's words. The outcome stays that of the tool, if the hook let it run."""
    made = handler.close()
    returned = await with_output(handler.blank, output, agent, step)
    if not made:
        return Attempt(returned.but(outcome="ok" if returned.outcome == "ok" else "rejected"))

    real = made[-1].call
    call = real.but(outcome=real.record()["outcome"])  # the hook has dealt with a failure, so there is no retry
    for field in ("result", "kept", "gist", "pictures", "artifact", "message_fields", "commands"):
        setattr(call, field, getattr(returned, field))
    call.said = real.said if returned.result == real.result else None
    return _with_others(call, made[:-1])


def _with_others(call: Call, others: list[Attempt]) -> Attempt:
    """Keep the other calls that the hooks made inside this one, and what they spent."""
    inner = []
    call = call.but()
    for other, _, _ in others:
        inner += [*other.inner, other.but(id="", via=call.tool).for_the_history()]
        call.model_calls = [*other.model_calls, *call.model_calls]
        call.extra_calls += other.extra_calls
    call.inner = [*inner, *call.inner]
    return Attempt(call)
