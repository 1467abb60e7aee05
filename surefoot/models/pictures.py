"""Pictures in a tool's result."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import BaseMessage, HumanMessage

MAX_PICTURES = 8  # in one result
MAX_PICTURE_CHARS = 5_000_000  # of base64, which is Anthropic's limit
TOKENS_A_PICTURE = 1000  # an estimate
SHOWN = "[a picture]"
_TYPES = ("image/png", "image/jpeg", "image/gif", "image/webp")


def as_picture(block: str | dict[str, Any]) -> dict[str, Any] | None:
    """A block in any provider's form as LangChain's standard one. None unless it is a picture that models take."""
    if not isinstance(block, dict) or block.get("type") not in ("image", "image_url"):
        return None
    if isinstance(block.get("image_url"), str):
        block = {**block, "image_url": {"url": block["image_url"]}}
    standard: Any = HumanMessage([block]).content_blocks[0]
    if str(standard.get("url")).startswith(("http://", "https://")):
        return {"type": "image", "url": standard["url"]}
    data = standard.get("base64") or block.get("data")
    kind = standard.get("mime_type") or block.get("mimeType")
    if kind not in _TYPES or not isinstance(data, str) or len(data) > MAX_PICTURE_CHARS:
        return None
    return {"type": "image", "base64": data, "mime_type": kind}


def pictures_in(message: BaseMessage) -> list[dict[str, Any]]:
    if isinstance(message.content, str):
        return []
    return [
        block for block in message.content if isinstance(block, dict) and block.get("type") in ("image", "image_url")
    ]


def without_pictures(message: BaseMessage, why: str) -> BaseMessage:
    """The message as text, which says that a picture is missing, and why."""
    if not pictures_in(message):
        return message
    return message.model_copy(update={"content": f"{message.text}\n[{why}]"})


def not_needed_now(request: Sequence[BaseMessage]) -> list[int]:
    """The positions of the pictures that a request can do without: those of tools, and of earlier questions."""
    answers = [position for position, each in enumerate(request) if each.type == "ai" and not vars(each)["tool_calls"]]
    answered = max(answers, default=0)
    return [n for n, each in enumerate(request) if pictures_in(each) and (each.type == "tool" or n < answered)]
