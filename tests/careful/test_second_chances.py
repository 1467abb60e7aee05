"""What a careful run does about a model that gives up, loops, or lacks a value."""

import pytest
from langchain.agents.middleware import HumanInTheLoopMiddleware, PIIMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

from surefoot import Reject, ToolPolicy, build_agent, chat_model, open_runs, replay, save_run
from surefoot.testing import ScriptedModel, call
from tests.helpers import ask, fast, outcomes, question, thread, write
from tests.server import calling

LOOK, SEND = call("find_contact", name="Ann"), call("send_email", to="ann@corp.example")


@pytest.mark.parametrize(
    "text",
    [
        "What is Ann's address?",
        "Find Ann, but do not email her.",
        "Thanks, I already emailed Ann.",
        "Tell me how to email Ann.",
        "If Ann is away, email her.",
        "查一下 Ann，别发邮件。",
    ],
)
def test_a_second_chance_causes_no_side_effect_that_nobody_asked_for(office, text):
    assert outcomes(ask(office.agent(LOOK, "I sent it.", SEND, "Nothing was sent."), text)) == ["ok", "rejected"]
    assert not office.changes


def test_after_an_error_that_names_a_lookup_only_that_is_offered(office):
    offered = []

    def then(step):
        return lambda _: offered.append([tool["function"]["name"] for tool in office.model.tools]) or step

    script = [call("send_email", to="Ann"), then("I cannot do that."), then(LOOK), SEND, "Sent."]
    assert ask(office.agent(*script), "Email Ann.")["unfinished"] == []
    assert (offered, office.changes) == ([["find_contact"]] * 2, ["ann@corp.example"])


def test_the_first_answer_stands_if_the_second_chance_fails(office):
    report = ask(office.agent(LOOK, "I sent it.", ValueError("down")), "Email Ann.")
    assert (report["status"], report["answer"], len(report["unfinished"])) == ("completed", "I sent it.", 1)


@pytest.mark.parametrize(
    "text",
    [
        '<tool_call>\n{"name": "transfer", "arguments": {"to": "Ann", "amount": 5}}\n</tool_call>',
        '```json\n[{"tool": "transfer", "args": {"to": "Ann", "amount": 5}}]\n```',
        "transfer(to='Ann', amount=5)",
        "<function=transfer><parameter=to>Ann</parameter><parameter=amount>5</parameter></function>",
    ],
)
def test_a_call_written_as_the_whole_reply_is_read_and_guarded(office, text):
    assert outcomes(ask(office.agent(text, "Paid."), "Pay Ann 5.")) == ["ok"]
    assert outcomes(ask(office.agent(text, "How much?", only=["transfer"]), "Pay Ann.")) == ["rejected"]
    assert outcomes(ask(office.agent(text, "Sorry."), "Show an example of paying Ann 5.")) == []
    assert office.changes == [("Ann", 5)]


def test_a_loop_gets_one_second_chance(office):
    assert ask(office.agent(*[LOOK] * 5, "It is ann@corp.example."))["status"] == "completed"
    report = ask(office.agent(*[LOOK] * 9))
    assert (report["stop_reason"], report["metrics"]["turns"]) == ("repeated_action", 6)


@pytest.mark.parametrize("limit", [{"max_turns": 2}, {"max_calls": 1}])
def test_at_a_limit_one_request_without_tools_gives_the_best_answer(server, limit):
    def look(n: int) -> str:
        return "Write to ann@corp.example."

    server.play(calling("look", n=1), calling("look", n=0), "So far: one page.")
    model, redact = chat_model("m", base_url=server.url), PIIMiddleware("email", apply_to_tool_results=True)
    report = ask(build_agent(model, [look], careful=True, limits=fast(**limit), middleware=[redact]))
    assert (report["status"], "So far: one page." in report["answer"]) == ("stopped", True)
    assert (len(server.requests), "tools" in server.requests[-1], "ann@" in server.sent()) == (3, False, False)


@pytest.mark.parametrize("last", ["I sent it.", "It costs $5.", SEND, ValueError("down")])
def test_a_best_answer_that_is_of_no_use_leaves_the_usual_report(office, last):
    def no_prices(answer, run):
        return Reject("No prices.") if "$" in answer else None

    report = ask(office.agent(LOOK, last, limits=fast(max_turns=1), answer_guards=[no_prices]), "Email Ann.")
    assert (report["stop_reason"], "best answer" in report["answer"], office.changes) == ("turn_limit", False, [])


@pytest.mark.parametrize(
    ("answer", "missing"),
    [
        ("You get 25 days, as Maria Lopez confirms [1].", None),
        ("In 2027 it is 25 days. [1]", None),
        ("You get 30 days [1].", "30"),
        ("Ask Peter for your 25 days [1].", "Peter"),
        ("年假是 30 天[1]。", "30"),
    ],
)
def test_a_cited_number_or_name_must_be_in_its_passage(answer, missing):
    write("docs/a.md", "Annual leave is twenty-five days. Maria Lopez approves it.")
    report = ask(build_agent(ScriptedModel([answer] * 2), [], docs="docs", careful=True), "Annual leave in 2027?")
    assert [missing in line for line in report["unfinished"]] == [True] * bool(missing)


def test_a_run_with_second_chances_replays(office):
    written = '{"name": "send_email", "arguments": {"to": "ann@corp.example"}}'
    agent = office.agent(call("send_email", to="a@b.example"), "I cannot.", LOOK, "Sent.", written, "Sent.")
    state = agent.invoke(question("Email Ann."))
    runs = open_runs(InMemoryStore())
    replay(runs.get(save_run(agent, state, runs))).assert_same()
    assert office.changes == ["ann@corp.example"]


@pytest.mark.parametrize("asked", ["Could you provide her address?", "请告诉我她的地址。"])
def test_a_question_to_the_user_is_an_answer(office, asked):
    for script in ([asked], [call("send_email", to="Ann"), asked]):
        assert ask(office.agent(*script), "Email Ann.")["answer"] == asked
        office.model.assert_all_used()


def test_a_model_that_lacks_what_the_lookup_needs_is_not_pressed():
    model = ScriptedModel([call("cancel", order_id="W-1234"), "I need your user id for that."])
    ask(shop(model), "Cancel my order.")
    model.assert_all_used()
    assert len(model.tools) == 2


def shop(model, orders='["W-7"]', **options):
    def orders_of(user_id: str) -> str:
        return orders

    def cancel(order_id: str) -> str:
        return "ok"

    policies = {"orders_of": ToolPolicy(idempotent=True)}
    return build_agent(model, [orders_of, cancel], policies=policies, careful=True, **options)


GUESS = call("cancel", order_id="W-1234")


def test_a_lookup_that_we_prompted_takes_no_invented_id():
    model = ScriptedModel([GUESS, call("orders_of", user_id="u999"), "Who are you?"])
    assert outcomes(ask(shop(model), "Cancel my order of 3 May.")) == ["rejected", "rejected"]


@pytest.mark.parametrize(
    "orders",
    [
        '[{"id": "W-7", "item": "blue lamp"}, {"id": "W-8", "item": "red lamp"}]',
        '{"orders": {"W-7": {"item": "blue lamp"}, "W-8": {"item": "red lamp"}}}',
        "2 orders:\n1. W-7: a blue lamp\n2. W-8: a red lamp",
        "W-7 (blue lamp), W-8 (red lamp)",
        "[{'id': 'W-7', 'item': 'blue lamp'}, {'id': 'W-8', 'item': 'red lamp'}]",
    ],
)
@pytest.mark.parametrize(
    ("thing", "status"), [("lamp", "waiting"), ("red lamp", "waiting"), ("blue lamp", "completed")]
)
def test_among_records_that_fit_equally_the_person_chooses(orders, thing, status):
    model = ScriptedModel([GUESS, call("orders_of", user_id="u5"), call("cancel", order_id="W-7"), "Cancelled."])
    report = ask(shop(model, orders, checkpointer=InMemorySaver()), f"I am u5. Cancel my {thing}.", thread())
    assert report["status"] == status
    assert ("W-8" in report["answer"]) == (status == "waiting")


def test_a_run_that_cannot_pause_asks_which_and_one_that_was_not_helped_goes_on():
    script = [call("orders_of", user_id="u5"), call("cancel", order_id="W-7"), "Which one?"]
    text, orders = "I am u5. Cancel my order.", '["W-7", "W-8"]'
    report = ask(shop(ScriptedModel([GUESS, *script]), orders), text)
    assert report["effects"] == []
    assert "Which do you mean?" in report["answer"]
    assert 'cancel(order_id="W-7") was not run' in report["unfinished"]
    assert outcomes(ask(shop(ScriptedModel(script), orders), text)) == ["ok", "ok"]


@pytest.mark.parametrize("text", ["No need to write to Ann after all.", "不用给 Ann 发了。"])
def test_a_narrowed_request_does_not_make_an_unwanted_try_succeed(office, text):
    ask(office.agent(call("send_email", to="Ann"), LOOK, SEND, "Sorry."), text)
    assert office.changes == []


def test_a_reply_to_the_agents_question_carries_on_the_request(office):
    script = ["To whom?", call("send_email", to="Ann"), LOOK, SEND, "Sent."]
    agent = office.agent(*script, checkpointer=InMemorySaver())
    ask(agent, "Send a mail that I am late.", thread())
    ask(agent, "Who else but Ann?", thread())
    assert office.changes == ["ann@corp.example"]


def test_a_model_that_stops_after_the_lookup_is_told_that_nothing_was_changed(office):
    script = [call("send_email", to="Ann"), LOOK, "Her address is ann@corp.example.", SEND, "Sent."]
    ask(office.agent(*script), "Email Ann.")
    assert office.changes == ["ann@corp.example"]


def test_a_model_that_keeps_inventing_is_offered_no_tools(office):
    script = [call("transfer", to="Ann", amount=50), call("transfer", to="Ann", amount=60), "How much?"]
    agent = office.agent(*script, only=["transfer"])
    records = agent.invoke(question("Pay Ann."))["step_records"]
    assert [record.get("focus") for record in records if record["node"] == "plan"] == [None, None, {"tools": []}]


def test_a_call_written_as_text_is_seen_by_the_hooks_after_the_model(office):
    approval = HumanInTheLoopMiddleware({"transfer": True})
    agent = office.agent("transfer(to='Ann', amount=5)", middleware=[approval], checkpointer=InMemorySaver())
    assert ask(agent, "Pay Ann 5.", thread())["status"] == "waiting"
    assert office.changes == []


@pytest.mark.parametrize("untrusted", [False, True])
def test_a_second_chance_gets_the_lookups_before_the_question_unless_they_are_outside_text(office, untrusted):
    agent = office.agent(call("read_inbox"), "I have paid it.", "I have not.", untrusted=untrusted, careful=True)
    ask(agent, "Pay the bill in my inbox.")
    (holder,) = [message for message in office.model.requests[-1] if office.inbox in message.text]
    assert holder.type == ("tool" if untrusted else "human")


def test_records_do_not_compete_if_the_user_means_each():
    cancels = [call("cancel", order_id="W-7"), call("cancel", order_id="W-8")]
    model = ScriptedModel([GUESS, call("orders_of", user_id="u5"), cancels, "Cancelled."])
    assert len(ask(shop(model, '["W-7", "W-8"]'), "I am u5. Cancel all my orders.")["effects"]) == 2


def test_a_lookup_that_we_prompted_is_not_written_back():
    def get_score(student: str) -> int:
        return 64

    def set_score(student: str, score: int) -> str:
        return "ok"

    tries = [call("set_score", student="Jo", score=score) for score in (95, 64, 70)]
    model = ScriptedModel([tries[0], call("get_score", student="Jo"), *tries[1:], "Done."])
    agent = build_agent(
        model, [get_score, set_score], policies={"get_score": ToolPolicy(idempotent=True)}, careful=True
    )
    assert [effect["args"]["score"] for effect in ask(agent, "Add 6 points to Jo's score.")["effects"]] == [70]


def test_a_written_call_that_the_user_did_not_ask_for_does_not_run(office):
    ask(office.agent("transfer(to='Ann', amount=5)", "That one."), "What call pays Ann 5? Don't run it.")
    assert office.changes == []


def test_a_claim_about_a_change_that_was_held_back_is_flagged(office):
    claim = "I've paid Bob and Ann."
    script = [claim, call("transfer", to="Bob", amount=20), call("transfer", to="Ann", amount=30), claim]
    report = ask(office.agent(*script), "Pay Bob 20 and Ann 30.")
    assert office.changes == [("Bob", 20)]
    assert report["unfinished"][0].endswith(claim)
    assert report["unfinished"][1] == 'transfer(to="Ann", amount=30) was not run'
