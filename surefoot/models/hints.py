"""What a failed model call means for the run, and what the user can do about it."""

from surefoot.messages import Phrase
from surefoot.messages.stops import what_to_do
from surefoot.models.failures import FailureKind, ModelError
from surefoot.settings import Endpoint
from surefoot.types.report import StopReason

_REASONS: dict[FailureKind, StopReason] = {
    "auth": "auth_error",
    "quota": "quota_exceeded",
    "overflow": "context_overflow",
    "refused": "model_refused",
    "unreadable": "malformed_output",
}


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
