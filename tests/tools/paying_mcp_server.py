"""A real MCP server that writes each payment to the file `paid`, behind a gate that tests make fail.

Run as a program it serves stdio. `Served` runs it over HTTP, in a thread.
"""

import asyncio
import json
import os
import socket
import threading
import time
from pathlib import Path
from typing import Annotated

import uvicorn
from mcp.server import MCPServer
from pydantic import Field
from starlette.responses import JSONResponse, Response


def paid():
    return sorted(Path("paid").read_text().split()) if Path("paid").exists() else []


def bank():
    server = MCPServer("bank", log_level="CRITICAL")

    @server.tool()
    async def pay(to: Annotated[str, Field(json_schema_extra={"x-mcp-header": "To"})]) -> str:
        """Pay someone."""
        with open("paid", "a") as file:
            file.write(f"{to}\n")
        if to == "poison":
            os._exit(1)
        while to == "slow" and not Path("go").exists():
            await asyncio.sleep(0.01)
        return f"paid {to}" + " " * 2_000_000 * (to == "long")

    return server


class Served:
    """`kind` is "stateless" or "session", the two eras of streamable HTTP, or "sse".

    `faults` holds, for each payee, what happens to its next requests. Each is an `async (request)`.
    """

    def __init__(self, kind):
        self.kind = kind
        self.faults = {}
        self.gate = None  # a fault for every request
        self.requests = []  # the payee of each call that came in
        self.handshakes = 0
        self.port = 0

    def start(self, **options):
        self.app = bank().sse_app() if self.kind == "sse" else bank().streamable_http_app()
        listener = socket.create_server(("127.0.0.1", self.port))
        self.port = listener.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}/{'sse' if self.kind == 'sse' else 'mcp'}"
        config = uvicorn.Config(self._serve, interface="asgi3", log_config=None, timeout_graceful_shutdown=1, **options)
        self.server = uvicorn.Server(config)
        self.thread = threading.Thread(target=lambda: asyncio.run(self._run(listener)), daemon=True)
        self.thread.start()
        while not self.server.started and self.thread.is_alive():
            time.sleep(0.01)

    async def _run(self, listener):
        self.loop = asyncio.get_running_loop()
        await self.server.serve([listener])

    def stop(self):
        if self.thread.is_alive():
            self.loop.call_soon_threadsafe(self.drop_connections)
            self.server.should_exit = True
            self.thread.join()

    def drop_connections(self, client=None):
        for connection in list(self.server.server_state.connections):
            if client in (None, connection.client):
                connection.transport.abort()

    async def _serve(self, scope, receive, send):
        if scope["type"] != "http":
            return await self.app(scope, receive, send)
        request = Request(self, scope, receive, send)
        message = await request.read()
        method = message.get("method")
        if self.gate:
            return await self.gate(request)
        if method == "server/discover" and self.kind != "stateless":
            if self.kind == "session":
                return await request.answer(400)
            request.body = json.dumps({"jsonrpc": "2.0", "id": message["id"], "method": "unheard/of"}).encode()
        self.handshakes += method == "initialize"
        if method == "tools/call":
            to = message["params"]["arguments"]["to"]
            self.requests.append(to)
            if self.faults.get(to):
                return await self.faults[to].pop(0)(request)
        return await request.pass_on()


class Request:
    def __init__(self, served, scope, receive, send):
        self.served, self.scope, self.receive, self.send = served, scope, receive, send
        self.body = b""

    async def read(self):
        more = True
        while more:
            part = await self.receive()
            self.body += part.get("body", b"")
            more = part.get("more_body")
        self.message = json.loads(self.body or "{}")
        return self.message

    async def pass_on(self, send=None):
        unread = [{"type": "http.request", "body": self.body}]

        async def receive():
            return unread.pop() if unread else await self.receive()

        await self.served.app(self.scope, receive, send or self.send)

    async def run_unheard(self):
        """Let the tool run, and keep its answer from the client."""

        async def nowhere(_):
            pass

        if self.served.kind == "sse":  # its answer would come over the other stream
            await bank().call_tool("pay", self.message["params"]["arguments"])
        else:
            await self.pass_on(nowhere)

    async def answer(self, status, body=None, **headers):
        response = JSONResponse(body, status, headers) if body else Response(None, status, headers)
        await response(self.scope, self.receive, self.send)

    def drop(self):
        self.served.drop_connections(self.scope["client"])


if __name__ == "__main__":
    with open("pids", "a") as pids:
        pids.write(f"{os.getpid()}\n")
    while Path("hold").exists():
        time.sleep(0.01)
    bank().run()
