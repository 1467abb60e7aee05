"""Give a provider back what it sent, for as long as that is valid, and nothing that another provider sent."""

import hashlib
import json
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage

from surefoot.models import blocks, extra_fields
from surefoot.models.extra_fields import THINKING
from surefoot.models.quirks import Quirks

SENDER = "sent_by"  # in a reply's `response_metadata`: which model at which address
SIGNED_FOR = "signed_for"  # likewise: a digest of the request that its thinking is bound to
ABOUT_THE_SENDER = (SENDER, SIGNED_FOR, blocks.KEY, "model_provider", "output_version")


def with_own_replies(request: Sequence[BaseMessage], sender: str, quirks: Quirks) -> list[BaseMessage]:
    """The request, with each reply as this model sent it, or else as plain text and calls."""
    messages: Sequence[Any] = request  # `type` tells the replies ten times faster than `isinstance` does
    return [_for_model(each, sender, quirks) if each.type == "ai" else each for each in messages]


def _for_model(reply: AIMessage, sender: str, quirks: Quirks) -> AIMessage:
    if reply.response_metadata.get(SENDER, sender) != sender:
        reply = AIMessage(str(reply.text), tool_calls=reply.tool_calls, id=reply.id, name=reply.name)
    kept = reply.response_metadata.get(blocks.KEY)
    if kept and reply.text:
        reply = reply.model_copy(update={"content": blocks.with_answer(kept, str(reply.text))})

    fields = reply.additional_kwargs
    if not quirks.takes_extra_fields:
        fields = {name: value for name, value in fields.items() if name not in (THINKING, extra_fields.KEY)}
    if quirks.needs_thinking:
        fields = {THINKING: "", **fields}
    if fields is reply.additional_kwargs:
        return reply
    return reply.model_copy(update={"additional_kwargs": fields})


def without_stale_thinking(request: list[BaseMessage], tools: str) -> list[BaseMessage]:
    """Claude refuses its own thinking once the system prompt, the tools or any earlier message has changed."""
    if not any(map(blocks.has_signed_thinking, [each for each in request if type(each.content) is list])):
        return request
    last_question = max((n for n, message in enumerate(request) if message.type == "human"), default=0)
    so_far = hashlib.sha256(tools.encode())
    result = []
    for position, message in enumerate(request):
        if SIGNED_FOR in message.response_metadata:
            is_valid = message.response_metadata[SIGNED_FOR] == so_far.hexdigest()
        else:  # it did not come through this agent, so only the turn in progress is trusted
            is_valid = position > last_question
        if not is_valid and any(map(blocks.is_signed, blocks.blocks_of(message))):
            unsigned = [block for block in blocks.blocks_of(message) if not blocks.is_signed(block)]
            message = message.model_copy(update={"content": unsigned or ""})
        so_far.update(_as_bytes(message))
        result.append(message)
    return result


def stamp(reply: AIMessage, sender: str, request: Sequence[BaseMessage], tools: str) -> None:
    """Note on a new reply who sent it, and for which request."""
    reply.response_metadata[SENDER] = sender
    if blocks.has_signed_thinking(reply):
        digest = hashlib.sha256(tools.encode() + b"".join(map(_as_bytes, request)))
        reply.response_metadata[SIGNED_FOR] = digest.hexdigest()


def _as_bytes(message: BaseMessage) -> bytes:
    """What thinking is bound to. Cache marks are left out, as they move with every request."""
    calls = [[call["id"], call["name"], call["args"]] for call in getattr(message, "tool_calls", ())]
    kinds = [block.get("type") for block in blocks.blocks_of(message) if block.get("type") != "text"]
    return json.dumps([message.type, message.text, kinds, calls], default=str).encode()
