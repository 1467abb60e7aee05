"""Find the tables in a sheet's rows. Search, `read_file` and SQL all go by what is found here."""

import itertools
import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from surefoot.stores.documents.readers.blocks import MAX_BLOCKS, Block, Part
from surefoot.stores.documents.readers.headers import Row, header_rows, heads_numbers, levels_of, may_be_a_header, width

__all__ = ["Heading", "Note", "Row", "find_tables", "table_blocks"]

LOOK_AHEAD = 30  # the header is among this many rows
MAX_CAPTION_ROWS = 3
MAX_CAPTION_CHARS = 150
MAX_HEADER_CHARS = 400  # in a wider table each cell carries its column's name instead
MAX_NAME_CHARS = 80
_PAGE_NUMBER = re.compile(r"(?i)page \d+ ?(?:of|/) ?\d+|第 ?\d+ ?页\W*共 ?\d+ ?页")  # of a printed export


@dataclass(frozen=True)
class Heading:
    """It holds for the rows that follow, up to the next one."""

    caption: Sequence[Row]
    header: Sequence[Row]
    section: Row | None = None  # a label inside the table, such as a region, under which the same table goes on
    above: "Heading | None" = None  # the table before, if this header may be only one of its rows

    @property
    def names(self) -> list[str]:
        """Of each column, through all the rows of the header."""
        columns = itertools.zip_longest(*levels_of(self.header))
        return [" / ".join(dict.fromkeys(filter(None, column))) for column in columns]


@dataclass(frozen=True)
class Note:
    """A row that belongs to no table."""

    row: Row


def find_tables(rows: Iterable[Row]) -> Iterator[Heading | Row | Note]:
    """One table may stand under another. It looks only a few rows ahead, so a sheet of any length will do."""
    filled = _filled(rows)
    ahead = deque(itertools.islice(filled, LOOK_AHEAD))
    heading: Heading | None = None
    first_rows: list[Row] = []
    while ahead:
        row, found = ahead[0], None
        if heading is None:
            found = _starting(list(ahead))
        elif row.after_gap or row.is_bold or len(row.cells) == 1 or row.cells[-1] is None:
            found = _what_starts_at(list(ahead), heading, first_rows)

        if found is None:
            ahead.popleft()
            is_a_repeat = heading and row.cells == heading.header[0].cells and len(row.cells) > 1  # as on a new page
            if not is_a_repeat:
                yield row
            if len(first_rows) < LOOK_AHEAD:
                first_rows.append(row)
        else:
            count, events = found
            for _ in range(count):
                ahead.popleft()
            yield from events
            if events and isinstance(events[-1], Heading):
                heading = events[-1]
                first_rows = first_rows if heading.section else []
        ahead.extend(itertools.islice(filled, LOOK_AHEAD - len(ahead)))


_Found = tuple[int, list[Heading | Note]]  # how many rows it takes up, and what they are


def _filled(rows: Iterable[Row]) -> Iterator[Row]:
    after_gap = False
    for row in rows:
        cells = [cell and cell.strip() for cell in row.cells]
        while cells and cells[-1] == "":
            cells.pop()
        if len(cells) == 1 and _PAGE_NUMBER.fullmatch(cells[0] or ""):
            continue
        if any(cells):
            yield Row(cells, *row[1:6], after_gap)
        after_gap = not any(cells)


def _starting(top: Sequence[Row], above: Heading | None = None, *, is_first: bool = True) -> _Found:
    """Of the rows over a later table, only those since the last gap are its own. The others may be the last one's."""
    header = header_rows(top)
    titles = top[: header.start]
    gaps = [position for position, row in enumerate(titles) if row.after_gap and not is_first]
    caption = [row for row in titles[max(gaps, default=0) :] if len(row.text) <= MAX_CAPTION_CHARS]
    caption = caption[-MAX_CAPTION_ROWS:]
    notes = [Note(row) for row in titles if row not in caption]
    return header.stop, [*notes, Heading(caption, top[header.start : header.stop], above=above)]


def _what_starts_at(ahead: Sequence[Row], heading: Heading, first_rows: Sequence[Row]) -> _Found | None:
    """A new table, a section of this one, or a note. None if it is one more row."""
    row, columns = ahead[0], max(len(each.cells) for each in heading.header)
    if columns == 1 and all(width(each) == 1 for each in ahead):
        return None
    titles = len(list(itertools.takewhile(_is_a_title, ahead)))
    if not titles and not (row.after_gap and may_be_a_header(row)):
        return None
    rest = _up_to_a_gap(ahead, titles)
    is_set_apart = row.after_gap or None in row.cells or row.is_bold

    if len(rest) > 1:
        position = header_rows(rest).start
        first, below = rest[position], rest[position + 1 :]
        is_the_same = first.cells == heading.header[0].cells
        if is_the_same and not titles:
            return len(heading.header), []
        is_bold = first.is_bold and not all(each.is_bold for each in below) and may_be_a_header(first)
        is_wider = len(first.cells) > columns and may_be_a_header(first)
        differs = heads_numbers(first, below) or heads_numbers(first, first_rows)
        differs = differs and not (len(first.cells) == columns and _shares_a_value(first, [*first_rows, *below]))
        if is_the_same or (is_set_apart and (is_bold or is_wider or differs)):
            is_certain = is_the_same or is_bold or titles or position or len(first.cells) != columns
            return _starting([*ahead[:titles], *rest], None if is_certain else heading, is_first=False)
        if titles and row.after_gap and may_be_a_header(first) and len(first.cells) != columns == _usual(first_rows):
            return _starting([*ahead[:titles], *rest], is_first=False)
    if not titles or not is_set_apart:
        return None
    if rest and titles == 1:
        return 1, [replace(heading, section=row, above=None)]
    return 1, [Note(row)]


def _shares_a_value(row: Row, others: Sequence[Row]) -> bool:
    """A column's name is none of its values."""
    data = itertools.filterfalse(may_be_a_header, others)
    return any(cell and cell == own for other in data for cell, own in zip(other.cells, row.cells, strict=False))


def _is_a_title(row: Row) -> bool:
    return width(row) == 1 and may_be_a_header(row)


def _up_to_a_gap(rows: Sequence[Row], start: int) -> list[Row]:
    """From that position. A file may have a blank row after every row, and then no gap means anything."""
    if len(rows) > start + 3 and all(row.after_gap for row in rows):
        return list(rows[start:]) if start else []
    return [*rows[start : start + 1], *itertools.takewhile(lambda row: not row.after_gap, rows[start + 1 :])]


def _usual(rows: Sequence[Row]) -> int:
    return min((len(row.cells) for row in rows), default=0)


def table_blocks(rows: Iterable[Row], part: Part | None = None) -> Iterator[Block]:
    """Each row as a block that knows its caption and header. Of several tables, the header holds the caption too."""
    everything = list(itertools.islice(find_tables(rows), MAX_BLOCKS + 1))
    are_several = sum(isinstance(found, Heading) for found in everything) > 1
    header, names, caption = "", list[str](), ""
    for found in everything:
        if isinstance(found, Note):
            yield Block(found.row.text, found.row.line, found.row.last_line, part=part)
        elif isinstance(found, Heading):
            names, lines = found.names, _lines_of(found)
            caption = " ".join(text for row, text in lines if row not in found.header)
            above = [text for _, text in _lines_of(found.above)] if found.above else []
            own = [text for row, text in lines if are_several or row in found.header]
            is_wide = sum(len(text) for row, text in lines if row in found.header) > MAX_HEADER_CHARS
            header = "" if is_wide else "\n".join([*above, *own])
            for row, text in lines[-1:] if found.section else lines:
                yield Block(text, row.line, row.last_line, header=header * (text in own), part=part, caption=caption)
        else:
            text = _written(found.cells) if header else f"{caption} | " * are_several + _labelled(names, found)
            yield Block(text, found.line, found.last_line, header=header, part=part, caption=caption)


def _lines_of(heading: Heading) -> list[tuple[Row, str]]:
    lines = [(row, row.text) for row in heading.caption]
    lines += zip(heading.header, map(_written, levels_of(heading.header)), strict=True)
    if heading.section:  # the caption may name only the first section
        return [*lines[len(heading.caption) :], (heading.section, heading.section.text)]
    return lines


def _written(cells: Sequence[str | None]) -> str:
    return "| " + " | ".join(" ".join((cell or "").split()).replace("|", "\\|") for cell in cells) + " |"


def _labelled(names: Sequence[str], row: Row) -> str:
    pairs = zip(itertools.chain(names, itertools.repeat("")), row.cells, strict=False)
    cells = [(name, " ".join(cell.split())) for name, cell in pairs if cell]
    return " | ".join(f"{name[:MAX_NAME_CHARS]}: {cell}" if name else cell for name, cell in cells)
