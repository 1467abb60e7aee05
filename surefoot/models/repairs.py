"""Repair the JSON of an OpenAI-compatible server, where LangChain would raise on it or lose a part of it."""

import json
from typing import Any

from surefoot.text.arguments import parse_arguments

_FINISH = b'data: {"choices": [{"index": 0, "delta": {"role": "assistant"}, "finish_reason": "stop"}]}\n\n'


class BodyRepair:
    """Repairs one response: each event of a stream as it arrives, and any other body at its end."""

    def __init__(self) -> None:
        self._line: list[bytes] = []  # the pieces of a line that has not ended yet
        self._lines: list[bytes] = []  # those that are no events
        self._is_stream = False
        self._lacks_finish: bool | None = None  # None until a chunk of Chat Completions has come

    def feed(self, piece: bytes) -> bytes:
        """Take the next bytes, and return those that are ready."""
        ready = []
        for part in piece.splitlines(keepends=True):
            self._line.append(part)
            if part.endswith((b"\n", b"\r")):
                ready.append(self._end_line())
        return b"".join(ready)

    def end(self) -> bytes:
        """Return the rest."""
        return self._end_line() + self._repaired(b"".join(self._lines))

    def _end_line(self) -> bytes:
        line = b"".join(self._line)
        self._line = []
        if line.startswith(b"data:"):
            self._is_stream = True
            line = self._event(line)
        self._lines.append(line)
        if not self._is_stream:
            return b""
        ready = b"".join(self._lines)
        self._lines = []
        return ready

    def _event(self, line: bytes) -> bytes:
        data = line.removeprefix(b"data:").strip()
        if data == b"[DONE]" and self._lacks_finish:  # some servers end a whole reply with no finish reason
            return _FINISH + line
        return line.replace(data, self._repaired(data), 1)

    def _repaired(self, text: bytes) -> bytes:
        try:
            data = json.loads(text)
        except (ValueError, RecursionError):
            return text
        if not isinstance(data, dict):
            return text
        for choice in _objects(data.get("choices")):
            self._lacks_finish = self._lacks_finish is not False and not choice.get("finish_reason")
        _repair_chat(data)
        _repair_usage(data)
        _repair_responses(data)
        return json.dumps(data).encode()


def _objects(value: object) -> list[dict[str, Any]]:
    if isinstance(value, list):
        return [item for item in value if isinstance(item, dict)]
    return [value] if isinstance(value, dict) else []


def _repair_chat(data: dict[str, Any]) -> None:
    for choice in _objects(data.get("choices")):
        for part in ("message", "delta"):
            for message in _objects(choice.get(part)):
                message["role"] = "assistant"
                for call in _objects(message.get("tool_calls")):
                    call["id"] = None if call.get("id") is None else str(call["id"])
                    if not isinstance(call.get("function"), dict):
                        call["function"] = {}
                    _repair_call(call["function"], whole=part == "message")


def _repair_usage(data: dict[str, Any]) -> None:
    """DeepSeek and Moonshot have names of their own for the cached tokens."""
    for usage in _objects(data.get("usage")):
        cached = usage.get("prompt_cache_hit_tokens") or usage.get("cached_tokens")
        if cached and not usage.get("prompt_tokens_details"):
            usage["prompt_tokens_details"] = {"cached_tokens": cached}


def _repair_responses(data: dict[str, Any]) -> None:
    for response in _objects(data.get("response", data)):
        for item in _objects(response.get("output")):
            if item.get("type") == "function_call":
                _repair_call(item, whole=True)
    for item in _objects(data.get("item")):
        if item.get("type") == "function_call":
            _repair_call(item, whole=False)
    if data.get("type") == "response.function_call_arguments.delta" and isinstance(data.get("delta"), dict | list):
        data["delta"] = json.dumps(data["delta"])
    if data.get("type") == "response.function_call_arguments.done":
        _repair_call(data, whole=False)


def _repair_call(call: dict[str, Any], *, whole: bool) -> None:
    """Leave arguments as the JSON of an object, or as text that LangChain files under `invalid_tool_calls`."""
    text = call.get("arguments")
    if text is None:
        text = ""
    if not isinstance(text, str):
        text = json.dumps(text)
    if whole:
        call["name"] = call.get("name") or ""
        try:
            text = json.dumps(parse_arguments(text), ensure_ascii=False)
        except ValueError:
            if not text.lstrip().startswith("{"):
                text = f"{text} (not an object)"
    call["arguments"] = text
