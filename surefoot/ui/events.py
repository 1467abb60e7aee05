"""Tell what a run does in AG-UI's events."""

import json
import uuid
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from ag_ui import core as ag
from langchain_core.messages import BaseMessage, ToolMessage
from langgraph.types import Interrupt

from surefoot.messages import in_both
from surefoot.models.pictures import pictures_in
from surefoot.runs.watching import Watcher
from surefoot.session import RunResult
from surefoot.text.strings import call_text, well_formed
from surefoot.types.approvals import actions_in
from surefoot.types.report import StepRecord
from surefoot.ui.client_tools import clients_call
from surefoot.ui.questions import clients_id
from surefoot.ui.transcript import plain, step_shown


class Narrator(Watcher):
    """The protocol cannot take text back. So a custom event says so, and the closing snapshot goes without it."""

    streams = True

    def __init__(self, emit: Callable[[ag.BaseEvent], None]) -> None:
        self._emit = emit
        self._open: str | None = None  # the id of the text that is being written
        self._written = ""
        self._calls: set[str] = set()  # a hook may write the same messages again
        self._results: set[str] = set()

    def text(self, piece: str, *, last: bool) -> None:
        if piece:
            if self._open is None:
                self._open, self._written = str(uuid.uuid4()), ""
                self._emit(ag.TextMessageStartEvent(message_id=self._open, role="assistant"))
            self._written += piece
            self._emit(ag.TextMessageContentEvent(message_id=self._open, delta=well_formed(piece)))
        if last:
            self._end_text()

    def withdraw(self) -> None:
        self._end_text()
        self._written = ""
        self._emit(ag.CustomEvent(name="withdrawn", value={}))

    def branched(self, messages: Sequence[BaseMessage]) -> None:
        self._emit(ag.MessagesSnapshotEvent(messages=list(_messages(messages))))

    def message(self, message: BaseMessage) -> None:
        self._end_text()
        for call in getattr(message, "tool_calls", ()):
            if call["id"] not in self._calls:
                self._calls.add(call["id"])
                about = {"tool_call_id": call["id"]}
                self._emit(ag.ToolCallStartEvent(**about, tool_call_name=call["name"], parent_message_id=message.id))
                self._emit(ag.ToolCallArgsEvent(**about, delta=_arguments(call)))
                self._emit(ag.ToolCallEndEvent(**about))
        if isinstance(message, ToolMessage) and message.tool_call_id not in self._results:
            self._results.add(message.tool_call_id)
            result = {"message_id": str(message.id), "tool_call_id": message.tool_call_id, "content": _text(message)}
            self._emit(ag.ToolCallResultEvent.model_validate({**result, "role": "tool"}))

    def step(self, record: StepRecord) -> None:
        self._emit(ag.StepStartedEvent(step_name=record["node"]))
        self._emit(ag.CustomEvent(name="step", value=plain(step_shown(record))))
        self._emit(ag.StepFinishedEvent(step_name=record["node"]))

    def fail(self, why: object, code: str) -> ag.BaseEvent:
        """Returns the last event. Its message is English, so a notice gives the page both languages."""
        self._notice(why)
        return ag.RunErrorEvent(message=well_formed(str(why)), code=code)

    def finish(self, result: RunResult, **ids: Any) -> ag.BaseEvent:
        """Give the answer, unless it was streamed. Returns the last event, whose `result` is the report."""
        report, pauses = plain(result.report), result.pauses
        for notice in filter(None, [result.notice, result.unsaved]):
            self._notice(notice)
        self._end_text()
        if self._written != report["answer"] and not pauses:
            self.text(report["answer"].removeprefix(self._written), last=True)
        self._emit(ag.MessagesSnapshotEvent(messages=list(_messages(result.messages))))
        return ag.RunFinishedEvent(**ids, result=report, outcome=_outcome(report, pauses))

    def _notice(self, text: object) -> None:
        self._emit(ag.CustomEvent(name="notice", value=plain(in_both(text))))

    def _end_text(self) -> None:
        if self._open:
            self._emit(ag.TextMessageEndEvent(message_id=self._open))
            self._open = None


def _outcome(report: Mapping[str, Any], pauses: Sequence[Interrupt]) -> Any:
    """To the protocol, a run that waits only for the client's own tools has succeeded."""
    for_a_person = [_interrupt(pause) for pause in pauses if not clients_call(pause)]
    if for_a_person:
        return ag.RunFinishedInterruptOutcome(interrupts=for_a_person)
    if pauses:
        return ag.RunFinishedSuccessOutcome(pending_tool_call_ids=[str(clients_call(pause)) for pause in pauses])
    return ag.RunFinishedCancelledOutcome() if report["stop_reason"] == "cancelled" else None


def _interrupt(pause: Interrupt) -> ag.Interrupt:
    """Its metadata holds the whole pause: the calls, and where their values came from."""
    value = plain(pause.value)
    actions = actions_in(value)
    if not actions:
        return ag.Interrupt(id=pause.id, reason="input_required", message=str(value), metadata={"value": value})
    calls = "; ".join(call_text(action["name"], action["args"], 10**9) for action in actions)
    first = value["approve"][0].get("id") if value.get("approve") else None
    about = {"message": f"Run {calls}?", "tool_call_id": first, "metadata": {"value": value}}
    return ag.Interrupt.model_validate({"id": pause.id, "reason": "tool_call" if first else "confirmation", **about})


def _messages(messages: Sequence[BaseMessage]) -> Iterator[Any]:
    """The system's messages are not the client's to see."""
    for message in messages:
        if isinstance(message, ToolMessage):
            yield ag.ToolMessage(id=str(message.id), content=_text(message), tool_call_id=message.tool_call_id)
        elif message.type == "human":
            yield ag.UserMessage.model_validate(
                {"id": clients_id(message), "content": _parts(message) or _text(message)}
            )
        elif message.type == "ai":
            calls = [
                ag.ToolCall(id=call["id"], function=ag.FunctionCall(name=call["name"], arguments=_arguments(call)))
                for call in getattr(message, "tool_calls", ())
            ]
            yield ag.AssistantMessage(id=clients_id(message), content=_text(message), tool_calls=calls or None)


def _parts(message: BaseMessage) -> list[dict[str, Any]]:
    """Only if it holds a picture."""
    sources = [
        {"type": "data", "value": each["base64"], "mimeType": each["mime_type"]}
        for each in pictures_in(message)
        if "base64" in each
    ]
    pictures = [{"type": "image", "source": source} for source in sources]
    return [{"type": "text", "text": _text(message)}, *pictures] if pictures else []


def _text(message: BaseMessage) -> str:
    return well_formed(str(message.text))


def _arguments(call: Mapping[str, Any]) -> str:
    return json.dumps(plain(call["args"]), ensure_ascii=False)
