"""The open items of LangChain's `TodoListMiddleware`, for the report."""

from collections.abc import Mapping
from typing import Any

from surefoot.messages import say
from surefoot.text.strings import one_line


def open_todos(state: Mapping[str, Any]) -> list[str]:
    """A list that this run has not touched is an earlier run's business."""
    if not any(call["tool"] == "write_todos" and call["outcome"] == "ok" for call in state["closed_calls"]):
        return []
    todos = [todo for todo in state.get("todos") or () if isinstance(todo, Mapping) and "content" in todo]
    left = [todo for todo in todos if todo.get("status") != "completed"]
    return [say("report.open_todo", text=one_line(str(todo["content"]), 200)) for todo in left]
