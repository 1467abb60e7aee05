"""The tools that list, read and search the documents folder, and nothing outside it."""

from typing import Annotated, Any

from langchain_core.tools import BaseTool, tool
from pydantic import Field

from surefoot.core.passages import number, render
from surefoot.stores.documents.folder import Folder
from surefoot.stores.documents.reading import UnreadableError, read_plain
from surefoot.stores.documents.retriever import Searcher

PAGE_CHARS = 6000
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
            raise FileNotFoundError(f"not_found: there is no folder {path!r}. Leave the path out to list all files.")
        names = sorted(name for name, _, _ in folder.files(path))
        text = _page("\n".join(names) or "(no files)", page)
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
            raise FileNotFoundError(f"not_found: there is no file {path!r}. Use list_files to see what exists.")
        try:
            return _page(read_plain(file), page)
        except UnreadableError as error:
            raise ValueError(f"cannot read {path!r}: {error}") from None

    return [list_files, read_file]


def search_tool(retriever: Searcher) -> BaseTool:
    @tool(response_format="content_and_artifact")
    def search_docs(
        query: Annotated[str, Field(description="A question or keywords, in the language of the documents.")],
    ) -> tuple[str, dict[str, Any] | None]:
        """Find numbered passages in the user's documents. Use it for a question that their documents may answer.

        Do not use it for arithmetic or small talk, or when the passages that you have already answer it.
        """
        if not (hits := retriever.search(query).good):
            return "No passage in the documents matches. Try other words, or say that they do not cover it.", None
        return render(number(hits, {})), {PASSAGES_KEY: hits}

    return search_docs


def _page(text: str, page: int) -> str:
    """Pages end at a line end where there is one."""
    starts = [0]
    while len(text) - starts[-1] > PAGE_CHARS:
        end = starts[-1] + PAGE_CHARS
        starts.append(text.rfind("\n", end - PAGE_CHARS // 2, end) + 1 or end)
    if page > len(starts):
        raise ValueError(f"there is no page {page}; the last is {len(starts)}")
    part = text[starts[page - 1] : starts[page] if page < len(starts) else None]
    if len(starts) == 1:
        return part
    return f"{part}\n[page {page} of {len(starts)}" + (
        f"; ask for page={page + 1} to go on]" if page < len(starts) else "]"
    )
