"""What a careful run does about a model that gives up, loops, or claims too much."""

import pytest
from langchain.agents.middleware import PIIMiddleware
from langgraph.store.memory import InMemoryStore

from surefoot import Reject, build_agent, chat_model, open_runs, replay, save_run
from surefoot.testing import ScriptedModel, call
from tests.helpers import ask, fast, outcomes, question, write
from tests.server import calling

LOOK, SEND = call("find_contact", name="Ann"), call("send_email", to="ann@corp.example")
CLAIMS = [
    "I have sent the email.",
    "The email has been sent to Ann.",
    "Email sent!",
    "I found her address and sent the email.",
    "我给她发了邮件。",
    "Done.",
    "邮件已发送。",
    "已成功给她发了邮件。",
]


@pytest.mark.parametrize("claim", CLAIMS)
def test_a_false_claim_gets_a_second_chance_and_is_then_flagged(office, claim):
    report = ask(office.agent(LOOK, claim, SEND, claim), "Email Ann.")
    assert (office.changes, report["unfinished"]) == (["ann@corp.example"], [])
    report = ask(office.agent(LOOK, claim, claim), "Email Ann.")
    assert (report["answer"], report["effects"], claim in report["unfinished"][0]) == (claim, [], True)
    office.model.assert_all_used()


@pytest.mark.parametrize(
    "answer",
    [
        "I have not sent anything.",
        "Shall I say that it has been sent?",
        "Once it has been sent, you will hear.",
        "The inbox says that your parcel has been shipped.",
        "I have added the numbers: 4.",
        "Invoices are sent monthly.",
        "邮件还没有发送。",
        "我已经发现问题了。",
    ],
)
def test_what_is_no_false_claim_costs_no_request(office, answer):
    office.inbox = "Parcel 7: shipped"
    assert ask(office.agent(call("read_inbox"), answer), "What is new?")["unfinished"] == []
    office.model.assert_all_used()


@pytest.mark.parametrize(
    "text",
    [
        "What is Ann's address?",
        "Find Ann, but do not email her.",
        "Find Ann's phone and email.",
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

    script = [call("send_email", to="Ann"), then("What is her address?"), then(LOOK), SEND, "Sent."]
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
