"""Tell which of a table's first rows are its header."""

import re
from collections.abc import Sequence
from itertools import zip_longest
from typing import NamedTuple

MAX_HEADER_ROWS = 5
MAX_NOTE_ROWS = 8  # above a header
# What people write where there is no value.
BLANKS = frozenset(
    ["", "-", "--", "–", "—", "/", ".", "..", "…", "n/a", "na", "n.a.", "null", "none", "nan", "\\n", "无"]
)
_NUMBER = re.compile(
    r"(?!(?:19|20)\d\d$)(?:[A-Z]{3} ?|[A-Z]{0,2}\W{1,3})?\d[\d.,:/' -]*(?:[万亿]?元?| ?[A-Z]{3}| ?\W{1,2})"
)
_LABEL = re.compile(r"[^\d:：][^:：]{0,30}(?:：|:(?: |$))")


class Row(NamedTuple):
    cells: Sequence[str | None]  # None where the cell to the left reaches over this one
    line: int = 1
    last_line: int = 1
    is_bold: bool = False
    numbers: Sequence[int] = ()  # the columns in which a workbook holds a real number, and no text
    repeats: Sequence[int] = ()  # those in which a cell from above reaches down
    after_gap: bool = False  # a blank row stands before it

    @property
    def text(self) -> str:
        return " ".join(" ".join(filter(None, self.cells)).split())


def width(row: Row) -> int:
    """One cell that reaches over all the others is a title."""
    own = sum(map(bool, row.cells))
    return own if own == 1 else own + list(row.cells).count(None)


def is_a_number(cell: str | None) -> bool:
    """A year is none, as it may name a column."""
    return bool(cell and _NUMBER.fullmatch(cell))


def may_be_a_header(row: Row) -> bool:
    return not any(map(is_a_number, row.cells))


def heads_numbers(row: Row, below: Sequence[Row]) -> bool:
    """Does it have words where the rows below have numbers? Little else tells a header from a row."""
    for column, cell in enumerate(row.cells if may_be_a_header(row) else ()):
        under = [each.cells[column] for each in below if column < len(each.cells) and each.cells[column]]
        if cell and cell.lower() not in BLANKS and under and 2 * sum(map(is_a_number, under)) > len(under):
            return True
    return False


def header_rows(top: Sequence[Row]) -> range:
    """The positions of the header among a table's first rows. Titles and notes may stand above it."""
    start = _past_the_notes(top, _first_wide_row(top))
    end = start + 1
    while start and end - start < MAX_HEADER_ROWS and not top[start].after_gap and _groups(top[start - 1], top[start]):
        start -= 1
    while end < min(len(top) - 1, start + MAX_HEADER_ROWS) and _goes_on_in(top[start:end], top[end], top[end + 1 :]):
        end += 1
    return range(start, end)


def levels_of(header: Sequence[Row]) -> list[list[str]]:
    """The header's rows. A name stands over each column that it reaches over; in a CSV file, blanks tell which."""
    levels: list[list[str]] = []
    for number, row in enumerate(header):
        lower = [each.cells for each in header[number + 1 :]]
        named_below = [any(column) for column in zip_longest(*lower)]
        names: list[str] = []
        for column, cell in enumerate([*row.cells, *[""] * (len(named_below) - len(row.cells))]):
            is_in_a_group = 0 < column < len(named_below) and named_below[column] and named_below[column - 1]
            has_a_new_parent = any(level[column : column + 1] != level[column - 1 : column] for level in levels)
            reaches = cell is None or (not cell and is_in_a_group and not has_a_new_parent and None not in row.cells)
            names.append("".join(names[-1:]) if reaches else " ".join((cell or "").split()))
        levels.append(names)
    return levels


def _first_wide_row(top: Sequence[Row]) -> int:
    """The first row that fills most of the columns, unless that is a label and its value above a wider header."""
    widest = max(map(width, top))
    first = next(position for position, row in enumerate(top) if width(row) >= min(widest, max(2, widest / 2)))
    if widest == 1:  # a list, whose title only a gap can tell
        return int(len(top) > 2 and top[1].after_gap and not top[2].after_gap and may_be_a_header(top[1]))
    wider = next((position for position, row in enumerate(top) if position >= first and len(row.cells) > 2), first)
    are_wide = [len(row.cells) > 2 for row in top[wider + 1 :]]
    heads_a_table = width(top[wider]) > 2 and may_be_a_header(top[wider]) and 2 * sum(are_wide) > len(are_wide)
    return wider if heads_a_table else first


def _past_the_notes(top: Sequence[Row], start: int) -> int:
    """Rows such as "Prepared by: Ana" may be as wide as the table. Then a better header follows them."""
    for position in range(start + 1, min(len(top) - 1, start + MAX_NOTE_ROWS + 1)):
        row = top[position]
        notes = [each for each in top[start:position] if width(each) > 1]
        is_bolder = row.is_bold and not top[position + 1].is_bold and not any(each.is_bold for each in notes)
        are_labels = all(map(_holds_labels, notes))
        is_apart = len(notes) == 1 and any(each.after_gap for each in top[start + 1 : position + 1])
        is_a_header = heads_numbers(row, top[position + 1 :]) or (is_bolder and may_be_a_header(row))
        is_a_part = not row.cells[0] and not is_bolder and not are_labels  # of a header with blank rows in it
        if width(row) > 1 and is_a_header and (are_labels or is_apart) and not is_a_part and not _holds_labels(row):
            return position
        if width(row) > 1 and may_be_a_header(row) and are_labels and is_apart and not _holds_labels(row):
            return position
    return start


def _holds_labels(row: Row) -> bool:
    filled = [cell for cell in row.cells if cell]
    return 2 * sum(bool(_LABEL.match(cell)) for cell in filled) >= len(filled)


def _groups(above: Row, row: Row) -> bool:
    """Does a sparse row name groups of the columns under it, as ",2024,,2025" does?"""
    filled = [column for column, cell in enumerate(above.cells) if cell]
    has_groups = len(filled) > 1 and ("" in above.cells or None in above.cells)
    return has_groups and len(above.cells) <= len(row.cells) and may_be_a_header(above) and not _holds_labels(above)


def _goes_on_in(header: Sequence[Row], below: Row, later: Sequence[Row]) -> bool:
    """A name that reaches over several columns has their own names under it. So may a row of units."""
    if not may_be_a_header(below) or width(below) == 1 == sum(map(bool, below.cells[:1])):
        return False
    named = [any(column) for column in zip_longest(*(row.cells for row in header), [""] * len(below.cells))]
    fills_a_gap = any(cell and not is_named for cell, is_named in zip(below.cells[1:], named[1:], strict=False))
    if None in header[-1].cells or (len(header) == 1 and width(header[0]) + 1 < width(below)):
        return True
    if not below.cells[0] or 0 in below.repeats:
        return (fills_a_gap and all(row.cells[0] for row in later[:3])) or heads_numbers(below, later)
    has_groups = len(set(header[-1].cells)) < len(header[-1].cells)
    return (fills_a_gap or has_groups) and heads_numbers(below, later)
