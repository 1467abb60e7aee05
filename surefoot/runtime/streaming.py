"""What `stream_mode="messages"` shows of a reply: its clean text as it is written, and whether it was withdrawn."""

import json
import uuid

from langchain_core.messages import AIMessage, AIMessageChunk
from langchain_core.messages.tool import tool_call_chunk
from langchain_core.runnables.config import var_child_runnable_config
from langgraph.constants import TAG_NOSTREAM
from langgraph.graph.message import push_message

WHOLE_MESSAGES = "surefoot_whole_messages"  # a key of `configurable`, for a stream that cannot take chunks


def withdraw(message_id: str | None) -> None:
    push_message(AIMessageChunk(content="", id=message_id, response_metadata={"withdrawn": True}), state_key=None)


class Draft:
    """The part of a reply that has been shown."""

    def __init__(self, message_id: str | None = None) -> None:
        self._id = message_id or str(uuid.uuid4())
        self._shown: list[str] = []
        self._is_hidden = False

    def start(self) -> None:
        """Begin a request. A hook may hide it from the stream, as `PIIMiddleware` does until it has redacted it."""
        self.discard()
        config = var_child_runnable_config.get() or {}
        callbacks = config.get("callbacks")
        tags = [*config.get("tags", ()), *getattr(callbacks, "inheritable_tags", ())]
        has_listeners = bool(getattr(callbacks, "handlers", callbacks))
        self._is_hidden = not has_listeners or TAG_NOSTREAM in tags or WHOLE_MESSAGES in config.get("configurable", ())

    def show(self, text: str) -> None:
        if self._is_hidden:
            return
        self._shown.append(text)
        push_message(AIMessageChunk(content=text, id=self._id), state_key=None)

    @property
    def text(self) -> str:
        return "".join(self._shown)

    def discard(self) -> None:
        if self._shown:
            withdraw(self._id)
            self._id, self._shown = str(uuid.uuid4()), []

    def complete(self, reply: AIMessage) -> None:
        """Show the rest, and give `reply` the draft's id: the chunks of that id then add up to it."""
        if self._is_hidden:  # LangGraph streams it whole, once it is in the state
            reply.id = self._id
            return
        if not reply.text.startswith("".join(self._shown)):
            self.discard()
        calls = [
            tool_call_chunk(name=call["name"], args=json.dumps(call["args"], default=str), id=call["id"], index=index)
            for index, call in enumerate(reply.tool_calls)
        ]
        last = AIMessageChunk(
            content=reply.text[sum(map(len, self._shown)) :],
            id=self._id,
            tool_call_chunks=calls,
            usage_metadata=reply.usage_metadata,
            chunk_position="last",
        )
        push_message(last, state_key=None)
        reply.id = self._id
