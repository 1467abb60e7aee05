"""A query's rows as a CSV file or a workbook, in which no text is a formula."""

import csv
import io
import re
from typing import Any

from surefoot.messages import say
from surefoot.stores.tables.querying import Answer

MAX_CELL_CHARS = 32_767  # Excel's own limit
_STARTS_A_FORMULA = re.compile(r"\s*[=+\-@＝＋－＠]|[\t\r\n]")
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def as_csv(answer: Answer) -> bytes:
    """CSV has no types, so a text that a spreadsheet would run gets an apostrophe. Excel needs the BOM for Chinese."""
    text = io.StringIO(newline="")
    for row in [answer.columns, *answer.rows]:
        csv.writer(text).writerow(f"'{value}" if _would_run(value) else value for value in row)
    return text.getvalue().encode("utf-8-sig")


def _would_run(value: Any) -> bool:
    return isinstance(value, str) and bool(_STARTS_A_FORMULA.match(value))


def as_workbook(answer: Answer) -> bytes:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    rows = [answer.columns, *answer.rows]
    if any(isinstance(value, str) and len(value) > MAX_CELL_CHARS for row in rows for value in row):
        raise ValueError(say("tables.long_cell", most=MAX_CELL_CHARS))
    book = Workbook(write_only=True)
    sheet: Any = book.create_sheet("Sheet1")

    def cell_for(value: Any) -> Any:
        if not isinstance(value, str) and not (isinstance(value, int) and abs(value) >= 10**15):  # Excel would round it
            return value
        cell = WriteOnlyCell(sheet, _NOT_IN_XML.sub("\ufffd", str(value)))
        cell.data_type = "s"  # whatever it starts with
        return cell

    for row in rows:
        sheet.append([cell_for(value) for value in row])
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()
