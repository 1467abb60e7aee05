"""Call the tools of one MCP server, and tell a call that never ran from one that may have.

A call is never sent again from here. If it provably did not run, `TransientError` lets the graph retry it.
"""

import asyncio
from typing import Any

from langchain_core.tools import ToolException
from mcp import ConnectionClosedError, MCPError, types

from surefoot.errors import TransientError
from surefoot.messages import say
from surefoot.runtime.waiting import SideLoop
from surefoot.tools.mcp_config import ServerConfig
from surefoot.tools.mcp_http import DELIVERY, Delivery, cause_of
from surefoot.tools.mcp_session import Session, unavailable

MAX_PAGES = 100
READY_SECONDS = 30  # less than `Limits.tool_timeout`, which would make a call unknown that was never sent
TRY_LATER = (425, 429)


class Connection:
    """It starts a new session when the server has died, hung or forgotten the old one."""

    def __init__(self, server: ServerConfig, loop: SideLoop, start_seconds: float) -> None:
        self.server, self._loop, self._start_seconds = server, loop, start_seconds
        self._sessions: list[Session] = []  # the newest is last; older ones are finishing their calls
        self._lock = asyncio.Lock()
        self._closed = False

    async def tools(self) -> list[types.Tool]:
        client, found, cursor = (await self._session()).client.result(), list[types.Tool](), None
        try:
            for _ in range(MAX_PAGES if client.server_capabilities.tools else 0):
                page = await asyncio.wait_for(client.list_tools(cursor=cursor), self._start_seconds)
                found += page.tools
                if not (cursor := page.next_cursor):
                    break
        except Exception as error:
            raise unavailable(self.server, say("tools.did_not_list"), cause_of(error)) from None
        return found

    async def call(self, name: str, args: dict[str, Any]) -> types.CallToolResult:
        """From any event loop."""
        if self._closed:
            raise RuntimeError("its MCP server has been closed: use the tools inside their `with mcp_tools(...)` block")
        return await asyncio.wrap_future(self._loop.submit(self._call(name, args)))

    async def close(self) -> None:
        self._closed = True
        for session in self._sessions:
            session.end()
        await asyncio.gather(*(session.life for session in self._sessions), return_exceptions=True)

    async def _call(self, name: str, args: dict[str, Any]) -> types.CallToolResult:
        session = await self._ready_session()
        # Nobody sees into a pipe, so over stdio the call counts as arrived from the start.
        delivery = Delivery(asyncio.timeout(None), arrived=1 if self.server.command else 0)
        token = DELIVERY.set(delivery)
        try:
            with session.in_use() as client:
                async with delivery.waiting:
                    return await client.call_tool(name, args)
        except asyncio.CancelledError:
            session.in_doubt = True
            raise
        except Exception as error:
            failure = error
        finally:
            delivery.is_over = True
            DELIVERY.reset(token)

        # Raised with no cause, since a lost connection among the causes would make any error unknown.
        if delivery.arrived:
            raise self._after_arrival(session, delivery, failure) from None
        raise await self._not_run(session, delivery, failure) from None

    def _after_arrival(self, session: Session, delivery: Delivery, error: Exception) -> Exception:
        is_refusal = isinstance(error, MCPError) and error.code in (types.INVALID_PARAMS, types.METHOD_NOT_FOUND)
        if is_refusal and not delivery.problem:
            return error
        session.in_doubt = True
        cause = delivery.problem or cause_of(error)
        return ConnectionError(say("tools.mcp_no_result", name=self.server.name, cause=cause))

    async def _not_run(self, session: Session, delivery: Delivery, error: Exception) -> Exception:
        name, cause = self.server.name, delivery.problem or cause_of(error)
        if delivery.status is None:
            if not delivery.problem:  # not even tried, as the session's stream has closed
                session.retire()
            return TransientError(say("tools.mcp_not_reached", name=name, cause=cause))
        if await _has_expired(session, delivery):
            session.retire()
            return TransientError(say("tools.mcp_expired", name=name, cause=cause))
        if delivery.status in TRY_LATER:
            return TransientError(say("tools.mcp_busy", name=name, cause=cause))
        if delivery.status in (401, 403):
            return ToolException(say("tools.mcp_not_allowed", name=name, cause=cause))
        return ToolException(say("tools.mcp_refused", name=name, cause=cause))

    async def _ready_session(self) -> Session:
        """Raises `TransientError`, as the call has not been sent. A slow start goes on, for the next attempt."""
        try:
            session = await asyncio.wait_for(asyncio.shield(self._session()), READY_SECONDS)
        except TimeoutError:
            raise unavailable(self.server, say("tools.not_ready"), say("tools.no_answer")) from None
        if session.is_retired:  # by another call, just now
            raise unavailable(self.server, say("tools.not_ready"), say("tools.session_ended"))
        return session

    async def _session(self) -> Session:
        async with self._lock:
            if self._sessions:
                newest = self._sessions[-1]
                if await self._is_usable(newest):
                    return newest
                newest.retire()
                if self.server.command:  # two copies of a program could get in each other's way
                    await asyncio.wait([newest.life])
            if self._closed:
                raise TransientError(say("tools.mcp_closed", name=self.server.name))
            session = Session(self.server, self._start_seconds)
            self._sessions = [*(old for old in self._sessions if not old.life.done()), session]
            await session.client
            return session

    async def _is_usable(self, session: Session) -> bool:
        if session.is_retired:
            return False
        if session.in_doubt:
            session.in_doubt = False
            return await session.probe() is None
        if self.server.command and not session.calls:  # a call written to a dying process would be unknown
            return not isinstance(await session.probe(), ConnectionClosedError)
        return True


async def _has_expired(session: Session, delivery: Delivery) -> bool:
    """The protocol says 404 for a session that is gone. Many servers say 400, and then say it to every request."""
    if not delivery.had_session:
        return False
    if delivery.status == 400:
        return await session.probe() is not None
    return delivery.status in (404, 410)
