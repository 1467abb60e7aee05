"""One session with an MCP server, from the handshake to the end of its processes."""

import asyncio
import logging
import os
import sys
import tempfile
from collections.abc import Awaitable, Callable, Iterator
from contextlib import AsyncExitStack, contextmanager
from typing import IO, Any

from mcp import Client, StdioServerParameters
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from surefoot.errors import TransientError
from surefoot.messages import SEMICOLON, joined, say
from surefoot.text.secrets import redact_error
from surefoot.text.strings import one_line
from surefoot.tools.mcp_config import ServerConfig
from surefoot.tools.mcp_http import WatchingClient, cause_of

PROBE_SECONDS = 1
# The SDK starts a server in a process group of its own. This stands between them, and ends that whole group when the
# server ends or Surefoot does, even by `kill -9`. On Windows the SDK's job object does the same.
KEEPER = """
import os, signal, subprocess, sys, time
parent = os.getppid()
signal.signal(signal.SIGTERM, lambda *_: sys.exit())
try:
    server = subprocess.Popen(sys.argv[1:])
    while server.poll() is None and os.getppid() == parent:
        time.sleep(0.05)
finally:
    if os.getpgrp() == os.getpid():
        os.killpg(0, signal.SIGKILL)
"""
logging.getLogger("mcp").addHandler(logging.NullHandler())  # it would print tracebacks for what becomes an observation


class Session:
    def __init__(self, server: ServerConfig, start_seconds: float) -> None:
        self.server = server
        self.calls = 0  # in flight
        self.in_doubt = False  # a call got no result
        self.is_retired = False  # it takes no new calls
        self.client: asyncio.Future[Client] = asyncio.Future()
        self._http: WatchingClient | None = None
        self._leave = asyncio.Event()
        self.life = asyncio.create_task(self._live(start_seconds))

    @contextmanager
    def in_use(self) -> Iterator[Client]:
        self.calls += 1
        try:
            yield self.client.result()
        finally:
            self.calls -= 1
            if self.is_retired:
                self.retire()

    async def probe(self) -> Exception | None:
        """Ask something harmless, and give the error if there is one."""
        try:
            await asyncio.wait_for(self.client.result().list_tools(cache_mode="bypass"), PROBE_SECONDS)
        except Exception as error:
            return error
        return None

    def retire(self) -> None:
        """End once the calls in flight have: to cut them off would leave them unknown."""
        self.is_retired = True
        if not self.calls:
            self.end()

    def end(self) -> None:
        self.is_retired = True
        self._leave.set()
        if self.client.cancel():  # it was still starting
            self.life.cancel()

    async def _live(self, start_seconds: float) -> None:
        """The SDK's contexts must be entered and left by one task."""
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            try:
                async with asyncio.timeout(start_seconds) as deadline, AsyncExitStack() as stack:
                    transport = await self._transport(stack, log)
                    # A result shows that the tool ran, even if it misses its `outputSchema`.
                    client = Client(transport, validate_tool_results=False, middleware=[_keep_odd_data])
                    self.client.set_result(await stack.enter_async_context(client))
                    deadline.reschedule(None)
                    await self._leave.wait()
            except Exception as error:
                if not self.client.done():
                    self.client.set_exception(self._not_started(error, log))
            finally:
                self.is_retired = True
                self.client.cancel()

    async def _transport(self, stack: AsyncExitStack, log: IO[str]) -> Any:
        server = self.server
        if server.command:
            program, *args = server.command if os.name == "nt" else [sys.executable, "-ISc", KEEPER, *server.command]
            parameters = StdioServerParameters(command=program, args=args, env=server.env, cwd=server.cwd)
            return stdio_client(parameters, log)  # type: ignore[arg-type]

        http = self._http = WatchingClient(server)
        if server.is_sse:
            return sse_client(server.url, httpx_client_factory=lambda *_, **__: http, max_sse_event_size=None)
        await stack.enter_async_context(http)
        return streamable_http_client(
            server.url, http_client=http, max_sse_event_size=None, keep_open_on_network_error=True
        )

    def _not_started(self, error: Exception, log: IO[str]) -> TransientError:
        if self._http:
            return unavailable(self.server, say("tools.did_not_connect"), self._http.problem or cause_of(error))
        log.seek(0)
        last_words = [one_line(redact_error(line), 300) for line in log.read().strip().splitlines()[-1:]]
        return unavailable(self.server, say("tools.did_not_start"), joined([cause_of(error), *last_words], SEMICOLON))


def unavailable(server: ServerConfig, what: str, why: str) -> TransientError:
    return TransientError(say("tools.mcp_unavailable", name=server.name, what=what, why=why))


async def _keep_odd_data(message: Any, call_next: Callable[[Any], Awaitable[dict[str, Any]]]) -> dict[str, Any]:
    """The SDK drops a whole result that has no `content`, or whose data is no object in an older protocol."""
    result = await call_next(message)
    if (data := result.get("structuredContent")) is None:
        return result
    return result | {
        "content": result.get("content") or [],
        "structuredContent": data if isinstance(data, dict) else {"result": data},
    }
