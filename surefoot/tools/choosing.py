"""The one place that decides which tools an agent gets beside the user's own."""

from collections.abc import Iterable
from dataclasses import dataclass

from langchain_core.tools import BaseTool

from surefoot.core.errors import InputError
from surefoot.core.policies import ToolPolicy
from surefoot.stores.documents.folder import Folder
from surefoot.stores.documents.retriever import Retriever, Searcher
from surefoot.tools.calculator import calculator
from surefoot.tools.documents import file_tools, search_tool
from surefoot.tools.memory import MEMORY_TOOLS
from surefoot.tools.samples import convert_currency, get_weather, search_web
from surefoot.tools.toolbox import POLICY_KEY, ToolLike, as_tool, with_policy
from surefoot.tools.web import web_search


@dataclass(frozen=True)
class Wanted:
    """Which of the built-in tools are wanted."""

    calculator: bool = False
    samples: bool = False  # the tools with sample data
    web: bool = False
    files: Folder | None = None  # a folder to list and read, in place of that of the documents
    docs: Searcher | None = None
    memory: bool = False


def choose_tools(own: Iterable[ToolLike], wanted: Wanted) -> list[BaseTool]:
    """Add the wanted built-in tools to the user's. Of two tools with one name, the earlier one is kept."""
    if isinstance(own, str | dict | BaseTool) or callable(own):
        raise InputError("tools must be a list of tools, such as [my_tool].")
    tools = [as_tool(tool) for tool in own]
    for tool in _built_in(wanted):
        if all(tool.name != other.name for other in tools):
            tools.append(_idempotent_by_default(tool))
    return tools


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
