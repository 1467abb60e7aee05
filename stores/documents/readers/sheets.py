"""CSV, TSV and Excel files."""

import datetime
import io
import re
import warnings
from collections.abc import Iterator
from typing import Any

from surefoot.messages import say
from surefoot.stores.documents.readers.archive import packed, xml_parts
from surefoot.stores.documents.readers.blocks import Found, Gap, UnreadableError, struck
from surefoot.stores.documents.readers.spelling_out import spelt_out
from surefoot.stores.documents.readers.tables import Row, stacked_tables, table_blocks
from surefoot.text.delimited import numbered_rows

MAX_ELEMENTS = 3_000_000  # about half as many cells
MAX_SLOTS = 20_000_000  # cells and the gaps between them
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_NO_SAVED_VALUE = re.compile(rb'<c (?![^>]*t="str")[^>]*><f\b[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>')
_LITERALS = re.compile(r'"[^"]*"|\\.|\[[^]]*\]')
_CURRENCY = re.compile(r'\[\$([^]-]+)|"([^"]*[$€£¥￥₹₩][^"]*)"|((?<!\[)\$|[€£¥￥₹₩])')  # as [$HK$-C04], "CA$" or $


def read_delimited(text: str) -> Found:
    try:
        yield from table_blocks(Row(cells, first, last) for first, last, cells in numbered_rows(text))
    except ValueError as error:
        raise UnreadableError(say("documents.bad_line", error=error)) from None


def read_workbook(data: bytes) -> Found:
    """Hidden rows and sheets are read too: a filter hides rows that still count."""
    from openpyxl.reader.excel import ExcelReader

    parts = xml_parts(data, MAX_ELEMENTS)
    warnings.filterwarnings("ignore", module="openpyxl")  # they are about features that saving would lose
    reader = ExcelReader(
        io.BytesIO(packed({name: spelt_out(xml) for name, xml in parts.items()})),
        read_only=True,
        data_only=True,
        keep_links=False,
    )
    reader.read()
    xml_of = {sheet.name: parts.get(link.target, b"") for sheet, link in reader.parser.find_sheets()}
    for sheet in reader.wb.worksheets:
        xml = xml_of[sheet.title]
        yield from stacked_tables(_rows(sheet, _MERGED.findall(xml)), ("sheet", sheet.title))
        unsaved = len(_NO_SAVED_VALUE.findall(xml))
        if unsaved:
            yield Gap(say("documents.formulas", count=unsaved, sheet=sheet.title))
    if any(re.match(r"xl/(?:comments|threadedComments|charts)", name) for name in parts):
        yield Gap(say("documents.comments"))


def _rows(sheet: Any, merged: list[bytes]) -> Iterator[Row]:
    """A cell that is merged downwards is repeated in each of its rows."""
    from openpyxl.utils import range_boundaries

    starting: dict[int, list[Any]] = {}
    for area in merged:
        left, top, right, bottom = range_boundaries(area.decode())
        starting.setdefault(top or 0, []).append((left, right, bottom))
    reaching: list[tuple[int, int, int, str | None]] = []
    slots = 0
    sheet.reset_dimensions()  # programs often write a wrong size, which would cut the sheet short
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells: list[str | None] = [_marked(cell) for cell in row]
        first = next((cell for cell in row if cell.value is not None), None)
        for left, right, bottom in starting.get(number, ()):
            reaching.append((left, right, bottom, cells[left - 1] if left <= len(cells) else ""))
        reaching = [area for area in reaching if area[2] >= number]
        for left, right, _, text in reaching:
            cells += [""] * (right - len(cells))
            cells[left - 1 : right] = [text, *[None if text else ""] * (right - left)]
        slots += len(cells)
        if slots > MAX_SLOTS:
            raise UnreadableError(say("documents.too_many_cells", most=MAX_SLOTS))
        yield Row(cells, number, number, is_bold=bool(first and first.font.b))


def _marked(cell: Any) -> str:
    text = _shown(cell)
    return struck(text) if text and cell.font.strike else text


def _shown(cell: Any) -> str:
    """A value with what its format adds to its meaning. Nothing is rounded away."""
    value = cell.value
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if not isinstance(value, int | float):
        return str(value)
    form = cell.number_format or ""
    if "%" in _LITERALS.sub("", form):
        return f"{value * 100:.13g}%"
    if re.fullmatch("0+", form) and isinstance(value, int):
        return str(value).zfill(len(form))
    currency = _CURRENCY.search(form)
    return ("".join(currency.groups("")) if currency else "") + (
        str(value) if isinstance(value, int) else f"{value:.15g}"
    )
