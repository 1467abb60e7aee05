"""The conversation, as the offline model's skills see it."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage

from surefoot.messages import Language, Phrase, restored, say
from surefoot.text.strings import language
from surefoot.types.passages import Passage

HALF_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x3000: " ", 0xFFE5: "¥", 0x2019: "'"}


class Pending(Exception):  # noqa: N818
    """A skill needs a result that has not come back yet."""


@dataclass(frozen=True)
class Result:
    tool: str
    args: dict[str, Any]
    text: str
    ok: bool
    cause: str  # of a failure
    passages: Sequence[Passage]
    artifact: Any
    is_unknown: bool = False
    note: str = ""  # what the agent added, such as that the user changed the call

    @property
    def data(self) -> dict[str, Any]:
        try:
            value = json.loads(self.text)
        except (ValueError, RecursionError):
            return {}
        return value if isinstance(value, dict) else {}

    @property
    def error(self) -> str:
        """What went wrong, without the "Error: " in front."""
        if isinstance(self.text, Phrase) and self.text.id == "calls.error":
            return cast(str, self.text.values["error"])
        return self.text.removeprefix("Error: ") if self.text.startswith("Error: ") else self.text

    @property
    def failure(self) -> str:
        """What to tell the user, if it is not `ok`."""
        if self.cause == "reject":
            return say("offline.denied", tool=self.tool)
        if self.cause == "respond":
            return self.text
        if self.is_unknown:
            return say("offline.unknown", tool=self.tool, error=self.error)
        return say("offline.failed", tool=self.tool, error=self.error)

    @property
    def number(self) -> str | None:
        """What "that" means after this result."""
        value = self.data.get("converted", self.data.get("temperature", self.text))
        text = f"{value:.2f}".rstrip("0").rstrip(".") if isinstance(value, float) else str(value)
        return text if self.ok and re.fullmatch(r"-?\d+(?:\.\d+)?(?:e-?\d+)?", text) else None


class Talk:
    """The model keeps no state: on each turn its skills run again from the question, and get further."""

    def __init__(self, messages: Sequence[BaseMessage], tools: Sequence[dict[str, Any]]) -> None:
        asked = [n for n, m in enumerate(messages) if _is_question(m)]
        start = asked[-1] if asked else len(messages)
        self.question = str(messages[start].text) if asked else ""
        self.language: Language = language(self.question)
        self.system = "\n".join(message.text for message in messages if message.type == "system")
        self.facts: dict[str, str] = messages[0].response_metadata.get("facts", {}) if messages else {}
        self.earlier_questions = [str(messages[n].text) for n in asked[:-1]]
        self.tools = {tool["function"]["name"]: tool["function"] for tool in tools}
        self.wanted: list[tuple[str, dict[str, Any]]] = []
        self._results = _results(messages[start:])
        self._seen = _results(messages[:start])

    def as_written(self, part: str) -> str:
        """The rules read half-width punctuation. This gives a part of the question as the user wrote it."""
        start = self.question.translate(HALF_WIDTH).find(part)
        return self.question[start : start + len(part)] if start >= 0 else part

    def has(self, tool: str, *arguments: str) -> bool:
        """Is there such a tool, which these arguments satisfy?"""
        schema = self.tools.get(tool, {}).get("parameters", {})
        return tool in self.tools and set(schema.get("required", ())) <= set(arguments) <= set(
            schema.get("properties", ())
        )

    def call(self, tool: str, **args: Any) -> Result:
        return self.call_each(tool, [args])[0]

    def call_each(self, tool: str, calls: Sequence[dict[str, Any]]) -> list[Result]:
        found = [next((r for r in self._results if (r.tool, r.args) == (tool, args)), None) for args in calls]
        missing = [(tool, args) for args, result in zip(calls, found, strict=True) if result is None]
        if missing:
            self.wanted += [call for n, call in enumerate(missing) if call not in self.wanted + missing[:n]]
            raise Pending
        results = [result for result in found if result]
        self._seen += results
        return results

    def earlier_argument(self, tool: str, name: str) -> Any:
        """From a call that this question has led to already."""
        return next((result.args.get(name) for result in self._results if result.tool == tool), None)

    def came_near(self) -> bool:
        """Did the last search, by words alone, find only near misses?"""
        searches = [result for result in self._seen if result.tool == "search_docs"]
        return any(passage.get("weak") == "words" for search in searches[-1:] for passage in search.passages)

    def last(self, *, numeric: bool = False) -> Result | None:
        """The result that a follow-up refers to. It may come from an earlier part of this very question."""
        if self.wanted:
            raise Pending
        if numeric and self._seen and not self._seen[-1].ok:
            return None
        return next((result for result in reversed(self._seen) if not numeric or result.number), None)


def _results(messages: Sequence[BaseMessage]) -> list[Result]:
    calls = {call["id"]: call for message in messages if isinstance(message, AIMessage) for call in message.tool_calls}
    return [
        _result(call, message)
        for message in messages
        if isinstance(message, ToolMessage) and (call := calls.get(message.tool_call_id))
    ]


def _result(call: ToolCall, message: ToolMessage) -> Result:
    about = message.response_metadata.get("call", {})
    text = restored(message.text[: about.get("length")], about.get("said"))  # without the notes for a language model
    cause = about.get("cause", "")
    ok = message.status == "success" and cause != "respond"
    is_unknown = about.get("outcome") == "unknown"
    note = str(message.text)[about.get("length") :].strip() if "length" in about else ""
    return Result(
        call["name"], call["args"], text, ok, cause, about.get("passages", ()), message.artifact, is_unknown, note
    )


def _is_question(message: BaseMessage) -> bool:
    return message.type == "human" and not message.response_metadata.get("is_note")
