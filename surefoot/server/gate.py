"""What a request to the served graphs must pass. Aegra adds its routes to this `app`."""

import asyncio
import json
from collections.abc import Iterator
from importlib import import_module
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse

from surefoot.errors import InputError, StorageError
from surefoot.messages import say
from surefoot.server.filtering import RequestFilter, refusal
from surefoot.server.private_aegra import is_local
from surefoot.server.tokens import user_in, users_by_token

CONFIG_KEYS = {"configurable", "tags", "metadata", "run_name", "recursion_limit"}
# The server puts its own values in the place of `thread_id` and `user_id`.
CONFIGURABLE_KEYS = {"task_family", "thread_id", "user_id", "checkpoint_id", "checkpoint_ns", "checkpoint_map"}


class Gate(RequestFilter):
    """Refuses a request that sets too much, or names a local thread."""

    async def check_body(self, request: Request, body: bytes) -> JSONResponse | None:
        if user_in(request.headers, users_by_token()) is None:
            return None  # the server refuses it, and it learns nothing of any thread
        try:
            content = json.loads(body or b"null")
        except (ValueError, RecursionError):
            return refusal(request, 422, say("server.not_json"))
        try:
            _check_config(content)
            for name in _threads_named(request.scope["path"], content):
                if await asyncio.to_thread(is_local, name):
                    return refusal(request, 403, say("server.thread_taken"))
        except StorageError:
            return refusal(request, 503, say("server.no_database"))
        except InputError as error:
            return refusal(request, 422, error)
        return None


def _check_config(body: Any) -> None:
    """LangGraph keeps its own machinery in the config, so only the keys on a short list may be set."""
    for part in _parts(body):
        config = _keys_of(part, "config", CONFIG_KEYS)
        options = _keys_of(config, "configurable", CONFIGURABLE_KEYS)
        for field in ("context", "checkpoint"):  # a server copies these into `configurable`
            options |= _keys_of(part, field, CONFIGURABLE_KEYS)
        if str(options.get("checkpoint_ns", "")).startswith("surefoot_"):
            raise InputError(say("server.own_namespace"))


def _threads_named(path: str, body: Any) -> set[str]:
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


app = import_module("fastapi").FastAPI()
app.add_middleware(Gate)
