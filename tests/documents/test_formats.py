"""Each kind of file is read as a person reads it, or what is missing is named."""

import datetime
import json
import zipfile
from pathlib import Path

import docx
import openpyxl
import pptx
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont

from surefoot import Retriever, build_agent, build_rag
from surefoot.errors import InputError, Notice
from surefoot.stores.documents.chunking import Chunking, chunks
from surefoot.stores.documents.paging import shown
from surefoot.stores.documents.readers.sheets import read_delimited
from surefoot.stores.documents.reading import read
from surefoot.testing import ScriptedModel, call
from surefoot.text.files import decode
from surefoot.text.records import read_values
from surefoot.text.terms import finder, query_terms, sentence_spans, terms
from surefoot.types.passages import place
from tests.documents.samples import pdf, saved, word_xml
from tests.helpers import ask, write


def texts(name, content):
    return [block.text for block in read(Path(write(name, content))).blocks if block.text]


def cited(name, content, question):
    write(f"docs/{name}", content)
    state = build_rag("docs").invoke({"question": question})
    return place(state["citations"][0]), state["citations"][0]["quote"], state["answer"]


def run(text, style=""):
    return f'<w:r><w:rPr>{style}</w:rPr><w:t xml:space="preserve">{text}</w:t></w:r>'


def paragraph(*runs, style=""):
    return f"<w:p><w:pPr>{style and f'<w:pStyle w:val={style!r}/>'}</w:pPr>{''.join(runs)}</w:p>"


UP, DOWN = '<w:vertAlign w:val="superscript"/>', '<w:vertAlign w:val="subscript"/>'
CELL = f"<w:tc>{paragraph(run('a'))}</w:tc>"
FIELD = (
    '<w:r><w:fldChar w:fldCharType="begin"><w:ffData>{}</w:ffData></w:fldChar></w:r>'
    '<w:r><w:fldChar w:fldCharType="end"/></w:r>'
)
SQUARE = "<m:sSup><m:e><m:r><m:t>r</m:t></m:r></m:e><m:sup><m:r><m:t>2</m:t></m:r></m:sup></m:sSup>"


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (paragraph(run("10"), run("-", UP), run("6", UP), run(" H"), run("2", DOWN), run("O")), ["10⁻⁶ H₂O"]),
        (paragraph(run("2"), run("n", UP), run(" on the 1"), run("st", UP)), ["2^n on the 1st"]),
        (paragraph(run("3"), "<w:r><w:noBreakHyphen/></w:r>", run("5")), ["3‑5"]),
        (paragraph(run("5 "), '<w:r><w:sym w:font="Symbol" w:char="F06D"/></w:r>', run("g")), ["5 μg"]),
        (paragraph(run("Pay "), run("nothing ", "<w:vanish/>"), run("9", "<w:strike/>"), run("8")), ["Pay ~~9~~8"]),
        (
            paragraph(f"<w:moveFrom>{run('x')}</w:moveFrom><w:ins>{run('y')}</w:ins><w:moveTo>{run('x')}</w:moveTo>"),
            ["yx"],
        ),
        (paragraph(run("5 "), run("m", '<w:rFonts w:ascii="Symbol"/>'), run("g")), ["5 μg"]),
        (paragraph(FIELD.format("<w:checkBox><w:checked/></w:checkBox>"), run(" Approved")), ["☑ Approved"]),
        (paragraph(run("Area "), f"<m:oMath>{SQUARE}</m:oMath>"), ["Area $r^{2}$"]),
        (f"<w:tbl><w:tr>{CELL}<w:sdt><w:sdtContent>{CELL}</w:sdtContent></w:sdt></w:tr></w:tbl>", ["| a | a |"]),
        (
            paragraph(run("a"), style="ListNumber") + paragraph(run("b")) + paragraph(run("c"), style="ListNumber"),
            ["1. a", "b", "2. c"],
        ),
    ],
    ids=[
        "raised",
        "raised words",
        "hyphen",
        "symbol",
        "hidden",
        "tracked",
        "font",
        "check box",
        "equation",
        "control",
        "list",
    ],
)
def test_word(body, expected):
    assert texts("a.docx", word_xml(body)) == expected


def test_a_word_files_title_and_margins():
    document = docx.Document()
    document.add_heading("Policy", 0)
    document.add_heading("Travel", 1)
    document.add_comment(document.add_paragraph("Take the train.").runs, "Or a bus?")
    document.sections[0].footer.paragraphs[0].text = "Valid until May"
    assert texts("docs/a.docx", saved(document))[3:] == ["Comment: Or a bus?", "Page footer: Valid until May"]
    assert Retriever("docs").search("train").hits[0]["title"] == "Policy > Travel"


def test_a_small_word_file_of_millions_of_paragraphs_is_refused(cli):
    with zipfile.ZipFile(write("docs/a.docx", b""), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", "<w:p/>" * 3_000_000)
    assert "limit of 2,000,000" in cli("docs", "index", "--docs", "docs", "--json").json["skipped"]["a.docx"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (pdf("Ask for reim-) Tj T* (bursement now"), "Ask for reimbursement now"),
        (pdf("An open-) Tj T* (domain task, open to any domain"), "An open-domain task, open to any domain"),
        (pdf("Use 10) Tj /F 8 Tf 4 Ts (6) Tj /F 12 Tf 0 Ts ( cells, 106 times"), "Use 10⁶ cells, 106 times"),
        (pdf("The o\x01ce is shut", glyph="/ffi"), "The office is shut"),
        (pdf("Form", field=("Name", "Ann Lee")), "Form Name: Ann Lee"),
    ],
    ids=["cut word", "hyphen", "exponent", "ligature", "form"],
)
def test_pdf(content, expected):
    assert " ".join(" ".join(texts("a.pdf", content)).split()) == expected


def test_nothing_is_passed_over_in_silence_in_python():
    files = {"scan.pdf": pdf("Rules of the gym.", "", "", "More."), "old.et": "x", "a.png": "x", "b.PNG": "x"}
    for name, content in files.items():
        write(f"docs/{name}", content)
    with pytest.warns(Notice) as warned:
        state = build_rag("docs").invoke({"question": "gym rules"})
    assert state["step_records"][0]["notice"].split("\n") == [str(each.message) for each in warned]
    for words in ("scan.pdf: no text was found on pages 2-3", "old.et: this format", "save it as .xlsx", "2 .png"):
        assert words in state["step_records"][0]["notice"]


ROWS = [["Part", "Price"], *([f"bolt{number}", str(number * 3)] for number in range(1, 900))]
TABLES = {
    "a.csv": "Price list\n\n" + "\n".join(map(";".join, ROWS)),
    "a.TSV": "\r\n".join(map("\t".join, ROWS)).encode("utf-16"),
    "a.md": "\n".join(map("|".join, [ROWS[0], ["-", "-"], *ROWS[1:]])),
    "a.html": "<table>" + "".join(f"<tr><td>{part}<td>{price}\n" for part, price in ROWS),
}


@pytest.mark.parametrize("name", TABLES)
def test_a_row_comes_with_its_header(name):
    _, quote, answer = cited(name, TABLES[name], "What is the price of bolt61?")
    assert (quote, answer.startswith("| Part | Price |\n")) == ("| bolt61 | 183 |", True)
    if name != "a.html":
        assert shown(Path("docs", name)).page(2).startswith("| Part | Price |\n")


def test_an_open_quote_in_a_table_is_named(cli):
    write("docs/a.csv", 'a,b\n1,"two\n3,4\n')
    assert "quote on line 2" in cli("docs", "index", "--docs", "docs").err


def test_a_workbook_shows_what_its_cells_show():
    book = openpyxl.Workbook()
    sheet = book.create_sheet("May")
    rows = [["Sales"], ["Team", "Seller", "Share", "Since"], ["North", "Ann", 0.07, datetime.date(2024, 3, 1)]]
    for row in [*rows, [None, "Bo", "=1+1", 12], [], ["City", "Rent"], ["Oslo", 0.1 + 0.2]]:
        sheet.append(row)
    sheet["C3"].number_format, sheet["D4"].number_format = "0%", "0000"
    sheet.merge_cells("A1:D1")
    sheet.merge_cells("A3:A4")
    with pytest.warns(Notice, match="1 formula"):
        assert cited("a.xlsx", saved(book), "Oslo rent")[::2] == (
            "a.xlsx sheet May row 7",
            "| City | Rent |\n| Oslo | 0.3 | [1]",
        )
    agent = build_agent(
        ScriptedModel([call("read_file", path="a.xlsx"), "Done."]), docs=Retriever("docs"), allow=["read_file"]
    )
    assert ask(agent, "Read it.")["status"] == "completed"
    text = shown(Path("docs/a.xlsx")).page(1)
    assert "[sheet May]\nSales\n" in text
    assert "| North | Ann | 7% | 2024-03-01 |\n| North | Bo |  | 0012 |" in text


@pytest.mark.parametrize(
    ("rows", "header"),
    [
        ([["Account", 123], ["Period", "May"], [], ["Day", "Payee", "Debit"], [1, "Bo", 5]], "| Day | Payee | Debit |"),
        ([["A", "B"], ["x", 1], [], ["Staff"], ["C", "D"], ["y", 2]], "Staff\n| C | D |"),
        ([["A", "B"], ["x", 1], [], ["C", 2024], ["y", 2]], "| A | B |\n| C | 2024 |"),
        ([["A", "B"], ["x", 1], [], ["y", 2], ["z", 3]], "| A | B |"),
    ],
)
def test_the_header_of_a_sheets_last_row(rows, header):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    assert read(Path(write("a.xlsx", saved(book)))).blocks[-1].header == header


def test_a_cells_currency_and_its_raised_digits():
    book = openpyxl.Workbook()
    book.active.append([5, CellRichText("10", TextBlock(InlineFont(vertAlign="superscript"), "6"))])
    book.active["A1"].number_format = "[$HK$-C04]#,##0"
    assert texts("a.xlsx", saved(book)) == ["| HK$5 | 10⁶ |"]


def test_a_citation_names_the_slide():
    deck = pptx.Presentation()
    slides = [deck.slides.add_slide(deck.slide_layouts[1]) for _ in range(3)]
    slides[0].shapes.title.text = "Welcome"
    slides[2].placeholders[1].text = "Dilute to 10"
    exponent = slides[2].placeholders[1].text_frame.paragraphs[0].add_run()
    exponent.text = "6"
    exponent.font._element.set("baseline", "30000")
    slides[2].notes_slide.notes_text_frame.text = "Mention the gloves."
    with pytest.warns(Notice, match="no text was found on slide 2"):
        where, _, answer = cited("a.pptx", saved(deck), "gloves")
    assert (where, "Dilute to 10⁶" in answer) == ("a.pptx slide 3", True)


def test_notebooks_and_code():
    outputs = [{"output_type": "display_data", "data": {"image/png": "AAAA", "text/plain": ["0.93"]}}]
    cells = [
        {"cell_type": "markdown", "source": ["# Fit"]},
        {"cell_type": "code", "source": "accuracy()", "outputs": outputs},
    ]
    assert cited("a.ipynb", json.dumps({"cells": cells}), "accuracy")[::2] == (
        "a.ipynb cell 2",
        "accuracy()\nOutput: 0.93 [1]",
    )
    assert cited("app/__init__.py", "# Settings\nRETRY_LIMIT = 7\n", "retry limit")[0] == "app/__init__.py:1-2"


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.html", "<nav><a href=a>Home</a><h1>Gym</h1><p>Opens at six.", ["Home", "Gym", "Opens at six."]),
        ("a.html", "<nav><a href=a>Home</a></nav><p>10<sup>6</sup><!-- no --> cells</p>", ["10⁶ cells"]),
        ("a.html", "<ol start=3><li>Stir<li><p>Wait</ol></body></html><p>Late", ["3. Stir", "4. Wait", "Late"]),
        ("a.md", f"See ![plan](data:image/png;base64,{'A' * 9000}).", ["See ![plan](data:image/png;base64,…)."]),
        ("a.md", "#标题\n```\n# code\n\nmore\n```\n<!--\nsecret\n-->", ["标题", "```\n# code\n\nmore\n```"]),
        ("a.html", "<input type=checkbox checked>Yes <math><mfrac><mn>1</mn><mn>2</mn></mfrac></math>", ["☑ Yes 1/2"]),
        (
            "a.md",
            "---\nlayout: post\nNote: we close on Friday\n---\n|a|\n|-|\n|1|2|",
            ["Note: we close on Friday", "| a |", "| 1\\|2 |"],
        ),
        ("a.rst", "=====\nRules\n=====\n\nNo dogs.\n--------\n", ["Rules", "No dogs."]),
    ],
    ids=["open nav", "menu", "list", "picture", "markdown", "form", "front matter", "underlined"],
)
def test_markup(name, content, expected):
    assert texts(name, content) == expected


def test_a_heading_with_no_body_is_found():
    assert cited("a.md", "# Notes\n\n## Closed on Mondays\n\n## Prices\n\nFree.", "closed Mondays")[0] == "a.md:3"


@pytest.mark.parametrize(
    ("text", "question"),
    [
        ("訪客憑證過期後，請到櫃檯重新申請。", "访客凭证过期怎么办"),
        ("访客凭证过期后请重新申请。", "訪客憑證過期怎麼辦"),
    ],
)
def test_simplified_and_traditional_chinese_find_each_other(text, question):
    assert cited("a.txt", text, question)[1] == text


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("会議室の予約は総務部に連絡してください。", "shift_jis"),
        ("회의실 예약은 총무팀에 문의하세요.", "euc-kr"),
        ("Сотрудники получают пропуск на проходной.", "cp1251"),
        ("Pracownicy mają prawo do dwudziestu sześciu dni urlopu, również w święta.", "cp1250"),
        ("Pracownicy mają śniadanie w środę, a książki są dostępne.", "iso8859-2"),
        ("An English line.\n" * 3000 + "请联系前台。", "gbk"),
        ("\x1b[31mfailed\x1b[0m", "ascii"),
    ],
    ids=lambda value: value[:9],
)
def test_encodings(text, encoding):
    assert decode(text.encode(encoding)) == text


@given(st.text(st.characters(categories=["L", "N", "P", "S", "Zs"]), max_size=30))
def test_utf8_is_never_taken_for_anything_else(text):
    assert decode(text.encode()) == text


def test_a_stray_nul_does_not_make_it_utf16():
    assert decode("Name,City\nAnn\0,Zürich\nBo,Oslo\n".encode()) == "Name,City\nAnn,Zürich\nBo,Oslo\n"


def test_a_header_of_two_rows_and_a_list_of_one_column():
    *_, row = read_delimited("Who,,Sales,\nName,City,May,June\nAnn,Oslo,1,2")
    assert row.header == "| Who | Who | Sales | Sales |\n| Name | City | May | June |"
    assert texts("a.csv", "Name\nAnn\nLee, Bo\nCy\nDi")[2] == "| Lee, Bo |"


def test_json_edited_by_hand():
    assert read_values(Path(write("a.json", '// mine\n{"url": "http://a//b", /* x */ "b": [1,],}'))) == [
        {"url": "http://a//b", "b": [1]}
    ]
    with pytest.raises(ValueError, match="line 3"):
        read_values(Path(write("a.json", '// mine\n{"a": 1,\n"b" 2}')))


CELLS = st.text("ab 中1.", min_size=1, max_size=40).map(lambda text: "x" + " ".join(text.split()))


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=12), st.integers(20, 200))
def test_every_chunk_of_a_table_has_the_header_and_no_cell_is_lost(rows, size):
    found = chunks("a.csv", list(read_delimited("\n".join(map(",".join, [("K", "V"), *rows])))), Chunking(size))
    bodies = [chunk["text"].split("\n", 1) for chunk in found]
    assert {header for header, _ in bodies} == {"| K | V |"}
    assert "".join("".join(body for _, body in bodies).replace("|", " ").split()) == "".join(
        "".join(map("".join, rows)).split()
    )


@given(st.text(max_size=60) | st.text("a.B 。\n中後⁶1-", max_size=60))
def test_terms_are_single_tokens_and_sentences_cover_the_text(text):
    assert all(term.split() == [term] for term in [*terms(text), *query_terms(text)])
    assert finder([*terms(text), "zzz"])(text) <= set(terms(text))
    assert terms(f" {text} ") == terms(text)
    assert "".join(text[start:end] for start, end in sentence_spans(text)) == text


def test_json_lines_may_hold_comments_and_an_error_names_its_own_line():
    lines = '// cases\n{"a": 1} // one\n# two\n{"a": "//2", /* x */ }\n{"a": 3}\n'
    assert read_values(Path(write("a.jsonl", lines))) == [{"a": 1}, {"a": "//2"}, {"a": 3}]
    with pytest.raises(InputError, match="line 6"):
        read_values(Path(write("a.jsonl", lines + '{"a" 4}\n{"a": 5}')))


@pytest.mark.parametrize(
    ("question", "page"), [("API key 放在哪里？", "setup.zh.md"), ("Where is my API key?", "setup.md")]
)
def test_the_offline_rules_quote_a_page_in_the_questions_language(question, page, cli):
    assert json.loads(cli("ask", question, "--json").out)["citations"][0]["source"] == page
