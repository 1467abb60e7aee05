"""Take a reply out of the conversation, and tell the model why."""

from typing import Any

from langchain_core.messages import AIMessage, RemoveMessage

from surefoot.models.history import ABOUT_THE_SENDER, SENDER
from surefoot.nodes.agent.state import Correction
from surefoot.runtime.streaming import withdraw


def correction_of(reply: AIMessage, rejected: str, note: str) -> Correction:
    """What the next request shows in place of a reply that was taken back."""
    correction: Correction = {"rejected": rejected, "note": str(note)}
    if SENDER in reply.response_metadata:
        correction["metadata"] = {
            key: value for key, value in reply.response_metadata.items() if key in ABOUT_THE_SENDER
        }
    return correction


def taken_back(reply: AIMessage) -> dict[str, Any]:
    """Withdraw a reply from the stream, and give the update that takes it out of the conversation."""
    if reply.text:
        withdraw(reply.id)
    return {"messages": [RemoveMessage(id=reply.id or "")]}
