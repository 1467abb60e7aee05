"""Every view shows what the ledger knows, and a decision means what it says."""

import json
import threading

import pytest
from langchain.agents.middleware import HumanInTheLoopMiddleware, TodoListMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

from surefoot import (
    Ask,
    InputError,
    Reject,
    ToolPolicy,
    build_agent,
    open_runs,
    open_threads,
    replay,
    save_run,
    settle,
    unknown_calls,
)
from surefoot.teaching.page import run_data
from surefoot.testing import ScriptedModel, call
from tests.helpers import ask, outcomes, question, thread, write

ASKS = {"refund": ToolPolicy(needs_approval=True)}
REFUND = call("refund", order="K4", amount=20)


class Killed(BaseException):
    pass


class Shop:
    """Each refund first raises the next of `faults`, if there is one."""

    def __init__(self):
        self.made, self.faults = [], []

    def agent(self, *script, **options):
        def refund(order: str, amount: int) -> str:
            self.made.append((order, amount))
            if self.faults:
                raise self.faults.pop(0)
            return "refunded"

        self.model = ScriptedModel(script)
        return build_agent(self.model, [refund], **{"checkpointer": InMemorySaver(), **options})


@pytest.fixture
def shop():
    return Shop()


def resume(agent, answer):
    return agent.invoke(Command(resume=answer), thread())


def settle_it(agent, **how):
    (unknown,) = unknown_calls(agent.checkpointer, "t")
    settle(agent.checkpointer, "t", unknown["id"], **how)


def report_in(agent):
    return agent.get_state(thread()).values["report"]


@pytest.mark.parametrize("text", ["Refund K4.", "请给 K4 退款。"])
@pytest.mark.parametrize("last", ["Please check.", RuntimeError("down")], ids=["completed", "stopped"])
@pytest.mark.parametrize(("done", "outcome"), [(True, "ok"), (False, "error")])
def test_a_later_settlement_shows_in_the_state_and_the_saved_run(shop, done, outcome, last, text):
    shop.faults = [TimeoutError()]
    agent = shop.agent(REFUND, last, checkpointer=open_threads())
    run_id = save_run(agent, agent.invoke(question(text), thread()))
    settle_it(agent, done=done, by="ann")

    for report in (report_in(agent), open_runs().get(run_id).report):
        (effect,) = report["effects"]
        assert effect["outcome"] == outcome
        assert effect["settled"]["by"] == "ann"
        assert effect["settled"]["at"]
        assert outcomes(report) == [outcome]
        words = json.dumps([report["unfinished"], report["next_step"], report["answer"]], ensure_ascii=False)
        assert ("refund(" in words) == (not done)
        assert not any(doubt in words for doubt in ("may or may not", "First check", "未知", "请先核实"))
    replay(open_runs().get(run_id)).assert_same()


def test_settling_one_call_leaves_the_doubt_about_another(shop):
    shop.faults = [TimeoutError(), TimeoutError()]
    agent = shop.agent([REFUND, call("refund", order="K5", amount=7)], RuntimeError("down"))
    ask(agent, config=thread())
    first = next(each for each in unknown_calls(agent.checkpointer, "t") if each["args"]["order"] == "K4")
    settle(agent.checkpointer, "t", first["id"], done=True)
    report = report_in(agent)
    assert outcomes(report) == ["ok", "unknown"]
    assert "K5" in report["next_step"]
    assert "K4" not in report["next_step"]


def test_a_yes_for_one_order_leaves_another_unknown(shop):
    shop.faults = [TimeoutError()]
    agent = shop.agent(call("refund", order="S107", amount=5), call("refund", order="A107", amount=5), "Done.")
    assert ask(agent, config=thread())["status"] == "waiting"
    resume(agent, True)
    assert [each["args"]["order"] for each in unknown_calls(agent.checkpointer, "t")] == ["S107"]


def test_a_call_that_was_settled_as_not_done_needs_a_new_yes(shop):
    shop.faults = [Killed()]
    agent = shop.agent(REFUND, "Done.", policies=ASKS)
    ask(agent, config=thread())
    with pytest.raises(Killed):
        resume(agent, True)
    settle_it(agent, done=False)

    assert agent.invoke(None, thread())["report"]["status"] == "waiting"
    assert len(shop.made) == 1
    report = resume(agent, True)["report"]
    assert [effect["outcome"] for effect in report["effects"]] == ["ok", "error"]
    assert report["unfinished"] == []
    assert len(shop.made) == 2


def test_an_edit_shows_as_it_ran_and_names_who_made_it(shop):
    agent = shop.agent(REFUND, "Done.", policies=ASKS)
    ask(agent, config=thread())
    edit = {"type": "edit", "edited_action": {"args": {"order": "K5", "amount": 7}}}
    state = resume(agent, {"decisions": [edit], "by": "ann"})
    (effect,) = state["report"]["effects"]
    assert effect["args"] == {"order": "K5", "amount": 7}
    assert effect["decided"]["by"] == "ann"

    page = run_data(open_runs().get(save_run(agent, state)))
    (act,) = [step for step in page["steps"] if step["node"] == "act"]
    shown = str([page["texts"][number] for panel in act["panels"] for number in panel[1]])
    assert "K5" in shown
    assert "K4" not in shown


@pytest.mark.parametrize("answer", [{"approved": False, "by": "bo"}, {"type": "reject", "by": "bo"}])
def test_a_no_names_who_gave_it(shop, answer):
    agent = shop.agent(REFUND, "No.", policies=ASKS)
    ask(agent, config=thread())
    assert resume(agent, answer)["report"]["calls"][0]["decided"]["by"] == "bo"


@pytest.mark.parametrize("by", [7, "", "a\nb"])
def test_a_bad_name_leaves_the_run_waiting(shop, by):
    agent = shop.agent(REFUND, "Done.", policies=ASKS)
    ask(agent, config=thread())
    with pytest.raises(InputError, match="by"):
        resume(agent, {"approved": True, "by": by})
    assert outcomes(resume(agent, True)["report"]) == ["ok"]


@pytest.mark.parametrize("how", [{"policies": ASKS}, {"middleware": [HumanInTheLoopMiddleware({"refund": True})]}])
def test_a_new_question_reports_the_call_that_it_drops_and_a_late_yes_is_an_error(shop, how):
    agent = shop.agent(REFUND, "Not yet.", "Nothing new.", **how)
    (pause,) = agent.invoke(question(), thread())["__interrupt__"]
    (dropped,) = ask(agent, "any news?", thread())["unfinished"]
    assert 'refund(order="K4", amount=20) was not run' in dropped
    assert ask(agent, "and now?", thread())["unfinished"] == []
    for late in (True, {pause.id: True}):
        with pytest.raises(InputError, match=r"K4.*no longer waits"):
            resume(agent, late)
    assert shop.made == []


def test_a_late_yes_does_not_land_on_the_next_call_and_a_doubled_one_is_harmless(shop):
    agent = shop.agent(REFUND, call("refund", order="K9", amount=1), "Done.", policies=ASKS)
    (old,) = agent.invoke(question(), thread())["__interrupt__"]
    ask(agent, "K9 instead.", thread())
    with pytest.raises(InputError, match="no longer waits"):
        resume(agent, {old.id: True})
    assert resume(agent, True)["report"] == resume(agent, True)["report"]
    assert shop.made == [("K9", 1)]


def test_a_subgraph_reports_the_dropped_call_too(shop):
    class State(MessagesState):
        report: dict

    agent = shop.agent(REFUND, "Not yet.", policies=ASKS, checkpointer=None)
    parent = StateGraph(State).add_node("agent", agent).add_edge(START, "agent").compile(InMemorySaver())
    parent.invoke(question(), thread())
    (dropped,) = ask(parent, "any news?", thread())["unfinished"]
    assert "K4" in dropped


def test_a_killed_run_has_a_receipt_before_and_after_the_next_question(shop):
    shop.faults = [Killed()]
    agent = shop.agent(REFUND, "Hello.", "Hello again.", checkpointer=open_threads())
    with pytest.raises(Killed):
        ask(agent, config=thread())
    in_doubt = [{"tool": "refund", "args": {"order": "K4", "amount": 20}, "outcome": "unknown"}]
    assert report_in(agent)["effects"] == in_doubt

    report = ask(agent, "Hello?", thread())
    assert report["effects"] == []
    assert report["earlier_effects"] == in_doubt
    assert "earlier_effects" not in ask(agent, "Hello?", thread())


def test_a_run_that_is_under_way_is_not_reported_as_cut_short():
    seen = []

    def look() -> str:
        reader = threading.Thread(target=lambda: seen.append(report_in(agent)))
        reader.start()
        reader.join()
        return "seen"

    agent = build_agent(ScriptedModel([call("look"), "Done."]), [look], checkpointer=open_threads())
    ask(agent, config=thread())
    assert seen == [None]


def test_a_rewound_run_lists_what_its_other_branch_changed(shop):
    agent = shop.agent(REFUND, "Done.", call("refund", order="K4", amount=25), "Done.")
    ask(agent, config=thread())
    first_plan = [each for each in agent.get_state_history(thread()) if each.next == ("plan",)][-1]
    effects = agent.invoke(None, first_plan.config)["report"]["effects"]
    assert sorted(effect["args"]["amount"] for effect in effects) == [20, 25]


@pytest.mark.parametrize("source", ["run.calls", "the shop"])
@pytest.mark.parametrize("verdict", [Ask("over 100"), Reject("over 100")])
def test_a_guard_sees_what_earlier_calls_of_the_turn_changed(shop, verdict, source):
    def at_most_100(call, run):
        if source == "the shop":
            before = sum(amount for _, amount in shop.made)
        else:
            before = sum(each.args["amount"] for each in run.calls if each.outcome == "ok")
        return verdict if before + call.args["amount"] > 100 else None

    refunds = [call("refund", order="K", amount=amount) for amount in (90, 80, 5)]
    agent = shop.agent(refunds, "Done.", call_guards=[at_most_100])
    state = agent.invoke(question(), thread())
    if isinstance(verdict, Ask):
        assert shop.made == [("K", 90)]
        state = resume(agent, False)
    assert shop.made == [("K", 90), ("K", 5)]
    assert outcomes(state["report"]) == ["ok", "rejected", "ok"]
    replay(open_runs().get(save_run(agent, state))).assert_same()


def test_lookups_still_run_side_by_side_under_a_guard():
    both = threading.Barrier(2, timeout=20)

    def look(n: int) -> str:
        return str(both.wait())

    model = ScriptedModel([[call("look", n=1), call("look", n=2)], "Done."])
    agent = build_agent(model, [look], policies={"look": ToolPolicy(idempotent=True)}, call_guards=[lambda *_: None])
    assert outcomes(ask(agent)) == ["ok", "ok"]


def test_a_stopped_lookup_leaves_nothing_to_check():
    cancel, release = threading.Event(), threading.Event()

    def look() -> str:
        cancel.set()
        return str(release.wait(20))

    agent = build_agent(ScriptedModel([call("look")]), [look], policies={"look": ToolPolicy(idempotent=True)})
    report = ask(agent, config={"configurable": {"cancel": cancel}})
    release.set()
    assert report["stop_reason"] == "cancelled"
    assert "effect" not in report["answer"]


def test_middlewares_well_known_lookups_are_no_side_effects():
    todos = call("write_todos", todos=[{"content": "Read", "status": "pending"}])
    report = ask(build_agent(ScriptedModel([todos, "Done."]), [], middleware=[TodoListMiddleware()]))
    assert outcomes(report) == ["ok"]
    assert report["effects"] == []


def test_the_ledger_may_live_in_another_checkpointer(shop):
    shop.faults = [TimeoutError()]
    ledger = open_threads()
    agent = shop.agent(REFUND, "Check.", REFUND, ledger=ledger)
    ask(agent, config=thread())
    with pytest.raises(InputError, match="given as ledger="):
        unknown_calls(agent.checkpointer, "t")
    assert ask(agent, config=thread())["status"] == "waiting"
    assert len(unknown_calls(ledger, "t")) == 1


SHOP = """
from surefoot import ToolPolicy

def refund(amount: int) -> str:
    return "refunded"

def charge(amount: int) -> str:
    raise TimeoutError("no answer")

TOOLS = [refund, charge]
POLICIES = {"refund": ToolPolicy(needs_approval=True)}
"""


def test_the_command_line_lists_what_waits_and_names_who_decides(cli):
    tools = ("--tools", write("shop.py", SHOP))
    cli("ask", "Refund 20", *tools, "--thread", "a", "--user", "ann", status=3)
    cli("ask", "Charge 5", *tools, "--thread", "b", "--user", "bo")
    approval, unknown = cli("threads", "waiting", "--json").json["waiting"]
    assert [approval[key] for key in ("kind", "user", "tool")] == ["approval", "ann", "refund"]
    assert [unknown[key] for key in ("kind", "user", "tool")] == ["unknown", "bo", "charge"]
    assert "refund(amount=20)" in cli("threads", "waiting").out

    assert "approved by Cy" in cli("resume", "a", "--approve", "--by", "Cy").err
    cli("threads", "settle", "b", unknown["id"], "--done", "--by", "Di")
    shown = cli("runs", "show", "last", "--user", "bo").out
    assert "Changed:\n- charge(amount=5) (checked by Di" in shown
    assert "Not done" not in shown
    assert cli("threads", "waiting", "--json").json["waiting"] == []


def test_the_command_line_refuses_a_late_yes_and_closes_the_dropped_run(cli):
    flags = ("--tools", write("shop.py", SHOP), "--thread", "a")
    cli("ask", "Refund 20", *flags, status=3)
    assert "refund(amount=20) was not run" in cli("ask", "Hello", *flags).err
    assert "no longer waits" in cli.refuses("resume", "a", "--approve")
    assert [run["status"] for run in cli("runs", "list", "--json").json["runs"]] == ["completed", "stopped"]


def test_a_retry_that_was_planned_before_the_call_was_settled_as_done_needs_a_yes(shop):
    shop.faults = [TimeoutError()]
    agent = shop.agent(REFUND, call("refund", order="K4", amount=21), "Done.", "Yes.")
    for step in agent.stream(question("Refund"), thread(), stream_mode="updates", durability="sync"):
        if "observe" in step:
            break
    (unknown,) = unknown_calls(agent.checkpointer, "t")
    settle(agent.checkpointer, "t", unknown["id"], done=True)

    (pause,) = agent.invoke(None, thread())["__interrupt__"]
    agent.invoke(Command(resume=False), thread())
    agent.invoke(question("Did it work?"), thread())

    assert "did take effect" in pause.value["approve"][0]["why"]
    assert shop.made == [("K4", 20)]
    assert any("it took effect" in message.text for message in shop.model.requests[-1])


def edited_to(amount):
    return {"type": "edit", "edited_action": {"args": {"order": "K4", "amount": amount}}}


@pytest.mark.parametrize(
    ("first", "second", "amount"), [(True, edited_to(7), 20), (edited_to(7), True, 7), (edited_to(7), edited_to(8), 7)]
)
def test_another_decision_after_a_rewind_gets_the_result_of_the_first(shop, first, second, amount):
    agent = shop.agent(REFUND, "Done.", "Done.", policies=ASKS)
    agent.invoke(question("Refund"), thread())
    agent.invoke(Command(resume=first), thread())
    before = next(
        old for old in agent.get_state_history(thread()) if old.next == ("guard",) and not old.values["closed_calls"]
    )

    agent.invoke(None, before.config)
    report = agent.invoke(Command(resume=second), thread())["report"]

    assert shop.made == [("K4", amount)]
    assert [(effect["args"]["amount"], effect["outcome"]) for effect in report["effects"]] == [(amount, "ok")]


def test_after_an_edit_the_model_may_still_get_the_call_that_it_asked_for(shop):
    agent = shop.agent(REFUND, REFUND, "Done.", policies=ASKS)
    agent.invoke(question("Refund"), thread())
    agent.invoke(Command(resume=edited_to(7)), thread())
    agent.invoke(Command(resume=True), thread())

    assert shop.made == [("K4", 7), ("K4", 20)]


def test_a_yes_for_a_retry_of_what_was_meanwhile_settled_as_done_leaves_one_change(shop):
    shop.faults = [TimeoutError()]
    agent = shop.agent(REFUND, REFUND, "Done.")
    agent.invoke(question("Refund"), thread())
    settle(agent.checkpointer, "t", unknown_calls(agent.checkpointer, "t")[0]["id"], done=True)

    report = agent.invoke(Command(resume=True), thread())["report"]

    assert (outcomes(report), report["unfinished"], len(shop.made)) == (["ok", "rejected"], [], 1)


def test_a_call_stays_unknown_if_a_guard_refuses_the_edit_that_would_repeat_it(shop):
    shop.faults = [TimeoutError()]
    guards = [lambda call, run: Reject("Closed.") if shop.made and call.args["amount"] == 20 else None]
    agent = shop.agent(REFUND, call("refund", order="K4", amount=21), "Check.", call_guards=guards)
    agent.invoke(question("Refund"), thread())

    agent.invoke(Command(resume=edited_to(20)), thread())

    assert len(unknown_calls(agent.checkpointer, "t")) == len(shop.made) == 1


def test_resuming_an_ended_run_gives_its_report_as_it_stands_now(shop):
    shop.faults = [TimeoutError()]
    agent = shop.agent(REFUND, "Check.")
    agent.invoke(question("Refund"), thread())
    settle(agent.checkpointer, "t", unknown_calls(agent.checkpointer, "t")[0]["id"], done=True)

    assert outcomes(agent.invoke(None, thread())["report"]) == ["ok"]
