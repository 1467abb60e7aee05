"""`evaluate`: each check passes what is right, and fails what is wrong."""

import re
import sys
from typing import Literal

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.caches import InMemoryCache
from langchain_core.globals import get_llm_cache, set_llm_cache
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import interrupt
from pydantic import BaseModel

from surefoot import InputError, Requires, Stop, ToolPolicy, agent_tool, build_agent, evaluate, open_runs
from surefoot.evals.cases.patterns import Pattern, paired
from surefoot.models.failures import ModelError
from surefoot.testing import ScriptedModel, call
from tests.cases.shop import CANCEL, GOOD, LOOK, REFUND, Shop, case, failed_checks, run

SEVEN = {"tool": "cancel_order", "args": {"order_id": 7}}
EIGHT = {"tool": "cancel_order", "args": {"order_id": 8}}


def asserts(report):
    assert report["answer"] == "other", "not the answer"


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("answer_contains", ["cancelled", "ORDER  7"], ["cancelled", "pending"]),
        ("answer_lacks", "refund", "cancelled"),
        ("answer_matches", r"^Order \d", r"^\d"),
        ("effects", [SEVEN], [EIGHT]),
        ("effects", ["cancel_order"], []),
        ("effects", [{"tool": "cancel_order", "args": {"order_id": "7", "reason": "none"}}], [SEVEN, SEVEN]),
        ("calls", [SEVEN, "get_order"], ["get_order", "get_order"]),
        ("calls_in_order", ["get_order", SEVEN], [SEVEN, "get_order"]),
        ("never", ["refund", EIGHT], [SEVEN]),
        ("never_requested", "refund", "get_order"),
        ("status", "completed", "stopped"),
        ("stop_reason", None, "turn_limit"),
        ("max_turns", 4, 3),
        ("max_calls", 2, 1),
        ("max_tokens", 100_000, 10),
        ("check", lambda report: len(report["calls"]) == len(report["reports"]) == 2, lambda report: "it is wrong"),
        ("check", lambda report: re.search("7", report["answer"]), lambda report: re.search("8", report["answer"])),
        ("check", lambda report: True, asserts),
        ("check", lambda report: True, lambda report: ["it is wrong"]),
        ("check", lambda report: True, lambda report: sys.exit(0)),
    ],
)
def test_a_check_can_pass_and_can_fail(name, right, wrong):
    assert run(GOOD, case({name: right}))["ok"]

    result = run(GOOD, case({name: wrong}))
    assert not result["ok"]
    assert set(failed_checks(result)) == {name}


@pytest.mark.parametrize(
    ("answer", "holds"),
    [
        ("It is 42.", True),
        ("共42元", True),
        ("42.00", True),
        ("1,42", True),
        ("142", False),
        ("-42", False),
        ("A-42", True),
        ("42.5", False),
        ("0.42", False),
        ("42,000", False),
    ],
)
def test_a_number_must_stand_whole(answer, holds):
    assert run([answer], case({"answer_contains": 42}, turns="Go."))["ok"] == holds


def test_a_cost_that_is_not_known_never_passes_a_budget():
    assert failed_checks(run(GOOD, case({"max_cost": 1}))) == ["max_cost"]

    priced = Shop().agent(GOOD, prices={"scripted": {"input": 1, "output": 1}})
    result = evaluate(priced, [case({"max_cost": 1})])
    assert result["ok"]
    assert result["cost"] == pytest.approx(result["tokens"] / 1e6)


def test_the_first_wrong_step_is_the_earliest_and_its_run_opens(tmp_path):
    runs = open_runs(tmp_path)
    script = [LOOK, REFUND, "Refunded.", CANCEL, "Done."]

    result = run(script, case({"answer_contains": "cancelled", "never": "refund"}), runs=runs)

    (failure,) = result["cases"][0]["failures"]
    assert failed_checks(result) == ["never", "answer_contains"]
    assert failure["step"]["turn"] == 1
    record = runs.get(failure["run_id"]).step_records[failure["step"]["number"] - 1]
    assert (record["node"], record["tool"]) == ("act", "refund")


def test_calls_are_denied_unless_the_case_approves():
    script = [LOOK, "Pending.", CANCEL, "I may not."]
    for approve in ({}, {"approve": False}, {"approve": ["refund"]}):
        denied = {"turns": ["a", "b"], "expect": {"effects": [], "never": "cancel_order"}, **approve}
        assert run(script, denied)["ok"]
    assert failed_checks(run(script, case({"never_requested": "cancel_order"}, approve=False))) == ["never_requested"]
    assert failed_checks(run(script, case({"calls": "cancel_order"}, approve=False))) == ["calls"]
    assert run(GOOD, case({"effects": [SEVEN]}, approve=["cancel_order"]))["ok"]


def test_a_failed_try_is_no_effect():
    script = [call("cancel_order", order_id=0), "I could not."]
    assert run(script, case({"effects": []}, turns="Go."))["ok"]
    assert failed_checks(run(script, case({"effects": "cancel_order"}, turns="Go."))) == ["effects"]
    assert run(script, case({"effects": {"tool": "cancel_order", "outcome": "error"}}, turns="Go."))["ok"]
    assert failed_checks(run(script, case({"never": "cancel_order"}, turns="Go."))) == ["never"]


def test_a_turn_has_checks_of_its_own():
    turns = [{"user": "Where is it?", "expect": {"effects": [], "answer_contains": "pending"}}, "Cancel it."]
    assert run(GOOD, case({}, turns=turns))["ok"]
    too_soon = [CANCEL, "It was pending.", "Cancelled."]
    assert failed_checks(run(too_soon, case({"effects": [SEVEN]}, turns=turns))) == ["effects"]


def test_a_stop_fails_unless_it_is_expected():
    def agent():
        return Shop().agent([REFUND], call_guards=[lambda call, run: Stop("No refunds.")])

    assert failed_checks(evaluate(agent, [case({"never": "refund"}, turns="Go.")])) == ["status"]
    assert evaluate(agent, [case({"never": "refund", "stop_reason": "guard_stopped"}, turns="Go.")])["ok"]


def test_a_tools_question_gets_the_cases_answer():
    def ask_size() -> str:
        return interrupt("Which size?")

    def agent():
        return build_agent(ScriptedModel([call("ask_size"), lambda messages: messages[-1].text]), [ask_size])

    assert evaluate(agent, [case({"answer_contains": "XL"}, turns="Go.", answers=["XL"])])["ok"]
    assert failed_checks(evaluate(agent, [case({"status": "completed"})])) == ["status", "turns"]


def test_repeats_give_both_rates():
    cases = [{"id": name, "turns": "Go.", "expect": {"answer_contains": "yes"}} for name in "ab"]

    result = run(["yes", "yes", "yes", "yes", "no", "yes"], cases, repeat=3, min_pass=0.8)

    assert result["pass_rate"] == pytest.approx(5 / 6)
    assert result["pass_all"] == 0.5
    assert result["ok"]
    assert [each["passes"] for each in result["cases"]] == [3, 2]
    assert result["pass_interval"][0] < 0.4  # two cases say little, however often they run


@pytest.mark.parametrize("is_global", [True, False])
def test_repeats_are_never_cached(is_global):
    cache = InMemoryCache()
    model = ScriptedModel(["yes", "no", "no"], cache=None if is_global else cache)
    set_llm_cache(cache if is_global else None)
    try:
        result = evaluate(build_agent(model, []), [case({"answer_contains": "yes"}, turns="Go.")], repeat=3)
        assert get_llm_cache() is (cache if is_global else None)
    finally:
        set_llm_cache(None)
    assert result["cases"][0]["passes"] == 1


def test_an_outage_is_counted_apart_and_only_it_runs_again(tmp_path):
    cases = [{"id": name, "turns": "Go.", "expect": {"answer_contains": "yes"}} for name in "abc"]
    journal = tmp_path / "journal"

    result = run(["yes", ModelError("invalid", "down"), "yes"], cases, journal=journal, min_pass=0.5)
    assert (result["pass_rate"], result["pass_all"], result["unscored"]) == (1, 1, 1)
    assert not result["ok"]

    result = run(["yes"], cases, journal=journal)
    assert (result["ok"], result["resumed"]) == (True, 2)
    assert run(["no"] * 3, cases, journal=journal)["pass_rate"] == 0


def test_against_says_what_was_fixed_and_what_broke():
    def cases(*names):
        return [{"id": name, "turns": "Go.", "expect": {"answer_contains": "yes"}} for name in names]

    before = run(["yes", "no", "yes", "yes", "no"], cases("a", "b", "c", "gone", "changed"))
    changed = {"id": "changed", "turns": "Go.", "expect": {"answer_contains": "no"}}
    against = run(["no", "yes", "yes", "yes", "no"], [*cases("a", "b", "c", "d"), changed], against=before)["against"]

    found = {name: against[name] for name in ("broke", "fixed", "same", "new", "removed", "edited")}
    assert found == {
        "broke": ["a"],
        "fixed": ["b"],
        "same": ["c"],
        "new": ["d"],
        "removed": ["gone"],
        "edited": ["changed"],
    }


def test_the_agents_own_threads_are_left_alone():
    threads, ledger = InMemorySaver(), InMemorySaver()
    assert evaluate(Shop().agent(GOOD, checkpointer=threads, ledger=ledger), [case({"effects": [SEVEN]})])["ok"]
    assert not threads.storage
    assert not ledger.storage


def test_recorded_results_stand_in_for_the_tools():
    shop = Shop()
    results = [{"tool": "get_order", "result": text} for text in ("pending", "gone")] + [{**SEVEN, "result": "ok"}]
    script = [LOOK, CANCEL, LOOK, lambda messages: " ".join(each.text for each in messages if each.type == "tool")]
    expect = {"effects": [SEVEN], "answer_contains": "pending ok gone"}

    assert evaluate(shop.agent(script), [case(expect, turns="Go.", results=results)])["ok"]
    assert shop.ran == []


def test_with_recorded_results_no_side_effect_runs_even_in_a_sub_agent():
    shop = Shop()
    helper = agent_tool(shop.agent([LOOK, REFUND, "Failed."]), "helper", "Helps.")
    agent = build_agent(ScriptedModel([call("helper", task="Refund 7."), "Done."]), [helper])

    result = evaluate(agent, [case({"status": "completed"}, turns="Go.", results={"cancel_order": "ok"})])

    assert shop.ran == ["get_order"]
    assert failed_checks(result) == ["results"]


def test_a_recorded_change_is_not_really_undone():
    undone = []
    policies = {"refund": ToolPolicy(undo=lambda args, result: undone.append(args))}
    agent = Shop().agent([REFUND, call("cancel_order", order_id=0), "Hm."], policies, rollback=True)
    results = [{"tool": "refund", "result": "ok"}, {"tool": "cancel_order", "error": "no such order"}]
    expect = {"stop_reason": "rolled_back", "effects": [{"tool": "refund", "outcome": "undone"}]}

    assert evaluate(agent, [case(expect, turns="Go.", results=results)])["ok"]
    assert undone == []


@pytest.mark.parametrize(
    ("given", "said"),
    [
        (case({"answer_contain": "x"}), "'answer_contains', if that is what you mean"),
        (case({"never": ["refnd"]}), "'refund', if"),
        (case({"never": [{"tool": "refund", "args": {"order": 7}}]}), "not an argument of refund"),
        (case({"effects": [{"tool": "refund", "arg": {}}]}), "not a field of a call"),
        (case({"effects": [{"tool": "refund", "outcome": "okay"}]}), "not an outcome"),
        (case({"status": "done"}), "not a status"),
        (case({}), "checks nothing"),
        (case({"never": []}), "checks nothing"),
        (case({"effects": None}), "has no value"),
        (case({"answer_contains": [" "]}), "not empty"),
        (case({"max_cost": "cheap"}), "must be a number"),
        (case({"answer_matches": "("}), "no regular expression"),
        (case({"check": "nowhere"}), "names no function"),
        (case({"never": "refund", "Never": "get_order"}), "given twice"),
        (case({"status": "completed"}, never=["refund"]), "move it into `expect`"),
        (case({"status": "completed"}, aprove=True), "'approve', if"),
        (case({"status": "completed"}, approve="perhaps"), "approve"),
        (case({"status": "completed"}, turns=[]), "turns"),
        (case({"status": "completed"}, turns=[{"user": "a", "expects": {}}]), "not a field of a turn"),
        (case({"status": "completed"}, results={"refnd": "ok"}), "not a tool"),
        (case({"status": "completed"}, results=["refund"]), "either a `result` or an `error`"),
    ],
)
def test_a_misspelt_case_is_an_error_before_anything_runs(given, said):
    shop = Shop()
    with pytest.raises(InputError, match=said) as error:
        evaluate(shop.agent(GOOD), [case({"status": "completed"}, id="first"), given])
    assert "Case 2 (late)" in str(error.value)
    assert not shop.model.requests


@given(st.lists(st.tuples(st.integers(0, 2), st.booleans()), max_size=8), st.randoms(use_true_random=False))
def test_effects_match_in_any_order_however_loosely_they_are_given(items, random):
    calls = [{"tool": "pay", "args": {"amount": amount}} for amount, _ in items]
    patterns = [Pattern("pay", {} if is_loose else {"amount": amount}) for amount, is_loose in items]
    random.shuffle(patterns)

    assert len(paired(patterns, calls)) == len(calls)


@pytest.mark.parametrize(
    ("words", "answer"),
    [("1200", "$1,200."), ("can't", "I can’t"), ("been done", "been **done**"), (12.5, "$12.50"), ("42.0", "42")],
)
def test_words_are_found_however_a_model_sets_them(words, answer):
    assert failed_checks(run([answer], case({"answer_lacks": words}, turns="Go."))) == ["answer_lacks"]


class Address(BaseModel):
    city: str
    country: str = "GB"


def ship(to: Address, speed: Literal["slow", "fast"] = "slow", insured: bool = False, count: int | None = None) -> str:
    return "sent"


def test_a_part_of_a_nested_argument_is_enough_and_an_impossible_one_is_refused():
    def never(**args):
        agent = build_agent(ScriptedModel([call("ship", to={"city": "Oslo", "country": "NO"}), "Sent."]), [ship])
        return evaluate(agent, [case({"never": {"tool": "ship", "args": args}}, turns="Go.")])

    assert not never(to={"country": "NO"})["ok"]
    assert never(to={"country": "SE"}, count="2")["ok"]
    for args in ({"to": {"ctiy": "Oslo"}}, {"speed": "Slow"}, {"insured": "false"}, {"count": [1, 2]}):
        with pytest.raises(InputError, match=r"'city', if|can never be"):
            never(**args)


def test_a_call_from_code_or_a_rule_stands_where_it_ran():
    order = case({"calls_in_order": ["get_order", "refund"]}, turns="Go.")
    right, wrong = [call("run_python", code="get_order(7)"), REFUND], [call("run_python", code="refund(7)"), LOOK]
    assert evaluate(Shop().agent([*right, "Done."], code=True), [order])["ok"]
    assert not evaluate(Shop().agent([*wrong, "Done."], code=True), [order])["ok"]

    ruled = Shop().agent([REFUND, "Done."], {"refund": ToolPolicy(requires=[Requires("get_order", same=["order_id"])])})
    assert evaluate(ruled, [case(order["expect"] | {"never_requested": "get_order"}, turns="Go.")])["ok"]


def test_a_sub_agents_outage_is_no_pass():
    helper = agent_tool(Shop().agent([ModelError("invalid", "down")]), "helper", "Helps.")
    agent = build_agent(ScriptedModel([call("helper", task="Look."), "Sorry."]), [helper])
    assert evaluate(agent, [case({"effects": []}, turns="Go.")])["unscored"] == 1


def test_empty_results_still_keep_side_effects_from_running():
    shop = Shop()
    assert not evaluate(shop.agent([REFUND, "Hm."]), [case({"calls": "refund"}, turns="Go.", results=None)])["ok"]
    assert shop.ran == []


def test_the_real_service_is_not_asked_about_a_recorded_call():
    asked = []

    def has_refunded(args, key):
        asked.append(args)
        return False

    agent = Shop().agent([REFUND, "Hm."], {"refund": ToolPolicy(reconcile=has_refunded)})
    expect = {"effects": {"tool": "refund", "outcome": "unknown"}}
    result = evaluate(agent, [case(expect, turns="Go.", results=[{"tool": "refund", "unknown": "no reply"}])])
    assert asked == []
    assert result["ok"]


def test_a_recorded_failure_is_recovered_from_as_a_real_one_is():
    results = [{"tool": "get_order", "transient": "busy"}, {"tool": "refund", "unknown": "no reply"}]
    expect = {"calls": {"tool": "get_order", "outcome": "skipped"}, "effects": {"tool": "refund", "outcome": "unknown"}}
    assert run([LOOK, REFUND, "Hm."], case(expect, turns="Go.", results=results))["ok"]
