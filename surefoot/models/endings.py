"""How a reply ended. Only a finished one can be an answer."""

import re
from typing import Literal

from langchain_core.messages import BaseMessage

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


def providers_word(message: BaseMessage) -> str:
    """The ending as the provider names it, or "" if it names none."""
    metadata = message.response_metadata
    details = metadata.get("incomplete_details")
    if isinstance(details, dict) and details.get("reason"):
        return f"incomplete: {details['reason']}"
    return next((str(metadata[key]) for key in _PROVIDERS_KEYS if metadata.get(key)), "")


def ending_of(message: BaseMessage) -> Ending:
    """An ending that nobody knows counts as broken off."""
    normalised = str(message.response_metadata.get("normalized_finish_reason") or "")
    word = providers_word(message).lower()
    if normalised in ("stop", "tool_call"):
        return "finished"
    for ending, pattern in _OTHER_ENDINGS.items():
        if pattern.search(f"{normalised} {word}"):
            return ending
    if _FINISHED.fullmatch(word):
        return "finished"
    if word or normalised:
        return "broken off"
    if message.response_metadata.get("done"):  # Ollama's last line
        return "finished"
    return "unsaid"
