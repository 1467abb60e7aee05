"""CSV and TSV files, and workbooks."""

import datetime
import io
import itertools
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from surefoot.messages import say
from surefoot.stores.documents.readers.archive import packed, xml_parts
from surefoot.stores.documents.readers.blocks import Found, Gap, UnreadableError, struck
from surefoot.stores.documents.readers.spelling_out import spelt_out
from surefoot.stores.documents.readers.tables import Row, table_blocks
from surefoot.text.delimited import numbered_rows

MAX_ELEMENTS = 40_000_000  # about half as many cells
MAX_XML_BYTES = 1_000_000_000
MAX_XML_BYTES_WITH_FORMATS = 60_000_000  # about 1.5 million cells
MAX_SLOTS = 20_000_000  # cells and the gaps between them
_MERGED = re.compile(rb'mergeCell ref="([A-Z]+\d+:[A-Z]+\d+)"')
_NO_SAVED_VALUE = re.compile(rb'<c (?![^>]*t="str")[^>]*><f\b[^<]*(?:</f>)?(?:<v ?/>|<v></v>)?</c>')
_IS_NOT_READ = re.compile(r"xl/(?:comments|threadedComments|charts)")
_ESCAPED = re.compile(r"_x(00[01][0-9A-Fa-f])_")
_LITERALS = re.compile(r'"[^"]*"|\\.|\[[^]]*\]')
_CURRENCY = re.compile(r'\[\$([^]-]+)|"([^"]*[$€£¥￥₹₩][^"]*)"|((?<!\[)\$|[€£¥￥₹₩])')  # as [$HK$-C04], "CA$" or $


class Sheet(NamedTuple):
    name: str
    rows: Iterator[Row]
    gaps: Sequence[Gap] = ()


def read_delimited(text: str) -> Found:
    return table_blocks(delimited_rows(text))


def delimited_rows(text: str) -> Iterator[Row]:
    try:
        yield from (Row(cells, first, last) for first, last, cells in numbered_rows(text))
    except ValueError as error:
        raise UnreadableError(say("documents.bad_line", error=error)) from None


def read_workbook(data: bytes) -> Found:
    for sheet in sheets_of(data):
        yield from table_blocks(sheet.rows, ("sheet", sheet.name))
        yield from sheet.gaps


def sheets_of(data: bytes) -> Iterator[Sheet]:
    """Hidden rows and sheets are read too: a filter hides rows that still count.

    Only openpyxl knows a cell's format, such as bold type or a currency. calamine reads the other kinds of workbook,
    and those that are too large for openpyxl to read soon.
    """
    parts = xml_parts(data, MAX_ELEMENTS, MAX_XML_BYTES) if data.startswith(b"PK") else {}
    is_xlsx = any(b"<sheetData" in xml or b":sheetData" in xml for xml in parts.values())
    if is_xlsx and sum(map(len, parts.values())) <= MAX_XML_BYTES_WITH_FORMATS:
        return _with_formats(parts)
    unsaved = sum(len(_NO_SAVED_VALUE.findall(xml)) for xml in parts.values() if b"<f" in xml)
    return _values_only(data, [Gap(say("documents.formulas", count=unsaved, sheet="*"))] if unsaved else [])


def _with_formats(parts: dict[str, bytes]) -> Iterator[Sheet]:
    from openpyxl.reader.excel import ExcelReader
    from openpyxl.utils import range_boundaries

    styles = [xml for xml in parts.values() if b"styleSheet" in xml[:2000]]
    parts = parts | {"xl/styles.xml": styles[0]} if styles else parts  # openpyxl looks nowhere else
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
        unsaved = len(_NO_SAVED_VALUE.findall(xml))
        gaps = [Gap(say("documents.formulas", count=unsaved, sheet=sheet.title))] if unsaved else []
        if sheet is reader.wb.worksheets[-1] and any(map(_IS_NOT_READ.match, parts)):
            gaps.append(Gap(say("documents.comments")))
        sheet.reset_dimensions()  # programs often write a wrong size, which would cut the sheet short
        areas: list[Any] = [range_boundaries(area.decode()) for area in _MERGED.findall(xml)]
        yield Sheet(sheet.title, _merged(map(_formatted, itertools.count(1), sheet.iter_rows()), areas), gaps)


def _values_only(data: bytes, gaps: Sequence[Gap]) -> Iterator[Sheet]:
    import python_calamine as calamine

    try:
        book = calamine.load_workbook(io.BytesIO(data))
    except calamine.PasswordError:
        raise UnreadableError(say("documents.locked_or_old")) from None
    for about in book.sheets_metadata:
        if about.typ == calamine.SheetTypeEnum.WorkSheet:
            has_merges = not data.startswith(b"PK") or b"opendocument" not in data[:200]
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=has_merges)
            merged = sheet.merged_cell_ranges if has_merges else []
            areas = [(left + 1, top + 1, right + 1, bottom + 1) for (top, left), (bottom, right) in merged]
            values = sheet.to_python(skip_empty_area=False, preserve_errors=True)
            yield Sheet(about.name, _merged(map(_plain, itertools.count(1), values), areas), gaps)


def _formatted(number: int, cells: Sequence[Any]) -> Row:
    first = next((cell for cell in cells if cell.value is not None), None)
    numbers = [column for column, cell in enumerate(cells) if type(cell.value) in (int, float)]
    return Row([_marked(cell) for cell in cells], number, number, bool(first and first.font.b), numbers)


def _plain(number: int, values: Sequence[Any]) -> Row:
    numbers = [column for column, value in enumerate(values) if type(value) in (int, float)]
    return Row([_shown(getattr(value, "value", value), "") for value in values], number, number, numbers=numbers)


def _merged(rows: Iterable[Row], areas: Sequence[tuple[int, int, int, int]]) -> Iterator[Row]:
    """A cell that is merged downwards is repeated in each of its rows."""
    starting: dict[int, list[Any]] = {}
    for left, top, right, bottom in areas:
        starting.setdefault(top, []).append((left, right, bottom))
    reaching: list[tuple[int, int, int, int, str | None]] = []
    slots = 0
    for row in rows:
        cells = list(row.cells)
        for left, right, bottom in starting.get(row.line, ()):
            reaching.append((left, right, row.line, bottom, cells[left - 1] if left <= len(cells) else ""))
        reaching = [area for area in reaching if area[3] >= row.line]
        for left, right, _, _, text in reaching:
            cells += [""] * (right - len(cells))
            cells[left - 1 : right] = [text, *[None if text else ""] * (right - left)]
        slots += len(cells)
        if slots > MAX_SLOTS:
            raise UnreadableError(say("documents.too_many_cells", most=MAX_SLOTS))
        repeats = [left - 1 for left, _, top, _, _ in reaching if top < row.line]
        yield row._replace(cells=cells, repeats=repeats) if reaching else row


def _marked(cell: Any) -> str:
    text = _shown(_unescaped(cell.value), cell.number_format or "")
    return struck(text) if text and cell.font.strike else text


def _unescaped(value: Any) -> Any:
    """Excel writes a control character as its code, such as _x000D_."""
    return _ESCAPED.sub(lambda code: chr(int(code[1], 16)), value) if isinstance(value, str) else value


def _shown(value: Any, form: str) -> str:
    """A value with what its format adds to its meaning. Nothing is rounded away."""
    if value is None or isinstance(value, str):
        return (value or "").replace("\r\n", "\n").replace("\r", "\n")
    if isinstance(value, bool):
        return str(value).upper()
    if isinstance(value, datetime.datetime):
        return str(value).removesuffix(" 00:00:00")
    if not isinstance(value, int | float):
        return str(value)
    if not form:
        return f"{value:.15g}"
    if "%" in _LITERALS.sub("", form):
        return f"{value * 100:.13g}%"
    if re.fullmatch("0+", form) and isinstance(value, int):
        return str(value).zfill(len(form))
    currency = _CURRENCY.search(form)
    return ("".join(currency.groups("")) if currency else "") + (
        str(value) if isinstance(value, int) else f"{value:.15g}"
    )
