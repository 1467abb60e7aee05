"""Web pages, parsed by lxml: the text that a reader sees, with the lines that it stands on."""

import itertools
import re
from collections.abc import Iterator
from typing import Any

from lxml import etree

from surefoot.messages import say
from surefoot.stores.documents.readers.blocks import (
    Block,
    Found,
    Gap,
    UnreadableError,
    list_marker,
    lowered,
    raised,
    struck,
)
from surefoot.stores.documents.readers.tables import Row, table_blocks

MAX_SPAN = 100  # columns or rows that one cell may reach over
MAX_INLINE_TAGS = 20
MAX_SPANNED = 1_000_000  # cells of one table that others reach over
_UNSEEN = {"script", "style", "template", "noscript", "svg", "rt", "rp", "annotation"}
_BREAKS = re.compile(
    r"p|div|h[1-6]|title|li|d[dlt]|[ou]l|t[rdh]|table|caption|pre|hr|section|article|main|aside|body|blockquote"
    r"|header|footer|nav|figure|figcaption|details|summary|address|form|fieldset|legend|option|center"
)
_MARKED = {"sup": raised, "sub": lowered, **dict.fromkeys(("del", "s", "strike"), struck)}
_MATHS = {"msup": "^", "msub": "_", "mfrac": "/"}  # what stands between the two parts
_CHINESE_WRAP = re.compile(r"(?<=[^\x00-\x7f])\n[ \t]*(?=[\u3000-\u9fff])")


def read_html(text: str) -> Found:
    parser = etree.HTMLParser(encoding="utf-8", huge_tree=True)
    root = etree.fromstring(text.encode(errors="replace"), parser) if text.strip() else None
    if root is not None:
        for top in (root, *root.itersiblings()):  # what follows </html> is a second tree
            yield from _Walk().blocks(top)
    for error in parser.error_log.filter_from_fatals():
        yield Gap(say("documents.deep_tags", line=error.line))


class _Walk:
    """Gathers text until a tag ends the block."""

    def __init__(self, *, is_in_cell: bool = False) -> None:
        self._is_in_cell = is_in_cell
        self._pieces: list[str] = []
        self._lines: list[int] = []
        self._line = 1
        self._level: int | None = None
        self._pre = 0
        self._counts: list[int | None] = []  # of each open list: its next number, or None for bullets
        self._marker = ""

    def blocks(self, root: Any) -> Iterator[Block]:
        walk: Any = etree.iterwalk(root, events=("start", "end", "comment"))
        for event, element in walk:
            tag = element.tag if event != "comment" else ""
            if _BREAKS.fullmatch(tag):
                yield from self._end_block()
            if event != "start":
                self._close(tag, element, element.tail if element is not root else None)
                continue
            self._line = max(self._line, element.sourceline or 1)
            if tag in _UNSEEN or _is_a_menu(element):
                walk.skip_subtree()
            elif _mark_of(element) and _is_a_few_words(element):
                self._add(_MARKED[_mark_of(element)]("".join(element.itertext())))
                walk.skip_subtree()
            elif tag == "table" and not self._is_in_cell and _holds_data(element):
                yield from _table(element)
                walk.skip_subtree()
            else:
                self._open(tag, element)
        yield from self._end_block()

    def _open(self, tag: str, element: Any) -> None:
        if tag == "title" or re.fullmatch(r"h[1-6]", tag):
            self._level = 0 if tag == "title" else int(tag[1])
        elif tag in ("ol", "ul"):
            self._counts.append(_number(element, "start", 1) if tag == "ol" else None)
        elif tag == "li" and self._counts and self._counts[-1] is not None:
            number = _number(element, "value", self._counts[-1])
            self._marker, self._counts[-1] = list_marker(element.getparent().get("type", "1"), number) + " ", number + 1
        elif tag == "br":
            self._pieces.append("\n" if self._pre else " ")
        elif tag == "img":
            self._add(element.get("alt") and f" {element.get('alt')} ")
        elif tag in ("input", "option"):
            self._add(_state_of(element))
        elif tag == "mrow" and element.getparent().tag in _MATHS:
            self._add("(")
        self._pre += tag == "pre"
        self._add(element.text)

    def _close(self, tag: str, element: Any, tail: str | None) -> None:
        if tag == "title" or re.fullmatch(r"h[1-6]", tag):
            self._level = None
        elif tag in ("ol", "ul"):
            self._counts.pop()
        self._pre -= tag == "pre"
        joint = _MATHS.get(element.getparent().tag) if tag.startswith("m") else None
        if joint:
            self._add(")" * (tag == "mrow") + joint * (element.getprevious() is None))
        if not tag:  # a comment's own line is the one on which it ends
            self._line = max(self._line, element.sourceline or 1)
        self._add(tail)

    def _add(self, text: str | None) -> None:
        if not text:
            return
        self._pieces.append(text)
        if text.strip():
            self._lines.append(self._line + text.count("\n", 0, len(text) - len(text.lstrip())))
            self._lines.append(self._line + text.rstrip().count("\n"))
        self._line += text.count("\n")

    def _end_block(self) -> Iterator[Block]:
        if self._lines:
            text = "".join(self._pieces).strip()
            if not self._pre:
                text = " ".join(_CHINESE_WRAP.sub("", text).split())
            yield Block(self._marker + text, self._lines[0], self._lines[-1], self._level)
            self._marker, self._level = "", None  # a heading that was left open ends with its first block
        self._pieces, self._lines = [], []


def _mark_of(element: Any) -> str:
    if "line-through" in element.get("style", ""):
        return "del"
    return str(element.tag) if element.tag in _MARKED else ""


def _state_of(control: Any) -> str:
    """What a form shows in this place."""
    kind = control.get("type", "").lower()
    if control.tag == "option" or kind in ("checkbox", "radio"):
        return "☑ " if {"checked", "selected"} & set(control.keys()) else "☐ "
    return "" if kind in ("hidden", "password") else f" {control.get('value', '')} "


def _is_a_menu(element: Any) -> bool:
    """A `nav` that was left open holds the page itself, which is more than links."""
    if element.tag != "nav" or _holds(element, "nav", "h1", "p", "main", "article", "table"):
        return False
    in_links = sum(len(text.strip()) for text in element.xpath(".//a//text()"))
    return 2 * in_links >= sum(len(text.strip()) for text in element.itertext()) or element.getnext() is not None


def _is_a_few_words(element: Any) -> bool:
    """A tag that was left open holds whole paragraphs."""
    inside = list(itertools.islice(element.iter(), MAX_INLINE_TAGS))
    return len(inside) < MAX_INLINE_TAGS and not any(_BREAKS.fullmatch(str(each.tag)) for each in inside)


def _holds_data(table: Any) -> bool:
    """Some pages use a table only to lay themselves out."""
    has_a_header = table.find("tr/th") is not None or table.find("*/tr/th") is not None
    if not has_a_header and _holds(table, "table", "h1", "h2", "pre"):
        return False
    loose_text = ".//text()[normalize-space()][not(ancestor::td[1] or ancestor::th[1] or ancestor::caption[1])]"
    return bool(table.xpath(f"boolean(.//tr/*[2]) and not({loose_text})"))


def _holds(element: Any, *tags: str) -> bool:
    return next(element.iterdescendants(*tags), None) is not None


def _table(table: Any) -> Iterator[Block]:
    for caption in table.iterchildren("caption"):
        yield from _Walk(is_in_cell=True).blocks(caption)
    yield from table_blocks(_rows(table))


def _rows(table: Any) -> Iterator[Row]:
    """A cell that reaches down is repeated in each of its rows."""
    from_above: dict[tuple[int, int], str] = {}
    for number, row in enumerate(table.xpath("tr | *[not(self::tr)]/tr")):
        cells: list[str | None] = []
        last_line = row.sourceline or 1
        for cell in [*row.xpath("(. | *[not(self::td or self::th)])/*[self::td or self::th]"), None]:
            while (number, len(cells)) in from_above:
                cells.append(from_above.pop((number, len(cells))))
            if cell is None:
                break
            blocks = list(_Walk(is_in_cell=True).blocks(cell))
            text = " ".join(block.text for block in blocks)
            last_line = max([last_line, *(block.last_line or 0 for block in blocks)])
            across = max(min(_number(cell, "colspan", 1), MAX_SPAN), 1)
            for below in range(1, min(_number(cell, "rowspan", 1), MAX_SPAN)):
                from_above |= {(number + below, len(cells) + step): "" if step else text for step in range(across)}
            if len(from_above) > MAX_SPANNED:
                raise UnreadableError(say("documents.wide_cells", most=MAX_SPANNED))
            cells += [text, *[None] * (across - 1)]
        yield Row(cells, row.sourceline or 1, last_line)


def _number(element: Any, name: str, default: int) -> int:
    value = element.get(name, "").strip()
    return int(value) if re.fullmatch(r"\d{1,9}", value) else default
