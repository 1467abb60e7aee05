"""Watch a call on its way to an MCP server over HTTP. The SDK's errors do not say whether it arrived."""

import asyncio
import json
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

import httpx2

from surefoot.messages import SEMICOLON, joined, say
from surefoot.runtime.network import causes
from surefoot.settings import Endpoint
from surefoot.text.secrets import redact_error
from surefoot.text.strings import one_line
from surefoot.tools.mcp_config import ServerConfig

NOT_CONNECTED = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.PoolTimeout, httpx2.ProxyError)
# After a redirect, a 408, any other 5xx or a proxy's own status such as 499, the tool may have run.
REFUSALS = {*range(400, 452), 501, 505} - {408}
BODY_SECONDS = 1


@dataclass
class Delivery:
    """What became of one attempt of a call. It may take several requests, if the server asks for more."""

    waiting: asyncio.Timeout
    arrived: int = 0  # requests that may have reached the tool
    problem: str = ""  # what went wrong with the newest one
    status: int | None = None
    had_session: bool = False
    is_over: bool = False  # its outcome is being reported, so nothing may be sent any more

    def give_up(self) -> None:
        if not self.is_over:
            self.is_over = True
            self.waiting.reschedule(0)


# The SDK sends each message in the context of the task that asked for it.
DELIVERY: ContextVar[Delivery] = ContextVar("delivery")


class WatchingClient(httpx2.AsyncClient):
    """Fills in the `Delivery` of each call."""

    def __init__(self, server: ServerConfig) -> None:
        super().__init__(
            headers=server.headers,
            timeout=httpx2.Timeout(30, connect=10, read=300 if server.is_sse else None),
            # A call written to a connection that has gone stale is in doubt. One that cannot connect is not.
            limits=httpx2.Limits(max_connections=None, max_keepalive_connections=0),
            trust_env=not Endpoint(server.url, "", None).loopback,
        )
        self.problem = ""  # why the server last turned down a request that was no call
        self._is_sse = server.is_sse
        self._endpoint: httpx2.URL | None = None

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        if request.method == "POST" and json.loads(await request.aread()).get("method") == "tools/call":
            return await self._send_call(request, DELIVERY.get(), options)

        delivery = DELIVERY.get(None)
        if delivery and delivery.is_over and delivery.problem:  # the SDK would cancel a call that may be running
            return _nothing(request)
        response = await super().send(request, **options)
        if request.method == "POST" and response.is_success:
            self._endpoint = request.url
            self.problem = ""
        elif response.is_error and (request.method == "POST" or self._is_sse):
            self.problem = _status_line(response)
        return response

    async def _send_call(self, request: httpx2.Request, delivery: Delivery, options: dict[str, Any]) -> httpx2.Response:
        if delivery.is_over:
            return _nothing(request)
        if self._endpoint:  # where the handshake was redirected to, since a call follows no redirect
            request.url = self._endpoint.copy_with(userinfo=request.url.userinfo)

        delivery.arrived += 1
        delivery.problem, delivery.status = "", None
        try:
            response = await super().send(request, **options)
        except httpx2.RequestError as error:
            if isinstance(error, NOT_CONNECTED):
                delivery.arrived -= 1
            delivery.problem = cause_of(error)
        else:
            if response.is_success:
                return response
            if response.status_code in REFUSALS:
                delivery.arrived -= 1
            delivery.status = response.status_code
            delivery.had_session = self._is_sse or "mcp-session-id" in request.headers
            delivery.problem = await _status_and_reason(response)
            if response.status_code == 400 and not self._is_sse:  # the SDK can mend headers that are out of date
                return response
            await response.aclose()
        delivery.give_up()
        return _nothing(request)


def _nothing(request: httpx2.Request) -> httpx2.Response:
    """An empty "accepted". Shown a failure, the SDK would follow a redirect, or end an SSE session for all calls."""
    return httpx2.Response(202, request=request)


def _status_line(response: httpx2.Response) -> str:
    return f"HTTP {response.status_code} {httpx2.codes.get_reason_phrase(response.status_code)}".strip()


async def _status_and_reason(response: httpx2.Response) -> str:
    reason = ""
    if response.headers.get("content-type", "").startswith(("application/json", "text/plain")):
        with suppress(httpx2.RequestError, TimeoutError):
            await asyncio.wait_for(response.aread(), BODY_SECONDS)
            reason = response.text
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        reason = str(json.loads(reason)["error"]["message"])
    parts = [_status_line(response), one_line(redact_error(reason), 300)]
    return joined([part for part in parts if part], SEMICOLON)


def cause_of(error: Exception) -> str:
    """What went wrong, in one line with no key in it."""
    found = [cause for cause in causes(error) if not isinstance(cause, BaseExceptionGroup)]
    wrapped = [arg for cause in found for arg in cause.args if isinstance(arg, OSError)]  # httpcore keeps it there
    for cause in (inner for outer in wrapped for inner in causes(outer)):
        if isinstance(cause, ConnectionRefusedError):  # its wrapper says only "All connection attempts failed"
            return say("tools.connection_refused")
    inner = next((cause for cause in found if isinstance(cause, NOT_CONNECTED)), found[0])
    if isinstance(inner, TimeoutError | httpx2.TimeoutException):
        return say("tools.no_answer")
    return one_line(redact_error(str(inner)), 300) or type(inner).__name__
