"""Run one tool call under a timeout."""

import json
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from langchain_core.messages import ToolCall
from langchain_core.runnables import RunnableConfig
from langgraph.errors import ParentCommand

from surefoot.runtime.waiting import Waiter
from surefoot.tools.tool import Tool
from surefoot.types.calls import Call


async def run_tool(
    tool: Tool, call: Call, supplied: Callable[[], dict[str, Any]], config: RunnableConfig, wait: Waiter, seconds: float
) -> Any:
    """Return what the tool returns, or raise what it raises. `supplied` gives its hidden arguments."""

    def request() -> ToolCall:
        args = json.loads(json.dumps(call.args, default=str))  # a tool that changes its arguments must not change ours
        args |= {alias: args[name] for name, alias in tool.aliases.items() if name in args}
        return ToolCall(name=tool.name, args=args | supplied(), id=call.id, type="tool_call")

    def work() -> Any:
        return tool.tool.invoke(request(), config)

    def awork() -> Any:
        return tool.tool.ainvoke(request(), config)

    try:
        return await wait.call(seconds, work if tool.is_sync else None, awork if tool.is_async else None)
    except ParentCommand as signal:  # a graph inside the tool has a command for this one
        return replace(signal.args[0], graph=None)
