"""The one place that decides which tools an agent gets beside the user's own."""

from collections.abc import Iterable
from dataclasses import dataclass

from langchain_core.tools import BaseTool

from surefoot.errors import InputError
from surefoot.stores.documents.folder import Folder
from surefoot.stores.documents.retriever import Retriever, Searcher
from surefoot.tools.calculator import calculator
from surefoot.tools.documents import file_tools, search_tool
from surefoot.tools.memory import MEMORY_TOOLS
from surefoot.tools.samples import convert_currency, get_weather, search_web
from surefoot.tools.tool import FOREIGN_KEY, POLICY_KEY, ToolLike, as_tool, with_policy
from surefoot.tools.web import web_search
from surefoot.types.policies import ToolPolicy


@dataclass(frozen=True)
class Wanted:
    """Which of the built-in tools are wanted."""

    calculator: bool = False
    samples: bool = False  # the tools with sample data
    web: bool = False
    files: Folder | None = None  # a folder to list and read, in place of that of the documents
    docs: Searcher | None = None
    memory: bool = False


def choose_tools(own: Iterable[ToolLike], wanted: Wanted, more: Iterable[ToolLike] = ()) -> list[BaseTool]:
    """Any that an option brings, the user's, and the wanted built-in ones. The user's replace others by name."""
    if isinstance(own, str | dict | BaseTool) or callable(own):
        raise InputError("tools must be a list of tools, such as [my_tool].")
    tools = [as_tool(tool) for tool in own]
    tools = [*_others(map(as_tool, more), tools), *tools]
    foreign = {tool.name for tool in tools if FOREIGN_KEY in (tool.metadata or {})}
    built_in = [_idempotent_by_default(_renamed(tool, foreign)) for tool in _built_in(wanted)]
    return [*tools, *_others(built_in, tools)]


def _renamed(tool: BaseTool, taken: set[str]) -> BaseTool:
    """Ours gives way to an MCP tool of the same name, for which the user may have written a policy."""
    if tool.name in taken:
        return tool.model_copy(update={"name": f"surefoot_{tool.name}"})
    return tool


def _others(candidates: Iterable[BaseTool], chosen: list[BaseTool]) -> list[BaseTool]:
    """One tool for each name that is not taken yet."""
    others: dict[str, BaseTool] = {}
    for tool in candidates:
        if all(tool.name != taken.name for taken in chosen):
            others.setdefault(tool.name, tool)
    return list(others.values())


def _built_in(wanted: Wanted) -> list[BaseTool]:
    tools: list[BaseTool] = []
    if wanted.web:
        tools.append(web_search())
    if wanted.calculator:
        tools.append(calculator)
    if wanted.samples:
        tools += [get_weather, convert_currency, search_web]
    if wanted.files:
        tools += file_tools(wanted.files)
    if isinstance(wanted.docs, Retriever):
        tools += file_tools(wanted.docs.folder)
    if wanted.docs:
        tools.append(search_tool(wanted.docs))
    if wanted.memory:
        tools += MEMORY_TOOLS
    return tools


def _idempotent_by_default(tool: BaseTool) -> BaseTool:
    if POLICY_KEY in (tool.metadata or {}):
        return tool
    return with_policy(tool, ToolPolicy(idempotent=True))
