"""Arguments that the graph gives a tool, unseen by the model: `ToolRuntime`, `InjectedState` and `InjectedStore`."""

import inspect
import sys
from collections.abc import Callable
from contextlib import suppress
from typing import Any, get_args, get_origin, get_type_hints

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool
from langchain_core.tools.base import get_all_basemodel_annotations
from langgraph.runtime import get_runtime

from surefoot.runtime.private_langchain import DirectTool

Supplier = Callable[[Any], Any]  # from the call's ToolRuntime to the argument
_LEFT_OUT = object()  # so that the argument keeps its default


def injected_arguments(tool: BaseTool) -> dict[str, Supplier]:
    """For each argument that the graph gives, how to get it."""
    prebuilt = sys.modules.get("langgraph.prebuilt.tool_node")  # a tool that uses these types has imported it
    if prebuilt is None:
        return {}
    suppliers: dict[str, Supplier] = {}
    for name, hint in _hints(tool):
        for mark in (get_origin(hint) or hint, *get_args(hint)):
            if (get_origin(mark) or mark) is prebuilt.ToolRuntime:
                suppliers[name] = lambda runtime: runtime
            elif mark is prebuilt.InjectedStore or isinstance(mark, prebuilt.InjectedStore):
                suppliers[name] = lambda runtime: runtime.store
            elif mark is prebuilt.InjectedState or isinstance(mark, prebuilt.InjectedState):
                field = getattr(tool.args_schema, "model_fields", {}).get(name)
                is_optional = field is not None and not field.is_required()
                suppliers[name] = _state_supplier(getattr(mark, "field", None), is_optional=is_optional)
    return suppliers


def _hints(tool: BaseTool) -> list[tuple[str, Any]]:
    """The type of each argument, as the tool's schema gives it and as its function does."""
    hints: list[tuple[str, Any]] = []
    if not isinstance(tool.args_schema, dict):
        hints += get_all_basemodel_annotations(tool.get_input_schema()).items()
    function = getattr(tool, "func", None) or getattr(tool, "coroutine", None)
    if function:
        with suppress(NameError, TypeError):
            hints += get_type_hints(function, include_extras=True).items()
    return hints


def direct(tool: BaseTool) -> BaseTool:
    """On every call LangChain asks anew whether a function wants its config, and it swallows an argument of that name.

    This asks once, and takes LangChain out of the way where the answer is no.
    """
    if type(tool) is not StructuredTool:
        return tool
    for function in filter(None, (tool.func, tool.coroutine)):
        try:
            if (
                RunnableConfig in get_type_hints(function).values()
                or "callbacks" in inspect.signature(function).parameters
            ):
                return tool
        except (NameError, TypeError, ValueError):
            return tool
    return DirectTool.model_construct(**{name: getattr(tool, name) for name in StructuredTool.model_fields})


def _state_supplier(field: str | None, *, is_optional: bool) -> Supplier:
    def supplier(runtime: Any) -> Any:
        if field is None:
            return runtime.state
        if is_optional and field not in runtime.state:
            return _LEFT_OUT
        return runtime.state[field]

    return supplier


def supply(suppliers: dict[str, Supplier], runtime: Any) -> dict[str, Any]:
    """The value of each injected argument."""
    values = {name: supplier(runtime) for name, supplier in suppliers.items()}
    return {name: value for name, value in values.items() if value is not _LEFT_OUT}


def tool_runtime(state: dict[str, Any], call_id: str, config: RunnableConfig, tools: list[BaseTool]) -> Any:
    from langgraph.prebuilt import ToolRuntime

    graph: Any = get_runtime()
    return ToolRuntime(
        state=state,
        context=graph.context,
        config=config,
        stream_writer=graph.stream_writer,
        tool_call_id=call_id,
        store=graph.store,
        tools=tools,
        execution_info=graph.execution_info,
        server_info=graph.server_info,
    )
