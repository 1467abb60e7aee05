"""Read tools from a JSON file in any vendor's form, a Python file or an MCP config."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.text.arguments import MAX_DEPTH
from surefoot.text.records import Record, read_values
from surefoot.tools import mcp_config
from surefoot.tools.loading import load_tools
from surefoot.tools.mcp import mcp_tools
from surefoot.tools.tool import function_schema

Function = dict[str, Any]  # name, description, parameters and strict, none of them checked yet


def read_tools(path: Path) -> list[Function]:
    if path.suffix.lower() == ".py":
        return [function_schema(tool) for tool in load_tools(path).tools]
    values = read_values(path)
    if isinstance(values[0], dict) and Record.of(values[0], "").get(*mcp_config.KEYS):
        with mcp_tools(path) as tools:
            return [function_schema(tool) for tool in tools]
    if _is_too_deep(values):
        raise InputError(say("lint.too_deep", path=path, most=2 * MAX_DEPTH))
    functions = [
        function for number, value in enumerate(_unwrapped(values), 1) if (function := _function(value, path, number))
    ]
    if not functions:
        raise InputError(say("lint.no_tools", path=path))
    return functions


def _unwrapped(values: list[Any]) -> Iterator[Any]:
    for value in values:
        inner = value.get("tools", value.get("functions", value.get("result"))) if isinstance(value, dict) else value
        if isinstance(inner, dict | list):
            yield from _unwrapped(inner if isinstance(inner, list) else [inner])
        else:
            yield value


def _function(value: object, path: Path, number: int) -> Function | None:
    """None for a tool that runs at the provider, which has no schema."""
    record = Record.of(value, say("lint.tool_in_file", path=path, number=number))
    if isinstance(record.get("function"), dict):
        record = Record.of(record.get("function"), record.where)
    parameters = record.get("parameters", "input_schema", "inputschema")
    if parameters is None and record.get("type") not in (None, "function", "object"):
        return None
    if parameters is None and (record.get("name") is None or record.get("params", "arguments", "schema", "properties")):
        record.fail(say("lint.not_a_tool"))
    return {
        "name": record.get("name"),
        "description": record.get("description"),
        "parameters": {"type": "object", "properties": {}} if parameters is None else parameters,
        **({"strict": True} if record.get("strict") is True else {}),
    }


def _is_too_deep(level: list[Any]) -> bool:
    for _ in range(2 * MAX_DEPTH):
        level = [
            item for v in level if isinstance(v, dict | list) for item in (v.values() if isinstance(v, dict) else v)
        ]
    return bool(level)
