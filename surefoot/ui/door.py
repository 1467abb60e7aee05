"""What a request to the page must pass: its host name, its origin and its token are checked."""

from collections.abc import Collection, Mapping
from typing import Any

from starlette.requests import Request
from starlette.responses import JSONResponse

from surefoot.attachments.keeping import MAX_BYTES
from surefoot.messages import say
from surefoot.server.filtering import RequestFilter, refusal
from surefoot.server.tokens import user_in

LOOPBACK = ("localhost", "127.0.0.1", "[::1]")
_PUBLIC = ("", "/", "/health", "/docs", "/openapi.json")
_PUBLIC_FOLDERS = ("/static/", "/docs/static/")
# Whatever text gets into the page, the browser runs and loads only what this server ships.
_POLICY = "default-src 'self'; img-src 'self' data: blob:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
_SWAGGERS_POLICY = f"{_POLICY}; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'"


class Door(RequestFilter):
    """A request that passes has its `user` in its state."""

    def __init__(self, app: Any, users: Mapping[bytes, str], hosts: Collection[str], origins: Collection[str]) -> None:
        super().__init__(app)
        self._users, self._origins = users, origins
        self._hosts = {_without_port(host) for host in (*LOOPBACK, *hosts)}

    def check_headers(self, request: Request) -> JSONResponse | None:
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        if _without_port(host) not in self._hosts:
            return refusal(request, 403, say("server.bad_host"))
        if origin is not None and origin not in (f"http://{host}", f"https://{host}", *self._origins):
            return refusal(request, 403, say("server.bad_origin"))
        if _path(request) in _PUBLIC or _path(request).startswith(_PUBLIC_FOLDERS):
            return None
        request.state.user = user_in(request.headers, self._users)
        if request.state.user is None:
            return refusal(request, 401, say("server.no_token"), {"WWW-Authenticate": "Bearer"})
        return None

    def most_bytes(self, request: Request) -> int:
        is_an_upload = request.method == "POST" and _path(request).endswith("/attachments")
        return MAX_BYTES if is_an_upload else super().most_bytes(request)

    def response_headers(self, request: Request) -> Mapping[str, str]:
        return {
            "Content-Security-Policy": _SWAGGERS_POLICY if _path(request) == "/docs" else _POLICY,
            "X-Content-Type-Options": "nosniff",
            "Referrer-Policy": "same-origin",
            "Cache-Control": "no-cache" if _path(request).startswith(_PUBLIC_FOLDERS) else "no-store",
        }


def _path(request: Request) -> str:
    """Within this app, wherever it is mounted."""
    return str(request.scope["path"]).removeprefix(request.scope.get("root_path", ""))


def _without_port(host: str) -> str:
    name, colon, port = host.lower().rpartition(":")
    return name if colon and port.isdecimal() else host.lower()
