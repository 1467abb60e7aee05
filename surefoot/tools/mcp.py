"""The tools of MCP servers."""

import json
import warnings
from collections import Counter
from collections.abc import Iterator, Mapping
from concurrent.futures import wait
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from langchain_core.tools import BaseTool, StructuredTool, ToolException

from surefoot.errors import InputError, Notice, TransientError, needing_extra
from surefoot.messages import say
from surefoot.runtime.waiting import SideLoop
from surefoot.tools.mcp_config import config_name, read_config
from surefoot.tools.schemas import Checker
from surefoot.tools.tool import FOREIGN_KEY, with_policy
from surefoot.types.policies import ToolPolicy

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
            raise InputError(say("tools.mcp_failed", error=error, config=config_name(config))) from None
        offered = [(each, tool) for each, tool in offered if _is_usable(each.server.name, tool)]
        names = Counter(tool.name for _, tool in offered)
        yield [_tool(each, tool, is_unique=names[tool.name] == 1, trust=trust) for each, tool in offered]
    finally:
        wait([loop.submit(connection.close()) for connection in connections], timeout=15)
        loop.stop()


def _is_usable(server: str, offered: Any) -> bool:
    """One tool whose calls cannot be checked must not cost the user all the others."""
    try:
        Checker(offered.input_schema, offered.name)
    except InputError as error:
        warnings.warn(say("tools.mcp_tool_left_out", server=server, error=error), Notice, stacklevel=1)
        return False
    return True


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
            raise ToolException(" ".join(block.get("text", "") for block in blocks) or say("tools.mcp_error"))
        data = result.structured_content
        if data is not None and not _repeats(blocks, data):
            blocks.append({"type": "text", "text": json.dumps(data, ensure_ascii=False)})
        return blocks or [{"type": "text", "text": ""}], data

    tool = StructuredTool(
        name=offered.name if is_unique else f"{connection.server.name}_{offered.name}",
        description=offered.description or "",
        args_schema=offered.input_schema,
        coroutine=call,
        response_format="content_and_artifact",
        metadata={FOREIGN_KEY: True},
    )
    return with_policy(tool, policy_for(offered.annotations, waived=trust or offered.name in connection.server.waived))


def _repeats(blocks: list[dict[str, Any]], data: Any) -> bool:
    """Is the structured result only what the text says already? Servers wrap a plain value as {"result": ...}."""
    texts = [block["text"] for block in blocks if block["type"] == "text"]
    values = []
    for text in texts:
        with suppress(ValueError, RecursionError):
            values.append(json.loads(text))
    said = [*texts, *values, texts, values]
    return bool(texts) and any(data in (each, {"result": each}) for each in said)


def _block(part: dict[str, Any]) -> dict[str, Any]:
    if part["type"] == "image":
        return {"type": "image", "base64": part["data"], "mime_type": part.get("mime_type") or part.get("mimeType")}
    inner = part.get("resource", part)
    return {
        "type": "text",
        "text": inner.get("text", f"[a result of type {part['type']} is not shown] {inner.get('uri', '')}"),
    }
