"""Make a function's result JSON, so that a rule's check or an undo can read it back."""

import json
from collections.abc import Callable
from functools import wraps
from typing import Any

from langchain_core.messages.tool import ToolOutputMixin
from langchain_core.tools import BaseTool, StructuredTool
from pydantic_core import to_jsonable_python

from surefoot.models.pictures import as_picture


def returning_json(tool: BaseTool) -> BaseTool:
    """LangChain alone joins a list of texts, and gives the `repr` of a model, or of a dict that holds a date."""
    if not isinstance(tool, StructuredTool) or tool.response_format != "content":
        return tool
    func, coroutine = tool.func and _wrapped(tool.func), tool.coroutine and _wrapped_async(tool.coroutine)
    return tool.model_copy(update={"func": func, "coroutine": coroutine})


def _wrapped(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        return _as_json(function(*args, **kwargs))

    return wrapper


def _wrapped_async(function: Callable[..., Any]) -> Callable[..., Any]:
    @wraps(function)
    async def wrapper(*args: Any, **kwargs: Any) -> Any:
        return _as_json(await function(*args, **kwargs))

    return wrapper


def _as_json(value: Any) -> Any:
    """A text, a picture, a `Command` and a tool message stay as they are."""
    parts = value if isinstance(value, list) else [value]
    try:
        if any(isinstance(part, ToolOutputMixin) or as_picture(part) for part in parts):
            return value
        plain = to_jsonable_python(value, fallback=str)
    except ValueError:  # such as a circle. The tool has run, so this must not read as its failure
        return value
    return plain if isinstance(plain, str) else json.dumps(plain, ensure_ascii=False)
