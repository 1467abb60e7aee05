"""Threads that a release left in the middle of a run still go on. `shop.py` holds the agent that wrote them."""

import shutil
from pathlib import Path

import pytest
from langgraph.types import Command

from surefoot import settle, unknown_calls
from surefoot.stores.documents.folder import SAMPLES
from surefoot.testing import call
from tests.formats.shop import QUESTION, shop
from tests.helpers import ask, restore_postgres, thread, valid

FOLDERS = sorted(Path(__file__).parent.glob("*-unfinished"))
ANSWER = "In .env [1]."


@pytest.fixture(params=FOLDERS, ids=lambda path: path.name)
def reopen(request, database):
    if database == "postgres":
        restore_postgres(request.param / "postgres.sql.gz")
    else:
        shutil.copytree(request.param, ".surefoot")

    def reopen(*script):
        ran = []
        return *shop(script, SAMPLES, ran.append), ran

    return reopen


def calls(report):
    return [(each["tool"], each["outcome"]) for each in valid(report)["calls"]]


def test_a_thread_that_waits_for_approval(reopen):
    agent, model, ran = reopen(ANSWER)
    report = agent.invoke(Command(resume=True), thread("waiting"))["report"]
    assert (calls(report), sorted(ran)) == ([("pay", "ok"), ("refund", "ok"), ("look", "ok")], ["look", "refund"])
    assert (report["citations"][0]["source"], report["metrics"]["turns"]) == ("setup.md", 3)
    _, *conversation = model.requests[0]
    assert any("Keep your API key" in message.text for message in model.requests[0])
    assert [message.text for message in conversation[:2] + conversation[3:4]] == ["Hi", "Hello.", QUESTION]


def test_a_thread_that_was_killed_in_mid_call(reopen):
    agent, _, ran = reopen(ANSWER)
    report = agent.invoke(None, thread("killed"))["report"]
    assert calls(report) == [("look", "ok"), ("look", "ok"), ("pay", "unknown"), ("slow_look", "ok")]
    assert (ran, report["calls"][1]["result"]) == (["slow_look"], "ink costs 5")


def test_the_killed_call_is_not_repeated_without_a_yes(reopen):
    agent, _, ran = reopen(call("pay", amount=5))
    assert (agent.invoke(None, thread("killed"))["report"]["status"], ran) == ("waiting", ["slow_look"])


def test_a_new_question_on_the_killed_thread(reopen):
    agent, model, ran = reopen("I cannot tell.")
    assert (ask(agent, "What happened?", thread("killed"))["status"], ran) == ("completed", [])
    finished, paying, _ = [message.text for message in model.requests[0] if message.type == "tool"][-3:]
    assert (finished, "unknown" in paying) == ("ink costs 5", True)


def test_a_thread_that_a_tool_paused(reopen):
    agent, _, ran = reopen(ANSWER)
    assert calls(agent.invoke(None, thread("paused"))["report"]) == [("look", "ok")]
    report = agent.invoke(Command(resume="Ann"), thread("paused"))["report"]
    assert (report["calls"][1]["result"], ran) == ("signed by Ann", ["sign"])


def test_a_thread_that_was_killed_after_a_correction(reopen):
    agent, model, ran = reopen(call("pay", amount=1), call("look", item="pen"))
    report = agent.invoke(None, thread("corrected"))["report"]
    assert "You cited [7]" in model.requests[0][-1].text
    assert (calls(report), ran) == ([("pay", "ok"), ("pay", "rejected"), ("look", "ok")], ["look"])
    assert report["stop_reason"] == "turn_limit"


@pytest.mark.parametrize("is_listed_first", [True, False])
def test_an_unknown_call_of_a_finished_format_1_thread_is_listed_and_guarded(is_listed_first):
    shutil.copytree(Path(__file__).with_name("1-unknown"), ".surefoot")
    ran = []
    agent, _ = shop([call("pay", amount=5), "Paid."], SAMPLES, ran.append)
    if not is_listed_first:
        assert ask(agent, "Try again.", thread("unknown"))["status"] == "waiting"
    (unknown,) = unknown_calls(agent.checkpointer, "unknown")
    assert (unknown["tool"], unknown["args"]) == ("pay", {"amount": 5})
    assert ran == []

    settle(agent.checkpointer, "unknown", unknown["id"], done=False)
    assert unknown_calls(agent.checkpointer, "unknown") == []
