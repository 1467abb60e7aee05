"""Sort whatever a tool returned or raised into a closed set of outcomes."""

import json
from typing import Any

from langchain_core.messages import ToolMessage
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.errors import GraphBubbleUp
from langgraph.types import Command

from surefoot.errors import TransientError
from surefoot.messages import phrase_of, reworded, say
from surefoot.models.pictures import MAX_PICTURES, SHOWN, as_picture
from surefoot.runtime.network import lost_contact
from surefoot.runtime.pauses import is_pause
from surefoot.runtime.waiting import CancelError, DeadlineError
from surefoot.text.secrets import redact, redact_all, redact_bytes, redact_error
from surefoot.text.strings import cut, well_formed
from surefoot.tools.commands import read_commands
from surefoot.tools.documents import PASSAGES_KEY
from surefoot.tools.tool import REPORT_KEY
from surefoot.types.calls import Call
from surefoot.types.passages import gist
from surefoot.types.policies import ToolPolicy
from surefoot.types.report import Report

FOR_THE_REPORT = "surefoot_for_the_report"  # in an artifact: the `citations` and `files` that the call has given
MAX_ERROR_LINE = 500  # a longer line that starts with "Error:" is more likely a log that was asked for
MAX_ERROR_CHARS = 2000
MAX_ARTIFACT_BYTES = 1_000_000


def after_output(call: Call, output: Any) -> Call:
    """The call, once its tool has returned this: a tool message, a `Command`, or a list of those. Nothing is cut."""
    outputs = output if isinstance(output, list) else [output]
    if not all(isinstance(each, ToolMessage | Command) for each in outputs):
        # It did run, so this must not read as a failure that invites a second call.
        return call.ended("unknown", say("calls.unsupported_output", kind=type(output).__name__))
    if isinstance(output, ToolMessage):
        return _after_message(call, output)
    try:
        message, commands = read_commands(outputs, call.id)
    except (TypeError, ValueError, NotImplementedError) as error:
        return call.ended("unknown", say("calls.unreadable_command", error=error_text(error)))
    call = _after_message(call, message)
    call.commands = commands
    return call


def _after_message(call: Call, message: ToolMessage) -> Call:
    text, pictures = _text_and_pictures(message)
    result = well_formed(redact(text)) if text.strip() else "(no output)"
    call = call.ended("error" if has_failed(message) else "ok", result)
    call.message_fields = _storable(message.additional_kwargs or None)
    call.pictures = pictures or ()

    marks = message.artifact if isinstance(message.artifact, dict) else {}
    if REPORT_KEY in marks:
        _count_in(call, marks[REPORT_KEY])
    elif FOR_THE_REPORT in marks:
        call.gave = redact_all(marks[FOR_THE_REPORT])
    else:
        call.artifact = _storable(message.artifact)
    if PASSAGES_KEY in marks:
        call.gist = gist(marks[PASSAGES_KEY]) or say("tools.no_passage")
    return call


def after_error(call: Call, error: Exception, policy: ToolPolicy, max_chars: int) -> Call:
    """The call, once its tool has raised this."""
    if isinstance(error, CancelError):
        return call.ended("unknown", say("calls.cancelled"))
    if is_pause(error):
        return call.ended("error", say("calls.cannot_ask"))
    if isinstance(error, GraphBubbleUp):
        raise error

    whole = say("calls.error", error=error_text(error))
    text, cause = reworded(cut(whole, max_chars), like=whole), type(error).__name__
    if isinstance(error, TransientError):
        return call.ended("transient", text, cause=cause)
    if lost_contact(error):
        return call.ended("transient" if policy.idempotent else "unknown", text, cause=cause)
    return call.ended("error", text, cause=cause)


def error_text(error: Exception) -> str:
    """An error in words for a model or a report, with no key in them."""
    message = _message(error)
    cleaned = cut(well_formed(redact_error(message)), MAX_ERROR_CHARS)
    return message if cleaned == message else cleaned  # a phrase keeps its id, unless a value had to be cleaned


def _message(error: Exception) -> str:
    if isinstance(error, ExceptionGroup):
        return "; ".join(map(_message, error.exceptions))
    try:
        said = phrase_of(error)
        said = reworded(said.strip(), like=said)
    except Exception:
        said = ""
    if isinstance(error, DeadlineError):
        return say("calls.timed_out", detail=said)
    if said and " " not in said and said.isascii():  # "'city'", all that a KeyError says, would tell the model nothing
        return f"{type(error).__name__}: {said}"
    return said or type(error).__name__


def has_failed(message: ToolMessage) -> bool:
    """By its status, or because it is one short line that starts with "Error:"."""
    text = message.text.strip()
    is_an_error_line = text.startswith("Error:") and "\n" not in text and len(text) <= MAX_ERROR_LINE
    return message.status == "error" or is_an_error_line


def _text_and_pictures(message: ToolMessage) -> tuple[str, list[dict[str, Any]]]:
    if isinstance(message.content, str):
        return message.content, []
    texts: list[str] = []
    pictures: list[dict[str, Any]] = []
    for block in message.content:
        picture = as_picture(block) if len(pictures) < MAX_PICTURES else None
        if picture:
            pictures.append(picture)
        texts.append(SHOWN if picture else _block_text(block))
    return "\n".join(texts) or "[]", pictures


def _block_text(block: str | dict[str, Any]) -> str:
    if isinstance(block, str):
        return block
    if block.get("type") == "text" and "text" in block:
        return str(block["text"])
    if block.keys() & {"base64", "data", "source", "image_url"}:
        return f"[a result of type {block.get('type')} is not shown]"
    return json.dumps(block, ensure_ascii=False, default=str)


def _storable(artifact: Any) -> Any:
    if artifact is None:
        return None
    try:
        artifact = redact_all(artifact)
        _, data = JsonPlusSerializer().dumps_typed(artifact)
        if len(data) > MAX_ARTIFACT_BYTES:
            return f"[cut: the artifact is larger than {MAX_ARTIFACT_BYTES:,} bytes]"
        return artifact if redact_bytes(data) == data else "[cut: the artifact holds a key]"
    except Exception:
        return f"[cut: an artifact of type {type(artifact).__name__} cannot be stored in a checkpoint]"


def _count_in(call: Call, report: Report) -> None:
    """Add what a sub-agent did and spent to the call that started it. If it stopped, that call has failed."""
    call.outcome = "ok" if report["status"] == "completed" else "error"
    call.cause = report["stop_reason"] or ""
    call.model_calls = [*call.model_calls, *report["metrics"]["model_calls"]]
    queries = [citation for citation in report["citations"] if "query" in citation]
    call.gave = {"citations": queries, "files": report.get("files", [])} if queries or report.get("files") else None
    call.extra_calls += report["metrics"]["tool_calls"]
    for record in report["calls"]:
        inner = Call("", record["tool"], record["args"], call.turn, call.position, via=call.tool)
        inner = inner.ended(record["outcome"], record["result"], attempts=record["attempts"], undo=record.get("undo"))
        call.inner = [*call.inner, inner.stored()]
