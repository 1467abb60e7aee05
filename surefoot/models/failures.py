"""Sort whatever a model call raised into a closed set of kinds."""

import json
import math
import re
import time
from email.utils import parsedate_to_datetime
from typing import Literal

from langchain_core import exceptions as lc

from surefoot.core.errors import TransientError
from surefoot.core.network import lost_contact, status_code
from surefoot.core.secrets import redact_error
from surefoot.core.text import one_line, well_formed

FailureKind = Literal["transient", "unreadable", "overflow", "refused", "auth", "quota", "not_found", "invalid"]

_OVERFLOW = re.compile(
    r"context_length_exceeded|exceed_context_size|maximum context length|context (?:window|size|length).{0,20}exceed"
    r"|exceed\w* (?:\w+[ ']){0,5}(?:context|token limit)|range of input length|prompt is too long"
    r"|input (?:is )?too long"
    r"|input tokens? (?:count .{0,20})?exceed|longer than the (?:maximum )?model|ContextWindowExceeded"
    r"|no user query found|prompt exceeds max|(?:上下文|输入|prompt).{0,12}(?:超长|过长|超过|超出)",
    re.IGNORECASE,
)
_QUOTA = re.compile(
    r"insufficient[_ ](?:user_)?(?:quota|balance|credits?|funds)|credit[_ ]balance|(?:spend|usage)_limit_exceeded"
    r"|billing_(?:hard_limit|not_active)|exceeded_current_quota|Arrearage|余额不足|欠费",
    re.IGNORECASE,
)
_REFUSED = re.compile(
    r"content[_ ](?:filter|policy|management policy)|data_?inspection_?failed|Content Exists Risk|invalid_prompt",
    re.IGNORECASE,
)
_AUTH = re.compile(r"(?:invalid|incorrect)[_ ]api[_ ]key|api[_ ]key not valid|authentication_error", re.IGNORECASE)
_NOT_FOUND = re.compile(r"model_not_found|model not exist|model.{0,80}(?:does not exist|not found)", re.IGNORECASE)
# Some servers parse the model's call themselves, and report its bad JSON as an error of the request.
_UNREADABLE = re.compile(
    r"validation errors? for AIMessage|the JSON object must be str|tool_use_failed"
    r"|(?:failed to parse|error parsing) (?:tool call|input at pos)|can only concatenate str \(not \"dict",
    re.IGNORECASE,
)


class ModelError(Exception):
    """A model call gave no reply."""

    def __init__(self, kind: FailureKind, message: str, *, status: int | None = None, retry_after: float = 0) -> None:
        super().__init__(message)
        self.kind = kind
        self.status = status
        self.retry_after = retry_after
        self.original: Exception = self  # what the provider's client raised


def classify(error: Exception, *, http: bool = False) -> ModelError:
    """With `http`, the model is an OpenAI client, for which a bare IndexError or TypeError means a broken response."""
    if isinstance(error, ModelError):
        return error
    status = status_code(error)
    status = status if status and status >= 400 else None
    text = f"{error} {json.dumps(getattr(error, 'body', None) or '', ensure_ascii=False, default=str)}"[:10_000]
    said = str(error) or type(error).__name__
    if status:
        said = f"HTTP {status}: {said}"
    elif error.__cause__ and lost_contact(error) and str(error.__cause__) not in said:
        said += f" {error.__cause__}"
    kind = _kind(error, status, text)
    if kind is None:
        kind = (
            "transient" if http and isinstance(error, LookupError | TypeError | ValueError | AttributeError) else None
        )
        said = f"the server's response is not a model reply ({said})" if kind else f"{type(error).__name__}: {said}"
    message = one_line(well_formed(redact_error(said)), 300)
    failure = ModelError(kind or "invalid", message, status=status, retry_after=_retry_after(error))
    failure.original = error
    return failure


def _kind(error: Exception, status: int | None, text: str) -> FailureKind | None:
    # DashScope calls its per-minute limit `insufficient_quota` too, and links this anchor.
    if status == 402 or (_QUOTA.search(text) and "#token-limit" not in text):
        return "quota"
    if status == 429:
        return "transient"
    if status == 413 or isinstance(error, lc.ContextOverflowError) or _OVERFLOW.search(text):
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
        return "transient" if status in (408, 409, 425) or (status >= 500 and status != 501) else "invalid"
    if "CERTIFICATE_VERIFY_FAILED" in f"{text} {error.__cause__}" or "invalid_request_error" in text:
        return "invalid"
    if isinstance(error, TransientError) or getattr(error, "is_retryable", False) or lost_contact(error):
        return "transient"
    return "transient" if type(error).__name__ == "APIError" else None  # an error event in mid-stream


def _retry_after(error: Exception) -> float:
    headers = getattr(getattr(error, "response", None), "headers", None) or {}
    value = headers.get("retry-after", "0")
    try:
        seconds = float(headers["retry-after-ms"]) / 1000 if "retry-after-ms" in headers else float(value)
    except ValueError:
        try:
            seconds = parsedate_to_datetime(value).timestamp() - time.time()
        except ValueError:
            return 0
    return max(seconds, 0) if math.isfinite(seconds) else 0
