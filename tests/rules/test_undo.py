"""`ToolPolicy(undo=)`, `rollback=True` and a person's `undo`."""

import asyncio
import threading
from datetime import date

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from surefoot import (
    InputError,
    ToolPolicy,
    TransientError,
    agent_tool,
    build_agent,
    open_runs,
    open_threads,
    replay,
    save_run,
    settle,
    undo,
    unknown_calls,
)
from surefoot.testing import ScriptedModel, call
from tests.helpers import FAST, ask, fast, question, thread, valid, write

FLIGHT, HOTEL, CAR = (call("book", what=what) for what in ("flight", "hotel", "car"))
PAY, MAIL = call("pay", amount=5), call("mail")
CLAIM = "Your flight and hotel are booked."
SAVERS = pytest.mark.parametrize("saver", [None, InMemorySaver], ids=["no thread", "a thread"])


class Killed(BaseException):
    pass


class Agency:
    """Paying always fails. `faults` and `undo_faults` are raised once each, for what they name."""

    def __init__(self):
        self.booked, self.undone, self.faults, self.undo_faults = [], [], {}, {}

    def book(self, what: str) -> dict:
        if what in self.faults:
            raise self.faults.pop(what)
        self.booked.append(what)
        return {"ref": f"ref-{what}"}

    def cancel(self, args, result):
        self.undone.append(args["what"])
        if args["what"] in self.undo_faults:
            raise self.undo_faults.pop(args["what"])
        self.booked.remove(result["ref"].removeprefix("ref-"))

    def pay(self, amount: int) -> str:
        raise ValueError("the card was declined")

    def mail(self) -> str:
        return "sent"

    def agent(self, *script, saver=InMemorySaver, policy=(), tools=(), **options):
        self.model = ScriptedModel(script)
        policies = {"book": ToolPolicy(**{"undo": self.cancel, **dict(policy)})}
        options = {"rollback": True, "limits": FAST, "checkpointer": saver and saver(), **options}
        return build_agent(self.model, [self.book, self.pay, self.mail, *tools], policies=policies, **options)


@pytest.fixture
def agency():
    return Agency()


def receipt(effects):
    return [(effect["args"].get("what", effect["tool"]), effect["outcome"]) for effect in effects]


@SAVERS
@pytest.mark.parametrize("steps", [[FLIGHT, HOTEL], [[FLIGHT, HOTEL]]], ids=["in turn", "at once"])
def test_a_failed_step_rolls_the_others_back_the_last_first(agency, saver, steps):
    state = agency.agent(*steps, PAY, CLAIM, saver=saver).invoke(question(), thread())

    report = valid(state["report"])
    assert agency.undone == ["hotel", "flight"]
    assert agency.booked == []
    assert report["stop_reason"] == "rolled_back"
    assert receipt(report["effects"]) == [("flight", "undone"), ("hotel", "undone"), ("pay", "error")]
    assert report["path"][-2:] == ["undo", "finish"]
    assert "the card was declined" in report["answer"]
    assert CLAIM not in [report["answer"], *(message.text for message in state["messages"])]


def test_without_rollback_nothing_is_undone(agency):
    assert ask(agency.agent(FLIGHT, PAY, "Sorry.", rollback=False), config=thread())["status"] == "completed"
    assert agency.booked == ["flight"]


@SAVERS
def test_an_error_that_the_model_recovers_from_undoes_nothing(agency, saver):
    agency.faults["hotel"] = ValueError("full")

    report = ask(agency.agent(FLIGHT, HOTEL, call("book", what="hostel"), "Done.", saver=saver), config=thread())

    assert report["status"] == "completed"
    assert agency.undone == []


def test_a_failure_with_nothing_to_undo_leaves_the_models_answer(agency):
    assert ask(agency.agent(PAY, "The card was declined."), config=thread())["answer"] == "The card was declined."


def test_a_step_whose_tool_stays_down_has_failed(agency):
    def insure() -> str:
        raise TransientError("down")

    report = ask(agency.agent(FLIGHT, call("insure"), "Done.", tools=[insure]), config=thread())

    assert report["stop_reason"] == "rolled_back"


@pytest.mark.parametrize("careful", [False, True])
def test_a_run_that_stops_is_rolled_back_and_keeps_its_reason(agency, careful):
    agent = agency.agent(FLIGHT, HOTEL, CLAIM, limits=fast(max_turns=2), careful=careful)

    report = ask(agent, "Book a flight and a hotel.", thread())

    assert report["stop_reason"] == "turn_limit"
    assert agency.booked == []
    assert CLAIM not in report["answer"]


def test_a_cancelled_run_is_rolled_back_and_an_async_undo_is_awaited(agency):
    cancel = threading.Event()

    async def later(args, result):
        agency.cancel(args, result)

    agent = agency.agent(FLIGHT, lambda messages: cancel.set() or HOTEL, policy={"undo": later})
    state = asyncio.run(agent.ainvoke(question(), thread(cancel=cancel)))

    assert state["report"]["stop_reason"] == "cancelled"
    assert agency.undone == ["flight"]


@SAVERS
def test_the_report_says_what_was_undone_what_failed_to_be_and_what_cannot_be(agency, saver):
    agency.faults["car"] = TimeoutError()
    agency.undo_faults["hotel"] = ValueError("too late to cancel")

    report = ask(agency.agent(FLIGHT, HOTEL, MAIL, CAR, PAY, CLAIM, saver=saver), config=thread())

    expected = [("flight", "undone"), ("hotel", "undo_failed"), ("mail", "ok"), ("car", "unknown"), ("pay", "error")]
    assert receipt(report["effects"]) == expected
    assert agency.undone == ["hotel", "flight"]
    for words in ('Undone:\n- book(what="flight")', "too late to cancel", "mail() cannot be undone"):
        assert words in report["answer"]


def test_an_undo_has_a_timeout_and_is_then_unknown_until_it_is_settled(agency):
    release = threading.Event()
    agent = agency.agent(FLIGHT, PAY, CLAIM, FLIGHT, policy={"undo": lambda *_: release.wait(30), "timeout": 0.3})

    (effect, _) = ask(agent, config=thread())["effects"]
    release.set()
    assert effect["outcome"] == "undo_failed"
    assert effect["undo"]["outcome"] == "unknown"

    (unknown,) = unknown_calls(agent.checkpointer, "t")
    assert unknown["tool"] == "undo_book"
    settle(agent.checkpointer, "t", unknown["id"], done=True)
    report = agent.get_state(thread()).values["report"]
    assert report["effects"][0]["outcome"] == "undone"
    assert "may or may not" not in report["answer"]


def test_while_an_undo_is_unknown_the_same_request_needs_a_yes(agency):
    agency.undo_faults["flight"] = TimeoutError()
    agent = agency.agent(FLIGHT, PAY, CLAIM, FLIGHT)
    ask(agent, config=thread())

    assert ask(agent, config=thread())["status"] == "waiting"


def test_a_crash_half_way_repeats_no_undo_and_the_rest_follow(agency):
    agency.undo_faults["hotel"] = Killed()
    agent = agency.agent(FLIGHT, HOTEL, CAR, PAY, CLAIM)
    with pytest.raises(Killed):
        agent.invoke(question(), thread())

    report = valid(agent.invoke(None, thread())["report"])

    assert agency.undone == ["car", "hotel", "flight"]
    assert receipt(report["effects"])[:3] == [("flight", "undone"), ("hotel", "undo_failed"), ("car", "undone")]


def test_no_rewind_repeats_an_undo_or_books_again(agency):
    def reply(messages):
        return [FLIGHT, HOTEL, PAY, CLAIM][min(3, sum(message.type == "ai" for message in messages))]

    agent = agency.agent(*[reply] * 200)
    agent.invoke(question(), thread())

    for snapshot in list(agent.get_state_history(thread()))[1:-1]:
        report = valid(agent.invoke(None, snapshot.config)["report"])
        assert report["stop_reason"] == "rolled_back"
        assert [outcome for _, outcome in receipt(report["effects"])].count("undone") == 2
    assert agency.undone == ["hotel", "flight"]
    assert agency.booked == []


def test_the_model_learns_of_it_by_an_addition_and_may_book_afresh(agency):
    agent = agency.agent(FLIGHT, PAY, CLAIM, FLIGHT, "Booked.", stop_message="Sorry.")
    ask(agent, config=thread())

    report = ask(agent, config=thread())

    before, after = agency.model.requests[2:4]
    assert after[: len(before)] == before
    assert sum("has been undone" in message.text for message in after) == 1
    assert agency.booked == ["flight"]
    assert "earlier_effects" not in report


@SAVERS
@pytest.mark.parametrize("own_rollback", [False, True])
def test_a_sub_agents_changes_are_undone_once(agency, saver, own_rollback):
    helper = agent_tool(agency.agent(HOTEL, PAY, "Done.", saver=None, rollback=own_rollback), "helper", "Use it.")

    report = ask(agency.agent(FLIGHT, call("helper", task="Go."), CLAIM, tools=[helper], saver=saver), config=thread())

    assert agency.undone == ["hotel", "flight"]
    assert receipt(report["effects"]) == [("flight", "undone"), ("hotel", "undone"), ("pay", "error")]


def test_a_sub_agent_that_has_rolled_back_may_be_asked_again(agency):
    inner = agency.agent(HOTEL, ValueError("down"), HOTEL, "Done.", saver=None)
    again = [call("helper", task="Go."), call("helper", task="Try again."), "Done."]

    report = ask(agency.agent(FLIGHT, *again, tools=[agent_tool(inner, "helper", "Use it.")]), config=thread())

    assert report["status"] == "completed"
    assert agency.booked == ["flight", "hotel"]


def test_a_rolled_back_run_replays_the_same(agency, tmp_path):
    agency.undo_faults["hotel"] = ValueError("too late")
    agent, runs = agency.agent(FLIGHT, HOTEL, PAY, CLAIM), open_runs(tmp_path)

    replay(runs.get(save_run(agent, agent.invoke(question(), thread()), runs))).assert_same()


def test_a_person_undoes_the_last_run_that_changed_something_once(agency, tmp_path):
    script = [CAR, "Done.", FLIGHT, HOTEL, MAIL, "Done.", "Hello.", FLIGHT, "Booked."]
    agent, runs = agency.agent(*script, saver=lambda: open_threads(tmp_path), rollback=False), open_runs(tmp_path)
    saved = [save_run(agent, agent.invoke(question(), thread()), runs) for _ in range(3)]

    effects = undo(agent, thread(), by="ann")

    assert receipt(effects) == [("flight", "undone"), ("hotel", "undone"), ("mail", "ok")]
    assert effects[0]["undo"]["decided"]["by"] == "ann"
    assert undo(agent, thread()) == effects
    assert agency.undone == ["hotel", "flight"]
    assert runs.get(saved[1]).report["effects"] == effects
    replay(runs.get(saved[1])).assert_same()

    report = ask(agent, config=thread())
    assert sum("has been undone" in message.text for message in agency.model.requests[-1]) == 2
    assert receipt(report["earlier_effects"]) == [("flight", "undone"), ("hotel", "undone")]
    assert agency.booked == ["car", "flight"]


@pytest.mark.parametrize(("error", "tries"), [(TransientError("down"), 2), (ValueError("no"), 1), (TimeoutError(), 1)])
def test_an_undo_is_tried_again_only_if_nothing_came_of_it(agency, error, tries):
    agency.undo_faults["flight"] = error
    agent = agency.agent(FLIGHT, PAY, CLAIM)
    ask(agent, config=thread())

    undo(agent, thread())

    assert len(agency.undone) == tries
    assert agent.get_state(thread()).values["report"]["effects"][0]["outcome"] == ["undo_failed", "undone"][tries - 1]


def test_a_run_that_was_undone_while_it_waited_goes_no_further(agency):
    agent = agency.agent(FLIGHT, HOTEL, CLAIM, policy={"needs_approval": True}, rollback=False)
    agent.invoke(question(), thread())
    agent.invoke(Command(resume=True), thread())
    undo(agent, thread())

    report = valid(agent.invoke(Command(resume=True), thread())["report"])

    assert agency.booked == []
    assert report["stop_reason"] == "rolled_back"


def test_undo_needs_a_thread_and_refuses_a_run_that_is_no_longer_the_last(agency):
    with pytest.raises(InputError, match="checkpointer"):
        undo(agency.agent(saver=None), thread())

    agent = agency.agent(FLIGHT, "Done.", HOTEL, "Done.")
    first = agent.invoke(question(), thread())["messages"][0].id
    agent.invoke(question(), thread())
    with pytest.raises(InputError, match="Nothing was undone"):
        undo(agent, thread(), run=first)
    assert agency.undone == []


TOOLS = """
from pathlib import Path
from surefoot import ToolPolicy

def charge(amount: int) -> str:
    Path("charged").write_text(str(amount))
    return "charged"

def close() -> str:
    return "closed"

TOOLS = [charge, close]
POLICIES = {"charge": ToolPolicy(undo=lambda args, result: Path("charged").unlink())}
"""


def test_on_the_command_line(cli):
    charged, tools = write("charged", ""), write("shop.py", TOOLS)
    cli("ask", "Charge 20", "--tools", tools, "--thread", "a")

    assert "Undone:\n- charge(amount=20) (undo asked for by ann" in cli("threads", "undo", "a", "--by", "ann").out
    assert not charged.exists()
    assert "Undone:" in cli("runs", "show", "last").out
    assert "no thread" in cli.refuses("threads", "undo", "b").lower()

    done = cli("ask", "Charge 20", "--tools", tools, "--rollback", "--max-turns", "1", "--json", status=1)
    assert done.json["effects"][0]["outcome"] == "undone"
    assert not charged.exists()


def test_an_undo_gets_the_defaults_and_a_result_that_held_a_date(agency):
    def credit(customer: str, amount: int = 10) -> dict:
        return {"on": date(2026, 1, 2)}

    got = []
    policies = {"credit": ToolPolicy(undo=lambda args, result: got.append((args, result)))}
    model = ScriptedModel([call("credit", customer="ann"), PAY, CLAIM])
    ask(build_agent(model, [credit, agency.pay], policies=policies, rollback=True))

    assert got == [({"customer": "ann", "amount": 10}, {"on": "2026-01-02"})]


@SAVERS
@pytest.mark.parametrize("tries_again", [False, True])
def test_no_answer_claims_what_a_sub_agent_has_rolled_back(agency, saver, tries_again):
    helper = agent_tool(
        agency.agent(FLIGHT, PAY, "No.", HOTEL, "Booked.", saver=None), name="helper", description="Books."
    )
    tasks = [call("helper", task="a flight"), *[call("helper", task="a hotel")] * tries_again]
    agent = build_agent(ScriptedModel([*tasks, CLAIM]), [helper], rollback=True, checkpointer=saver and saver())
    report = ask(agent, config=thread())

    assert report["stop_reason"] == "rolled_back"
    assert CLAIM not in report["answer"]
    assert agency.booked == []


@pytest.mark.parametrize("name", ["undo", "reconcile"])
def test_a_function_with_the_wrong_arguments_is_refused_before_it_is_needed(name):
    with pytest.raises(InputError, match=f"{name} must be a function of"):
        ToolPolicy(**{name: lambda args: None})


def test_a_threads_name_in_place_of_the_config_is_explained(agency):
    with pytest.raises(InputError, match='"thread_id"'):
        undo(agency.agent(), "order7")
