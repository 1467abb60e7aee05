"""OpenTelemetry spans by its GenAI conventions, if the program has set it up. If not, it is not even imported."""

import json
import os
import sys
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any

from surefoot.text.secrets import redact
from surefoot.types.report import Report, StepRecord, Usage

CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_NOT_SET_UP = ("ProxyTracerProvider", "NoOpTracerProvider")
_DECIDING = ("guard", "approve", "retry", "fallback", "skip", "compact", "abort")
_ROLES = {"human": "user", "ai": "assistant"}


class Span:
    """A span ends with its `with` block. This one records nothing."""

    def child(self, operation: str, name: str) -> AbstractContextManager["Span"]:
        """A span for a model call or a tool call. While it lasts, the spans of other libraries nest in it."""
        return nullcontext(self)

    def step(self, record: StepRecord) -> None: ...

    def asked(self, provider: str, request: Any) -> None: ...

    def replied(self, reply: Any, usage: Usage) -> None: ...

    def called(self, call: Any) -> None: ...

    def reported(self, report: Report) -> None: ...

    def __enter__(self) -> None: ...

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None: ...


NO_SPAN = Span()


def run_span(agent: str, thread_id: object) -> Span:
    trace = sys.modules.get("opentelemetry.trace")
    if trace is None or type(trace.get_tracer_provider()).__name__ in _NOT_SET_UP:
        return NO_SPAN
    about = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": agent}
    if thread_id:
        about["gen_ai.conversation.id"] = str(thread_id)
    return _Recording(trace, trace.get_tracer("surefoot").start_span(f"invoke_agent {agent}", attributes=about))


class _Recording(Span):
    """Messages, arguments, results and the words of errors are recorded only if `CAPTURE` asks for them."""

    def __init__(self, trace: Any, span: Any, parent: "_Recording | None" = None) -> None:
        self._trace, self._span, self._parent = trace, span, parent
        self._totals: dict[str, float] = {}
        self._captures = os.environ.get(CAPTURE, "").lower() in ("true", "span_only", "span_and_event")

    @contextmanager
    def child(self, operation: str, name: str) -> Iterator[Span]:
        trace, is_chat = self._trace, operation == "chat"
        span = trace.get_tracer("surefoot").start_span(
            f"{operation} {name}",
            trace.set_span_in_context(self._span),
            trace.SpanKind.CLIENT if is_chat else trace.SpanKind.INTERNAL,
            {"gen_ai.operation.name": operation, "gen_ai.request.model" if is_chat else "gen_ai.tool.name": name},
        )
        child = _Recording(trace, span, self)
        with child, trace.use_span(span, record_exception=False, set_status_on_exception=False):
            yield child

    def step(self, record: StepRecord) -> None:
        if record["node"] in _DECIDING:
            about = {"surefoot.node": record["node"], "surefoot.edge": record["edge"]}
            if self._captures:
                about["surefoot.why"] = redact(record["why"])
            self._span.add_event(f"surefoot.{record['node']}", about)

    def asked(self, provider: str, request: Any) -> None:
        self._span.set_attribute("gen_ai.provider.name", provider)
        if self._captures:
            self._content({"gen_ai.input.messages": [_message(each) for each in request]})

    def replied(self, reply: Any, usage: Usage) -> None:
        self._span.set_attribute("gen_ai.response.model", reply.response_metadata.get("model_name") or usage["model"])
        if reply.response_metadata.get("finish_reason"):
            self._span.set_attribute("gen_ai.response.finish_reasons", [str(reply.response_metadata["finish_reason"])])
        self._spent(usage)
        self._content({"gen_ai.output.messages": [_message(reply)]})

    def called(self, call: Any) -> None:
        about = {"gen_ai.tool.call.id": call.id, "gen_ai.tool.type": "function", "surefoot.outcome": call.outcome}
        self._span.set_attributes(about)
        if call.outcome != "ok":
            self._failed(call.cause or call.outcome)
        self._content({"gen_ai.tool.call.arguments": call.args, "gen_ai.tool.call.result": call.result})

    def reported(self, report: Report) -> None:
        self._span.set_attributes({"surefoot.run_id": report["run_id"], "surefoot.status": report["status"]})
        if report["stop_reason"]:
            self._span.set_attribute("surefoot.stop_reason", report["stop_reason"])
            self._failed(report["stop_reason"])

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        is_control = type(error).__name__ in ("GeneratorExit", "GraphInterrupt", "ParentCommand")
        if error and not is_control:
            self._failed(str(getattr(error, "kind", type(error).__name__)))
        self._span.end()

    def _spent(self, usage: Mapping[str, Any]) -> None:
        about = {
            "gen_ai.usage.input_tokens": usage["input_tokens"],
            "gen_ai.usage.output_tokens": usage["output_tokens"],
            "gen_ai.usage.cache_read.input_tokens": usage.get("cached_tokens"),
            "surefoot.cost": usage.get("cost"),
        }
        self._totals |= {name: self._totals.get(name, 0) + value for name, value in about.items() if value is not None}
        self._span.set_attributes(self._totals)
        if self._parent:  # not the report's totals, which after an approval hold an earlier span's too
            self._parent._spent(usage)

    def _failed(self, kind: str) -> None:
        self._span.set_attribute("error.type", kind)
        self._span.set_status(self._trace.StatusCode.ERROR)

    def _content(self, values: Mapping[str, Any]) -> None:
        for name, value in values.items() if self._captures else ():
            self._span.set_attribute(name, redact(json.dumps(value, ensure_ascii=False, default=str)))


def _message(message: Any) -> dict[str, Any]:
    parts: list[dict[str, Any]] = [{"type": "text", "content": str(message.text)}] if message.text else []
    if message.type == "tool":
        parts = [{"type": "tool_call_response", "id": message.tool_call_id, "response": str(message.text)}]
    for call in getattr(message, "tool_calls", ()):
        parts.append({"type": "tool_call", "id": call["id"], "name": call["name"], "arguments": call["args"]})
    return {"role": _ROLES.get(message.type, message.type), "parts": parts}
