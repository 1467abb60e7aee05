"""The options that bring a tool of their own, such as `skills`, `tables` and `code`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from langchain_core.tools import BaseTool

from surefoot.config.agent import Agent, checked_flag
from surefoot.errors import InputError, needing_extra
from surefoot.messages import say
from surefoot.stores.documents.folder import Folder
from surefoot.stores.documents.retriever import Searcher
from surefoot.tools.tool import ToolLike, as_tool
from surefoot.types.limits import Limits


class OptionTools:
    """Makes their tools before the agent exists, and wires in the rest later. Each is imported only if it is on."""

    def __init__(self, limits: Limits, skills: object, tool_search: object) -> None:
        self.tools: list[BaseTool] = []
        self.instructions = ""  # for the system prompt
        self.attached: Folder | None = None
        self._catalog = None
        self._files: Path | None = None
        if limits.keep_results:
            from surefoot.nodes.agent.kept import reading

            self.tools.append(reading.reading_tool(limits))
        if skills is not None:
            from surefoot.nodes.agent.skills.loading import load_skills
            from surefoot.nodes.agent.skills.reading import reading_tool, skills_text

            loaded = load_skills(skills)
            self.tools.append(reading_tool(loaded, limits.max_result_chars))
            self.instructions = skills_text(loaded)
        if checked_flag("tool_search", tool_search):
            from surefoot.nodes.agent.tool_search.finding import Catalog, finding_tool

            self._catalog = Catalog()
            self.tools.append(finding_tool(self._catalog, limits.max_result_chars))

    def add_attachments(self, given: str | Path) -> None:
        from surefoot.nodes.agent.attached import using

        self.attached = Folder(given)
        self.tools.append(using.reading_tool(self.attached))
        self.instructions = "\n\n".join(filter(None, [self.instructions, using.instruction(self.attached)]))

    def searching(self, own: Searcher | None) -> Searcher | None:
        """The agent's own documents, and any attachments."""
        if self.attached is None:
            return own
        from surefoot.nodes.agent.attached.using import WithAttachments

        return WithAttachments(self.attached, own)

    def add_tables(self, tables: Any, files: object, limits: Limits) -> None:
        if tables is None and files is not None:
            raise InputError(say("tables.files_need_tables"))
        if self.attached:
            from surefoot.nodes.agent.attached.using import with_tables_of

            tables = with_tables_of(self.attached, tables)
        if tables is not None:
            from surefoot.nodes.agent.tables.tools import table_tools
            from surefoot.stores.tables.catalog import Tables

            tables = tables if isinstance(tables, Tables) else Tables(tables)
            self.tools += table_tools(tables, limits.max_result_chars)
        if files is not None:
            from surefoot.nodes.agent.files.folder import checked_folder
            from surefoot.nodes.agent.files.tools import file_tools

            self._files = checked_folder(files)
            self.tools += file_tools(tables, self._files)

    def add_code(self) -> None:
        with needing_extra("code"):
            import pydantic_monty  # noqa: F401
        from surefoot.nodes.agent.code.snippets import code_tool

        self.tools.append(code_tool())

    def wire(self, agent: Agent, hooks_tools: Iterable[ToolLike]) -> None:
        agent.files = self._files
        if self._catalog:
            from surefoot.graphs.tool_search import hide_tools

            shown = [*self.tools, *map(as_tool, hooks_tools)]  # a middleware's prompt may name its tools
            hide_tools(agent, self._catalog, [*(tool.name for tool in shown), "search_docs"])
