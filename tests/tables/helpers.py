import csv
import io
import json

import openpyxl
from openpyxl.styles import Font

from surefoot import build_agent
from surefoot.testing import ScriptedModel, call
from tests.helpers import ask, write


def as_csv(rows, separator=",", ending="\n"):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=ending).writerows(rows)
    return text.getvalue()


def as_xlsx(rows, bold=(), merged=(), title="Sheet1"):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.title = title
    for row in rows:
        book.active.append(row)
    for number in bold:
        for cell in book.active[number]:
            cell.font = Font(bold=True)
    for area in merged:
        book.active.merge_cells(area)
    book.save(file)
    return file.getvalue()


def calls(*script, **options):
    report = ask(build_agent(ScriptedModel([*script, "Done."]), [], tables="data", **options))
    return [each["result"] for each in report["calls"]]


def answer(sql, content=None, name="t.csv"):
    """The rows, and all the notes in one text."""
    if content is not None:
        write(f"data/{name}", content)
    (result,) = calls(call("query_tables", sql=sql))
    assert not result.startswith("Error"), result
    return json.loads(result)["rows"], " ".join(json.loads(result).get("notes", ()))
