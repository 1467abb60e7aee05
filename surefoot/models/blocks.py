"""The content blocks of a reply: which of them are the answer, and what must go back to the provider."""

import json
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import BaseMessage, ToolCall

Block = dict[str, Any]

KEY = "blocks"  # in an answer's `response_metadata`: its blocks, of which one lacks its text: that is the content
_CALLS = {"function_call", "tool_use", "tool_call", "tool_call_chunk", "invalid_tool_call"}
_PLAIN = {"type", "text", "index", "annotations", "id"}


def blocks_of(message: BaseMessage) -> list[Block]:
    """The message's content as a list of blocks."""
    items = [message.content] if isinstance(message.content, str) else message.content
    return [{"type": "text", "text": item} if isinstance(item, str) else item for item in items if item]


def phase_of(block: Block) -> str | None:
    """OpenAI's models mark what they say on the way as "commentary", and the answer as "final_answer"."""
    phase: str | None = block.get("phase") or block.get("extras", {}).get("phase")
    return phase


def answer_blocks(message: BaseMessage) -> list[Block]:
    """The text blocks that are the answer. Commentary is among them only if there is nothing else."""
    texts = [block for block in blocks_of(message) if block.get("type") == "text" and block.get("text")]
    return [block for block in texts if phase_of(block) != "commentary"] or texts


def is_signed(block: Block) -> bool:
    """Is it thinking that a provider takes back only after the very request that led to it?"""
    if block.get("type") == "reasoning":
        return "signature" in block.get("extras", ())
    return block.get("type") in ("thinking", "redacted_thinking", "reasoning_content")


def has_signed_thinking(message: BaseMessage) -> bool:
    return any(map(is_signed, [*blocks_of(message), *message.response_metadata.get(KEY, ())]))


def around_answer(message: BaseMessage) -> list[Block]:
    """The blocks to keep beside an answer whose content becomes plain text. Empty if that text is all there is."""
    answer = answer_blocks(message)
    kept = []
    for block in blocks_of(message):
        if answer and block is answer[0]:
            kept.append({name: value for name, value in block.items() if name != "text"})
        elif block not in answer and block.get("type") not in _CALLS and block.get("text") != "":
            kept.append(block)
    if not answer or (len(kept) == 1 and kept[0].keys() <= _PLAIN):
        return []
    return kept


def with_answer(kept: Sequence[Block], text: str) -> list[Block]:
    """Undo `around_answer`."""
    return [{"text": text, **block} if block.get("type") == "text" else block for block in kept]


def beside_calls(message: BaseMessage, text: str, calls: Sequence[ToolCall]) -> list[Any]:
    """The blocks of a reply with calls, changed only where its text or its calls had to be repaired."""
    is_text_unchanged = message.text.strip() == text
    content = []
    remaining = iter(calls)
    for block in blocks_of(message):
        if block.get("type") == "text" and not is_text_unchanged:
            if text:
                content.append({**block, "text": text})
            text = ""
        elif block.get("type") == "function_call":  # on Responses, this block is what gets replayed
            call = next(remaining, None)
            if call:
                arguments = json.dumps(call["args"], ensure_ascii=False)
                content.append({**block, "call_id": call["id"], "name": call["name"], "arguments": arguments})
        elif block.get("type") not in _CALLS:  # LangChain writes the other kinds anew from `tool_calls`
            content.append(block)
    return content
