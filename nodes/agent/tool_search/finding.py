"""The tool `find_tools`, which searches the others' names, descriptions and parameters."""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Annotated, Any

from langchain_core.tools import BaseTool, tool
from pydantic import Field

from surefoot.stores.documents.bigram import BigramIndex
from surefoot.text.strings import well_formed
from surefoot.tools.tool import ORIGIN_KEY, with_policy
from surefoot.types.passages import Hit
from surefoot.types.policies import ToolPolicy

TOP = 5
HOW_TO_USE = "Call one of these through use_tool. If none fits, search again with other words."
NONE_FOUND = "No tool matches. Search again with other words, or in the language that the tools are described in."
_HUMP = re.compile(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")

Function = dict[str, Any]  # a tool's name, description and parameters


class Catalog:
    """The tools that the model is not shown."""

    def __init__(self) -> None:
        self.functions: dict[str, Function] = {}  # by the name that the model uses
        self._index = BigramIndex(None)

    def fill(self, functions: Sequence[Function]) -> None:
        self.functions = {function["name"]: function for function in functions}
        self._index.update([], map(_as_a_passage, functions))

    def search(self, query: str) -> list[Function]:
        """The best first. A query that is a tool's name gives that tool first."""
        names = [hit["source"] for hit in self._index.search(_in_words(query), TOP)]
        named = [query.strip()] if query.strip() in self.functions else []
        return [self.functions[name] for name in dict.fromkeys([*named, *names])][:TOP]


def finding_tool(catalog: Catalog, max_chars: int) -> BaseTool:
    """It gives whole schemas only, as many as fit in a result."""

    @tool
    def find_tools(query: Annotated[str, Field(max_length=2000, description="What the tool must do.")]) -> str:
        """Search for further tools; most are not listed here. Use it before you say that you cannot do something.

        Do not use it for a tool that you have found already.
        """
        lines = [HOW_TO_USE]
        for function in catalog.search(query):
            line = json.dumps(function, ensure_ascii=False, default=str)
            if len(lines) == 1 or len("\n".join([*lines, line])) <= max_chars:
                lines.append(line)
        return "\n".join(lines) if len(lines) > 1 else NONE_FOUND

    find_tools.metadata = {ORIGIN_KEY: "none"}  # an example in one tool's description is no value for another
    return with_policy(find_tools, ToolPolicy(idempotent=True))


def _as_a_passage(function: Function) -> Hit:
    text = "\n".join([function.get("description") or "", *_words_of(function["parameters"])])
    title = _in_words(function["name"])
    return Hit(source=function["name"], title=title, text=well_formed(text), score=0)


def _words_of(schema: Any) -> Iterator[str]:
    """Its names, descriptions and choices, without JSON Schema's own words."""
    if isinstance(schema, list):
        for each in schema:
            yield from _words_of(each)
    elif isinstance(schema, dict):
        for keyword, part in schema.items():
            if keyword == "description" and isinstance(part, str):
                yield part
            elif keyword in ("enum", "properties") and isinstance(part, list | dict):
                yield from (_in_words(str(name)) for name in part)
            yield from _words_of(part)


def _in_words(name: str) -> str:
    """ "getUserID" is "get User ID". The search itself splits at dots and underscores."""
    return _HUMP.sub(" ", name)
