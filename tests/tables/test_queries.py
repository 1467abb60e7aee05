"""SQL only reads, stays within its limits, and is cited."""

import json
from pathlib import Path

import pytest

from surefoot import InputError, build_agent
from surefoot.testing import ScriptedModel, call
from tests.helpers import ask, write
from tests.tables.helpers import answer, as_xlsx, calls

pytestmark = pytest.mark.thorough
SALES = "Region,Unit price\nNorth,5\nSouth,7\nNorth,1\n"


@pytest.fixture(autouse=True)
def _sales(_isolated):
    write("data/sales.csv", SALES)


def test_nothing_but_a_select_runs():
    statements = [
        "DELETE FROM sales",
        "ATTACH 'other.db' AS other",
        "VACUUM INTO 'copy.db'",
        "PRAGMA query_only = 0",
        "CREATE TEMP TABLE x (a)",
        "SELECT 1; DROP TABLE sales",
        "SELECT load_extension('x')",
        "SELECT * FROM pragma_database_list",
        "SELECT * FROM surefoot_files",
    ]
    *results, count = calls([call("query_tables", sql=sql) for sql in [*statements, "SELECT count(*) FROM sales"]])
    assert [result[:6] for result in results] == ["Error:"] * len(statements)
    assert json.loads(count)["rows"] == [[3]]
    assert not list(Path().glob("*.db"))


def test_the_limits_on_time_memory_and_rows(monkeypatch):
    monkeypatch.setattr("surefoot.stores.tables.querying.SECONDS", 1)
    monkeypatch.setattr("surefoot.stores.tables.querying.MAX_MEMORY_BYTES", 20_000_000)
    endless = "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c) SELECT {} FROM c"
    parts = [endless.format("count(*)"), endless.format("randomblob(999999) || n") + " ORDER BY 1", endless.format("n")]
    slow, large, many = calls([call("query_tables", sql=sql) for sql in parts])
    assert "more than 1 s" in slow
    assert "more than 20 MB" in large
    assert len(json.loads(many)["rows"]) == 200
    assert "Only the first 200" in many


@pytest.mark.parametrize(
    "sql", ["SELECT price FROM sales", 'SELECT * FROM sales WHERE "Regoin" = 1', "SELECT * FROM sale"]
)
def test_an_error_names_the_columns(sql):
    assert '"sales" ("Region", "Unit price")' in calls(call("query_tables", sql=sql))[0]


def test_dividing_whole_numbers_is_pointed_out():
    assert "remainder" in answer('SELECT sum("Unit price") / count(*) FROM sales')[1]
    assert answer("SELECT 'a/\"b\"', 7 / 2.0") == ([['a/"b"', 3.5]], "")


def test_the_list_shows_columns_types_values_and_what_is_broken():
    write("data/broken.xlsx", "no workbook")
    write("data/old/Sales.csv", "a,a,\n1,2,x\n")
    (listed,) = calls(call("list_tables"))
    assert "\"Region\" TEXT: 'North', 'South'\n  \"Unit price\" INTEGER: 5, 7, 1" in listed
    assert '"Sales_2" (1 rows, from old/Sales.csv)' in listed
    assert "broken.xlsx could not be read" in listed


def test_an_answer_cites_the_file_the_sheet_and_the_query():
    write("data/book.xlsx", as_xlsx([["Region", "Boss"], ["North", "Ann"]], title="May"))
    sql = "SELECT Boss, count(*) FROM sales JOIN book USING (Region)"
    script = [call("query_tables", sql="SELECT nothing"), call("query_tables", sql=sql), "Ann has 2."]
    assert ask(build_agent(ScriptedModel(script), [], tables="data"))["citations"] == [
        {"n": 1, "source": "book.xlsx", "sheet": "May", "quote": sql, "query": sql},
        {"n": 2, "source": "sales.csv", "quote": sql, "query": sql},
    ]


def test_a_file_is_loaded_once_until_it_changes(cli, monkeypatch):
    question = ("ask", "What is the total unit price by region?", "--tables", "data")
    done = cli(*question)
    assert "North: 6\nSouth: 7" in done.out
    assert '[1] sales.csv  "SELECT' in done.out
    with monkeypatch.context() as patch:
        patch.setattr("surefoot.stores.tables.catalog._load", None)
        assert "North: 6" in cli(*question).out
    write("data/sales.csv", SALES.replace("5", "8"))
    assert "North: 9" in cli(*question).out


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("How many rows does sales have?", "\n3"),
        ("各地区的金额合计是多少？", "华北: 30000"),
        ("What is the total unit price in the North?", "I can only"),
        ("What is the total unit price above 4?", "I can only"),
        ("华北的金额合计是多少？", "只能"),
    ],
)
def test_offline_the_rules_count_and_total_or_say_that_they_cannot(question, said):
    write("data/销售.csv", "地区,金额\n华北,1万\n华南,5\n华北,2万\n")
    assert said in ask(build_agent(None, [], tables="data"), question)["answer"]


def test_a_folder_that_is_not_there():
    with pytest.raises(InputError, match="tables folder"):
        build_agent(tables="nowhere")
