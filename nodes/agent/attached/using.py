"""What a folder of attachments adds to an agent: passages to find, a tool to read them, and a line in the prompt."""

import json
from dataclasses import replace
from pathlib import Path

from langchain_core.tools import BaseTool

from surefoot.messages import joined
from surefoot.stores.documents.folder import Folder
from surefoot.stores.documents.reading import READER_OF, suffix_of
from surefoot.stores.documents.retriever import Found, Retriever, Searcher
from surefoot.stores.tables.catalog import Tables
from surefoot.tools.documents import file_tools
from surefoot.tools.tool import with_policy
from surefoot.types.policies import ToolPolicy


class WithAttachments:
    """Searches them beside the agent's own documents. The two kinds of score differ, so each judges its own hits."""

    def __init__(self, folder: Folder, own: Searcher | None) -> None:
        embeddings = own.embeddings if isinstance(own, Retriever) else None
        self._searchers = [Retriever(folder.root, embeddings=embeddings), *filter(None, [own])]

    def search(self, question: str) -> Found:
        found = [each.search(question) for each in self._searchers]
        notice = joined([each.notice for each in found if each.notice], "\n") or None
        good = [hit for each in found for hit in each.good]
        if good:
            return Found(good, threshold=0, index=found[0].index, notice=notice)
        return replace(next((each for each in found if each.near_misses), found[0]), notice=notice)


def reading_tool(folder: Folder) -> BaseTool:
    _, read_file = file_tools(folder)
    purpose = "Read a file that the user has attached, a page at a time. Use it to summarise one, not to find a topic."
    renamed = read_file.model_copy(update={"name": "read_attachment", "description": purpose})
    return with_policy(renamed, ToolPolicy(idempotent=True))


def with_tables_of(folder: Folder, own: Tables | str | Path | None) -> Tables | str | Path | None:
    """The agent's own tables, and any among the attachments."""
    if not any(READER_OF.get(suffix_of(name), "").startswith("sheets.") for name, _, _ in folder.files()):
        return own
    return Tables(folder.root, beside=own if own is None or isinstance(own, Tables) else Tables(own))


def instruction(folder: Folder) -> str:
    names = json.dumps([name for name, _, _ in folder.files()], ensure_ascii=False)
    return f"The user has attached these files, which your tools can search and read: {names}"
