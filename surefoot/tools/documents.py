"""The tools that list, read and search the documents folder, and nothing outside it."""

from typing import Annotated, Any

from langchain_core.tools import BaseTool, tool
from pydantic import Field

from surefoot.messages import say
from surefoot.stores.documents.folder import Folder
from surefoot.stores.documents.paging import Shown, shown
from surefoot.stores.documents.readers.blocks import UnreadableError
from surefoot.stores.documents.retriever import Searcher
from surefoot.types.passages import number, render

PASSAGES_KEY = "surefoot_hits"  # in an artifact: `observe` numbers these among the run's other passages
Page = Annotated[int, Field(ge=1, description="Which page of a long result to get, from 1.")]


def file_tools(folder: Folder) -> list[BaseTool]:
    @tool(response_format="content_and_artifact")
    def list_files(
        path: Annotated[str, Field(description="A subfolder, such as guides. Leave it out for all files.")] = "",
        page: Page = 1,
    ) -> tuple[str, list[str]]:
        """List the files in the user's documents folder. Use it to see what exists, or after a file was not found.

        Do not use it to find out what the documents say.
        """
        if not folder.locate(path).is_dir():
            raise FileNotFoundError(say("tools.no_folder", path=path))
        names = sorted(name for name, _, _ in folder.files(path))
        text = Shown("\n".join(names) or "(no files)", {}).page(page)
        return text, sorted(set(names) & set(text.splitlines()))

    @tool
    def read_file(
        path: Annotated[str, Field(description="The file's path inside the documents folder, such as setup.md.")],
        page: Page = 1,
    ) -> str:
        """Read one file of the user's documents folder, a page at a time. Use it when you know the file's name.

        Do not use it to look for a topic, or for files outside that folder.
        """
        if not (file := folder.locate(path)).is_file():
            raise FileNotFoundError(say("tools.no_file", path=path))
        try:
            return shown(file).page(page)
        except UnreadableError as error:
            raise ValueError(say("tools.unreadable_file", path=path, error=error)) from None

    return [list_files, read_file]


def search_tool(retriever: Searcher) -> BaseTool:
    @tool(response_format="content_and_artifact")
    def search_docs(
        query: Annotated[str, Field(description="A question or keywords, in the language of the documents.")],
    ) -> tuple[str, dict[str, Any] | None]:
        """Find numbered passages in the user's documents. Use it for a question that their documents may answer.

        Do not use it for arithmetic or small talk, or when the passages that you have already answer it.
        """
        found = retriever.search(query)
        hits = found.good or found.near_misses
        if not hits:
            return say("tools.no_passage"), {PASSAGES_KEY: []}
        return render(number(hits, {})), {PASSAGES_KEY: hits}

    return search_docs
