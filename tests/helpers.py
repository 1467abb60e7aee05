"""Ways to run the agent and the command line."""

import asyncio
import gzip
import io
import json
import os
import subprocess
import sys
import time
import uuid
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import TypeAdapter

from surefoot import Limits, build_agent, chat_model
from surefoot.cli.main import run
from surefoot.types.report import Report

ROOT = Path(__file__).parent.parent
FAST = Limits(retry_delay=0)
KEY = "sk-test-0123456789abcdef"
SUREFOOT = [sys.executable, "-m", "surefoot"]
_REPORT = TypeAdapter(Report)


def fast(**changes):
    return replace(FAST, **changes)


def thread(name="t", **more):
    return {"configurable": {"thread_id": name, **more}}


def question(text="Go."):
    return {"messages": [("user", text)]}


def valid(report):
    assert _REPORT.validate_json(json.dumps(report, allow_nan=False), strict=True) == report
    assert report["answer"].strip()
    assert (report["status"] == "stopped") == (report["stop_reason"] is not None)
    assert report["status"] == "completed" or (report["unfinished"] and report["next_step"])
    return report


def ask(agent, text="Go.", config=None):
    return valid(agent.invoke(question(text), config)["report"])


def outcomes(report):
    return [call["outcome"] for call in report["calls"]]


@dataclass
class Way:
    """One of the eight ways to the scripted server."""

    server: object
    api: str
    streamed: bool
    awaited: bool

    def model(self, **options):
        return chat_model("m", base_url=self.server.url, api=self.api, api_key=KEY, **options)

    def run(self, script, tools, *, limits=FAST, model=None, text="Go.", **options):
        self.server.play(*script)
        return self.ask(build_agent(model or self.model(), tools, limits=limits, **options), text)

    def ask(self, agent, text="Go.", config=None):
        modes = ["values", "messages"] if self.streamed else ["values"]
        if self.awaited:
            events = asyncio.run(agent.ainvoke(question(text), config, stream_mode=modes))
        else:
            events = agent.invoke(question(text), config, stream_mode=modes)
        self.chunks = [event[0] for mode, event in events if mode == "messages" and "Chunk" in event[0].type]
        self.state = [event for mode, event in events if mode == "values"][-1]
        assert all(bool(request.get("stream")) == self.streamed for request in self.server.requests)
        return valid(self.state["report"])


@dataclass
class Done:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Cli:
    """The command line, in this process."""

    def __init__(self, capsys, monkeypatch):
        self._capsys, self._monkeypatch = capsys, monkeypatch

    def __call__(self, *arguments, stdin=b"", status=0, terminal=False):
        stream = io.TextIOWrapper(io.BytesIO(stdin.encode() if isinstance(stdin, str) else stdin), encoding="utf-8")
        stream.isatty = lambda: terminal
        self._monkeypatch.setattr(sys, "stdin", stream)
        self._capsys.readouterr()
        done = Done(run([str(argument) for argument in arguments]), *self._capsys.readouterr())
        assert done.status == status, done
        return done

    def refuses(self, *arguments, stdin=b""):
        """The one line of an error about usage, settings or input."""
        done = self(*arguments, stdin=stdin, status=2)
        assert not done.out
        assert done.err.splitlines()[-1].startswith("Error: ")
        return done.err.splitlines()[-1]


def start(*arguments, **options):
    """The command line, in a process of its own."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*SUREFOOT, *map(str, arguments)], **{**pipes, "text": True, **options})


def wait_for(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


@contextmanager
def fresh_database():
    import psycopg

    server, name = os.environ["TEST_POSTGRES_URL"], f"test_{uuid.uuid4().hex}"
    with psycopg.connect(server, autocommit=True) as connection:
        connection.execute(f"CREATE DATABASE {name}")
        yield f"{server}/{name}"
        connection.execute(f"DROP DATABASE {name} WITH (FORCE)")


def restore_postgres(dump):
    import psycopg

    with psycopg.connect(os.environ["SUREFOOT_DATABASE_URL"]) as connection:
        connection.execute(gzip.decompress(dump.read_bytes()))


def write(path, content):
    path = Path(path)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path
