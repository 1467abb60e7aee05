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
_NUMBER = re.compile(r"(?!(?:19|20)\d\d$)\W{0,2}\d[\d.,:/ -]*\W?")  # a year may name a column


class Row(NamedTuple):
    cells: Sequence[str | None]  # None where the cell to the left reaches over this one
    line: int = 1
    last_line: int = 1
    is_bold: bool = False


def table_blocks(rows: Iterable[Row], part: Part | None = None, above: str = "") -> Iterator[Block]:
    """A title may stand over the header. `above` is an earlier header, which may hold for these rows too."""
    filled = (row for row in map(_tidied, rows) if any(row.cells))
    top = list(itertools.islice(filled, LOOK_AHEAD))
    if not top:
        return
    start = _header_position(top)
    for row in top[:start]:
        yield Block(" ".join(filter(None, row.cells)), row.line, row.last_line, part=part)

    end = start + 1
    while end < min(len(top), start + MAX_HEADER_ROWS) and _goes_on_in(top[end - 1], top[end]):
        end += 1
    levels = [_spread(row) for row in top[start:end]]
    names = [" / ".join(dict.fromkeys(filter(None, column))) for column in itertools.zip_longest(*levels)]
    header = "\n".join(filter(None, [above, *map(_written, levels)]))
    is_wide = len(header) > MAX_HEADER_CHARS
    for row, level in zip(top[start:end], levels, strict=True):
        yield Block(_written(level), row.line, row.last_line, header="" if is_wide else header, part=part)
    for row in itertools.chain(top[end:], filled):
        if is_wide:
            yield Block(_labelled(names, row), row.line, row.last_line, part=part)
        else:
            yield Block(_written(row.cells), row.line, row.last_line, header=header, part=part)


def stacked_tables(rows: Iterable[Row], part: Part | None = None) -> Iterator[Block]:
    """A sheet may hold one table under another, with a blank row between.

    Where bold type and the number of columns do not tell a new header from a row of words, both headers are kept.
    """
    groups = [list(own) for is_filled, own in itertools.groupby(map(_tidied, rows), _is_filled) if is_filled]
    table: list[Row] = []
    titles: list[Row] = []
    above, header = "", None
    for group in groups:
        first = group[_header_position(group[:LOOK_AHEAD])]
        if _width(first) == 1:  # it belongs to whatever follows
            titles += group
            continue
        if header and _may_be_a_header(first) and first.is_bold == header.is_bold and first is not group[-1]:
            yield from table_blocks(table, part, above)
            is_certain = first.is_bold or len(first.cells) != len(header.cells) or bool(titles) or first is not group[0]
            table, above = [], "" if is_certain else _written(header.cells)
            header = first if is_certain else header
        table += titles + group
        titles, header = [], header or first
    yield from table_blocks(table + titles, part, above)


def _header_position(top: Sequence[Row]) -> int:
    """The first row that fills most of the columns, unless that is a label and its value above a wider header."""
    width = max(map(_width, top))
    first = next(position for position, row in enumerate(top) if _width(row) >= min(width, max(2, width / 2)))
    wider = next((position for position, row in enumerate(top) if position >= first and len(row.cells) > 2), first)
    are_wide = [len(row.cells) > 2 for row in top[wider + 1 :]]
    heads_a_table = _width(top[wider]) > 2 and _may_be_a_header(top[wider]) and 2 * sum(are_wide) > len(are_wide)
    return wider if heads_a_table else first


def _may_be_a_header(row: Row) -> bool:
    return not any(_NUMBER.fullmatch(cell or "") for cell in row.cells)


def _is_filled(row: Row) -> bool:
    return any(row.cells)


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
    return has_gaps and _may_be_a_header(below)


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
