"""Check each request before the app sees it: its host name, its origin, its token and its size."""

from collections.abc import Collection, Mapping
from typing import Any

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import JSONResponse

from surefoot.server.bodies import body_of, receiving_again, too_large
from surefoot.server.tokens import user_in

LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
_PUBLIC = ("", "/", "/health", "/docs", "/openapi.json")
_PUBLIC_FOLDERS = ("/static/", "/docs/static/")
# Whatever text gets into the page, the browser runs and loads only what this server ships.
_POLICY = "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
_SWAGGERS_POLICY = f"{_POLICY}; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'"


class Door:
    """ASGI middleware. A request that passes has its `user` in its state."""

    def __init__(self, app: Any, users: Mapping[bytes, str], hosts: Collection[str], origins: Collection[str]) -> None:
        self._app, self._users, self._origins = app, users, origins
        self._hosts = {_without_port(host) for host in (*LOOPBACK, *hosts)}

    async def __call__(self, scope: Any, receive: Any, send: Any) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request = Request(scope, receive)
        path = scope["path"].removeprefix(scope.get("root_path", ""))
        refusal = self._refusal(request, path)
        body = None if refusal else await body_of(request)
        if body is None:
            await (refusal or too_large())(scope, receive, send)
            return

        async def send_with_policy(message: Any) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["Content-Security-Policy"] = _SWAGGERS_POLICY if path == "/docs" else _POLICY
                headers["X-Content-Type-Options"] = "nosniff"
                headers["Referrer-Policy"] = "same-origin"
                headers["Cache-Control"] = "no-cache" if path.startswith(_PUBLIC_FOLDERS) else "no-store"
            await send(message)

        await self._app(scope, receiving_again(body, receive), send_with_policy)

    def _refusal(self, request: Request, path: str) -> JSONResponse | None:
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        if _without_port(host) not in self._hosts:
            return JSONResponse({"detail": "This host name is not allowed. Add it to SUREFOOT_HOSTS."}, 403)
        if origin is not None and origin not in (f"http://{host}", f"https://{host}", *self._origins):
            return JSONResponse({"detail": "This origin is not allowed. Add it to SUREFOOT_ORIGINS."}, 403)
        if path in _PUBLIC or path.startswith(_PUBLIC_FOLDERS):
            return None
        request.state.user = user_in(request.headers, self._users)
        if request.state.user is None:
            detail = "Send the header Authorization: Bearer TOKEN."
            return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
        return None


def _without_port(host: str) -> str:
    name, colon, port = host.lower().rpartition(":")
    return name if colon and port.isdecimal() else host.lower()
