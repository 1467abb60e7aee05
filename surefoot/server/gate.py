"""Check each request before the server sees it. Aegra adds its routes to this app."""

import asyncio
import json
from functools import cache
from importlib import import_module
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse

from surefoot.errors import InputError, StorageError
from surefoot.server.bodies import body_of, receiving_again, too_large
from surefoot.server.requests import check_request, threads_named
from surefoot.server.tokens import user_in, users_by_token
from surefoot.stores.opening import open_threads

# Written by the command line or from Python: marked as such, or stored without the server's knowing.
_IS_LOCAL = """
SELECT EXISTS (SELECT 1 FROM thread_options WHERE thread_id = ?)
    OR EXISTS (SELECT 1 FROM checkpoints WHERE thread_id = ?) AND NOT EXISTS (SELECT 1 FROM thread WHERE thread_id = ?)
"""
_threads = cache(open_threads)


class Gate:
    """ASGI middleware that refuses a request that is too large, sets too much, or names a local thread."""

    def __init__(self, app: Any) -> None:
        self._app = app

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request = Request(scope, receive)
        body = await body_of(request)
        refusal = too_large() if body is None else await _refusal(request, body)
        await (refusal or self._app)(scope, receiving_again(body or b"", receive), send)


async def _refusal(request: Request, body: bytes) -> JSONResponse | None:
    if user_in(request.headers, users_by_token()) is None:  # the server refuses it, and it learns nothing of any thread
        return None
    try:
        content = json.loads(body or b"null")
    except (ValueError, RecursionError):
        return JSONResponse({"detail": "The request's body must be JSON."}, 422)
    try:
        check_request(content)
        for name in threads_named(request.scope["path"], content):
            if await asyncio.to_thread(_is_local, name):
                return JSONResponse({"detail": "That thread's id is taken. Choose another."}, 403)
    except StorageError:
        return JSONResponse({"detail": "The database cannot be reached. Try again."}, 503)
    except InputError as error:
        return JSONResponse({"detail": str(error)}, 422)
    return None


def _is_local(thread_id: str) -> bool:
    return bool(_threads().sql(_IS_LOCAL, thread_id, thread_id, thread_id)[0])


app = import_module("fastapi").FastAPI()
app.add_middleware(Gate)
