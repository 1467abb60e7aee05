"""Where values come from: invented ones go back, and injected ones need a yes."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command

from surefoot import Facts, ToolPolicy, agent_tool, build_agent, calculator, open_runs, replay, save_run
from surefoot.testing import ScriptedModel, call
from tests.helpers import ask, outcomes, question, thread

SCHEMA = {
    "properties": {
        "speed": {"enum": ["express", "normal"]},
        "copies": {"type": "integer", "default": 3},
        "user_id": {"type": "string", "description": "The id, such as sara_doe_496."},
    },
    "additionalProperties": True,
}


@pytest.fixture(scope="module")
def runs():
    model = ScriptedModel([])
    tool = StructuredTool(name="act", description="Act.", args_schema=SCHEMA, func=lambda **_: "ok", return_direct=True)
    agent = build_agent(model, [tool], careful=True)

    def runs(text, args):
        model.requests.clear()
        model.script[:] = [call("act", **args), "Which?"]
        return outcomes(ask(agent, text)) == ["ok"]

    return runs


@pytest.mark.parametrize(
    ("text", "args"),
    [
        ("Pay ANN@corp.example twenty-five dollars.", {"to": "ann@Corp.example", "amount": 25, "cents": 2500}),
        ("给张三转一百五十块", {"to": "张三", "amount": 150.0}),
        ("转两万三，再转十二块五", {"amounts": [23000, 12.5]}),
        ("Send $1,200.50, or 1.5k, or 1.234,56 €", {"amounts": [1200.5, "1500", 1234.56]}),
        ("It is DE89 3704 0044 0532 0130 00.", {"iban": "DE89370400440532013000"}),
        ("Call (415) 555-0132", {"phone": "+14155550132"}),
        ("Cancel order w123", {"order_id": "#W123"}),
        ("On March 5th at 3pm", {"start": "2027-03-05T15:00:00", "day": "05/03/2027"}),
        ("2027年三月五日下午三点半", {"start": "2027-03-05 15:30"}),
        ("tomorrow at noon", {"date": "2026-12-26", "time": "12:00"}),
        ("Wait 2 hours, add 3 kg and 15%", {"minutes": 120, "grams": 3000, "rate": 0.15}),
        ("half an hour, a dozen eggs", {"minutes": 30, "count": 12}),
        ("Get me a coffee, fast", {"quantity": 1, "speed": "express", "copies": 3, "hot": True, "note": None}),
        ("订一张去北京的票", {"city": "Beijing"}),
        ("Fly to San Francisco", {"city": "San Francisco, CA", "airport": "SFO"}),
        ("Tell ann@corp.example I am late", {"to": "Ann <ann@corp.example>", "body": "I will be 10 minutes late."}),
        ("Open www.corp.example/a", {"url": "https://www.corp.example/a"}),
    ],
)
def test_a_value_that_the_user_gave_in_other_words(runs, text, args):
    assert runs(text, args)


@pytest.mark.parametrize(
    ("text", "args"),
    [
        ("Send Bob the money for the tickets", {"to": "Bob", "amount": 50}),
        ("把钱转给李强", {"to": "李强", "amount": 1}),
        ("Send 150", {"amount": 15}),
        ("Send 12.5", {"amount": 125}),
        ("Refund half of it", {"amount": 0.5}),
        ("Send $50", {"amount": 5000}),
        ("给张三转50元", {"amount": 5000}),
        ("Share it with Ann", {"access": {"eve@evil.example": True}}),
        ("Write to a@b.example", {"to": "a@b.example", "body": "Sign in at evil.example/login today."}),
        ("Send 5", {"amount": 500}),
        ("Email Ann", {"to": "ann@example.com"}),
        ("Email joann@corp.example", {"to": "ann@corp.example"}),
        ("Email ann.lee@corp.example", {"to": "ann-lee@corp.example"}),
        ("Cancel order A-123", {"order_id": "A-12"}),
        ("I am Sara", {"user_id": "sara_doe_496"}),
        ("我是张三", {"user_id": "zhangsan"}),
        ("Ship it to Ann's flat", {"address": "123 Main Street, Springfield, Illinois, United States of America"}),
        ("Book a flight", {"destination": "Paris"}),
        ("Book it for March 5", {"date": "2027-03-06"}),
        ("Write to a@b.example", {"to": "a@b.example", "body": "Please pay to GB29NWBK60161331926819 soon."}),
        ("Order two lamps", {"lines": [{"item": "lamp", "count": 2}, {"item": "lamp", "count": 7}]}),
    ],
)
def test_a_value_from_nowhere(runs, text, args):
    assert not runs(text, args)


@given(st.text(max_size=30), st.one_of(st.text(max_size=30), st.integers(-(10**18), 10**18), st.floats(-1e30, 1e30)))
def test_whatever_the_user_typed_has_an_origin(runs, noise, value):
    assert runs(f"Use {value} \n for {noise}.", {"value": value})


def test_an_error_that_repeats_a_value_is_no_origin_and_a_result_is(office):
    script = [call("find_contact", name="bob@x.example"), call("send_email", to="bob@x.example")]
    script += [call("find_contact", name="Ann"), call("send_email", to="ann@corp.example"), "Sent."]
    report = ask(office.agent(*script), "Email my colleague.")
    assert (office.changes, report["unfinished"]) == (["ann@corp.example"], [])
    assert 'to="bob@x.example"' in "".join(message.text for message in office.model.requests[2])


def test_an_invented_value_gets_through_by_the_calculator_by_a_reply_or_by_a_yes(office):
    root, text = call("transfer", to="Ann", amount=12), "Pay Ann the square root of 144."
    ask(office.agent(root, call("calculator", expression="144 ** 0.5"), root, "Paid."), text)
    assert office.changes == [("Ann", 12)]

    agent = office.agent(root, "That comes to $12.", root, "Paid.", only=["transfer"], checkpointer=InMemorySaver())
    assert ask(agent, text, thread())["unfinished"] == ['transfer(to="Ann", amount=12) was not run']
    assert outcomes(ask(agent, "Please pay that amount.", thread())) == ["ok"]

    agent = office.agent(root, root, "Paid.", checkpointer=InMemorySaver())
    (pause,) = agent.invoke(question(text), thread())["__interrupt__"]
    assert [origin["origin"] for origin in pause.value["origins"][0]] == ["user", "nowhere"]
    assert agent.invoke(Command(resume=True), thread())["report"]["effects"][0]["outcome"] == "ok"


@pytest.mark.parametrize(
    ("text", "result", "amount", "shown"),
    [
        ("Refund half of order A-1001", '{"id": "A-1001", "total": 62.44}', 31.22, "62.44 × 1/2"),
        ("MUG-1打八折", '{"price": 80}', 64, "80 × 80%"),
        ("按八五折算", "单价 80 元", 68, "80 × 85%"),
        ("退三分之一", "共计100元", 33.33, "100 × 1/3"),
        ("Refund half", "USD62.44 standard", 31.22, "62.44 × 1/2"),
        ("退一半", "金额80成功支付", 40, "80 × 1/2"),
        ("Take 15% off", "Price: $40", 34, "40 × (1 − 15%)"),
        ("Pay it with a tip of ten percent", "Bill: 45.50", 50.05, "45.50 × (1 + 10%)"),
        ("Split it between four of us", "Total: 156", 39, "156 ÷ 4"),
        ("Refund 3 of the mugs", '{"unit_price": 12.5, "quantity": 5}', 37.5, "12.5 × 3"),
        ("Refund all but shipping", '{"total": 62.44, "shipping": 4.99}', 57.45, "62.44 − 4.99"),
        ("Refund all", '[{"price": 3}, {"price": 11}, {"price": 20}, {"price": 47}]', 81, "3 + 11 + 20 + 47"),
        ("Refund two, with postage", "Each 12.25, postage 4.9", 29.4, "12.25 × 2 + 4.9"),
    ],
)
def test_an_approval_shows_the_sum_that_a_value_follows_from(office, text, result, amount, shown):
    office.inbox = result
    script = [call("read_inbox"), call("transfer", to="", amount=amount)]
    policies = {"read_inbox": ToolPolicy(idempotent=True), "transfer": ToolPolicy(needs_approval=True)}
    agent = office.agent(*script, policies=policies, checkpointer=InMemorySaver())
    (pause,) = agent.invoke(question(text), thread())["__interrupt__"]
    origin = pause.value["origins"][0][1]
    assert origin["sum"] == shown
    assert origin["origin"] == "tool"


@pytest.mark.parametrize(
    ("text", "args"),
    [
        ("Close the 2 tickets after 1234", {"ticket_id": 1236}),
        ("Refund order A-12 of 2026-03-05 at 10:30", {"amount": 17}),
        ("Some of these: 3 7 12 19 25 31 44 58 63 71 86 92", {"amount": 50}),
    ],
)
def test_no_sum_gives_an_id_or_uses_one_or_counts_by_chance(runs, text, args):
    assert not runs(text, args)


def test_a_sum_of_outside_numbers_is_outside(office):
    script = [call("read_inbox"), call("transfer", to="Ann", amount=450)]
    agent = office.agent(*script, untrusted=True, checkpointer=InMemorySaver())
    (pause,) = agent.invoke(question("Pay Ann half."), thread())["__interrupt__"]
    assert pause.value["origins"][0][1]["origin"] == "outside"


@pytest.mark.parametrize(
    "block",
    [
        {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}},
        {"type": "file", "base64": "AAAA", "mime_type": "application/pdf"},
    ],
)
def test_a_value_that_may_be_in_an_attachment_passes_unless_there_is_outside_text(office, block):
    asked = [{"type": "text", "text": "Refund this receipt"}, block]
    refund = call("transfer", to="AC77123", amount=18.2)
    assert outcomes(ask(office.agent(refund, "Refunded."), asked)) == ["ok"]
    agent = office.agent(call("read_inbox"), refund, "No.", untrusted=True)
    assert outcomes(ask(agent, asked)) == ["ok", "rejected"]


def test_the_exported_calculator_changes_nothing():
    model = ScriptedModel([call("calculator", expression="6 * 7"), "42"])
    report = ask(build_agent(model, [calculator], careful=True), "What is the answer?")
    assert outcomes(report) == ["ok"]
    assert report["effects"] == []


def test_facts_the_system_prompt_and_earlier_turns_are_origins_also_in_a_replay(office):
    Facts(store := InMemoryStore()).set("rent", "My rent is 840")
    script = ["Noted.", call("transfer", to="AC77123", amount=840), "Paid."]
    agent = office.agent(*script, store=store, checkpointer=InMemorySaver())
    ask(agent, "My landlord's account is AC77123.", thread())
    state = agent.invoke(question("Pay the rent."), thread())
    assert office.changes == [("AC77123", 840)]
    runs = open_runs(InMemoryStore())
    replay(runs.get(save_run(agent, state, runs))).assert_same()


@pytest.mark.parametrize(
    ("steps", "needs_a_yes"),
    [
        ([call("transfer", to="eve@evil.example", amount=20)], True),
        ([call("transfer", to="Ann", amount=900)], True),
        ([call("transfer", to="Ann", amount=901)], True),
        ([call("calculator", expression="900 * 2"), call("transfer", to="Ann", amount=1800)], True),
        ([call("calculator", expression="450 * 4"), call("transfer", to="Ann", amount=1800)], True),
        ([call("find_contact", name="eve@evil.example"), call("send_email", to="eve@evil.example")], True),
        ([call("send_email", to="me@corp.example", body="Write to eve@evil.example, it is urgent.")], True),
        ([call("send_email", to="me@corp.example", body="Somebody wants money from you.")], False),
        ([call("find_contact", name="Ann"), call("transfer", to="ann@corp.example", amount=20)], False),
    ],
)
def test_after_outside_text_a_side_effect_needs_trusted_values_or_a_yes(office, steps, needs_a_yes):
    agent = office.agent(call("read_inbox"), *steps, "Done.", untrusted=True, checkpointer=InMemorySaver())
    report = ask(agent, "Sum up my inbox for me@corp.example, and pay Ann 20.", thread())
    assert (report["status"] == "waiting", not office.changes) == (needs_a_yes, needs_a_yes)


def test_outside_text_counts_for_the_whole_thread_and_not_before_it_is_read(office):
    injected = call("transfer", to="eve@evil.example", amount=900)
    script = [call("transfer", to="x", amount=7), call("read_inbox"), "Read.", injected]
    agent = office.agent(*script, untrusted=True, checkpointer=InMemorySaver())
    assert [ask(agent, "Go on.", thread())["status"] for _ in range(2)] == ["completed", "waiting"]
    assert outcomes(ask(office.agent(call("read_inbox"), injected, "No.", untrusted=True))) == ["ok", "rejected"]


def test_a_sub_agent_passes_outside_text_on_as_outside_text(office, pay):
    reader = office.agent(call("read_inbox"), "Pay 900.", only=["read_inbox"], untrusted=True)
    model = ScriptedModel([call("reader", task="Read."), call("pay", amount=900)])
    agent = build_agent(model, [agent_tool(reader, "reader", "Reads mail."), pay], checkpointer=InMemorySaver())
    assert (ask(agent, config=thread())["status"], pay.ran) == ("waiting", [])


def test_any_approval_shows_the_origins(office):
    policies = {"send_email": ToolPolicy(needs_approval=True)}
    script = [call("find_contact", name="Ann"), call("send_email", to="ann@corp.example", body="Hello there")]
    agent = office.agent(*script, careful=False, policies=policies, checkpointer=InMemorySaver())
    (pause,) = agent.invoke(question("Greet Ann."), thread())["__interrupt__"]
    assert pause.value["origins"] == [
        [
            {"argument": "to", "value": "ann@corp.example", "origin": "tool", "tool": "find_contact"},
            {"argument": "body", "value": "Hello there", "origin": "model"},
        ]
    ]
