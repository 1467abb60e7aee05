"""The user's own guards, and what the user is told when a run stops."""

import asyncio
import threading

import pytest
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from surefoot import Ask, InputError, Reject, Stop, ToolPolicy, TransientError, build_agent, open_runs, replay, save_run
from surefoot.testing import ScriptedModel, call
from tests.helpers import FAST, ask, fast, outcomes, question, thread, write


def large_payments(call, run):
    if call.args["amount"] > 1000:
        return Stop("far too much")
    if call.args["amount"] > 500:
        return Reject("Pay at most 500.")
    if call.args["amount"] > 100:
        return Ask("over 100")
    return None


async def no_prices(answer, run):
    await asyncio.sleep(0)
    return Reject("Do not quote prices.") if "$" in answer else None


def test_each_verdict_on_a_call(run, pay):
    model = ScriptedModel([call("pay", amount=amount) for amount in (1, 600, 200, 2000)])
    agent = build_agent(model, [pay], call_guards=[large_payments], checkpointer=InMemorySaver())
    assert (run(agent)["report"]["status"], pay.ran) == ("waiting", [1])
    assert model.requests[2][-1].text == "Pay at most 500."
    assert agent.get_state(thread()).interrupts[0].value["approve"][0]["why"] == "over 100"

    state = run(agent, Command(resume=True))
    report = state["report"]
    assert (report["stop_reason"], report["stop_detail"], pay.ran) == ("guard_stopped", "far too much", [1, 200])
    assert outcomes(report) == ["ok", "rejected", "ok", "rejected"]
    replay(open_runs().get(save_run(agent, state))).assert_same()


def test_a_stop_holds_back_the_whole_turn(pay):
    model = ScriptedModel([[call("pay", amount=1), call("pay", amount=2000)]])
    report = ask(build_agent(model, [pay], call_guards=[large_payments]))
    assert (outcomes(report), pay.ran) == (["rejected", "rejected"], [])


def test_asking_without_a_checkpointer_runs_nothing(pay):
    model = ScriptedModel([call("pay", amount=200), "I could not."])
    assert (outcomes(ask(build_agent(model, [pay], call_guards=[large_payments]))), pay.ran) == (["rejected"], [])


def test_built_in_rules_come_first_and_an_approval_hides_no_rejection(pay):
    model = ScriptedModel([call("pay", amount="much"), call("pay", amount=600), "No."])
    policies = {"pay": ToolPolicy(needs_approval=True)}
    agent = build_agent(model, [pay], policies=policies, call_guards=[large_payments], checkpointer=InMemorySaver())
    first, second = ask(agent, config=thread())["calls"]
    assert ("must be integer" in first["result"], second["result"]) == (True, "Pay at most 500.")


def test_a_fallback_is_guarded_too(pay):
    def card(amount: int) -> str:
        raise TransientError("down")

    def not_by_bank(call, run):
        return Reject("No.") if call.tool == "pay" else None

    model = ScriptedModel([call("card", amount=1), "It failed."])
    policies = {"card": ToolPolicy(fallback="pay", retries=0)}
    report = ask(build_agent(model, [card, pay], policies=policies, call_guards=[not_by_bank]))
    assert (outcomes(report), pay.ran) == (["error", "skipped"], [])


def test_a_guard_sees_the_run_and_can_change_nothing(pay):
    seen = []

    def meddle(call, run):
        seen.append((run.context, run.messages[0].text, [(c.tool, c["outcome"]) for c in run.calls]))
        call.args["amount"] = 999
        run.messages[0].content = "changed"
        run.messages[-1].tool_calls[0]["args"]["amount"] = 999

    model = ScriptedModel([call("pay", amount=1), [call("pay", amount=2), call("pay", amount=3)], "Done."])
    state = build_agent(model, [pay], call_guards=[meddle]).invoke(question(), context="ann")
    assert (sorted(pay.ran), state["messages"][0].text) == ([1, 2, 3], "Go.")
    assert seen[2] == ("ann", "Go.", [("pay", "ok"), ("pay", None)])


@pytest.mark.parametrize(
    "broken", [lambda *_: 1 / 0, lambda *_: False, lambda *_: "no", lambda *_: Reject(5), lambda: None]
)
@pytest.mark.parametrize("kind", ["call_guards", "answer_guards"])
def test_a_broken_guard_lets_nothing_through(kind, broken, pay):
    script = [call("pay", amount=1)] if kind == "call_guards" else ["The secret."]
    state = build_agent(ScriptedModel(script), [pay], **{kind: [broken]}).invoke(question())
    assert (state["report"]["stop_reason"], pay.ran) == ("guard_stopped", [])
    assert "secret" not in str(state["messages"])


def test_a_guard_that_hangs_ends_the_run(pay):
    def hang(call, run):
        threading.Event().wait(30)

    model, limits = ScriptedModel([call("pay", amount=1)]), fast(timeout=0.2, tool_timeout=0.2)
    report = ask(build_agent(model, [pay], call_guards=[hang], limits=limits))
    assert (report["stop_reason"], "timed out" in report["stop_detail"], pay.ran) == ("guard_stopped", True, [])


def test_an_answer_is_sent_back_once(run):
    model = ScriptedModel(["It is $5.", "Ask the shop."])
    agent = build_agent(model, [], answer_guards=[no_prices])
    state = run(agent)
    assert [message.text for message in state["messages"]] == ["Go.", "Ask the shop."]
    assert "Do not quote prices." in model.requests[1][-1].text
    replay(open_runs().get(save_run(agent, state))).assert_same()

    state = run(build_agent(ScriptedModel(["It is $5.", "It is $6."]), [], answer_guards=[no_prices]))
    assert (state["report"]["stop_reason"], "$" in state["report"]["answer"]) == ("guard_stopped", False)


def test_a_direct_result_is_guarded_like_any_answer():
    @tool(return_direct=True)
    def price() -> str:
        """Get the price."""
        return "$5"

    model = ScriptedModel([call("price"), "Ask the shop."])
    assert ask(build_agent(model, [price], answer_guards=[no_prices]))["answer"] == "Ask the shop."


def test_a_tools_file_may_hold_guards(cli):
    source = """
from surefoot import Reject, Stop
CALL_GUARDS = [lambda call, run: Reject("No sevens.") if "7" in str(call.args) else None]
ANSWER_GUARDS = [lambda answer, run: Stop("unlucky") if "13" in answer else None]
"""
    flags = ["--tools", write("guards.py", source), "--json"]
    assert cli("ask", "6 * 7", *flags).json["calls"][0]["result"] == "No sevens."
    assert cli("ask", "8 + 5", *flags, status=1).json["stop_detail"] == "unlucky"
    cli("runs", "replay", "last")
    assert "must be a list" in cli.refuses("ask", "Go.", "--tools", write("bad.py", "CALL_GUARDS = print"))


async def polite(report):
    return f"Sorry ({report['stop_reason']})."


@pytest.mark.parametrize(
    ("message", "shown"),
    [
        ("Sorry.", "Sorry."),
        (polite, "Sorry (model_error)."),
        (lambda report: report["nothing"], "I could not finish this."),
        (lambda report: None, "I could not finish this."),
    ],
)
def test_a_stop_message_hides_the_details_from_the_user(run, message, shown):
    state = run(build_agent(ScriptedModel([RuntimeError("shard 7 is down")]), [], stop_message=message, limits=FAST))
    assert state["messages"][-1].text == state["report"]["answer"] == shown
    assert "shard 7" in state["report"]["stop_detail"]


@pytest.mark.parametrize("arguments", [{"call_guards": print}, {"answer_guards": ["x"]}, {"stop_message": " "}])
def test_a_wrong_argument_is_named(arguments):
    with pytest.raises(InputError, match=next(iter(arguments))):
        build_agent(**arguments)
