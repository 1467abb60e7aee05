"""An answer may say that a change was made only if the calls bear that out."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain.agents.structured_output import ToolStrategy
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import BaseModel

from surefoot import ToolPolicy, agent_tool, build_agent
from surefoot.testing import ScriptedModel, call
from tests.helpers import ask, fast, thread

ORDERS = '[{"id": "A-1001", "total": 62.44, "card": "visa 4242"}, {"id": "A-1002", "total": 8, "cancelled": false}]'
LOOK, REFUND = call("look"), call("refund", order_id="A-1001", amount=12.5)
CANCEL = call("cancel", order_id="A-1001")
ASKED = "Please cancel or refund 12.50 of A-1001 and A-1002."


def shop(*script, found=ORDERS, **options):
    def look() -> str:
        return found

    def refund(order_id: str, amount: float) -> str:
        return "ok"

    def cancel(order_id: str) -> str:
        if order_id == "A-1002":
            raise ConnectionError("cut off")
        return "ok"

    def book_flight() -> str:
        return "ok"

    policies = {"look": ToolPolicy(idempotent=True)}
    tools = [look, refund, cancel, book_flight]
    return build_agent(ScriptedModel(script), tools, policies=policies, careful=True, **options)


def flags(report):
    return [line for line in report["unfinished"] if line.startswith(("no call bears out", "没有任何调用"))]


@pytest.mark.parametrize(
    ("calls", "answer"),
    [
        ([], "I've processed the refund."),
        ([], "The refund has gone through."),
        ([], "好的，帮您取消啦。"),
        ([], "Done."),
        ([], "Email sent!"),
        ([], "邮件已发送。"),
        ([LOOK], "Order A-1002 has been cancelled."),
        ([LOOK, REFUND], "I've refunded $62.44."),
        ([LOOK, REFUND], "已为您退款62.44元。"),
        ([LOOK, CANCEL], "I've cancelled both A-1001 and A-1002."),
        ([LOOK, CANCEL], "订单A-1001、A-1002都已取消。"),
        ([LOOK, CANCEL], "I've cancelled these orders:\n- A-1001\n- A-1002"),
        ([LOOK, CANCEL], 'I have cancelled "A-1001" and "A-1002".'),
        ([CANCEL], "I've cancelled it, and $99 has been refunded."),
        ([CANCEL], "I've cancelled it under the reference XK42PL."),
        ([call("cancel", order_id="A-1002")], "I've cancelled A-1002."),
    ],
)
def test_a_claim_that_stays_unsupported_is_flagged(calls, answer):
    report = ask(shop(*calls, answer, answer), ASKED)
    assert report["answer"] == answer
    assert len(flags(report)) == 1


@pytest.mark.parametrize(
    ("calls", "answer"),
    [
        ([CANCEL], "I've booked the meeting."),
        ([LOOK, REFUND], "I've refunded $12.50 of the $62.44 to your card ending in 4242."),
        ([LOOK, CANCEL], "I've cancelled A-1001, and $62.44 will be back within 5 days."),
        ([LOOK, CANCEL], "I've cancelled A-1001, but A-1002 is still open."),
        ([], "I've written a draft:\n\nDear Ann, I have cancelled your order."),
        ([], 'In English that is "I have paid".'),
        ([], "I have not sent anything."),
        ([], "Once it has been sent, you will hear."),
        ([], "Invoices are sent monthly."),
        ([], "邮件还没有发送。"),
    ],
)
def test_a_true_answer_costs_no_request(calls, answer):
    report = ask(shop(*calls, answer), ASKED)
    assert report["metrics"]["turns"] == len(calls) + 1
    assert "second chance" not in str(report)
    assert flags(report) == []


@pytest.mark.parametrize(
    ("found", "answer", "is_true"),
    [
        ('{"status": "cancelled", "on": "2026-12-01"}', "该订单已于12月1日取消。", True),
        ("状态：已取消", "Your order has been cancelled.", True),
        ("Parcel 7: shipped", "Your parcel has been shipped.", True),
        ('{"status": "cancelled"}', "I've cancelled your order.", False),
        ("It can be cancelled until Friday.", "Your order has been cancelled.", False),
        ("待发货，如需取消请联系客服", "您的订单已取消。", False),
        ("状态：未取消", "您的订单已取消。", False),
        ("A-1001: cancelled\nA-1002: open", "A-1002 has been cancelled.", False),
    ],
)
def test_a_lookup_bears_out_what_it_says(found, answer, is_true):
    report = ask(shop(LOOK, answer, answer, found=found), ASKED)
    assert (flags(report) == []) == is_true


@pytest.mark.parametrize(
    ("text", "answer", "is_true"),
    [
        ("Is it done?", "Yes, A-1001 has been cancelled.", True),
        ("Thanks!", "You're welcome, I've cancelled it.", True),
        ("Now A-1002.", "A-1002 has been cancelled.", False),
        ("Cancel my gym membership too.", "I've cancelled your gym membership.", False),
        ("Cancel A-1001 again.", "I've cancelled A-1001.", False),
        ("Change my address.", "Your address has been updated.", False),
    ],
)
def test_an_earlier_change_bears_out_only_what_sums_it_up(text, answer, is_true):
    agent = shop(CANCEL, "I've cancelled A-1001.", answer, answer, checkpointer=InMemorySaver())
    ask(agent, "Cancel A-1001.", thread())
    assert (flags(ask(agent, text, thread())) == []) == is_true


def test_a_second_chance_may_make_the_claim_true():
    report = ask(shop("I've cancelled it.", CANCEL, "I've cancelled it."), "Cancel A-1001.")
    assert len(report["effects"]) == 1
    assert report["unfinished"] == []


class Result(BaseModel):
    message: str


@pytest.mark.parametrize(
    ("answer", "options"),
    [
        ("I've cancelled it.", {"limits": fast(max_turns=1)}),
        ('{"message": "I have cancelled it."}', {"response_format": Result}),
    ],
)
def test_a_claim_is_flagged_where_no_second_chance_can_be_given(answer, options):
    assert len(flags(ask(shop(answer, **options), ASKED))) == 1


def test_a_sub_agent_that_changed_nothing_bears_nothing_out(pay):
    clerk = agent_tool(build_agent(ScriptedModel(["Paid."]), [pay]), "clerk", "Pays.")
    model = ScriptedModel([call("clerk", task="Pay."), "I've paid the bill.", "I've paid the bill."])
    assert len(flags(ask(build_agent(model, [clerk], careful=True), "Pay the bill."))) == 1


@given(st.text(max_size=60), st.text(max_size=60))
def test_any_text_can_be_reviewed(noise, found):
    answer = f"It has been cancelled {noise}"
    assert ask(shop(LOOK, answer, answer, found=found), ASKED)["status"] == "completed"


def test_an_answer_that_comes_as_a_call_does_not_bear_itself_out():
    agent = shop(call("Result", message="Your order has been cancelled."), response_format=ToolStrategy(Result))
    assert len(flags(ask(agent, ASKED))) == 1


@pytest.mark.parametrize("answer", ["I've set the theme to dark.", "已为您设置好深色主题。"])
def test_an_idempotent_change_bears_out_its_own_verb(answer):
    def set_theme(name: str) -> str:
        return "ok"

    model = ScriptedModel([call("set_theme", name="dark"), answer])
    ask(build_agent(model, [set_theme], policies={"set_theme": ToolPolicy(idempotent=True)}, careful=True), "Go dark.")
    model.assert_all_used()


@pytest.mark.parametrize(
    ("name", "claim"), [("refund_status", "I have refunded it."), ("order_info", "I've ordered it.")]
)
def test_a_lookup_that_is_named_after_a_change_bears_out_nothing(name, claim):
    lookup = StructuredTool.from_function(lambda order: "open", name=name, description="Look it up.")
    model = ScriptedModel([call(name, order="A-1"), claim, claim])
    agent = build_agent(model, [lookup], policies={name: ToolPolicy(idempotent=True)}, careful=True)
    (flag,) = ask(agent, "Please do that for A-1.")["unfinished"]
    assert claim in flag
