"""Turn the rows of any table into blocks that each know the table's header."""

import itertools
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from surefoot.stores.documents.readers.blocks import Block, Part

LOOK_AHEAD = 30  # the header is among this many rows
MAX_HEADER_ROWS = 2
MAX_HEADER_CHARS = 400  # in a wider table each cell carries its column's name instead
MAX_NAME_CHARS = 80
_NUMBER = re.compile(r"\W{0,2}\d[\d.,:/ -]*\W?")


class Row(NamedTuple):
    cells: Sequence[str | None]  # None where the cell to the left reaches over this one
    line: int = 1
    last_line: int = 1


def table_blocks(rows: Iterable[Row], part: Part | None = None) -> Iterator[Block]:
    """The header is the first row that fills most of the columns. A title may stand above it."""
    filled = (row for row in map(_tidied, rows) if any(row.cells))
    top = list(itertools.islice(filled, LOOK_AHEAD))
    if not top:
        return
    width = max(map(_width, top))
    start = next(position for position, row in enumerate(top) if _width(row) >= min(width, max(2, width / 2)))
    for row in top[:start]:
        yield Block(" ".join(filter(None, row.cells)), row.line, row.last_line, part=part)

    end = start + 1
    while end < min(len(top), start + MAX_HEADER_ROWS) and _goes_on_in(top[end - 1], top[end]):
        end += 1
    levels = [_spread(row) for row in top[start:end]]
    names = [" / ".join(dict.fromkeys(filter(None, column))) for column in itertools.zip_longest(*levels)]
    header = "\n".join(map(_written, levels))
    is_wide = len(header) > MAX_HEADER_CHARS
    for row, level in zip(top[start:end], levels, strict=True):
        yield Block(_written(level), row.line, row.last_line, header="" if is_wide else header, part=part)
    for row in itertools.chain(top[end:], filled):
        if is_wide:
            yield Block(_labelled(names, row), row.line, row.last_line, part=part)
        else:
            yield Block(_written(row.cells), row.line, row.last_line, header=header, part=part)


def stacked_tables(rows: Iterable[Row], part: Part | None = None) -> Iterator[Block]:
    """A sheet may hold one table under another: numbers, then a blank row, then a row of words alone."""
    table, has_numbers, is_after_gap = 0, False, False

    def table_of(row: Row) -> int:
        nonlocal table, has_numbers, is_after_gap
        cells = [cell.strip() for cell in row.cells if cell and cell.strip()]
        if cells:
            had_numbers, has_numbers = has_numbers, any(map(_NUMBER.fullmatch, cells))
            if is_after_gap and had_numbers and not has_numbers and len(cells) > 1:
                table += 1
        is_after_gap = not cells or (is_after_gap and len(cells) == 1)
        has_numbers = has_numbers or (len(cells) == 1 and is_after_gap and had_numbers)
        return table

    for _, own in itertools.groupby(rows, table_of):
        yield from table_blocks(own, part)


def _tidied(row: Row) -> Row:
    cells = [cell and " ".join(cell.split()) for cell in row.cells]
    while cells and cells[-1] == "":
        cells.pop()
    return row._replace(cells=cells)


def _width(row: Row) -> int:
    """One cell that reaches over all the others is a title."""
    own = sum(map(bool, row.cells))
    return own if own == 1 else own + list(row.cells).count(None)


def _goes_on_in(row: Row, below: Row) -> bool:
    """A name that reaches over several columns has their own names under it."""
    has_gaps = None in row.cells or _width(row) + 1 < _width(below)
    return has_gaps and not any(_NUMBER.fullmatch(cell or "") for cell in below.cells)


def _spread(row: Row) -> list[str]:
    """A name stands over each column that it reaches over."""
    names: list[str] = []
    for cell in row.cells:
        names.append("".join(names[-1:]) if cell is None else cell)
    return names


def _written(cells: Sequence[str | None]) -> str:
    return "| " + " | ".join((cell or "").replace("|", "\\|") for cell in cells) + " |"


def _labelled(names: Sequence[str], row: Row) -> str:
    pairs = zip(itertools.chain(names, itertools.repeat("")), row.cells, strict=False)
    return " | ".join(f"{name[:MAX_NAME_CHARS]}: {cell}" if name else cell for name, cell in pairs if cell)
