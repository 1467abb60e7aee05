import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from surefoot import Facts, open_runs, open_store
from tests.helpers import start, wait_for, write

posix = pytest.mark.skipif(os.name == "nt", reason="needs POSIX")
pytestmark = pytest.mark.thorough
WRITERS = """
import multiprocessing, sys
from surefoot import Facts, build_agent, open_store, open_threads, save_run

def work(name, rounds):
    agent, facts = build_agent(None, [], checkpointer=open_threads()), Facts(open_store())
    for n in range(rounds):
        facts.set(f"{name}-{n}", "x" * 1500)
        save_run(agent, agent.invoke({"messages": [("user", "hello")]}, {"configurable": {"thread_id": name}}))
        print(n, flush=True)

if sys.argv[1] == "alone":
    work("alone", 10**6)
workers = [multiprocessing.get_context("fork").Process(target=work, args=(f"w{n}", 5)) for n in range(8)]
[worker.start() for worker in workers]
[worker.join() for worker in workers]
"""


@posix
def test_eight_processes_write_at_once(database, cli):
    done = subprocess.run([sys.executable, "-c", WRITERS, "together"], capture_output=True, text=True, check=True)
    assert (done.stderr, len(Facts(open_store()).list()), len(open_runs().entries())) == ("", 40, 40)
    assert len(cli("threads", "show", "w3", "--json").json["messages"]) == 10


def test_a_kill_in_mid_write_loses_nothing_that_was_done(database, cli):
    with subprocess.Popen([sys.executable, "-c", WRITERS, "alone"], stdout=subprocess.PIPE, text=True) as process:
        wait_for(lambda: process.stdout.readline() == "9\n")
        process.kill()
    runs = open_runs()
    assert len([runs.get(entry["id"]) for entry in runs.entries()]) >= 10 <= len(Facts(open_store()).list())
    cli("ask", "1 + 1", "--thread", "alone")


@posix
def test_on_a_full_disk_the_answer_is_still_shown(cli):
    import resource

    cli("ask", "1 + 1", "--thread", "t")
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1, 1))  # noqa: E731
    process = start(
        "ask", "6 * 7", "--thread", "t", preexec_fn=limit, env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    )
    out, err = process.communicate()
    assert (process.returncode, "42" in out, "Traceback" in err) == (1, True, False)
    assert "This run was not saved. Cannot write" in err
    assert "4" in cli("ask", "double that", "--thread", "t").out


def test_without_a_home_to_write_to_the_answer_is_still_shown(cli, monkeypatch):
    monkeypatch.setenv("SUREFOOT_HOME", str(write("file", "") / "home"))
    done = cli("ask", "6 * 7", status=1)
    assert ("42" in done.out, "SUREFOOT_HOME" in done.err) == (True, True)


@pytest.mark.parametrize(("name", "command"), [("threads", "threads"), ("facts", "memory"), ("runs", "runs")])
def test_a_damaged_or_newer_database_is_named_and_left_alone(cli, name, command):
    path = write(f".surefoot/{name}.db", "no database, " * 400)
    assert f"{name}.db is damaged" in cli.refuses(command, "list")
    assert f"{name}.db is damaged" in cli("ask", "1 + 1", status=1 if name == "runs" else 2).err
    assert path.read_text() == "no database, " * 400
    path.unlink()
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 99")
    assert "newer Surefoot" in cli.refuses(command, "list")


def test_a_database_that_cannot_be_reached_is_named_without_its_password(cli, monkeypatch):
    pytest.importorskip("psycopg")
    for address in ("127.0.0.1:1/none", "127.0.0.1:1/none?no=such"):
        monkeypatch.setenv("SUREFOOT_DATABASE_URL", f"postgresql://ann:pw%zz@{address}")
        done = cli("ask", "6 * 7", status=1)
        assert ("42" in done.out, "SUREFOOT_DATABASE_URL" in done.err, "pw%" in done.err) == (True, True, False)


@posix
def test_the_home_is_private_and_ignored_by_git(cli):
    cli("ask", "1 + 1")
    assert [path.stat().st_mode & 0o077 for path in (Path(".surefoot"), *Path(".surefoot").glob("*.db"))] == [0] * 4
    assert Path(".surefoot/.gitignore").read_text() == "*\n"
