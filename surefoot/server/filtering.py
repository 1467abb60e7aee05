"""Check each request before an app sees it. The page and the served graphs each add checks of their own."""

from collections.abc import Mapping
from typing import Any

from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse

from surefoot.messages import say, shown
from surefoot.text.secrets import redact

MAX_REQUEST_BYTES = 4_000_000


def refusal(request: Request, status: int, why: object, headers: Mapping[str, str] | None = None) -> JSONResponse:
    """The response that says why not. It is in English, unless the request asks for Chinese as the page does."""
    is_chinese = request.headers.get("x-surefoot-language") == "zh"
    return JSONResponse({"detail": redact(shown(why, "zh" if is_chinese else "en"))}, status, headers)


class RequestFilter:
    """ASGI middleware that limits a request's size. A subclass's check returns a `refusal`, or None to let it pass."""

    def __init__(self, app: Any) -> None:
        self._app = app

    def check_headers(self, request: Request) -> JSONResponse | None:
        """This comes before any of the body is read."""
        return None

    async def check_body(self, request: Request, body: bytes) -> JSONResponse | None:
        return None

    def most_bytes(self, request: Request) -> int:
        return MAX_REQUEST_BYTES

    def response_headers(self, request: Request) -> Mapping[str, str]:
        """What to add to the app's response."""
        return {}

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request = Request(scope, receive)
        try:
            refused, body = await self._checked(request)
        except ClientDisconnect:  # nobody is left to answer
            return
        if refused:
            await refused(scope, receive, send)
            return
        unread = [{"type": "http.request", "body": body}]
        headers = self.response_headers(request)

        async def receive_again() -> Any:
            return unread.pop() if unread else await receive()

        async def send_with_headers(message: Any) -> None:
            if headers and message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(headers)
            await send(message)

        await self._app(scope, receive_again, send_with_headers)

    async def _checked(self, request: Request) -> tuple[JSONResponse | None, bytes]:
        """Any refusal, and the body. No more of it is read than the limit."""
        if refused := self.check_headers(request):
            return refused, b""
        body, most = bytearray(), self.most_bytes(request)
        async for chunk in request.stream():
            body += chunk
            if len(body) > most:
                return refusal(request, 413, say("server.too_large", most=most)), b""
        return await self.check_body(request, bytes(body)), bytes(body)
