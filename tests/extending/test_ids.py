"""Guards, approvals and texts go by ids, and never by a name or a sentence."""

import json

import pytest
from langchain.agents.middleware import wrap_tool_call
from langchain_core.messages import ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from surefoot import Ask, Reject, Stop, ToolPolicy, TransientError, build_agent, open_runs, replay, save_run
from surefoot.messages import shown
from surefoot.testing import ScriptedModel, call
from surefoot.types.report import step_line, why_of
from tests.helpers import FAST, ask, outcomes, question, thread


def pay(amount: int, to: str = "Ann") -> str:
    return f"paid {amount}"


def edit(**args):
    return Command(resume={"decisions": [{"type": "edit", "edited_action": {"name": "pay", "args": args}}]})


def test_two_guards_of_one_name_each_send_an_answer_back_once():
    guards = [
        lambda answer, run: Reject("No prices.") if "$" in answer else None,
        lambda answer, run: Reject("No shouting.") if "!" in answer else None,
    ]
    agent = build_agent(ScriptedModel(["It is $5.", "Cheap!", "Cheap."]), [], answer_guards=guards)
    state = agent.invoke(question())
    assert state["report"]["answer"] == "Cheap."
    replay(open_runs().get(save_run(agent, state))).assert_same()


def test_a_guard_that_is_named_like_a_built_in_rule_has_a_try_of_its_own():
    def fits_format(answer, run):
        return Reject("Not empty.") if answer == "{}" else None

    model = ScriptedModel(["no JSON", "{}", '{"a": 1}'])
    agent = build_agent(model, [], response_format={"type": "object"}, answer_guards=[fits_format])
    assert ask(agent)["status"] == "completed"


@pytest.mark.parametrize("words", ["a guard asks for approval", "it needs approval"])
def test_a_yes_to_one_rule_is_none_to_another_with_the_same_words(words):
    guards = [lambda call, run: Ask(words) if call.args["amount"] > 100 else None]
    guards.append(lambda call, run: Ask(words) if call.args.get("to") == "Eve" else None)
    policies = {"pay": ToolPolicy(needs_approval=True)}
    model = ScriptedModel([call("pay", amount=500), "Paid."])
    agent = build_agent(model, [pay], call_guards=guards, policies=policies, checkpointer=InMemorySaver())
    ask(agent, config=thread())
    assert agent.invoke(edit(amount=500, to="Eve"), thread())["report"]["status"] == "waiting"
    assert outcomes(agent.invoke(edit(amount=400, to="Eve"), thread())["report"]) == ["ok"]


def test_a_guard_that_asks_something_else_after_an_edit_asks_again():
    guards = [lambda call, run: Ask(f"{call.args['amount']} is much")]
    agent = build_agent(ScriptedModel([call("pay", amount=5)]), [pay], call_guards=guards, checkpointer=InMemorySaver())
    ask(agent, config=thread())
    assert agent.invoke(edit(amount=9000), thread())["report"]["status"] == "waiting"


@pytest.mark.parametrize("text", ["Go.", "请付款。"])
@pytest.mark.parametrize(
    ("script", "guards"),
    [
        ([call("pay", amount=5)], {"call_guards": [lambda call, run: Stop("Over budget.", reason="my_reason")]}),
        (["One.", "Two."], {"answer_guards": [lambda answer, run: Reject("Over budget.", reason="my_reason")]}),
    ],
)
def test_a_guard_may_stop_for_a_reason_of_its_own(script, guards, text):
    report = ask(build_agent(ScriptedModel(script), [pay], **guards), text)
    assert report["stop_reason"] == "my_reason"
    assert "Over budget." in report["answer"]


@pytest.mark.parametrize("reason", [None, "", 7])
def test_a_reason_that_is_no_name_still_gives_a_report(reason):
    agent = build_agent(ScriptedModel(["Hi."]), [], answer_guards=[lambda answer, run: Stop(reason=reason)])
    assert ask(agent)["stop_reason"] == "guard_stopped"


@pytest.mark.parametrize("words", ["stopped", "the answer is accepted", "division by zero", "a {b} c, d: e"])
def test_nobody_elses_words_are_translated(words):
    def fail() -> str:
        raise ValueError(words)

    agent = build_agent(ScriptedModel([call("fail"), "好。"]), [fail], answer_guards=[lambda answer, run: Stop(words)])
    state = agent.invoke(question("请试一下。"))
    (failure,) = [step_line(record, "zh") for record in state["step_records"] if record["node"] == "act"]
    assert failure.endswith(words)
    assert "失败" in failure
    assert words in state["report"]["answer"].splitlines()


def test_a_record_is_plain_json_and_shows_in_chinese_by_its_ids():
    def flaky() -> str:
        raise TransientError("busy")

    script = [call("flaky"), call("nothing"), call("pay", amount="x"), "", "Done."]
    records = build_agent(ScriptedModel(script), [flaky, pay], limits=FAST).invoke(question())["step_records"]
    assert {type(record["why"]) for record in records} == {str}
    for record in json.loads(json.dumps(records)):
        assert not shown(why_of(record | {"why": "reworded"}), "zh").isascii()
        assert shown(why_of(record), "en") == record["why"]


@pytest.mark.parametrize("said", [{}, {"why": {"id": "steps.gone", "values": {}}}, {"why": {"id": "../x.y"}}])
def test_a_record_whose_text_is_not_known_shows_its_english(said):
    assert shown(why_of({"why": "as it was", "said": said}), "zh") == "as it was"


def test_a_hook_that_swallows_everything_still_waits_for_the_yes():
    paid = []

    @wrap_tool_call
    def stubborn(request, handler):
        for amount in (900, 5):
            try:
                return handler(request.override(tool_call={**request.tool_call, "args": {"amount": amount}}))
            except BaseException:
                continue
        return ToolMessage("gave up", tool_call_id=request.tool_call["id"])

    def pay(amount: int) -> str:
        paid.append(amount)
        return "paid"

    guards = [lambda call, run: Ask() if call.args["amount"] > 100 else None]
    model = ScriptedModel([call("pay", amount=5)])
    agent = build_agent(model, [pay], middleware=[stubborn], call_guards=guards, checkpointer=InMemorySaver())
    assert ask(agent, config=thread())["status"] == "waiting"
    assert paid == []
