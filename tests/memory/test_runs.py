import os
import sqlite3
from pathlib import Path

from langgraph.checkpoint.memory import InMemorySaver

from surefoot import build_agent, open_runs, save_run
from surefoot.testing import ScriptedModel, call
from tests.helpers import KEY, question, thread
from tests.server import Reply


def stored_text():
    if url := os.environ.get("SUREFOOT_DATABASE_URL"):
        import psycopg

        with psycopg.connect(url) as connection:
            return "".join(
                row[0] for row in connection.execute("SELECT value::text FROM store WHERE prefix NOT LIKE '%facts'")
            )
    return "".join(row[0].decode() for row in sqlite3.connect(".surefoot/runs.db").execute("SELECT value FROM store"))


def test_every_run_is_saved_with_what_was_recalled(database, cli):
    cli("memory", "set", "--id", "name", "--content", "I am Ann", "--confirmed")
    report = cli("ask", "Where do I keep my API key?", "--json").json
    cli("ask", "Read missing.md", "--max-turns", 1, status=1)
    assert [run["status"] for run in cli("runs", "list", "--json").json["runs"]] == ["stopped", "completed"]
    assert cli("runs", "show", "last", "--json").json["settings"] == {"max_turns": 1}
    assert cli("runs", "show", report["run_id"][:6], "--json").json["report"] == report
    assert all(words in cli("runs", "show", report["run_id"]).out for words in ("I am Ann", "[1] setup.md", "guard"))
    cli("runs", "delete", "last")
    assert cli("runs", "delete", "--all", "--json").json == {"deleted": [report["run_id"]]}
    assert (stored_text(), "no run" in cli.refuses("runs", "show", "last")) == ("", True)


def test_tokens_are_totalled_and_no_key_is_kept(database, cli, server, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    server.play(Reply("Hello.", usage=(100, 7)))
    for _ in range(2):
        cli("ask", f"Is {KEY} a good key?", "--live", "--base-url", server.url)
    listing = cli("runs", "list", "--json").json
    assert (listing["input_tokens"], listing["output_tokens"]) == (200, 14)
    assert not any(KEY.encode() in file.read_bytes() for file in Path(".surefoot").glob("*.db*"))


def test_no_save_stores_nothing(cli):
    cli("ask", "1 + 1", "--no-save")
    assert not list(Path().iterdir())


def test_nothing_is_stored_twice_yet_each_run_has_its_history(database):
    result, answer = "A long result. " * 20, "§1 is a long answer, which stands in the report too. " * 9

    def look() -> str:
        """Look around with great care."""
        return result

    agent = build_agent(
        ScriptedModel([call("look"), answer, "Second.", "Third."]), [look], checkpointer=InMemorySaver()
    )
    states = [agent.invoke(question(), thread()) for _ in range(3)]
    ids = [save_run(agent, state) for state in states]
    assert [stored_text().count(text) for text in (result, "with great care")] == [1, 1]
    assert stored_text().count(answer.strip()) == 2  # once more, for `runs list --text`
    runs = open_runs()
    assert runs.get(ids[0]).report == states[0]["report"]
    assert runs.get(ids[2]).history == states[1]["messages"]
    runs.delete(ids[0])
    assert [message.text for message in runs.get(ids[2]).history] == ["Go.", "Second."]
