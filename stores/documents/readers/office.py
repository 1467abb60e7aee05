"""Word and PowerPoint files, parsed by anydoc. Tracked changes are read as if accepted."""

import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

import anydoc

from surefoot.messages import say
from surefoot.stores.documents.readers.archive import packed, xml_parts
from surefoot.stores.documents.readers.blocks import Block, Found, Gap, UnreadableError, list_marker, named, struck
from surefoot.stores.documents.readers.charts import CHART, chart_blocks, marked
from surefoot.stores.documents.readers.slides import NEW_SLIDE, as_seen
from surefoot.stores.documents.readers.spelling_out import attribute, parsed, spelt_out, style_positions
from surefoot.stores.documents.readers.tables import Row, table_blocks

MAX_ELEMENTS = 2_000_000  # about 2,000 pages
_MARGINS = {"header": "Page header", "footer": "Page footer", "comments": "Comment"}
_PAGE_NUMBER = re.compile(r"(?i)(?:page|[第\W])*(?:\d{1,3}(?:of|[共页頁\W])*){0,2}")
_STYLES = {"lower_alpha": "a", "upper_alpha": "A", "lower_roman": "i", "upper_roman": "I"}


def read_word(data: bytes) -> Found:
    """Each paragraph and each row counts as a line. Notes follow the body, and then what stands in the margins."""
    parts = xml_parts(data, MAX_ELEMENTS)
    blocks = itertools.chain(_read(parts, "docx"), _margins(parts))
    has_title = _has_title(parts)
    for line, block in enumerate(blocks, 1):
        if has_title and block.level:
            block, has_title = replace(block, level=0), False
        yield replace(block, line=line, last_line=line)
    yield from _gaps(parts)


def _gaps(parts: dict[str, bytes]) -> Iterator[Gap]:
    if any("/charts/chartEx" in name for name in parts):
        yield Gap(say("documents.charts"))
    if any(b":altChunk " in xml for xml in parts.values()):
        yield Gap(say("documents.embedded"))


def read_slides(data: bytes) -> Found:
    parts, slide, with_text = xml_parts(data, MAX_ELEMENTS), 0, set()
    yield from _gaps(parts)
    for block in _read({name: as_seen(name, parts) for name in parts}, "pptx"):
        if NEW_SLIDE in block.text:
            slide += 1
            yield Block("", level=1)  # the title before it ends here
        else:
            with_text.add(slide)
            yield replace(block, part=("slide", slide))
    without = [number for number in range(1, slide + 1) if number not in with_text]
    if without:
        yield Gap(say("documents.only_pictures", slides=named("slide", without)))


def _read(parts: dict[str, bytes], kind: anydoc.Format) -> Iterator[Block]:
    styles = style_positions(parts.get("word/styles.xml", b"<none/>"))
    prepared = {name: spelt_out(marked(name, xml), styles) for name, xml in parts.items()}
    try:
        document = anydoc.to_document(packed(prepared), kind)
    except anydoc.ResourceLimitError as error:
        raise UnreadableError(say("documents.reader_limit", limit=error.limit)) from None
    writer = _Writer({note.id: number for number, note in enumerate(document.notes, 1)})
    for block in writer.blocks(document.blocks):
        yield from _with_charts(block, parts)
    for number, note in enumerate(document.notes, 1):
        yield Block(f"Note {number}: {writer.flat(note.blocks)}")


def _with_charts(block: Block, parts: dict[str, bytes]) -> Iterator[Block]:
    mark = rf"{CHART}(\S+\.xml)"
    if text := re.sub(mark, "", block.text).strip():
        yield replace(block, text=text)
    for name in re.findall(mark, block.text):
        yield from chart_blocks(parts.get(name, b"<none/>"))


class _Writer:
    """Turns anydoc's tree into blocks."""

    def __init__(self, note_numbers: dict[str, int]) -> None:
        self._note_numbers = note_numbers

    def blocks(self, nodes: Iterable[anydoc.Block]) -> Iterator[Block]:
        for node in nodes:
            if node.list:
                yield from self._list(node.list)
            elif node.table:
                yield from self._table(node.table)
            elif node.blocks:
                yield from self.blocks(node.blocks)
            else:
                text = f"${node.text}$" if node.kind == "math" else node.text or self._words(node.content or ())
                if text.strip():
                    yield Block(" ".join(text.split()), level=node.level)

    def flat(self, nodes: Iterable[anydoc.Block]) -> str:
        return " ".join(block.text for block in self.blocks(nodes))

    def _list(self, items: anydoc.List) -> Iterator[Block]:
        for number, item in enumerate(items.items, items.start):
            usual = "-" if items.marker == "bullet" else list_marker(_STYLES.get(items.marker, "1"), number)
            marker = item.marker_label or usual
            for position, block in enumerate(self.blocks(item.blocks)):
                yield block if position or block.header else replace(block, text=f"{marker} {block.text}")

    def _table(self, table: anydoc.Table) -> Iterator[Block]:
        grid = table.grid
        if table.kind == "layout" or all(len(row) == 1 for row in grid):
            for slot in itertools.chain.from_iterable(grid):
                yield from self.blocks(slot.cell.blocks if slot.cell else ())
            return
        rows: list[list[str | None]] = []
        for slots in grid:
            rows.append([])
            for column, slot in enumerate(slots):
                if slot.cell:
                    rows[-1].append(self.flat(slot.cell.blocks))
                else:
                    rows[-1].append(rows[slot.origin_row or 0][column] if slot.origin_col == column else None)
        yield from table_blocks(Row(cells) for cells in rows if any(cells))

    def _words(self, inlines: Iterable[anydoc.Inline]) -> str:
        return "".join(map(self._word, inlines))

    def _word(self, inline: anydoc.Inline) -> str:
        match inline.kind:
            case "text":
                return struck(inline.text or "") if inline.style and inline.style.strike else inline.text or ""
            case "link":
                return self._words(inline.content or ())
            case "math":
                return f"${inline.text}$"
            case "note_ref":
                return f" (note {self._note_numbers.get(inline.note_id or '', '')})"
            case "checkbox":
                return "☑" if inline.checked else "☐"
            case "image":
                return f" {inline.alt or ''} "
            case "line_break":
                return " "
        return ""


def _margins(parts: dict[str, bytes]) -> Iterator[Block]:
    """Headers, footers and comments, which anydoc leaves out. One that only numbers the pages says nothing."""
    texts = []
    for name, xml in sorted(parts.items()):
        found = re.fullmatch(r"word/(header|footer|comments)\d*\.xml", name)
        if found:
            for paragraph in parsed(spelt_out(xml)).iter("{*}p"):
                text = " ".join("".join(each.text or " " for each in paragraph.iter("{*}t", "{*}tab", "{*}br")).split())
                if not _PAGE_NUMBER.fullmatch(text):
                    texts.append(f"{_MARGINS[found[1]]}: {text}")
    return map(Block, dict.fromkeys(texts))


def _has_title(parts: dict[str, bytes]) -> bool:
    """anydoc gives Word's style "Title" as a heading like any other."""
    styles: Any = parsed(parts.get("word/styles.xml", b"<none/>")).iterfind("{*}style/{*}name")
    ids = [attribute(name.getparent(), "styleId") for name in styles if attribute(name, "val").lower() == "title"]
    return any(f'pStyle w:val="{each}"'.encode() in parts.get("word/document.xml", b"") for each in ids)
