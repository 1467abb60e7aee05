"""What a request to the served graphs must pass. Aegra adds its routes to this `app`."""

import asyncio
import json
from importlib import import_module

from starlette.requests import Request
from starlette.responses import JSONResponse

from surefoot.errors import InputError, StorageError
from surefoot.messages import say
from surefoot.server.filtering import RequestFilter, refusal
from surefoot.server.private_aegra import is_local
from surefoot.server.requests import check_request, threads_named
from surefoot.server.tokens import user_in, users_by_token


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
            check_request(content)
            for name in threads_named(request.scope["path"], content):
                if await asyncio.to_thread(is_local, name):
                    return refusal(request, 403, say("server.thread_taken"))
        except StorageError:
            return refusal(request, 503, say("server.no_database"))
        except InputError as error:
            return refusal(request, 422, error)
        return None


app = import_module("fastapi").FastAPI()
app.add_middleware(Gate)
