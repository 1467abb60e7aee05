"""Make a history that a strict server accepts: each call has a unique id, and its one result directly after it.

Results come in the order of their calls, as many local models are shown no ids.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from typing import Any

from langchain_core.messages import AIMessage, AnyMessage, BaseMessage, ToolCall, ToolMessage

from surefoot.models import extra_fields
from surefoot.models.extra_fields import THINKING
from surefoot.models.history import SENDER
from surefoot.nodes.agent.calls.closing import UNKNOWN
from surefoot.nodes.agent.calls.history import ADDED_CALLS

RAN_FIRST = "[This was looked up first, before the calls above.]"  # a call that was added to a reply stands last in it

Place = tuple[int, int]  # a reply's position in the history, and a call's position in that reply


def paired(messages: Sequence[AnyMessage], taken: set[str], ran: Iterable[ToolCall] = ()) -> list[BaseMessage]:
    """Repair a history that a user passed in or a parent graph merged. The ids in use are added to `taken`.

    A result without a call is left out, unless that call `ran`. When a subgraph is resumed twice at once, LangGraph
    may store the reply of one process and the result of the other, and the model must learn what was done.
    """
    ids = set(taken)
    if _is_paired(messages, ids):
        taken |= ids
        return list(messages)

    results = _results_by_place(messages)
    asked = {call["id"] for message in messages if message.type == "ai" for call in message.tool_calls}
    lost = {call["id"]: call for call in ran if call["id"] not in asked}
    history: list[BaseMessage] = []
    for position, message in enumerate(messages):
        if message.type == "ai":
            own = [results.get((position, slot)) for slot in range(len(message.tool_calls))]
            history += _with_results(message, own, taken)
        elif message.type != "tool":
            history.append(message)
        elif message.tool_call_id in lost:
            history += _with_results(AIMessage("", tool_calls=[lost.pop(message.tool_call_id)]), [message], taken)
    return history


def _is_paired(messages: Sequence[Any], taken: set[str]) -> bool:
    waiting: deque[str] = deque()
    for message in messages:
        role = message.type  # read once: this loop runs over the whole request in every turn
        if role == "tool":
            if not waiting or message.tool_call_id != waiting.popleft():
                return False
        elif waiting:
            return False
        elif role == "ai":
            calls = message.tool_calls
            if message.invalid_tool_calls or not (calls or message.content):
                return False
            for call in calls:
                if not call["id"] or call["id"] in taken:
                    return False
                taken.add(call["id"])
                waiting.append(call["id"])
    return not waiting


def _results_by_place(messages: Sequence[AnyMessage]) -> dict[Place, ToolMessage]:
    """A result belongs to the latest reply before it that has a call with its id.

    Of two results for one call the later counts: the earlier was sent in by a client, before the call had run.
    """
    results: dict[Place, ToolMessage] = {}
    waiting: dict[str, list[Place]] = {}
    for position, message in enumerate(messages):
        if message.type == "ai":
            places: dict[str, list[Place]] = {}
            for slot, call in enumerate(message.tool_calls):
                places.setdefault(call["id"] or "", []).append((position, slot))
            waiting |= places
        elif message.type == "tool" and waiting.get(message.tool_call_id):
            places_left = waiting[message.tool_call_id]
            results[places_left.pop(0) if len(places_left) > 1 else places_left[0]] = message
    return results


def _with_results(reply: AIMessage, results: list[ToolMessage | None], taken: set[str]) -> list[BaseMessage]:
    """The reply, and then one result for each of its calls. An empty reply is left out."""
    calls: list[ToolCall] = []
    answers = []
    for call, result in zip(reply.tool_calls, results, strict=True):
        call_id = call["id"]
        if not call_id or call_id in taken:
            call_id = f"call_again_{len(taken)}"
        taken.add(call_id)
        calls.append({**call, "id": call_id})
        if result is None:
            result = ToolMessage(UNKNOWN, tool_call_id=call_id)
        elif result.tool_call_id != call_id:
            result = ToolMessage(result.content, tool_call_id=call_id)
        if call["id"] in reply.response_metadata.get(ADDED_CALLS, ()) and isinstance(result.content, str):
            result = result.model_copy(update={"content": f"{result.content}\n{RAN_FIRST}"})
        answers.append(result)

    if calls != reply.tool_calls or reply.invalid_tool_calls:
        kept = {key: value for key, value in reply.additional_kwargs.items() if key in (THINKING, extra_fields.KEY)}
        sender = {key: value for key, value in reply.response_metadata.items() if key == SENDER}
        reply = AIMessage(str(reply.text), tool_calls=calls, additional_kwargs=kept, response_metadata=sender)
    if not calls and not reply.content:
        return []
    return [reply, *answers]
