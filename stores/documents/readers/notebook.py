"""Jupyter notebooks: each cell's source, and the text that it printed."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from surefoot.messages import say
from surefoot.stores.documents.readers.blocks import Block, Found, UnreadableError
from surefoot.stores.documents.readers.html import read_html
from surefoot.stores.documents.readers.text import read_code, read_markdown

_COLOURS = re.compile(r"\x1b\[[\d;]*[A-Za-z]")


def read_notebook(text: str) -> Found:
    notebook = json.loads(text)
    if "worksheets" in notebook:
        raise UnreadableError(say("documents.old_notebook"))
    for number, cell in enumerate(notebook["cells"], 1):
        source = "".join(cell.get("source", ""))
        if cell.get("cell_type") == "markdown":
            found = read_markdown(source)
        else:
            found = read_code("\n".join([source, *_outputs(cell)]))
        yield from (replace(each, part=("cell", number)) if isinstance(each, Block) else each for each in found)


def _outputs(cell: dict[str, Any]) -> Iterator[str]:
    for output in cell.get("outputs", ()):
        data = output.get("data", {})
        text = "".join(output.get("text") or data.get("text/markdown") or data.get("text/plain") or "")
        if "text/html" in data and text.startswith("<"):  # its plain form only names the object
            blocks = read_html("".join(data["text/html"]))
            text = "\n".join(each.text for each in blocks if isinstance(each, Block))
        if "ename" in output:
            text = f"{output['ename']}: {output.get('evalue', '')}"
        if text.strip():
            yield f"Output: {_COLOURS.sub('', text).rstrip()}"
