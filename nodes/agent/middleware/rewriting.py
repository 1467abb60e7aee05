"""Keep the run's own record true when a hook rewrites the conversation."""

import uuid
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, RemoveMessage, ToolMessage

from surefoot.config.toolbox import Toolbox
from surefoot.messages import say
from surefoot.models.replies import new_call_id
from surefoot.nodes.agent.calls.closing import close_call, closing
from surefoot.nodes.agent.calls.history import calls_in, latest_reply, unjudged_calls
from surefoot.nodes.agent.state import AgentState, after, position_of
from surefoot.nodes.step import combined
from surefoot.runtime.streaming import withdraw
from surefoot.types.calls import Call


def close_unjudged(state: AgentState, toolbox: Toolbox, why: str) -> dict[str, Any]:
    """The update that closes the latest reply's calls, since the guard will never see them."""
    closed = [close_call(call, why) for call in unjudged_calls(state, toolbox)]
    return closing(closed) | {"run": {**state["run"], "judged": True}}


def with_hook_messages(
    state: AgentState, update: dict[str, Any], toolbox: Toolbox, *, may_reply: bool
) -> dict[str, Any]:
    """Add to a hook's update what follows from its messages. With `may_reply`, a new AI message is the latest reply."""
    if not update.get("messages"):
        return update
    known = {message.id for message in state["messages"]}
    update = update | {"messages": [_with_ids(message) for message in update["messages"]]}
    new = [message for message in update["messages"] if message.id not in known]
    update = _restreamed(state, update)
    update = combined(update, _answered_by_hook(after(state, update), new, toolbox))

    replies = [message for message in new if message.type == "ai"]
    if not may_reply or not replies:
        return update
    left = close_unjudged(after(state, update), toolbox, say("calls.when.replaced"))
    left["run"] |= {"reply": replies[-1].id, "judged": False, "answer": ""}
    update = combined(left, update) | {"run": left["run"]}
    return combined(update, _answered_by_hook(after(state, update), new, toolbox))


def _with_ids(message: BaseMessage) -> BaseMessage:
    """A copy in which the message has an id, and each of its calls has one of its own."""
    message = message.model_copy(update={"id": message.id or str(uuid.uuid4())})
    if isinstance(message, AIMessage):
        ids = [call["id"] for call in message.tool_calls]
        if not all(ids) or len(set(ids)) < len(ids):
            message.tool_calls = [{**call, "id": new_call_id()} for call in message.tool_calls]
    return message


def _restreamed(state: AgentState, update: dict[str, Any]) -> dict[str, Any]:
    """If the hook removed the reply or changed its text, withdraw what was streamed. New text gets a new id."""
    old = latest_reply(state)
    if old is None or not old.text or old.id != state["messages"][-1].id:
        return update
    messages = after(state, update)["messages"]
    position = position_of(messages, old.id)
    if position is not None and messages[position].text == old.text:
        return update
    withdraw(old.id)
    if position is None:
        return update

    renamed = messages[position].model_copy(update={"id": str(uuid.uuid4())})
    rewritten = [renamed if message.id == old.id else message for message in update["messages"]]
    run = {**update["run"], "reply": renamed.id}
    return update | {"messages": [RemoveMessage(id=old.id or ""), *rewritten], "run": run}


def _answered_by_hook(state: AgentState, new: list[BaseMessage], toolbox: Toolbox) -> dict[str, Any]:
    """Put on record the latest reply's calls that a hook has answered itself. No tool ran for them."""
    reply = latest_reply(state)
    if reply is None or state["run"]["judged"]:
        return {}
    results = {message.tool_call_id: message for message in new if isinstance(message, ToolMessage)}
    calls: list[Call] = []
    for call in calls_in(reply, state["run_counters"]["turns"], toolbox):
        if call.id in results:
            result = results[call.id]
            calls.append(call.ended("rejected" if result.status == "error" else "ok", str(result.text)))
    return {"closed_calls": [call.stored() for call in calls]} if calls else {}
