"""A file as `read_file` shows it: a page at a time, and no row without its header."""

from dataclasses import dataclass
from pathlib import Path

from surefoot.messages import say
from surefoot.stores.documents.readers.blocks import Block
from surefoot.stores.documents.reading import READER_OF, is_legible, read, read_legible

PAGE_CHARS = 6000


@dataclass
class Shown:
    text: str
    reminders: dict[int, str]  # by line: what a page that starts there must say first

    def page(self, number: int, chars: int = PAGE_CHARS) -> str:
        """Pages end at a line end where there is one."""
        text, starts = self.text, [0]
        while len(text) - starts[-1] > chars:
            end = starts[-1] + chars
            starts.append(text.rfind("\n", end - chars // 2, end) + 1 or end)
        if number > len(starts):
            raise ValueError(say("tools.no_page", number=number, last=len(starts)))
        if len(starts) == 1:
            return text
        start, end = [*starts, len(text)][number - 1 : number + 1]
        reminder = self.reminders.get(text.count("\n", 0, start) + 1, "") if start else ""
        onward = f"; ask for page={number + 1} to go on" if number < len(starts) else ""
        return f"{reminder}{text[start:end]}\n[page {number} of {len(starts)}{onward}]"


def shown(path: Path) -> Shown:
    """A text file as it is. Any other has a line for each paragraph and row, which is what Word's citations count."""
    if is_legible(path):
        return _as_it_is(path)
    reading = read(path)
    lines = [f"[not all of this file could be read: {gap}]" for gap in reading.gaps]
    reminders, part = {}, None
    for block in (block for block in reading.blocks if block.text):
        label = f"[{block.part[0]} {block.part[1]}]\n" if block.part else ""
        if block.part != part:
            lines.append(label.strip())
            part = block.part
        for line in block.text.split("\n"):
            lines.append(line)
            reminders[len(lines)] = label + _header(block)
    return Shown("\n".join(lines), reminders)


def _as_it_is(path: Path) -> Shown:
    from surefoot.stores.documents.readers.text import without_pictures

    text = without_pictures(read_legible(path))
    may_hold_tables = READER_OF.get(path.suffix.lower()) in ("sheets.read_delimited", "text.read_markdown")
    if len(text) <= PAGE_CHARS or not may_hold_tables:
        return Shown(text, {})
    rows = [block for block in read(path).blocks if block.header]
    return Shown(text, {line: _header(row) for row in rows for line in range(row.line, (row.last_line or 0) + 1)})


def _header(block: Block) -> str:
    return f"{block.header}\n" if block.is_under_a_header else ""
