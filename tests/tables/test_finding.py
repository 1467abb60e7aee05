"""Each table is found once, with its caption and its whole header. Search, `read_file` and SQL all see that."""

import zipfile
from io import BytesIO
from pathlib import Path

import pytest

from surefoot import Retriever
from surefoot.stores.documents.paging import shown
from surefoot.testing import call
from tests.helpers import write
from tests.tables.helpers import answer, as_csv, as_xlsx, calls

pytestmark = pytest.mark.thorough


def stores(word, *numbers):
    return [[f"{word}{n}", *(number + n for number in numbers)] for n in range(60)]


def passage(name, content, query):
    write(f"data/{name}", content)
    return Retriever("data").search(query).hits[0]["text"]


@pytest.mark.parametrize(
    "note", [["Prepared by: Ana", "Department: Sales"], ["Prepared by", "Ana", "Department", "Sales"]]
)
def test_a_note_above_a_bold_header(note):
    content = as_xlsx([note, [], ["Store", "Staff", "Sales", "Returns"], *stores("shop", 1, 2, 3)], bold=[3])
    assert "| Store | Staff | Sales | Returns |\n| shop" in passage("t.xlsx", content, "shop57")
    assert answer("SELECT count(Returns) FROM t")[0] == [[60]]


@pytest.mark.parametrize(
    ("header", "name"),
    [
        ("Store,Staff,Results,\n,,Sales,Returns", "Results / Returns"),
        (",,2024,\nStore,Staff,Results,\n,,Sales,Returns", "Results / Returns"),
        ("Store,2024,,2025\n,Sales,Returns,Sales", "2024 / Returns"),
        (",2024,,2025\nStore,Sales,Returns,Sales", "2024 / Returns"),
        ("Store,Staff,Weight,Price\n,,kg,EUR", "Price / EUR"),
    ],
)
def test_a_header_of_several_rows(header, name):
    text = passage("t.csv", f"{header}\n{as_csv(stores('shop', 1, 2, 3))}", "shop57")
    assert all(part in text for part in name.split(" / "))
    assert answer(f'SELECT count(*), count("{name}") FROM t')[0] == [[60, 60]]


def test_three_merged_levels():
    header = [["Store", "2024", None, None], [None, "Sales", None, "Staff"], [None, "Net", "Gross", None]]
    content = as_xlsx([*header, *stores("shop", 1, 2, 3)], merged=["A1:A3", "B1:D1", "B2:C2", "D2:D3"])
    assert answer('SELECT min("2024 / Sales / Gross"), min("2024 / Staff") FROM t', content, "t.xlsx")[0] == [[2, 3]]


@pytest.mark.parametrize(("name", "save"), [("t.csv", as_csv), ("t.xlsx", as_xlsx)])
@pytest.mark.parametrize("gap", [[], [[]]])
def test_two_tables_of_one_shape_keep_their_own_titles(name, save, gap):
    header = ["Store", "Sales", "Returns"]
    rows = [["Spring 2025"], header, *stores("new", 1, 2), *gap, ["Spring 2024"], *gap, header, *stores("old", 500, 2)]
    for word, own, other in [("new57", "2025", "2024"), ("old57", "2024", "2025"), ("old0", "2024", "2025")]:
        text = passage(name, save(rows), word)
        assert f"Spring {own}" in text
        assert other not in text
    if name == "t.xlsx":
        assert "Spring 2024" in shown(Path("data", name)).page(2, 2000)
    assert '"t_2" (60 rows' in calls(call("list_tables"))[0].split("Spring 2024")[0]
    rows, notes = answer("SELECT min(Sales) FROM t_2")
    assert rows == [[500]]
    assert "2 tables" in notes


def test_a_windows_line_break_in_a_cell():
    content = as_xlsx([["Name", "Address"], ["Ann", "3 Elm Row_x000D_\nLeeds"]])
    assert "3 Elm Row Leeds" in passage("t.xlsx", content, "Leeds")
    assert answer("SELECT Address FROM t")[0] == [["3 Elm Row\nLeeds"]]


def test_styles_in_another_place():
    with zipfile.ZipFile(BytesIO(as_xlsx([["Item", "Cost"], ["pen", 5]], bold=[1]))) as old:
        parts = {name: old.read(name) for name in old.namelist()}
    with zipfile.ZipFile(file := BytesIO(), "w") as new:
        for name, xml in parts.items():
            new.writestr(name.replace("xl/styles", "styles"), xml.replace(b'Target="styles', b'Target="/styles'))
    assert "| pen | 5 |" in passage("t.xlsx", file.getvalue(), "pen")
