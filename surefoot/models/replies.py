"""Turn any model's message into one that every strict server accepts back, and note what was wrong with it."""

import hashlib
import re
import uuid
from collections.abc import Collection, Mapping, Sequence
from typing import Any, Literal

from langchain_core.messages import AIMessage, AIMessageChunk, BaseMessage, ToolCall
from langchain_core.messages.ai import UsageMetadata, add_ai_message_chunks
from typing_extensions import TypedDict

from surefoot.messages import say
from surefoot.models import blocks, extra_fields
from surefoot.models.failures import ModelError
from surefoot.models.markup import call_as_text_at, without_thinking
from surefoot.text.arguments import parse_arguments
from surefoot.text.secrets import redact, redact_all
from surefoot.text.strings import one_line, well_formed

Ending = Literal["finished", "cut", "refused", "overflow", "unreadable", "broken off", "unsaid"]

# LangChain calls any ending that it does not know "other", and adds up those that a stream repeats: "stopstop".
_FINISHED = re.compile(
    r"(?:null|none|stop(?:ped|_sequence|_token)?|eo[st](?:_token)?|end(?:_turn|_of_turn)?|completed?|normal"
    r"|finish(?:ed)?|tool_(?:calls?|use)|function_call)+"
)
_OTHER_ENDINGS: dict[Ending, re.Pattern[str]] = {
    "refused": re.compile(r"content_filter|refusal|safety|sensitive|prohibited_content|guardrail"),
    "overflow": re.compile(r"context_(?:window_)?exceeded"),
    "cut": re.compile(r"length|max_(?:output_)?tokens"),
    "unreadable": re.compile(r"malformed_(?:function_call|tool_use)|unexpected_tool_call"),
}
_PROVIDERS_KEYS = ("finish_reason", "stop_reason", "stopReason", "done_reason")
_LEGAL_ID = re.compile(r"[\w.:|-]{1,64}", re.ASCII)
_REPLACED = ("tool_calls", "function_call", "refusal", "parsed", extra_fields.KEY)


class Flaws(TypedDict, total=False):
    ending: Literal["cut", "refused", "call_as_text", "unreadable", "commentary"]
    text: str  # the refusal, the commentary, or the call as it was written
    broken: dict[str, str]  # call id -> why its arguments cannot be read


def flaws(reply: BaseMessage) -> Flaws:
    """What `clean_reply` found wrong with a reply."""
    found: Flaws = reply.response_metadata.get("flaws", {})
    return found


def legal_name(name: str, *, unique: bool = False) -> str:
    """Providers take only letters, digits, `_` and `-` in a tool's name, and at most 64 of them."""
    legal = re.sub(r"[^A-Za-z0-9_-]", "_", name)
    if name.isascii() and 0 < len(name) <= 64 and not unique:
        return legal
    return f"{legal[:55].strip('_') or 'tool'}_{hashlib.sha256(name.encode('utf-8', 'replace')).hexdigest()[:8]}"


def new_call_id() -> str:
    """An id for a call that came with none that can be used."""
    return f"call_{uuid.uuid4().hex[:24]}"


def providers_word(message: BaseMessage) -> str:
    """The ending as the provider names it, or "" if it names none."""
    metadata = message.response_metadata
    details = metadata.get("incomplete_details")
    if isinstance(details, dict) and details.get("reason"):
        return f"incomplete: {details['reason']}"
    return next((str(metadata[key]) for key in _PROVIDERS_KEYS if metadata.get(key)), "")


def ending_of(message: BaseMessage) -> Ending:
    """How a reply ended. Only a finished one can be an answer, and an ending that nobody knows counts as broken off."""
    normalised = str(message.response_metadata.get("normalized_finish_reason") or "")
    word = providers_word(message).lower()
    if not word and not normalised:
        return "finished" if message.response_metadata.get("done") else "unsaid"  # "done" is in Ollama's last line
    if normalised in ("stop", "tool_call"):
        return "finished"
    for ending, pattern in _OTHER_ENDINGS.items():
        if pattern.search(f"{normalised} {word}"):
            return ending
    return "finished" if _FINISHED.fullmatch(word) else "broken off"


def check_ending(message: AIMessage, *, must_be_said: bool) -> None:
    """Raise for an ending that the guard has nothing to say about: the model must be asked again."""
    ending = ending_of(message)
    if ending == "unsaid" and must_be_said:
        raise ModelError("transient", say("errors.stream_ended"))
    if ending == "broken off":
        raise ModelError("transient", say("errors.broken_off", ending=providers_word(message)[:60]))
    if ending == "overflow":
        raise ModelError("overflow", say("errors.context_ended"))
    if ending == "unreadable":
        raise ModelError("unreadable", say("errors.unreadable_call"))


def clean_reply(
    message: AIMessage,
    chunks: Sequence[AIMessageChunk] = (),
    *,
    names: Mapping[str, str],
    taken_ids: Collection[str] = (),
    cap: int | None = None,
    expects_json: bool = False,
) -> AIMessage:
    """The reply without thinking, keys and unusable calls. Its metadata holds its `flaws`.

    Args:
        message: What the model returned.
        chunks: The pieces that it was streamed in.
        names: Each tool's own name, and its legal one.
        taken_ids: Those of the earlier calls in the request.
        cap: The most output tokens that the request allowed.
        expects_json: A structured answer was asked for, so JSON is not taken for a call.
    """
    calls, broken = _calls(message, chunks, names, taken_ids)
    found: Flaws = {"broken": broken} if broken else {}
    usage = _usage(message, chunks)
    ending = ending_of(message)
    # Over Responses, llama.cpp reports a reply that it cut off as completed.
    is_cut = ending == "cut" or bool(usage and usage["output_tokens"] == cap)

    has_blocks = isinstance(message.content, list)
    answer = blocks.answer_blocks(message) if has_blocks and not calls else []
    written = "".join(block["text"] for block in answer) if answer else str(message.text)
    text = redact(well_formed(without_thinking(written)))
    refusals = [block.get("refusal", "") for block in _blocks_of_type(message, "refusal")]
    refusal = message.additional_kwargs.get("refusal") or "".join(refusals)
    if refusal or ending == "refused":
        found |= {"ending": "refused", "text": well_formed(str(refusal or text))}
        text, calls = "", []
    elif is_cut:
        found["ending"] = "cut"
    elif answer and blocks.phase_of(answer[0]) == "commentary":
        found |= {"ending": "commentary", "text": text}
        text = ""
    start = call_as_text_at(text, {*names, *names.values()}, expects_json=expects_json)
    if start is not None:
        if not calls:
            found |= {"ending": "call_as_text", "text": text}
        text = text[:start].strip()

    metadata = {key: value for key, value in message.response_metadata.items() if key != "token_usage"}
    if found:
        metadata["flaws"] = found
    content: Any = text
    if found.get("ending") == "refused":  # middleware may look for these blocks
        content = [dict(block) for block in message.content_blocks if block["type"] == "refusal"] or ""
    elif calls and has_blocks:
        content = blocks.beside_calls(message, text, calls)
    elif answer and (kept := blocks.around_answer(message)):
        metadata[blocks.KEY] = kept
    return AIMessage(
        content=redact_all(content),
        tool_calls=calls,
        usage_metadata=usage,
        additional_kwargs=redact_all(_providers_fields(message)) if message.additional_kwargs else {},
        response_metadata=redact_all(metadata),
    )


def _providers_fields(message: AIMessage) -> dict[str, Any]:
    fields = {}
    for name, value in message.additional_kwargs.items():
        if name not in _REPLACED:
            fields[name] = well_formed(value) if isinstance(value, str) else value
    added = extra_fields.joined(message.additional_kwargs.get(extra_fields.KEY, ()))
    if added:
        fields[extra_fields.KEY] = [added]
    return fields


def _calls(
    message: AIMessage, chunks: Sequence[AIMessageChunk], names: Mapping[str, str], taken_ids: Collection[str]
) -> tuple[list[ToolCall], dict[str, str]]:
    """The calls, each with a usable id and name, and by id why the arguments of some cannot be read."""
    calls: dict[str, ToolCall] = {}
    broken = {}
    for call_id, raw_name, raw_arguments in _raw_calls(message, chunks):
        is_legal = isinstance(call_id, str) and _LEGAL_ID.fullmatch(call_id)
        if not is_legal or call_id in taken_ids or call_id in calls:
            call_id = new_call_id()
        try:
            arguments = redact_all(parse_arguments(raw_arguments))
        except ValueError as error:
            arguments = {}
            broken[call_id] = f"{error}: {one_line(redact(well_formed(str(raw_arguments))), 200)}"
        name = str(raw_name or "").strip()
        calls[call_id] = ToolCall(
            id=call_id, name=names.get(name) or legal_name(name), args=arguments, type="tool_call"
        )
    return list(calls.values()), broken


def _blocks_of_type(message: AIMessage, kind: str) -> list[blocks.Block]:
    if isinstance(message.content, str):
        return []
    return [block for block in blocks.blocks_of(message) if block.get("type") == kind]


def _raw_calls(message: AIMessage, chunks: Sequence[AIMessageChunk]) -> list[tuple[Any, Any, Any]]:
    """Each call's id, name and arguments, from wherever the arguments are least altered."""
    pieces = [chunk for chunk in chunks if chunk.tool_call_chunks]
    if pieces:
        merged = add_ai_message_chunks(*pieces).tool_call_chunks
        return [(call["id"], call["name"], call["args"]) for call in merged]
    in_blocks = _blocks_of_type(message, "function_call")
    if in_blocks:
        return [(block.get("call_id"), block.get("name"), block.get("arguments")) for block in in_blocks]
    calls: list[Any] = [*message.tool_calls, *message.invalid_tool_calls]
    legacy = message.additional_kwargs.get("function_call")
    if legacy and not calls:
        return [(None, legacy.get("name"), legacy.get("arguments"))]
    return [(call["id"], call["name"], call["args"]) for call in calls]


def _usage(message: AIMessage, chunks: Sequence[AIMessageChunk]) -> UsageMetadata | None:
    """Some servers repeat the running total on every chunk, which LangChain adds up."""
    totals = [chunk.usage_metadata for chunk in chunks if chunk.usage_metadata and chunk.usage_metadata["input_tokens"]]
    return totals[-1] if len(totals) > 1 else message.usage_metadata
