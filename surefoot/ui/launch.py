"""Serve the page: listen, and say where."""

import asyncio
import socket
from collections.abc import Callable
from typing import Any

import uvicorn

from surefoot.errors import InputError, cause_of
from surefoot.messages import say
from surefoot.text.secrets import protect
from surefoot.ui.app import app_for
from surefoot.ui.service import Service

DEFAULT_PORT = 2027
_EVERYWHERE = ("0.0.0.0", "::")


def serve(service: Service, host: str, port: int | None, announce: Callable[[str], object]) -> None:
    """`announce` gets the page's link, once the port takes connections."""
    name = f"[{host}]" if ":" in host else host
    if host in _EVERYWHERE:
        name = "127.0.0.1"
    app = app_for(service, [name])
    with _listening(host, port) as listener:
        link = f"http://{name}:{listener.getsockname()[1]}/"
        announce(f"{link}#token={app.state.token}" if app.state.token else link)
        protect(app.state.token)  # from now on it is shown and stored nowhere
        config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1, proxy_headers=False)
        _Server(config).run([listener])


class _Server(uvicorn.Server):
    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """The runs end first, while their clients are still there to get the reports."""
        app: Any = self.config.app
        await asyncio.to_thread(app.state.service.close)
        await super().shutdown(sockets)


def _listening(host: str, port: int | None) -> socket.socket:
    """With no port given, the usual one, or else any that is free."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, DEFAULT_PORT if port is None else port), family=family, backlog=512)
    except OSError as error:
        if port is None:
            return _listening(host, 0)
        raise InputError(say("server.cannot_listen", host=host, port=port, why=cause_of(error))) from None
