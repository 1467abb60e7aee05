"""Read a request's body once, up to a limit, and then hand it on."""

from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse

from surefoot.server.requests import MAX_REQUEST_BYTES


async def body_of(request: Request) -> bytes | None:
    """None if it is over the limit. No more than that is read."""
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > MAX_REQUEST_BYTES:
            return None
    return bytes(body)


def too_large() -> JSONResponse:
    return JSONResponse({"detail": f"A request may hold {MAX_REQUEST_BYTES:,} bytes. Send less."}, 413)


def receiving_again(body: bytes, receive: Any) -> Any:
    """ASGI's `receive`, for the app behind."""
    unread = [{"type": "http.request", "body": body}]

    async def receive_again() -> Any:
        return unread.pop() if unread else await receive()

    return receive_again
