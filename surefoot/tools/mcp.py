"""The tools of MCP servers."""

import json
from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import wait
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from langchain_core.tools import BaseTool, StructuredTool, ToolException

from surefoot.core.errors import InputError, TransientError, needing_extra
from surefoot.core.policies import ToolPolicy
from surefoot.runtime.waiting import SideLoop
from surefoot.tools.mcp_config import config_name, read_config
from surefoot.tools.toolbox import with_policy

START_SECONDS = 60


@contextmanager
def mcp_tools(
    config: str | Path | Mapping[str, Any], *, trust: bool = False, timeout: float = START_SECONDS
) -> Iterator[list[BaseTool]]:
    """Start MCP servers, give their tools, and end the servers when the `with` block ends.

    Args:
        config: An `mcpServers` JSON file, the same as a dict, or a dict from each server's name to its settings.
        trust: Let every tool run without approval.
        timeout: Seconds for a server to start.
    """
    with needing_extra("mcp"):
        from surefoot.tools.mcp_connection import Connection

    loop = SideLoop()
    connections = [Connection(server, loop, timeout) for server in read_config(config)]
    try:
        listings = [loop.submit(connection.tools()) for connection in connections]
        try:
            offered = [
                (each, tool) for each, listing in zip(connections, listings, strict=True) for tool in listing.result()
            ]
        except TransientError as error:
            raise InputError(f"{error} Check its entry in {config_name(config)}.") from None
        names = Counter(tool.name for _, tool in offered)
        yield [_tool(each, tool, is_unique=names[tool.name] == 1, trust=trust) for each, tool in offered]
    finally:
        wait([loop.submit(connection.close()) for connection in connections], timeout=15)
        loop.stop()


def policy_for(hints: Any, *, waived: bool) -> ToolPolicy:
    """Hints are the server's own word. By the protocol, a tool that writes is destructive unless it says not."""
    reads, repeats, destroys = (
        getattr(hints, f"{name}_hint", None) for name in ("read_only", "idempotent", "destructive")
    )
    is_harmless = reads or (repeats and destroys is False)
    return ToolPolicy(idempotent=bool(reads or repeats), needs_approval=not (waived or is_harmless), serial=not reads)


def _tool(connection: Any, offered: Any, *, is_unique: bool, trust: bool) -> BaseTool:
    async def call(**args: Any) -> tuple[list[dict[str, Any]], Any]:
        result = await connection.call(offered.name, args)
        blocks = [_block(part.model_dump(mode="json", exclude_none=True)) for part in result.content]
        if result.is_error:
            raise ToolException(" ".join(block.get("text", "") for block in blocks) or "the server reported an error")
        data = result.structured_content
        return blocks or [{"type": "text", "text": "" if data is None else json.dumps(data, ensure_ascii=False)}], data

    tool = StructuredTool(
        name=offered.name if is_unique else f"{connection.server.name}_{offered.name}",
        description=offered.description or "",
        args_schema=offered.input_schema,
        coroutine=call,
        response_format="content_and_artifact",
    )
    return with_policy(tool, policy_for(offered.annotations, waived=trust or offered.name in connection.server.waived))


def _block(part: dict[str, Any]) -> dict[str, Any]:
    inner = part.get("resource", part)
    return {
        "type": "text",
        "text": inner.get("text", f"[a result of type {part['type']} is not shown] {inner.get('uri', '')}"),
    }
