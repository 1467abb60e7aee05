"""`save_table` and `plot` write new files inside one folder, and the report lists them."""

import csv
import json
from pathlib import Path

import openpyxl
import pytest
from fastapi.testclient import TestClient

from surefoot import InputError, build_agent
from surefoot.testing import ScriptedModel, call
from surefoot.ui import create_app
from tests.helpers import ask, outcomes, write
from tests.server import calling
from tests.tables.helpers import as_csv
from tests.ui.serving import events, request

pytestmark = pytest.mark.thorough
ALL = "SELECT * FROM t"
TEXTS = ["=1+1", "+cmd", "-2+3", "@SUM(A1)", "华北", "#N/A", "$x^{2$"]


@pytest.fixture(autouse=True)
def _table(_isolated):
    write("data/t.csv", as_csv([["=Name", "Code", "n"], *([text, "007", -n] for n, text in enumerate(TEXTS))]))


def agent_making(*script, **options):
    return build_agent(ScriptedModel([*script, "I have saved it."]), [], tables="data", files="out", **options)


def test_a_users_text_is_never_a_formula():
    report = ask(
        agent_making(call("save_table", sql=ALL, name="a"), call("save_table", sql=ALL, name="表.XLSX"), careful=True)
    )
    assert report["files"] == [str(Path("out", name).resolve()) for name in ("a.csv", "表.xlsx")]
    assert len(report["effects"]) == 2
    assert report["unfinished"] == []

    rows = list(csv.reader(Path("out/a.csv").read_text(encoding="utf-8-sig").splitlines()))
    assert [row[0] for row in rows] == ["'=Name", *(f"'{text}" for text in TEXTS[:4]), *TEXTS[4:]]
    assert rows[2][1:] == ["007", "-1"]
    sheet = openpyxl.load_workbook("out/表.xlsx").active
    assert [(cell.value, cell.data_type) for cell in sheet["A"]] == [(text, "s") for text in ["=Name", *TEXTS]]
    assert [cell.value for cell in sheet[3]][1:] == ["007", -1]


def test_nothing_is_overwritten_and_nothing_is_written_outside():
    write("out/a.csv", "mine")
    Path("out/a-2.csv").symlink_to(Path("elsewhere.csv").resolve())
    names = ["../b.csv", "/b.csv", "sub/b.csv", "..\\b.csv", ".env", "b.py", "nul.csv", "", "b\n.csv", "a.csv"]
    report = ask(agent_making([call("save_table", sql=ALL, name=name) for name in names]))
    assert outcomes(report) == ["error"] * 9 + ["ok"]
    assert Path("out/a.csv").read_text() == "mine"
    assert sorted(str(path) for path in Path().rglob("*.csv")) == [
        "data/t.csv",
        "out/a-2.csv",
        "out/a-3.csv",
        "out/a.csv",
    ]


def test_charts_of_each_kind_and_rows_that_make_none():
    sql = 'SELECT "=Name", n, 2 * n FROM t'
    script = [call("plot", sql=sql, kind=kind, name=kind) for kind in ("bar", "line", "scatter")]
    script += [call("plot", sql=each, kind="bar", name="no") for each in (ALL, "SELECT n FROM t", f"{sql} WHERE 0")]
    report = ask(agent_making(script))
    assert outcomes(report) == ["ok"] * 3 + ["error"] * 3
    assert {Path(path).read_bytes()[:4] for path in report["files"]} == {b"\x89PNG"}


def test_a_missing_font_is_said(monkeypatch):
    monkeypatch.setattr("matplotlib.font_manager.findSystemFonts", list)
    report = ask(agent_making(call("plot", sql='SELECT "=Name", n FROM t', kind="bar", name="c")))
    assert "No installed font has 北华" in json.loads(report["calls"][0]["result"])["notes"][0]


def test_a_file_that_code_has_saved_is_listed_too():
    report = ask(agent_making(call("run_python", code=f"save_table({ALL!r}, 'a')['rows']"), code=True))
    assert report["calls"][0]["result"] == "7"
    assert [Path(path).name for path in report["files"]] == ["a.csv"]
    assert report["citations"][0]["query"] == ALL


def test_the_command_line_prints_the_paths(cli, server):
    server.play(calling("save_table", sql=ALL, name="a.csv"), "Saved.")
    done = cli("ask", "Save it.", "--live", "--base-url", server.url, "--tables", "data", "--files", "out")
    assert f"Files:\n{Path('out/a.csv').resolve()}\n" in done.out
    with pytest.raises(InputError, match="need tables="):
        build_agent(files="out")


def test_only_its_user_can_download_it(monkeypatch):
    tokens = {"ann": "a" * 32, "bo": "b" * 32}
    monkeypatch.setenv("SUREFOOT_TOKENS", ",".join(map(":".join, tokens.items())))
    app = create_app(agent_making(call("save_table", sql=ALL, name="表.csv")))
    ann, bo = (
        TestClient(app, "http://localhost", headers={"Authorization": f"Bearer {each}"}) for each in tokens.values()
    )
    report = events(ann.post("/agent", json=request("Save it.")))[-1]["result"]
    address = f"/runs/{report['run_id']}/files/0"
    got = ann.get(address)
    assert "华北" in got.text
    assert got.headers["content-disposition"].startswith("attachment")
    assert bo.get(address).status_code == ann.get(address[:-1] + "1").status_code == 404
