"""OpenTelemetry spans and metrics by its GenAI conventions, if the program has set it up. Else it is not imported."""

import json
import os
import sys
import time
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import Any, cast

from surefoot.text.secrets import redact
from surefoot.types.report import Report, StepRecord, Usage

CAPTURE = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_NOT_SET_UP = ("ProxyTracerProvider", "NoOpTracerProvider", "_ProxyMeterProvider", "NoOpMeterProvider")
# The conventions' names, where they differ from those of genai-prices.
_PROVIDERS = {
    "google": "gcp.gen_ai",
    "aws": "aws.bedrock",
    "azure": "azure.ai.openai",
    "mistral": "mistral_ai",
    "x-ai": "x_ai",
}
_TOKEN_BUCKETS = [4**power for power in range(14)]
_SECOND_BUCKETS = [0.01 * 2**power for power in range(14)]
_OF_METRICS = (
    "gen_ai.operation.name",
    "gen_ai.provider.name",
    "gen_ai.request.model",
    "gen_ai.response.model",
    "error.type",
)
_DECIDING = ("guard", "approve", "retry", "fallback", "skip", "compact", "abort")
_ROLES = {"human": "user", "ai": "assistant"}


class Span:
    """A span ends with its `with` block. This one records nothing."""

    def child(self, operation: str, name: str) -> AbstractContextManager["Span"]:
        """A span for a model call or a tool call. While it lasts, the spans of other libraries nest in it."""
        return nullcontext(self)

    def current(self) -> AbstractContextManager[object]:
        """While it lasts, a span that a hook or a guard starts nests in this one."""
        return nullcontext()

    def step(self, record: StepRecord) -> None: ...

    def asked(self, seller: Any, request: Any) -> None: ...

    def replied(self, reply: Any, usage: Usage) -> None: ...

    def called(self, call: Any) -> None: ...

    def reported(self, report: Report) -> None: ...

    def __enter__(self) -> None: ...

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None: ...


NO_SPAN = Span()


def run_span(agent: str, thread_id: object) -> Span:
    trace = sys.modules.get("opentelemetry.trace")
    if trace is None or (type(trace.get_tracer_provider()).__name__ in _NOT_SET_UP and not _meter()):
        return NO_SPAN
    about = {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": agent}
    if thread_id:
        about["gen_ai.conversation.id"] = str(thread_id)
    return _Recording(trace, trace.get_tracer("surefoot").start_span(f"invoke_agent {agent}", attributes=about))


def _meter() -> Any:
    metrics = sys.modules.get("opentelemetry.metrics")
    provider = metrics and metrics.get_meter_provider()
    return provider.get_meter("surefoot") if provider and type(provider).__name__ not in _NOT_SET_UP else None


class _Recording(Span):
    """Messages, arguments, results and the words of errors are recorded only if `CAPTURE` asks for them."""

    def __init__(self, trace: Any, span: Any, parent: "_Recording | None" = None) -> None:
        self._trace, self._span, self._parent = trace, span, parent
        self._about: dict[str, Any] = {}
        self._cost = 0.0
        self._captures = os.environ.get(CAPTURE, "").lower() in ("true", "span_only", "span_and_event")

    @contextmanager
    def child(self, operation: str, name: str) -> Iterator[Span]:
        trace, is_chat, started = self._trace, operation == "chat", time.monotonic()
        about = {"gen_ai.operation.name": operation, "gen_ai.request.model" if is_chat else "gen_ai.tool.name": name}
        kind = trace.SpanKind.CLIENT if is_chat else trace.SpanKind.INTERNAL
        parent = trace.set_span_in_context(self._span)
        child = _Recording(
            trace, trace.get_tracer("surefoot").start_span(f"{operation} {name}", parent, kind, about), self
        )
        child._about |= about
        try:
            with child, child.current():
                yield child
        finally:
            if is_chat and (meter := _meter()):
                child._measure(meter, time.monotonic() - started)

    def current(self) -> AbstractContextManager[object]:
        used = self._trace.use_span(self._span, record_exception=False, set_status_on_exception=False)
        return cast(AbstractContextManager[object], used)

    def step(self, record: StepRecord) -> None:
        if record["node"] in _DECIDING:
            about = {"surefoot.node": record["node"], "surefoot.edge": record["edge"]}
            if self._captures:
                about["surefoot.why"] = redact(record["why"])
            self._span.add_event(f"surefoot.{record['node']}", about)

    def asked(self, seller: Any, request: Any) -> None:
        name = seller.name
        for span in filter(None, [self, self._parent]):
            span._set({"gen_ai.provider.name": _PROVIDERS.get(name, name)})
        if self._captures:
            self._content({"gen_ai.input.messages": [_message(each) for each in request]})

    def replied(self, reply: Any, usage: Usage) -> None:
        """Only this span has the tokens: viewers add up those of a trace."""
        said = reply.response_metadata
        reason = said.get("finish_reason") or said.get("stop_reason") or said.get("done_reason")
        self._set(
            {
                "gen_ai.response.model": said.get("model_name") or usage["model"],
                "gen_ai.response.finish_reasons": reason and [str(reason)],
                "gen_ai.usage.input_tokens": usage["input_tokens"],
                "gen_ai.usage.output_tokens": usage["output_tokens"],
                "gen_ai.usage.cache_read.input_tokens": usage.get("cached_tokens"),
                "gen_ai.usage.cache_creation.input_tokens": usage.get("cache_write_tokens"),
                "gen_ai.usage.reasoning.output_tokens": usage.get("reasoning_tokens"),
                "gen_ai.usage.cost": usage.get("cost"),
            }
        )
        for span in filter(None, [self, self._parent]) if "cost" in usage else ():
            span._cost += usage["cost"]
            span._set({"surefoot.cost": span._cost})
        self._content({"gen_ai.output.messages": [_message(reply) | {"finish_reason": str(reason or "stop")}]})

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

    def _set(self, values: Mapping[str, Any]) -> None:
        given = {name: value for name, value in values.items() if value is not None}
        self._about |= given
        self._span.set_attributes(given)

    def _measure(self, meter: Any, seconds: float) -> None:
        """The two histograms of a request to a model."""
        about = {name: self._about[name] for name in _OF_METRICS if name in self._about}
        durations = meter.create_histogram(
            "gen_ai.client.operation.duration", "s", explicit_bucket_boundaries_advisory=_SECOND_BUCKETS
        )
        tokens = meter.create_histogram(
            "gen_ai.client.token.usage", "{token}", explicit_bucket_boundaries_advisory=_TOKEN_BUCKETS
        )
        durations.record(seconds, about)
        for kind in ("input", "output"):
            if (count := self._about.get(f"gen_ai.usage.{kind}_tokens")) is not None:
                tokens.record(count, about | {"gen_ai.token.type": kind})

    def _failed(self, kind: str) -> None:
        self._set({"error.type": kind})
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
