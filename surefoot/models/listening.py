"""Listen to a reply while it is streamed: keep its chunks, and show its clean text."""

from collections.abc import Callable
from typing import Any

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessageChunk
from langchain_core.runnables.config import RunnableConfig, var_child_runnable_config
from langgraph.constants import TAG_NOSTREAM

from surefoot.models.blocks import blocks_of, phase_of
from surefoot.models.markup import Gate
from surefoot.text.secrets import possible_start, redact


class _Abandoned(BaseException):
    """Ends a stream that nobody waits for. LangChain would log and swallow an ordinary exception."""


class Listener(BaseCallbackHandler):
    """The callback of one request."""

    run_inline = True

    def __init__(self, gate: Gate, show: Callable[[str], None] | None) -> None:
        self.gate, self.show = gate, show
        self.chunks: list[AIMessageChunk] = []
        self.is_streamed = False
        self.is_abandoned = False
        self._phase: str | None = None
        self._held = ""

    def config(self) -> RunnableConfig:
        """The running node's config, with this callback. `merge_configs` gives the same, but is far slower."""
        config = var_child_runnable_config.get() or {}
        callbacks = (config.get("callbacks") or []).copy()
        if isinstance(callbacks, list):
            callbacks.append(self)
        else:
            callbacks.add_handler(self)
        tags = {*(config.get("tags") or ()), TAG_NOSTREAM}  # raw tokens stay out of LangGraph's message stream
        return {**config, "callbacks": callbacks, "tags": sorted(tags)}

    def heard(self) -> str:
        """All that the model has written so far, its thinking and its calls included."""
        pieces = []
        for chunk in list(self.chunks):
            pieces += [chunk.text, str(chunk.additional_kwargs.get("reasoning_content", ""))]
            pieces += [str(block.get("thinking", "")) for block in blocks_of(chunk)]
            pieces += [call["args"] or "" for call in chunk.tool_call_chunks]
        return "".join(pieces)

    def on_chat_model_start(self, *args: Any, **kwargs: Any) -> None:
        """Without this, LangChain would write the whole request out as text, for `on_llm_start`."""

    def on_llm_new_token(self, token: Any, *, chunk: Any = None, **kwargs: Any) -> None:
        if self.is_abandoned:
            raise _Abandoned
        self.is_streamed = True
        piece = getattr(chunk, "message", None)
        if isinstance(piece, AIMessageChunk):
            self.chunks.append(piece)
            token = piece.text
            for block in blocks_of(piece):
                self._phase = phase_of(block) or self._phase
        if not self.show or not isinstance(token, str) or self._phase == "commentary":
            return
        text = redact(self._held + self.gate.feed(token))
        end = possible_start(text)  # a key may come a few characters at a time
        self._held = text[end:]
        if end:
            self.show(text[:end])
