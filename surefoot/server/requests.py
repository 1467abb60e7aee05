"""What a served request may hold."""

from collections.abc import Iterator
from typing import Any

from surefoot.errors import InputError
from surefoot.messages import say

MAX_REQUEST_BYTES = 4_000_000
CONFIG_KEYS = {"configurable", "tags", "metadata", "run_name", "recursion_limit"}
# The server puts its own values in the place of `thread_id` and `user_id`.
CONFIGURABLE_KEYS = {"task_family", "thread_id", "user_id", "checkpoint_id", "checkpoint_ns", "checkpoint_map"}


def check_request(body: Any) -> None:
    """LangGraph keeps its own machinery in the config, so only the keys on a short list may be set."""
    for part in _parts(body):
        config = _keys_of(part, "config", CONFIG_KEYS)
        options = _keys_of(config, "configurable", CONFIGURABLE_KEYS)
        for field in ("context", "checkpoint"):  # a server copies these into `configurable`
            options |= _keys_of(part, field, CONFIGURABLE_KEYS)
        if str(options.get("checkpoint_ns", "")).startswith("surefoot_"):
            raise InputError(say("server.own_namespace"))


def threads_named(path: str, body: Any) -> set[str]:
    """The threads that a request may touch."""
    first, _, rest = path.strip("/").partition("/")
    names = {rest.partition("/")[0]} if first == "threads" else set()
    names |= {str(part["thread_id"]) for part in _parts(body) if part.get("thread_id")}
    return names - {""}


def _parts(body: Any) -> Iterator[dict[str, Any]]:
    """A body is one request, a list of them, or a command that holds one under `params`."""
    for part in body if isinstance(body, list) else [body]:
        if isinstance(part, dict):
            yield part
            if isinstance(part.get("params"), dict):
                yield part["params"]


def _keys_of(holder: dict[str, Any], field: str, allowed: set[str]) -> dict[str, Any]:
    value = holder.get(field)
    if not isinstance(value, dict):
        return {}
    for key in value.keys() - allowed:
        raise InputError(say("server.may_not_set", key=key[:60], field=field, allowed=", ".join(sorted(allowed))))
    return dict(value)
