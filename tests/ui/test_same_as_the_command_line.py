"""The page and the command line share one session, so the same steps have the same result at both."""

import json
from contextlib import ExitStack
from pathlib import Path

import pytest
from fastapi.testclient import TestClient
from langgraph.types import Command

from surefoot.cli import terminal
from surefoot.options import Options
from surefoot.session import open_agent
from surefoot.ui.app import app_for
from surefoot.ui.service import Service
from tests.helpers import thread, write
from tests.ui.serving import events, fill_the_disk, request, resume

pytestmark = pytest.mark.thorough
TOOLS = """
from surefoot import ToolPolicy

def refund(amount: int) -> str:
    with open("log", "a") as log:
        log.write(f"{amount};")
    if amount == 13:
        raise ConnectionResetError("lost")
    return "refunded"

TOOLS, POLICIES = [refund], {"refund": ToolPolicy(needs_approval=True)}
"""
LANGCHAINS_APPROVAL = """
from langchain.agents.middleware import HumanInTheLoopMiddleware

POLICIES = {}
MIDDLEWARE = [HumanInTheLoopMiddleware({"refund": {"allowed_decisions": ["approve", "reject"]}})]
"""


class Page:
    """The service that `surefoot ui` starts with these options."""

    def __init__(self, **options):
        app = app_for(Service(open_agent(Options(tools="tools.py", **options), ExitStack())))
        self.client = TestClient(app, "http://localhost", headers={"Authorization": f"Bearer {app.state.token}"})

    def send(self, body):
        """The run's last event."""
        *earlier, last = events(self.client.post("/agent", json=body))
        self.notices = [event["value"] for event in earlier if event.get("name") == "notice"]
        return last

    def thread(self):
        return self.client.get("/threads/t").json()


@pytest.fixture(autouse=True)
def _tools(_isolated):
    write("tools.py", TOOLS)
    write("log", "")


def refunds():
    return Path("log").read_text()


def ask(cli, question, *flags, **options):
    return cli("ask", question, "--tools", "tools.py", "--thread", "cli", *flags, **options)


@pytest.mark.parametrize(
    ("answer", "refunded", "result"),
    [
        ("同意", "20;", "refunded"),
        ("n too late", "", "too late"),
        ({"approved": False, "reason": "too late"}, "", "too late"),
        ('e {"amount": 7}', "7;", "refunded"),
        ({"approved": True, "editedArgs": {"amount": 7}}, "7;", "refunded"),
    ],
)
def test_an_answer_means_the_same(cli, answer, refunded, result):
    ask(cli, "Refund 20", status=3)
    flag = answer if isinstance(answer, str) else json.dumps(answer)
    in_the_terminal = cli("resume", "cli", "--answer", flag, "--json").json

    page = Page()
    on_the_page = page.send(resume(page.send(request("Refund 20")), answer))["result"]

    assert on_the_page["calls"] == in_the_terminal["calls"]
    assert result in on_the_page["calls"][0]["result"]
    assert refunds() == refunded * 2


@pytest.mark.parametrize("answer", ["yes but not yet", "r Done by hand."])
def test_langchains_approval_still_waits_after_an_answer_that_it_cannot_take(cli, answer):
    write("tools.py", TOOLS + LANGCHAINS_APPROVAL)
    page = Page()
    paused = page.send(request("Refund 20"))

    on_the_page = page.send(resume(paused, answer))
    in_the_terminal = cli.refuses("resume", "t", "--answer", answer)

    assert in_the_terminal == f"Error: {on_the_page['message']}"
    assert "运行仍在等待" in page.notices[0]["zh"]
    assert refunds() == ""
    cli("resume", "t", "--answer", "yes")
    assert refunds() == "20;"


def test_an_answer_that_comes_after_another_is_not_used(cli, monkeypatch):
    page, refused = Page(), []

    def while_the_person_thinks(question):
        (pause,) = page.thread()["pauses"]
        waiting = {"outcome": {"interrupts": [pause]}}
        page.send(resume(waiting, False))
        refused.append(page.client.post("/agent", json=resume(waiting, True)))
        return "y"

    monkeypatch.setattr(terminal, "prompt", while_the_person_thinks)
    done = cli("ask", "Refund 20", "--tools", "tools.py", "--thread", "t", terminal=True, status=2)

    assert "your answer was not used" in refused[0].text
    assert "wait" in done.err
    assert refunds() == ""


def test_a_late_no_does_not_start_the_call_that_it_refuses(cli):
    ask(cli, "Refund 20", status=3)
    graph = open_agent(Options(tools="tools.py"), ExitStack()).graph
    graph.invoke(Command(resume=True), thread("cli"), interrupt_before=["act"])  # as if it had crashed there

    assert "yours was not used" in cli.refuses("resume", "cli", "--deny")
    assert refunds() == ""
    cli("resume", "cli")
    assert refunds() == "20;"


@pytest.mark.parametrize(
    ("amount", "answer", "language", "start"),
    [
        (20, "y", "en", ["Changed:", "- refund(amount=20)"]),
        (20, "n", "en", ["Nothing was changed."]),
        (13, "y", "en", ["May have changed:", "- refund(amount=13)"]),
        (13, "y", "zh", ["可能已生效：", "- refund(amount=13)"]),
    ],
)
def test_the_receipt_has_the_same_lines(cli, amount, answer, language, start):
    printed = ask(cli, f"Refund {amount}", "--lang", language, stdin=f"{answer}\n", terminal=True).err

    page = Page()
    page.send(resume(page.send(request(f"Refund {amount}")), answer))
    lines = [line[language] for line in page.thread()["exchanges"][0]["receipt"]]

    assert lines[: len(start)] == start
    assert "\n\n" + "\n".join(lines) + "\n\n" in printed


def test_without_a_home_both_answer_and_say_that_nothing_is_saved(cli, monkeypatch):
    monkeypatch.setenv("SUREFOOT_HOME", str(write("file", "") / "home"))
    printed = ask(cli, "Refund 1", stdin="y\n", terminal=True, status=1).err

    page = Page()
    page.send(resume(page.send(request("Refund 2")), True))

    assert page.notices[0]["en"].startswith("This run was not saved.")
    assert page.notices[0]["en"] in printed
    assert refunds() == "1;2;"


def test_on_a_full_disk_the_page_reports_too_and_saves_again_once_there_is_room(monkeypatch):
    page = Page()
    with monkeypatch.context() as disk:
        fill_the_disk(disk)
        assert "42" in page.send(request("6 * 7"))["result"]["answer"]
    assert page.notices[0]["en"] == "This run was not saved. The disk is full."

    page.send(request("1 + 1"))
    assert page.notices == []
    assert "2" in Page().thread()["exchanges"][-1]["answer"]


def test_with_no_save_neither_writes_a_file(cli):
    ask(cli, "Refund 1", "--no-save", stdin="y\n", terminal=True)

    page = Page(save=False)
    page.send(resume(page.send(request("Refund 2")), True))

    assert refunds() == "1;2;"
    assert not Path(".surefoot").exists()
    assert page.client.get("/about").json()["saves"] is False


def test_an_error_is_in_the_readers_language(cli):
    client = Page().client
    assert client.get("/threads/none").json() == {"detail": "There is no thread 'none'."}
    assert client.get("/threads/none", headers={"X-Surefoot-Language": "zh"}).json() == {"detail": "没有会话 'none'。"}
    assert "没有会话 'none'。" in cli("resume", "none", "--lang", "zh", status=2).err


def test_the_page_shows_an_edited_call_as_it_ran_and_names_who_decided():
    page = Page(user="ann")
    edit = {"type": "edit", "edited_action": {"args": {"amount": 7}}, "by": "somebody else"}

    report = page.send(resume(page.send(request("Refund 20")), edit))["result"]

    assert [(each["args"], each["decided"]["by"]) for each in report["effects"]] == [({"amount": 7}, "ann")]
    assert "amount=20" not in json.dumps(page.thread()["exchanges"])
    assert "refund(amount=7)" in json.dumps(page.thread()["exchanges"])


def test_the_page_and_the_thread_show_a_call_as_it_was_settled(cli):
    page = Page(user="ann")
    page.send(resume(page.send(request("Refund 13")), True))
    (unknown,) = page.thread()["unknown"]

    page.client.post("/threads/t/settle", json={"call_id": unknown["id"], "done": True}).raise_for_status()

    shown = json.dumps(page.thread())
    assert "May have changed" not in shown
    assert "Changed:" in shown
    assert "Changed:\n- refund(amount=13) (approved by ann" in cli("threads", "show", "t").out
    page.send(request("What is 2 + 2?"))
    assert [call["outcome"] for call in page.thread()["exchanges"][0]["calls"]] == ["ok"]


class Killed(BaseException):
    pass


def test_a_saved_run_shows_what_ran_after_it_had_waited(cli, monkeypatch):
    def kill(*arguments):
        raise Killed

    ask(cli, "Refund 20", status=3)
    graph = open_agent(Options(tools="tools.py"), ExitStack()).graph
    monkeypatch.setattr("surefoot.effects.claims.Claim.end", kill)
    with pytest.raises(Killed):
        graph.invoke(Command(resume=True), thread("cli"))

    shown = cli("runs", "show", "last").out

    assert "May have changed:\n- refund(amount=20)" in shown
    assert "Approve or deny" not in shown
