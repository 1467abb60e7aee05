"""`runs list` with filters, `runs stats`, and the same list on the page."""

import shutil
import time
from datetime import UTC, datetime

import pytest
from fastapi.testclient import TestClient
from langgraph.checkpoint.memory import InMemorySaver

from surefoot import Stop, ToolPolicy, build_agent, open_runs, open_store, save_run
from surefoot.stores.items import namespace
from surefoot.testing import ScriptedModel, call
from surefoot.ui import create_app
from tests.helpers import FAST, ROOT, question
from tests.ui.serving import events, request
from tests.ui.test_service import TOKENS


def look_up(order: int) -> str:
    if order == 0:
        raise ValueError("Warehouse 100% closed")
    return "fine"


def refund(order: int) -> str:
    raise TimeoutError


def saved(text, script, user="default", **options):
    policies, prices = {"look_up": ToolPolicy(idempotent=True)}, {"scripted": {"input": 1, "output": 1}}
    agent = build_agent(
        ScriptedModel(script), [look_up, refund], policies=policies, prices=prices, limits=FAST, **options
    )
    return save_run(agent, agent.invoke(question(text), {"configurable": {"user_id": user}}))


def changed(run_id, user="default", **fields):
    store = open_store(name="runs")
    store.put(namespace(user, "runs"), run_id, open_runs(user=user).entry(run_id) | fields)


@pytest.fixture
def runs(database):
    stop = [lambda call, run: Stop("No.", reason="policy")]
    ids = {
        "fine": saved("Look at order 1.", [call("look_up", order=1), "It is fine."]),
        "error": saved("Look at order 0.", [call("look_up", order=0), "仓库关门了。"], "Ann.Lee"),
        "unknown": saved("Refund 2.", [call("look_up", order=2), call("refund", order=2), "I cannot tell."], "bo"),
        "stopped": saved("Refund 3.", [call("refund", order=3)], "bo", call_guards=stop),
        "flagged": saved("Refund 4.", ["I have refunded order 4."] * 2, careful=True),
        "scored": saved("Hello.", ["Go away."]),
    }
    open_runs().score(ids["scored"], 0)
    changed(ids["fine"], saved_at="2026-03-01T23:30:00+00:00")
    return ids


def test_each_filter_finds_its_runs_among_all_users(cli, runs, monkeypatch):
    def found(*flags):
        listed = cli("runs", "list", *flags, "--json").json["runs"]
        return " ".join(name for name, run_id in runs.items() if any(run["id"] == run_id for run in listed))

    assert found() == "fine flagged scored"
    assert found("--all-users") == " ".join(runs)
    assert found("--failed") == "error unknown stopped flagged scored"
    assert found("--failed", "--user", "Ann.Lee") == "error"
    assert found("--status", "STOPPED") == found("--stop-reason", "policy") == "stopped"
    assert found("--tool", "look_up") == "fine error unknown"
    assert found("--outcome", "unknown") == "unknown"
    assert found("--tool", "look_up", "--outcome", "unknown") == ""
    assert found("--flagged") == "flagged"
    assert found("--max-score", 0) == "scored"
    assert found("--min-score", 0.5) == ""
    assert found("--text", "100%  CLOSED") == found("--text", "仓库") == "error"
    assert found("--text", "' OR 1=1 --") == found("--text", "o_der") == ""
    assert found("--until", "2026-03-02") == found("--until", "1h") == "fine"
    assert found("--since", "1h", "--tool", "look_up") == "error unknown"
    assert found("--all-users", "--limit", 1) == "scored"

    listed = cli("runs", "list", "--failed").out
    assert all(words in listed for words in ("Ann.Lee", "look_up: error", "flagged claim", "policy"))
    assert "Other users have 3 more" in cli("runs", "list").err
    assert "Look at order 0." in cli("runs", "show", runs["error"][:8]).out

    cli("runs", "delete", runs["error"], "--user", "Ann.Lee")
    assert found("--outcome", "error") == found("--text", "仓库") == ""


def test_stats_say_what_fails_most_and_what_each_local_day_cost(cli, runs, monkeypatch):
    saved("Look at order 0 again.", [call("look_up", order=0), "Closed."])
    with monkeypatch.context() as zone:
        zone.setenv("TZ", "IST-5:30")
        time.tzset()
        stats = cli("runs", "stats", "--json").json
    time.tzset()

    assert (stats["count"], stats["failed"]) == (7, 6)
    assert stats["failures"][0] == {"tool": "look_up", "outcome": "error", "runs": 2}
    assert len(stats["failures"]) == 5
    assert (stats["days"][-1]["day"], stats["days"][-1]["count"]) == ("2026-03-02", 1)
    assert sum(day["cost"] for day in stats["days"]) == pytest.approx(
        cli("runs", "list", "--all-users", "--json").json["cost"]
    )
    assert {tool["tool"]: (tool["calls"], tool["failed"]) for tool in stats["tools"]} == {
        "look_up": (4, 2),
        "refund": (1, 1),
    }
    assert cli("runs", "stats", "--user", "bo", "--json").json["statuses"] == {"completed": 1, "stopped": 1}
    assert "最常见的失败" in cli("runs", "stats", "--lang", "zh").out


@pytest.mark.parametrize(
    ("flags", "said"),
    [(["--status", "failed"], "completed, stopped"), (["--since", "last week"], "7d"), (["--max-score", 50], "0 to 1")],
)
def test_a_bad_filter_is_an_error_and_not_an_empty_list(cli, flags, said):
    assert said in cli.refuses("runs", "list", *flags)


@pytest.mark.parametrize("release", ["1", "2", "3"])
def test_runs_of_earlier_releases_are_found_and_stay_whole(cli, tmp_path, release):
    (tmp_path / ".surefoot").mkdir()
    shutil.copy(ROOT / "tests" / "formats" / release / "runs.db", tmp_path / ".surefoot")
    before = {entry["id"]: open_runs().get(entry["id"]).as_json() for entry in open_runs().entries()}
    tool = next(call["tool"] for run in before.values() for call in run["report"]["calls"])
    using = {name for name, run in before.items() if any(call["tool"] == tool for call in run["report"]["calls"])}

    found = cli("runs", "list", "--tool", tool, "--user", "default", "--json").json["runs"]

    assert {run["id"] for run in found} == using
    assert {name: open_runs().get(name).as_json() for name in before} == before


@pytest.mark.parametrize("in_memory", [True, False])
def test_the_page_lists_only_its_users_runs(in_memory, database, monkeypatch):
    monkeypatch.setenv("SUREFOOT_TOKENS", ",".join(f"{name}:{token}" for name, token in TOKENS.items()))
    app = create_app(build_agent(checkpointer=InMemorySaver()), runs=None if in_memory else open_store(name="runs"))
    ann, bo = (
        TestClient(app, "http://localhost", headers={"Authorization": f"Bearer {TOKENS[name]}"}) for name in TOKENS
    )
    events(ann.post("/agent", json=request("What is 1 / 0?")))
    events(bo.post("/agent", json=request("What is 2 / 0?")))

    (run,) = ann.get("/runs", params={"failed": True, "since": f"{datetime.now(UTC).year - 1}-01-01"}).json()["runs"]

    assert (run["question"], run["thread_id"]) == ("What is 1 / 0?", "t")
    assert run["ending"]["zh"] == "已完成；calculator：出错"
    assert ann.get("/runs", params={"text": "2 / 0"}).json()["count"] == 0
    assert ann.get("/runs", params={"user": "bo"}).status_code == 422
    assert ann.get("/runs", params={"since": "soon"}).status_code == 422


def test_saving_a_run_takes_no_more_steps_in_a_large_database():
    entry, store = open_runs().entry(saved("Look.", [call("look_up", order=1), "Fine."])), open_store(name="runs")

    def steps_to_save(name):
        steps = []
        store.conn.set_progress_handler(lambda: steps.append(1), 1)
        store.put(namespace("default", "runs"), name, entry)
        return len(steps)

    first, *_, last = (steps_to_save(f"run-{number}") for number in range(200))
    assert last < 1.5 * first


def test_a_new_database_has_no_runs(cli, database):
    assert cli("runs", "stats", "--json").json["count"] == 0


@pytest.mark.parametrize("database", [pytest.param("postgres", marks=pytest.mark.postgres)], indirect=True)
def test_a_database_of_a_later_release_is_not_searched(cli, database):
    with open_store(name="runs").conn.connection() as connection:
        connection.execute("INSERT INTO surefoot_format VALUES (99)")
    assert "newer Surefoot" in cli.refuses("runs", "stats")


def test_a_search_names_a_database_that_is_down_without_its_password(cli, monkeypatch):
    pytest.importorskip("psycopg")
    monkeypatch.setenv("SUREFOOT_DATABASE_URL", "postgresql://ann:pw%zz@127.0.0.1:1/none")
    said = cli.refuses("runs", "stats")
    assert "SUREFOOT_DATABASE_URL" in said
    assert "pw%" not in said
