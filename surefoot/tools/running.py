"""Run one tool call under a timeout, and sort whatever happens into a closed set of results."""

import json
from typing import Any, Literal, NotRequired

from langchain_core.messages import ToolCall, ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer
from langgraph.errors import GraphBubbleUp
from langgraph.types import Command
from typing_extensions import TypedDict

from surefoot.core.errors import TransientError
from surefoot.core.network import lost_contact
from surefoot.core.secrets import redact, redact_error
from surefoot.core.text import cut, well_formed
from surefoot.runtime.waiting import CancelError, Waiter
from surefoot.tools.injection import supply
from surefoot.tools.toolbox import Tool

MAX_ERROR_LINE = 500  # a longer line that starts with "Error:" is more likely a log that was asked for
MAX_ERROR_CHARS = 2000
MAX_ARTIFACT_BYTES = 1_000_000


class Result(TypedDict):
    kind: Literal[
        "ok",
        "error",  # the tool answered, with a complaint that the model may act on
        "transient",  # it is safe to try again
        "unknown",  # it may or may not have taken effect
        "rejected",  # it was never started
    ]
    text: str
    artifact: NotRequired[Any]


async def run_tool(
    tool: Tool, call_id: str, args: dict[str, Any], config: RunnableConfig, wait: Waiter, seconds: float, max_chars: int
) -> Result:
    """Only LangGraph's own signals, such as `interrupt`, and a `KeyboardInterrupt` are let through."""

    def request() -> ToolCall:
        own = json.loads(json.dumps(args, default=str))  # a tool that changes its arguments must not change history
        own |= {alias: own[name] for name, alias in tool.aliases.items() if name in own}
        return ToolCall(name=tool.name, args=own | supply(tool.injected, call_id, config), id=call_id, type="tool_call")

    try:
        output = await wait.call(
            seconds,
            (lambda: tool.tool.invoke(request(), config)) if tool.is_sync else None,
            (lambda: tool.tool.ainvoke(request(), config)) if tool.is_async else None,
        )
        return _result(output, max_chars)
    except GraphBubbleUp:
        raise
    except CancelError:
        return {"kind": "unknown", "text": "The run was cancelled while the call was running."}
    except Exception as error:
        text = cut(well_formed(redact_error(f"Error: {_message(error)}")), min(max_chars, MAX_ERROR_CHARS))
        if isinstance(error, TransientError):
            return {"kind": "transient", "text": text}
        if lost_contact(error):
            return {"kind": "transient" if tool.policy.idempotent else "unknown", "text": text}
        return {"kind": "error", "text": text}


def _message(error: Exception) -> str:
    try:
        said = str(error).strip()
    except Exception:
        said = ""
    name = type(error).__name__
    if isinstance(error, ExceptionGroup):
        return "; ".join(map(_message, error.exceptions))
    if name == "DeadlineError":
        return f"timed out: {said}"
    # "'city'" alone, the whole message of a KeyError, would tell the model nothing.
    return f"{name}: {said}" if said and " " not in said and said.isascii() else said or name


def _result(output: Any, max_chars: int) -> Result:
    if not isinstance(output, ToolMessage):
        # It did run, so this must not read as a failure that invites a second call.
        kind = "a Command" if isinstance(output, Command) else type(output).__name__
        return {"kind": "unknown", "text": f"Error: the tool returned {kind}, which Surefoot does not support."}
    text = output.content if isinstance(output.content, str) else "\n".join(map(_block_text, output.content)) or "[]"
    line = text.strip()
    failed = output.status == "error" or (
        line.startswith("Error:") and "\n" not in line and len(line) <= MAX_ERROR_LINE
    )
    result: Result = {
        "kind": "error" if failed else "ok",
        "text": well_formed(cut(redact(text), max_chars)) if line else "(no output)",
    }
    if output.artifact is not None:
        result["artifact"] = _storable(output.artifact)
    return result


def _block_text(block: str | dict[str, Any]) -> str:
    if isinstance(block, str):
        return block
    if block.get("type") == "text" and "text" in block:
        return str(block["text"])
    if block.keys() & {"base64", "data", "source", "image_url"}:
        return f"[a result of type {block.get('type')} is not shown]"
    return json.dumps(block, ensure_ascii=False, default=str)


def _storable(artifact: Any) -> Any:
    try:
        if len(JsonPlusSerializer().dumps_typed(artifact)[1]) <= MAX_ARTIFACT_BYTES:
            return artifact
        return f"[cut: the artifact is larger than {MAX_ARTIFACT_BYTES:,} bytes]"
    except Exception:
        return f"[cut: an artifact of type {type(artifact).__name__} cannot be stored in a checkpoint]"
