"""Turn any model's message into one that every strict server accepts back, and note what was wrong with it."""

import hashlib
import json
import re
import uuid
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, ToolCall
from langchain_core.messages.ai import UsageMetadata, add_ai_message_chunks
from typing_extensions import TypedDict

from surefoot.core.secrets import redact, redact_all
from surefoot.core.text import one_line, well_formed
from surefoot.models.arguments import parse_arguments
from surefoot.models.markup import call_as_text_at, without_thinking

_CUT = {"length", "max_tokens", "max_output_tokens", "model_length"}
_REFUSED = {"content_filter", "refusal", "safety", "sensitive", "prohibited_content"}
_CALL_BLOCKS = {"function_call", "tool_use", "tool_call", "tool_call_chunk", "invalid_tool_call"}
_LEGAL_ID = re.compile(r"[\w.:|-]{1,64}", re.ASCII)


class Flaws(TypedDict, total=False):
    ending: Literal["cut", "refused", "call_as_text", "unreadable"]
    text: str  # the refusal, or the call as it was written
    broken: dict[str, str]  # call id -> why its arguments cannot be read


def flaws(reply: BaseMessage) -> Flaws:
    found: Flaws = reply.response_metadata.get("flaws", {})
    return found


def finish_reason(message: BaseMessage) -> set[str]:
    keys = ("normalized_finish_reason", "finish_reason", "stop_reason", "done_reason")
    return {str(value).lower() for key in keys if (value := message.response_metadata.get(key))}


def legal_name(name: str, *, unique: bool = False) -> str:
    """Providers take only letters, digits, `_` and `-` in a tool's name, and at most 64 of them."""
    legal = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    if name.isascii() and 0 < len(name) <= 64 and not unique:
        return legal
    return f"{legal[:55].strip('_') or 'tool'}_{hashlib.sha256(name.encode('utf-8', 'replace')).hexdigest()[:8]}"


def clean_reply(
    message: AIMessage,
    chunks: Sequence[AIMessageChunk],
    *,
    names: Mapping[str, str],
    taken_ids: Collection[str],
    max_output_tokens: int | None,
) -> AIMessage:
    """`chunks` are the pieces that `message` was streamed in. `names` maps each tool's own name to its legal one."""
    found: Flaws = {}
    calls: list[ToolCall] = []
    for raw_id, raw_name, raw_arguments in _raw_calls(message, chunks):
        usable = isinstance(raw_id, str) and _LEGAL_ID.fullmatch(raw_id) and raw_id not in taken_ids
        call_id = raw_id if usable and all(call["id"] != raw_id for call in calls) else f"call_{uuid.uuid4().hex[:24]}"
        try:
            arguments = redact_all(parse_arguments(raw_arguments))
        except ValueError as error:
            arguments = {}
            found.setdefault("broken", {})[call_id] = (
                f"{error}: {one_line(redact(well_formed(str(raw_arguments))), 200)}"
            )
        name = str(raw_name or "").strip()
        calls.append(ToolCall(id=call_id, name=names.get(name) or legal_name(name), args=arguments, type="tool_call"))

    text = redact(well_formed(without_thinking(message.text)))
    usage = _usage(message, chunks)
    refusal = message.additional_kwargs.get("refusal") or "".join(_blocks(message, "refusal", "refusal"))
    if refusal or finish_reason(message) & _REFUSED:
        found |= {"ending": "refused", "text": well_formed(str(refusal or text))}
        text, calls = "", []
    # Over Responses, llama.cpp reports a reply that it cut off as completed.
    elif finish_reason(message) & _CUT or (usage and usage["output_tokens"] == max_output_tokens):
        found["ending"] = "cut"
    if (start := call_as_text_at(text, {*names, *names.values()})) is not None:
        if not calls:
            found |= {"ending": "call_as_text", "text": text}
        text = text[:start].strip()

    metadata = {key: value for key, value in message.response_metadata.items() if key != "token_usage"}
    replaced = ("tool_calls", "function_call", "refusal", "parsed")
    content = _content(message, text, calls)
    if found.get("ending") == "refused":  # middleware may look for these blocks
        content = [dict(block) for block in message.content_blocks if block["type"] == "refusal"] or ""
    return AIMessage(
        content=redact_all(content),
        tool_calls=calls,
        usage_metadata=usage,
        additional_kwargs={
            key: redact_all(well_formed(value) if isinstance(value, str) else value)
            for key, value in message.additional_kwargs.items()
            if key not in replaced
        },
        response_metadata=redact_all({**metadata, "flaws": found} if found else metadata),
    )


def _blocks(message: AIMessage, kind: str, field: str) -> list[Any]:
    return [block.get(field, "") for block in message.content if isinstance(block, dict) and block.get("type") == kind]


def _raw_calls(message: AIMessage, chunks: Sequence[AIMessageChunk]) -> list[tuple[Any, Any, Any]]:
    """Each call's id, name and arguments, from wherever the arguments are least altered."""
    if pieces := [chunk for chunk in chunks if chunk.tool_call_chunks]:
        merged = add_ai_message_chunks(*pieces).tool_call_chunks
        return [(call["id"], call["name"], call["args"]) for call in merged]
    if arguments := _blocks(message, "function_call", "arguments"):
        ids, names = _blocks(message, "function_call", "call_id"), _blocks(message, "function_call", "name")
        return list(zip(ids, names, arguments, strict=True))
    calls: list[Any] = [*message.tool_calls, *message.invalid_tool_calls]
    if not calls and (legacy := message.additional_kwargs.get("function_call")):
        return [(None, legacy.get("name"), legacy.get("arguments"))]
    return [(call["id"], call["name"], call["args"]) for call in calls]


def _usage(message: AIMessage, chunks: Sequence[AIMessageChunk]) -> UsageMetadata | None:
    """Some servers repeat the running total on every chunk, which LangChain adds up."""
    totals = [chunk.usage_metadata for chunk in chunks if chunk.usage_metadata and chunk.usage_metadata["input_tokens"]]
    return totals[-1] if len(totals) > 1 else message.usage_metadata


def _content(message: AIMessage, text: str, calls: Sequence[ToolCall]) -> str | list[str | dict[str, Any]]:
    """Beside a call, reasoning blocks must go back to the provider, and call blocks are what gets replayed."""
    if not calls or isinstance(message.content, str):
        return text
    content: list[str | dict[str, Any]] = []
    remaining = iter(calls)
    for item in message.content:
        block: dict[str, Any] = {"type": "text"} if isinstance(item, str) else item
        if block.get("type") == "text":
            content += [{**block, "text": text}] if text else []
            text = ""
        elif block.get("type") == "function_call":
            if call := next(remaining, None):
                arguments = json.dumps(call["args"], ensure_ascii=False)
                content.append({**block, "call_id": call["id"], "name": call["name"], "arguments": arguments})
        elif block.get("type") not in _CALL_BLOCKS:  # LangChain writes the other kinds anew from `tool_calls`
            content.append(block)
    return content
