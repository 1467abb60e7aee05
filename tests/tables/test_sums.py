"""One table, saved in many ways, gives the same sums. Where that is in doubt, the result says so."""

import datetime
import zipfile
from io import BytesIO

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from surefoot.testing import call
from tests.helpers import write
from tests.tables.helpers import answer, as_csv, as_xlsx, calls

HEADER = ["Code", "Region", "Day", "Amount"]
ROWS = [
    ["007", "North", datetime.date(2024, 3, 1), 1234.5],
    ["012", "华南", datetime.date(2024, 3, 25), -80.25],
    ["340", "North", datetime.date(2024, 11, 2), 1250000.0],
    ["051", "华南", datetime.date(2024, 11, 30), 0.75],
]
BY_MONTH = "SELECT strftime('%m', Day), min(Code), count(*), sum(Amount) FROM t GROUP BY 1"
RIGHT = [["03", "007", 2, 1154.25], ["11", "051", 2, 1250000.75]]


def swapped(text):
    return text.translate(str.maketrans(",.", ".,"))


AMOUNTS = [
    str,
    "{:,.2f}".format,
    lambda x: swapped(f"{x:,.2f} €"),
    lambda x: f"{x:,.2f}".replace(",", "\u202f").replace(".", ",").replace("-", "−"),
    lambda x: f"CHF {x:,.2f}".replace(",", "'"),
    lambda x: f"(${-x:,.2f})" if x < 0 else f" ${x:,.2f} ",
    lambda x: f"{x / 10_000}万元" if x > 1000 else f"￥{x}",
    lambda x: f"{abs(x):.2f}" + "-" * (x < 0),
    lambda x: f"{x:.8E}",
]
DAYS = ["%Y-%m-%d", "%d.%m.%Y", "%m/%d/%Y", "%d/%m/%y", "%Y年%m月%d日", "%d %b %Y", "%B %d, %Y", "%Y/%m/%d 00:00"]
LAYOUTS = [
    lambda header, rows, total: [header, *rows],
    lambda header, rows, total: [["Sales 2024"], [], header, *rows, [], ["Source: the shop"]],
    lambda header, rows, total: [["Prepared by: Ana", "Department: Sales"], [], header, [], *rows[:2], [], *rows[2:]],
    lambda header, rows, total: [header, *rows, ["Total", "", "", total]],
    lambda header, rows, total: [header, ["合计", "", "", total], *rows],
    lambda header, rows, total: [header, *rows, [], ["", "", "", total]],
    lambda header, rows, total: [header, *rows[:2], header, *rows[2:]],
    lambda header, rows, total: [each for row in [header, *rows] for each in (row, [])],
    lambda header, rows, total: [header, [], ["Spring"], *rows[:2], [], ["Autumn"], *rows[2:]],
    lambda header, rows, total: [["", *row] for row in [[], header, *rows]],
]
SAVED = [
    lambda rows: ("t.csv", as_csv(rows).encode()),
    lambda rows: ("t.CSV", as_csv(rows, ";", "\r\n").encode("utf-8-sig")),
    lambda rows: ("t.tsv", as_csv(rows, "\t").encode("utf-16")),
    lambda rows: ("t.xlsx", as_xlsx(rows)),
]


def saved(amount, day, layout, save):
    rows = [[code, region, date.strftime(day), amount(value)] for code, region, date, value in ROWS]
    name, content = save(layout(HEADER, rows, amount(sum(row[3] for row in ROWS))))
    return content, name


@pytest.mark.thorough
@settings(max_examples=50)
@given(*map(st.sampled_from, (AMOUNTS, DAYS, LAYOUTS, SAVED)))
def test_any_way_of_saving_gives_the_same_sums(tmp_path_factory, monkeypatch, amount, day, layout, save):
    monkeypatch.chdir(tmp_path_factory.mktemp("case"))
    rows, notes = answer(BY_MONTH, *saved(amount, day, layout, save))
    assert rows == RIGHT
    assert "ambiguous" not in notes


@pytest.mark.thorough
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("amount", AMOUNTS)
@pytest.mark.parametrize("save", SAVED)
def test_every_layout_with_every_spelling(amount, layout, save):
    assert answer(BY_MONTH, *saved(amount, DAYS[AMOUNTS.index(amount) % len(DAYS)], layout, save))[0] == RIGHT


def test_a_workbooks_own_numbers_and_dates_are_never_in_doubt():
    assert answer(BY_MONTH, as_xlsx([HEADER, *ROWS]), "t.xlsx") == (RIGHT, "")
    assert answer("SELECT sum(a) FROM u", as_xlsx([["a", "b"], [1.234, "x"], [2.345, "y"]]), "u.xlsx") == (
        [[3.579]],
        "",
    )


def test_an_opendocument_sheet():
    def row(*cells):
        return f"<table:table-row>{''.join(cells)}</table:table-row>"

    text = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'.format
    number = '<table:table-cell office:value-type="float" office:value="{}"/>'.format
    names = " ".join(
        f'xmlns:{each}="urn:oasis:names:tc:opendocument:xmlns:{each}:1.0"' for each in ("office", "table", "text")
    )
    rows = row(text("Item"), text("Cost")) + row(text("pen"), number(1.5)) + row(text("ink"), number(2))
    sheet = f'<office:spreadsheet><table:table table:name="May">{rows}</table:table></office:spreadsheet>'
    with zipfile.ZipFile(file := BytesIO(), "w") as archive:
        archive.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        archive.writestr("META-INF/manifest.xml", "<manifest/>")
        archive.writestr(
            "content.xml",
            f"<office:document-content {names}><office:body>{sheet}</office:body></office:document-content>",
        )
    assert answer("SELECT sum(Cost) FROM t", file.getvalue(), "t.ods")[0] == [[3.5]]


@pytest.mark.parametrize(
    ("cells", "total", "note"),
    [
        (["1,234", "2,500"], 3734, "ambiguous"),
        (["1.234", "2.500"], 3.734, "ambiguous"),
        (["1.234", "2,5"], 1236.5, ""),
        (["1,234.5", "1.234,5"], 2469, "mixes decimal"),
        (["$5", "€7"], 12, "mixes units"),
        (["12%", "7.5 %"], 0.195, "fractions"),
        (["5", "n/a", "-", "", "7"], 12, ""),
        (["5", "6", "about 9", "7"], 18, "'about 9'"),
        (["1,23,456", "1亿"], 100_123_456, ""),
        (["0.1"] * 10, 1, ""),
    ],
)
def test_a_doubt_about_a_column_comes_with_its_sum(cells, total, note):
    rows, notes = answer(
        "SELECT sum(v) FROM t", as_csv([["k", "v"], *([f"k{n}", cell] for n, cell in enumerate(cells))])
    )
    assert rows == [[total]]
    assert note in notes
    assert bool(note) == bool(notes)


def test_day_and_month_that_could_be_either_way():
    assert "ambiguous" in answer("SELECT max(d) FROM t", "d,v\n03/04/2024,1\n05/06/2024,2\n")[1]
    assert answer("SELECT sum(v) FROM t")[1] == ""


@pytest.mark.parametrize(
    ("rows", "total", "note"),
    [
        ("a,1 b,2 Subtotal,3 c,4 d,5 Subtotal,9 Total,12", 12, "left out"),
        ("Shell,10 BP,20 Total,45 Eni,5", 80, "labelled as a total"),
        ("a,1 b,2 c,4 Everything,7", 14, "equals the sum"),
        ("a,1 b,2 c,3", 6, ""),
    ],
)
def test_total_rows(rows, total, note):
    found, notes = answer("SELECT sum(v) FROM t", "k,v\n" + rows.replace(" ", "\n"))
    assert found == [[total]]
    assert note in notes
    assert bool(note) == bool(notes)


def test_a_first_row_of_data_is_not_lost():
    rows, notes = answer("SELECT sum(column_2) FROM t", "pen,5\nink,7\n")
    assert rows == [[12]]
    assert "no names" in notes


def test_a_comma_without_quotes_is_noticed():
    assert "more cells" in answer("SELECT sum(v) FROM t", "k,v\na,5\nb,1,200\nc,7\nd,1\ne,2\n")[1]


def test_a_merged_amount_counts_once_and_a_merged_name_for_each_row():
    content = as_xlsx([["Team", "Who", "Budget"], ["A", "Ann", 100], [None, "Bo", None]], merged=["A2:A3", "C2:C3"])
    assert answer("SELECT Team, count(*), sum(Budget) FROM t GROUP BY 1", content, "t.xlsx")[0] == [["A", 2, 100]]


def test_text_is_not_added_up():
    write("data/t.csv", "k,v\na,12 kg\nb,3 kg\n")
    assert "'12 kg', which is no number" in calls(call("query_tables", sql="SELECT sum(v) FROM t"))[0]


def test_a_list_of_words_with_a_gap_stays_one_table():
    assert answer("SELECT count(*) FROM t", "name,city\nAnn,Oslo\nBo,Rome\n\nCy,Bern\nDi,Riga\n") == ([[4]], "")


@pytest.mark.parametrize(
    ("rows", "total", "note"),
    [
        ("全国,730/北京,110/天津,250/河北,370", 1460, "Line 2 equals"),
        ("a,11/b,25/All,36/c,5/d,8/All,13", 98, "Line 4, 7 equals"),
        ("East,30/a,10/b,20/West,70/c,30/d,40", 200, "Line 2, 5 equals"),
        ("a,11/b,25/Итого,36/c,5/d,8/Итого,13/Всего,49", 49, "left out"),
        ("a,100/b,400/其中：工业,300/c,550", 1350, "Line 4 is part"),
        ("a,1/b,2/Page 1 of 2//name,n/c,3/d,4", 10, ""),
        ("a,10/b,20/c,30/d,40/e,55", 155, ""),
    ],
)
def test_rows_that_only_their_numbers_or_their_place_give_away(rows, total, note):
    got, notes = answer("SELECT sum(n) FROM t", "name,n\n" + rows.replace("/", "\n"))
    assert (got, note in notes, bool(notes)) == ([[total]], True, bool(note))


def test_a_row_of_words_after_a_gap_is_no_header_if_it_shares_a_value():
    assert answer("SELECT count(*) FROM t", "who,team,n\nA,Ops,1\nB,Ops,2\n\nC,IT,open\nD,IT,4\nE,IT,5")[0] == [[5]]


def test_tables_side_by_side_lose_no_row():
    rows, notes = answer("SELECT count(part) FROM t", "area,n,,part,m\nN,10,,A,1\nS,20,,B,2\nTotal,30,,C,4")
    assert (rows, "side by side" in notes) == ([[3]], True)
