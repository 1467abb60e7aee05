"""One MCP server's connection. It is made anew when the server has died or hung, and ends with its processes."""

import asyncio
import logging
import os
import sys
import tempfile
from contextlib import AsyncExitStack
from typing import IO, Any

import httpx2
from mcp import Client, MCPError, StdioServerParameters, types
from mcp.client.sse import sse_client
from mcp.client.stdio import stdio_client
from mcp.client.streamable_http import streamable_http_client

from surefoot.errors import TransientError
from surefoot.messages import SEMICOLON, joined, say
from surefoot.runtime.network import causes
from surefoot.runtime.waiting import SideLoop
from surefoot.settings import Endpoint
from surefoot.text.secrets import redact_error
from surefoot.text.strings import one_line
from surefoot.tools.mcp_config import ServerConfig

MAX_PAGES = 100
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


class Connection:
    def __init__(self, server: ServerConfig, loop: SideLoop, start_seconds: float) -> None:
        self.server, self._loop, self._start_seconds = server, loop, start_seconds
        self._holder: asyncio.Task[None] | None = None
        self._ready: asyncio.Future[Client] | None = None
        self._leave, self._lock = asyncio.Event(), asyncio.Lock()
        self._in_doubt = self._closed = False

    async def tools(self) -> list[types.Tool]:
        client, found, cursor = await self._client(), list[types.Tool](), None
        try:
            for _ in range(MAX_PAGES if client.server_capabilities.tools else 0):
                page = await asyncio.wait_for(client.list_tools(cursor=cursor), self._start_seconds)
                found += page.tools
                if not (cursor := page.next_cursor):
                    break
        except Exception as error:
            raise self._unavailable(say("tools.did_not_list"), error) from None
        return found

    async def call(self, name: str, args: dict[str, Any]) -> types.CallToolResult:
        """From any event loop."""
        if self._closed:
            raise RuntimeError("its MCP server has been closed: use the tools inside their `with mcp_tools(...)` block")
        return await asyncio.wrap_future(self._loop.submit(self._call(name, args)))

    async def close(self) -> None:
        self._closed = True
        await self._disconnect()

    async def _call(self, name: str, args: dict[str, Any]) -> types.CallToolResult:
        client = await asyncio.shield(self._client())
        try:
            return await client.call_tool(name, args)
        except BaseException as error:
            if isinstance(error, MCPError) and error.code in (types.INVALID_PARAMS, types.METHOD_NOT_FOUND):
                raise
            self._in_doubt = True
            if isinstance(error, Exception):  # without a result, nobody knows whether the work was done
                raise ConnectionError(say("tools.mcp_no_result", name=self.server.name, cause=_said(error))) from None
            raise

    async def _client(self) -> Client:
        """Raises `TransientError`, as no call has been sent."""
        async with self._lock:
            if self._ready and self._holder and (self._holder.done() or not await self._answers(self._ready)):
                await self._disconnect()
            if self._ready is None:
                if self._closed:
                    raise TransientError(say("tools.mcp_closed", name=self.server.name))
                self._ready, self._leave = asyncio.Future(), asyncio.Event()
                self._holder = asyncio.create_task(self._hold(self._ready, self._leave))
            return await self._ready

    async def _answers(self, ready: asyncio.Future[Client]) -> bool:
        try:
            if self._in_doubt:
                await asyncio.wait_for(ready.result().list_tools(cache_mode="bypass"), PROBE_SECONDS)
        except Exception:
            return False
        finally:
            self._in_doubt = False
        return True

    async def _disconnect(self) -> None:
        holder, ready, self._holder, self._ready = self._holder, self._ready, None, None
        if holder and ready:
            self._leave.set()
            if not ready.done():
                holder.cancel()
            await asyncio.wait([holder])

    async def _hold(self, ready: asyncio.Future[Client], leave: asyncio.Event) -> None:
        """The SDK's contexts must be entered and left by one task."""
        with tempfile.TemporaryFile("w+", errors="replace") as log:
            try:
                async with asyncio.timeout(self._start_seconds) as deadline, AsyncExitStack() as stack:
                    ready.set_result(await stack.enter_async_context(Client(await self._transport(stack, log))))
                    deadline.reschedule(None)
                    await leave.wait()
            except Exception as error:
                if not ready.done():
                    log.seek(0)
                    ready.set_exception(
                        self._unavailable(say("tools.did_not_start"), error, *log.read().strip().splitlines()[-1:])
                    )
            finally:
                ready.cancel()

    async def _transport(self, stack: AsyncExitStack, log: IO[str]) -> Any:
        server = self.server
        if server.command:
            program, *args = server.command if os.name == "nt" else [sys.executable, "-ISc", KEEPER, *server.command]
            parameters = StdioServerParameters(command=program, args=args, env=server.env, cwd=server.cwd)
            return stdio_client(parameters, log)  # type: ignore[arg-type]
        if server.is_sse:
            return sse_client(server.url, server.headers)
        is_remote = not Endpoint(server.url, "", None).loopback
        http = httpx2.AsyncClient(headers=server.headers, timeout=httpx2.Timeout(30, read=None), trust_env=is_remote)
        return streamable_http_client(server.url, http_client=await stack.enter_async_context(http))

    def _unavailable(self, what: str, error: Exception, *output: str) -> TransientError:
        why = joined([_said(error), *(one_line(redact_error(line), 300) for line in output)], SEMICOLON)
        return TransientError(say("tools.mcp_unavailable", name=self.server.name, what=what, why=why))


def _said(error: Exception) -> str:
    inner = next(cause for cause in causes(error) if not isinstance(cause, BaseExceptionGroup))
    if isinstance(inner, TimeoutError):
        return say("tools.no_answer")
    return one_line(redact_error(str(inner)), 300) or type(inner).__name__
