"""Read a reply that is nothing but tool calls, written as text."""

import ast
import json
import re
from collections.abc import Collection
from typing import Any

from surefoot.models.markup import ARGUMENT_KEYS, NAME_KEYS
from surefoot.text.arguments import parse_arguments

MAX_CHARS = 100_000
Written = tuple[str, dict[str, Any]]  # a tool's name, and its arguments

_WRAPPING = re.compile(
    r"(?:[\s,;]|```\w*|</?(?:\w+:)?(?:tool_calls?|function_calls?)>|\[TOOL_CALLS\]|<\|python_tag\|>)*"
)
_ELEMENT = re.compile(r'<(function|invoke)(?:=| name=")([\w.-]+)"?>(.*?)</\1>', re.DOTALL)
_PARAMETER = re.compile(r'\s*<parameter(?:=| name=")([\w.-]+)"?>\n?(.*?)\n?</parameter>\s*', re.DOTALL)


def read_calls(text: str, tools: Collection[str]) -> list[Written]:
    """The calls, or none at all if any part of the text is something else or names no tool."""
    if len(text) > MAX_CHARS:
        return []
    try:
        calls = _all_calls(text)
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return []
    return calls if all(name in tools for name, _ in calls) else []


def _all_calls(text: str) -> list[Written]:
    calls: list[Written] = []
    position = _after_wrapping(text, 0)
    while position < len(text):
        element = _ELEMENT.match(text, position)
        if element:
            calls.append((element[2], _element_arguments(element[3])))
            position = element.end()
        elif re.match(r"\[?\s*\{", text[position:]):
            value, position = json.JSONDecoder(strict=False).raw_decode(text, position)
            calls += _json_calls(value)
        else:
            return calls + _python_calls(text[position:].rstrip("` \n"))
        position = _after_wrapping(text, position)
    return calls


def _after_wrapping(text: str, position: int) -> int:
    wrapping = _WRAPPING.match(text, position)
    return wrapping.end() if wrapping else position


def _element_arguments(inside: str) -> dict[str, Any]:
    if _PARAMETER.sub("", inside).strip():
        return parse_arguments(inside)
    return parse_arguments(dict(_PARAMETER.findall(inside)))


def _json_calls(value: Any) -> list[Written]:
    match value:
        case list():
            return [call for item in value for call in _json_calls(item)]
        case {"tool_calls": inner} | {"function": dict(inner)} | {"function_call": inner} | {"tool_call": inner}:
            return _json_calls(inner)
        case dict() if value.keys() <= {*NAME_KEYS, *ARGUMENT_KEYS, "type", "id"}:
            name = next((value[key] for key in NAME_KEYS if key in value), "")
            arguments = next((value[key] for key in ARGUMENT_KEYS if key in value), None)
            return [(str(name).removeprefix("functions."), parse_arguments(arguments))]
    raise ValueError("it is no call")


def _python_calls(code: str) -> list[Written]:
    """Such as `add(a=1, b=2)`. The code is parsed, and never run."""
    calls = []
    for statement in ast.parse(code).body:
        if not isinstance(statement, ast.Expr):
            raise ValueError("it is no call")
        for node in statement.value.elts if isinstance(statement.value, ast.List) else [statement.value]:
            if not isinstance(node, ast.Call) or node.args or not all(each.arg for each in node.keywords):
                raise ValueError("it is no call with named arguments")
            arguments = {each.arg: ast.literal_eval(each.value) for each in node.keywords}
            calls.append((ast.unparse(node.func).removeprefix("functions."), parse_arguments(json.dumps(arguments))))
    return calls
