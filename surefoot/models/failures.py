"""Sort whatever a model call raised into a closed set of kinds, and say what the user can do about each."""

import json
import math
import re
import time
from email.utils import parsedate_to_datetime
from typing import Any, Literal

from langchain_core import exceptions as lc

from surefoot.errors import TransientError
from surefoot.messages import Phrase
from surefoot.messages.stops import what_to_do
from surefoot.runtime.network import causes, lost_contact, status_code
from surefoot.settings import Endpoint
from surefoot.text.secrets import redact_error
from surefoot.text.strings import one_line, well_formed
from surefoot.types.report import StopReason

FailureKind = Literal[
    "transient",
    "unreadable",
    "overflow",
    "refused",
    "auth",
    "quota",
    "not_found",
    "invalid",
    "adapted",  # the server refused something that the next request will do without
]
_REASONS: dict[FailureKind, StopReason] = {
    "auth": "auth_error",
    "quota": "quota_exceeded",
    "overflow": "context_overflow",
    "refused": "model_refused",
    "unreadable": "malformed_output",
}
MAX_BODY_CHARS = 10_000


def _any_of(*patterns: str) -> re.Pattern[str]:
    return re.compile("|".join(patterns), re.IGNORECASE)


_OVERFLOW = _any_of(
    r"context_length_exceeded|exceed_context_size|maximum context length|context (?:window|size|length).{0,20}exceed",
    r"exceed\w* (?:\w+[ ']){0,5}(?:context|token limit)|range of input length|prompt is too long",
    r"input (?:is )?too long|input tokens? (?:count .{0,20})?exceed|longer than the (?:maximum )?model",
    r"ContextWindowExceeded|no user query found|prompt exceeds max",
    r"(?:上下文|输入|prompt).{0,12}(?:超长|过长|超过|超出)",
    r"tokens\W+\+\W+max_new_tokens",
)
_TOO_LARGE = _any_of(r"request[_ ]too[_ ]large")  # for a whole minute's allowance, so waiting cannot help
_QUOTA = _any_of(
    r"insufficient[_ ](?:user_|account )?(?:quota|balance|credits?|funds)|credit[_ ]balance",
    r"(?:balance|credits?|quota) (?:is |are )?(?:insufficient|not enough|too low|exhausted)",
    r"(?:spend|usage)_limit_exceeded|billing_(?:hard_limit|not_active|error)|exceeded_current_quota|Arrearage",
    r"(?:out of|all available|have any) credits|key limit exceeded|余额不足|额度不足|额度已用尽|欠费",
)
_REFUSED = _any_of(
    r"content[_ ](?:filter|policy|management policy|moderation)|data_?inspection_?failed|Content Exists Risk",
    r"invalid_prompt|(?:inappropriate|sensitive|unsafe|prohibited)[_ ]?(?:content|information|words)",
    r"ResponsibleAIPolicy|was flagged|considered high risk|safety (?:system|filter)|敏感|不安全|违规",
)
_AUTH = _any_of(r"(?:invalid|incorrect)[_ ]api[_ ]key|api[_ ]key not valid|authentication_error")
_NOT_FOUND = _any_of(r"model_not_found|model not exist|model.{0,80}(?:does not exist|not found)")
# Some servers parse the model's call themselves, and report its bad JSON as an error of the request.
_UNREADABLE = _any_of(
    r"validation errors? for AIMessage|the JSON object must be str|tool_use_failed",
    r"(?:failed to parse|error parsing) (?:tool call|input at pos)|can only concatenate str \(not \"dict",
)
_BUSY = _any_of(r"overloaded|rate_limit|server_error|\bapi_error|unavailable|resource_exhausted")
_WAIT = _any_of(r"(?:retry_?delay\W+|(?:retry|try again) (?:in|after) )(?:(\d+)m)?(\d+(?:\.\d+)?) ?(ms|s)")


class ModelError(Exception):
    """A model call gave no reply."""

    def __init__(self, kind: FailureKind, message: str, *, status: int | None = None, retry_after: float = 0) -> None:
        super().__init__(message)
        self.kind = kind
        self.status = status
        self.retry_after = retry_after
        self.original: Exception = self  # what the provider's client raised
        self.complaint = ""  # all that the server said


def classify(error: Exception, *, http: bool = False) -> ModelError:
    """Tell the kind by the error's status, its code and its body.

    With `http`, the model is a client, for which a bare IndexError or TypeError means a broken response.
    """
    if isinstance(error, ModelError):
        return error
    status, body = _status(error), _body(error)
    text = f"{error} {json.dumps(body or '', ensure_ascii=False, default=str)}"[:MAX_BODY_CHARS]
    said = _servers_message(body) or str(error) or type(error).__name__
    if status:
        said = f"HTTP {status}: {said}"
    elif error.__cause__ and lost_contact(error) and str(error.__cause__) not in said:
        said += f" {error.__cause__}"

    kind = _kind(error, status, text)
    if kind is None and http and isinstance(error, LookupError | TypeError | ValueError | AttributeError):
        kind, said = "transient", f"the server's response is not a model reply ({said})"
    elif kind is None:
        kind, said = "invalid", f"{type(error).__name__}: {said}"
    message = one_line(well_formed(redact_error(said)), 300)
    failure = ModelError(kind, message, status=status, retry_after=_header_wait(error) or _body_wait(text))
    failure.original, failure.complaint = error, text
    return failure


def _status(error: Exception) -> int | None:
    """LangChain may have wrapped the client's error in one of its own."""
    for cause in causes(error):
        for status in (status_code(cause), getattr(cause, "code", None)):
            if isinstance(status, int) and 400 <= status < 600:
                return status
    return None


def _body(error: Exception) -> Any:
    bodies = (getattr(cause, name, None) for cause in causes(error) for name in ("body", "details"))
    return next((body for body in bodies if body and isinstance(body, dict | list)), None)


def _servers_message(body: Any, depth: int = 0) -> str:
    """The sentence for people, however the server has wrapped it. A router adds its provider's own words."""
    match body:
        case _ if depth > 5:
            return ""
        case str():
            return body
        case [first, *_]:
            return _servers_message(first, depth + 1)
        case {"message": str(message), "metadata": {"raw": str(raw)}}:
            return f"{message}: {raw}"
        case {"loc": list(place), "msg": str(message)}:
            return f"{'.'.join(map(str, place))}: {message}"
        case dict():
            inner = (_servers_message(body.get(key), depth + 1) for key in ("message", "error", "detail", "msg"))
            return next(filter(None, inner), "")
    return ""


def _kind(error: Exception, status: int | None, text: str) -> FailureKind | None:
    # DashScope calls its per-minute limit `insufficient_quota` too, and links this anchor.
    if status == 402 or (_QUOTA.search(text) and "#token-limit" not in text):
        return "quota"
    if status == 413 or _TOO_LARGE.search(text):
        return "overflow"
    if status == 429:
        return "transient"
    if isinstance(error, lc.ContextOverflowError) or _OVERFLOW.search(text):
        return "overflow"
    if isinstance(error, lc.ModelRefusalError) or _REFUSED.search(text):
        return "refused"
    if status in (401, 403) or isinstance(error, lc.ModelAuthenticationError | lc.ModelPermissionDeniedError):
        return "auth"
    if _AUTH.search(text):
        return "auth"
    if status == 404 or isinstance(error, lc.ModelNotFoundError) or _NOT_FOUND.search(text):
        return "not_found"
    if isinstance(error, lc.OutputParserException) or _UNREADABLE.search(text):
        return "unreadable"
    if status:
        is_transient = status in (408, 409, 425) or (status >= 500 and status != 501)
        return "transient" if is_transient else "invalid"
    if "CERTIFICATE_VERIFY_FAILED" in f"{text} {error.__cause__}" or "invalid_request_error" in text:
        return "invalid"
    if isinstance(error, TransientError) or getattr(error, "is_retryable", False) or lost_contact(error):
        return "transient"
    is_event = type(error).__name__ in ("APIError", "ResponseError")  # an error in mid-stream has no status
    if is_event or (_body(error) and _BUSY.search(text)):
        return "transient"
    return None


def _header_wait(error: Exception) -> float:
    found = (getattr(getattr(cause, "response", None), "headers", None) for cause in causes(error))
    headers: Any = next(filter(None, found), {})
    value = headers.get("retry-after", "0")
    try:
        seconds = float(headers["retry-after-ms"]) / 1000 if "retry-after-ms" in headers else float(value)
    except ValueError:
        try:
            seconds = parsedate_to_datetime(value).timestamp() - time.time()
        except ValueError:
            return 0
    return max(seconds, 0) if math.isfinite(seconds) else 0


def _body_wait(text: str) -> float:
    waits = [0.0]
    for minutes, amount, unit in _WAIT.findall(text):
        waits.append(60 * float(minutes or 0) + float(amount) / (1000 if unit == "ms" else 1))
    return max(waits)


def stop_reason(failure: ModelError) -> StopReason:
    return _REASONS.get(failure.kind, "model_error")


def hint(failure: ModelError, endpoint: Endpoint) -> Phrase:
    key: str = stop_reason(failure)
    if failure.kind in ("not_found", "invalid"):
        key = failure.kind
    elif failure.kind == "auth" and failure.status == 403:
        key = "forbidden"
    elif failure.kind == "transient" and failure.status in (None, 429):
        key = "rate_limit" if failure.status else "timeout"
    settings = {name: getattr(endpoint, name) for name in ("key_setting", "model_setting", "url_setting")}
    return what_to_do(key, **settings)
