"""Compose a request that has a focus: without some failed calls, and perhaps with a note in their place."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from langchain_core.messages import AnyMessage

from surefoot.nodes.agent.prompt.compose import Background
from surefoot.types.report import Focus


def with_focus(messages: list[AnyMessage], background: Background, focus: Focus) -> tuple[list[AnyMessage], Background]:
    """What the narrowed request is composed of. Of a rejected answer it keeps only the guard's note."""
    if background.correction and (focus.get("tools") or "note" in focus):
        background = replace(background, correction={"rejected": "", "note": background.correction["note"]})
    background = replace(background, note=focus.get("note", ""))
    return _without_calls(messages, focus.get("hidden", ())), background


def _without_calls(messages: Sequence[AnyMessage], ids: Collection[str]) -> list[AnyMessage]:
    """Leave out these calls and their results. A reply that its provider needs back whole is kept or dropped whole."""
    if not ids:
        return list(messages)
    kept: list[AnyMessage] = []
    dropped: set[str | None] = set()
    for message in messages:
        if message.type == "ai" and message.tool_calls:
            others = [call for call in message.tool_calls if call["id"] not in ids]
            if not others or (isinstance(message.content, str) and not message.additional_kwargs):
                dropped = {call["id"] for call in message.tool_calls if call["id"] in ids}
                message = message.model_copy(update={"tool_calls": others})
            if not others:
                continue
        if message.type != "tool" or message.tool_call_id not in dropped:
            kept.append(message)
    return kept
