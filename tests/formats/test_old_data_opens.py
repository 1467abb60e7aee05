"""Each numbered folder holds a sample of every stored format. Add a folder when one changes; never edit one."""

import shutil
from pathlib import Path

import pytest

from surefoot import replay
from tests.helpers import restore_postgres

SAMPLES = sorted(path for path in Path(__file__).parent.iterdir() if path.name.isdigit())
pytestmark = pytest.mark.parametrize("sample", SAMPLES, ids=lambda path: path.name)


def test_threads_facts_and_runs(cli, sample, database):
    if database == "postgres":
        restore_postgres(sample / "postgres.sql.gz")
    else:
        shutil.copytree(sample, ".surefoot")
    facts = [fact for flags in ([], ["--expired"]) for fact in cli("memory", "list", "--json", *flags).json["facts"]]
    assert [fact["content"] for fact in facts] == ["我住在杭州"]
    waiting, scored = cli("runs", "list", "--json").json["runs"]
    assert (waiting["status"], scored["score"], "42" in cli("runs", "export").out) == ("waiting", 1, True)
    assert len(cli("runs", "show", waiting["id"], "--json").json["history"]) == 5
    cli("runs", "replay", scored["id"])
    assert "Ann" in cli("resume", "week1", "--approve").out
    assert "84" in cli("ask", "Double that", "--thread", "week1").out


def test_a_run_in_a_file(sample):
    replay(sample / "run.json").assert_same()


def test_experience_and_scored_runs(cli, sample):
    shutil.copytree(sample, "old")
    assert cli("ask", "Search the web for sources", "--experience", "old/experience", "--json").json["experience"]
    verified = cli("experience", "verify", "old/scored.jsonl", "--experience", "old/experience", "--json").json
    assert list(verified["documents"][0]["runs"].values()) == ["success"]
    assert len(cli("experience", "show", "web_research", "--experience", "old/experience", "--json").json["runs"]) == 4
    assert cli("eval", "tasks", "old/tasks.jsonl", "--out", "old/scored.jsonl", "--json").json["resumed"] == 1
