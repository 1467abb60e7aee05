"""Real processes, really killed."""

import json
import os
import signal
from pathlib import Path

import pytest

from tests.helpers import outcomes, start, wait_for, write
from tests.server import KEEP_ALIVE, Reply, calling, wire_call

pytestmark = pytest.mark.thorough
TOOLS = """
import os, time
from pathlib import Path
from surefoot import ToolPolicy

def note(name):
    with open("log", "a") as log:
        log.write(name + "\\n")

def quick() -> str:
    note("quick")
    return "quick is done"

def charge() -> str:
    note("charge")
    if os.environ.get("DIE"):
        os.kill(os.getpid(), 9)
    time.sleep(float(os.environ.get("STALL", 0)))
    return "charged"

def read() -> str:
    note("read")
    time.sleep(float(os.environ.get("STALL", 0)))
    return "read it"

TOOLS = [quick, charge, read]
POLICIES = {"read": ToolPolicy(idempotent=True)}
"""
ALL_THREE = Reply(calls=[wire_call(name, "{}") for name in ("quick", "charge", "read")])


@pytest.fixture
def flags(server):
    return ["--tools", write("tools.py", TOOLS), "--thread", "t", "--live", "--base-url", server.url, "--json"]


def log():
    return sorted(Path("log").read_text().split()) if Path("log").exists() else []


def in_mid_turn(server, flags):
    """One call has finished and is on record; the other two are running."""
    server.play(ALL_THREE, "Done.")
    process = start("ask", "Go.", *flags, env=os.environ | {"STALL": "600"})
    wait_for(lambda: len(log()) == 3)
    wait_for(lambda: any(b"quick is done" in file.read_bytes() for file in Path(".surefoot").glob("threads.db*")))
    return process


def kill(process):
    process.kill()
    process.communicate()


def test_resume_repeats_only_the_idempotent_call_in_flight(server, flags, cli):
    process = in_mid_turn(server, flags)
    assert "busy" in cli.refuses("ask", "Me too.", *flags)
    kill(process)
    report = cli("resume", "t", "--json").json
    assert (outcomes(report), log()) == (["ok", "unknown", "ok"], ["charge", "quick", "read", "read"])
    assert cli("resume", "t", "--json").json == report
    assert len(log()) == 4


def test_a_new_question_closes_the_open_calls(server, flags, cli):
    kill(in_mid_turn(server, flags))
    assert cli("ask", "What happened?", *flags).json["status"] == "completed"
    quick, *others = server.results()
    assert (quick, len(log())) == ("quick is done", 3)
    assert ["unknown" in result for result in others] == [True, True]


def test_a_kill_in_a_tools_first_line(server, flags, cli, database):
    server.play(calling("charge"), calling("charge"), "Please check.")
    start("ask", "Go.", *flags, env=os.environ | {"DIE": "1"}).communicate()
    report = cli("resume", "t", "--json", status=3).json
    assert (outcomes(report), log()) == (["unknown"], ["charge"])
    assert outcomes(cli("resume", "t", "--deny", "--json").json) == ["unknown", "rejected"]
    assert log() == ["charge"]


def test_a_kill_during_a_model_call(server, flags, cli):
    server.play(calling("charge"), KEEP_ALIVE, "Done.")
    process = start("ask", "Go.", *flags)
    wait_for(lambda: len(server.requests) == 2)
    kill(process)
    report = cli("resume", "t", "--json").json
    assert (report["answer"], outcomes(report), log()) == ("Done.", ["ok"], ["charge"])


@pytest.mark.skipif(os.name == "nt", reason="Windows cannot send Ctrl-C to one process")
@pytest.mark.parametrize("sent", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_cancels_with_a_report_and_the_process_exits_despite_hung_tools(server, flags, cli, sent):
    process = in_mid_turn(server, flags)
    process.send_signal(sent)
    out, err = process.communicate(timeout=60)
    report = json.loads(out)
    assert (process.returncode, report["stop_reason"], outcomes(report)[:2]) == (1, "cancelled", ["ok", "unknown"])
    assert "Traceback" not in err
    assert cli("ask", "And now?", *flags).json["answer"] == "Done."
