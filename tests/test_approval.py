import json
from pathlib import Path

import pytest
from langchain_core.messages import ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from surefoot import Ask, InputError, Reject, ToolPolicy, build_agent, open_runs, open_threads, replay, save_run
from surefoot.testing import ScriptedModel, call
from tests.helpers import ask, outcomes, question, start, thread, valid, write

TOOLS = '''
from surefoot import ToolPolicy
def refund(amount: int) -> str:
    """Refund an amount."""
    print("refunding")
    with open("log", "a") as log:
        log.write(f"{amount};")
    return "refunded"
TOOLS, POLICIES = [refund], {"refund": ToolPolicy(needs_approval=True)}
'''


def paying(script, **options):
    paid = []

    def pay(amount: int) -> str:
        paid.append(amount)
        return "paid"

    return build_agent(ScriptedModel(script), [pay], policies={"pay": ToolPolicy(needs_approval=True)}, **options), paid


def decisions(*each):
    return {"decisions": list(each)}


def edit(name="pay", **args):
    return decisions({"type": "edit", "edited_action": {"name": name, "args": args}})


@pytest.mark.parametrize(
    ("answer", "ran"),
    [
        *((yes, [5]) for yes in (True, "yes", {"approved": True}, {"type": "approve"}, decisions({"type": "approve"}))),
        *((no, []) for no in (False, "no", {"approve": False}, decisions({"type": "reject"}))),
        (edit(amount=3), [3]),
        ({"approved": True, "editedArgs": {"amount": 3}}, [3]),
        (edit(amount="three"), []),
        (edit("steal", amount=3), []),
    ],
)
def test_only_a_clear_yes_runs_the_call(answer, ran):
    agent, paid = paying([call("pay", amount=5), "Over."], checkpointer=InMemorySaver())
    waiting = ask(agent, config=thread())
    assert (waiting["status"], paid) == ("waiting", [])
    assert "pay(amount=5)" in waiting["unfinished"][0]
    report = valid(agent.invoke(Command(resume=answer), thread())["report"])
    assert (report["run_id"], paid, outcomes(report)) == (waiting["run_id"], ran, ["ok" if ran else "rejected"])


def test_each_call_can_get_its_own_answer():
    agent, paid = paying([[call("pay", amount=1), call("pay", amount=2)], "Over."], checkpointer=InMemorySaver())
    asked = agent.invoke(question(), thread())["__interrupt__"][0].value["approve"]
    agent.invoke(Command(resume={each["id"]: each["args"]["amount"] == 2 for each in asked}), thread())
    assert paid == [2]


@pytest.mark.parametrize(
    ("answer", "sent"),
    [
        ({"approved": True, "editedArgs": {"text": "Bye"}}, ("nobody", "Bye")),
        (edit("send", text="Bye"), ("nobody", "Bye")),
    ],
)
def test_an_edit_by_either_protocol_replaces_all_arguments(answer, sent):
    def send(text: str, to: str = "nobody") -> str:
        ran.append((to, text))
        return "sent"

    ran, model = [], ScriptedModel([call("send", to="Bo", text="Hi"), "Over."])
    agent = build_agent(model, [send], policies={"send": ToolPolicy(needs_approval=True)}, checkpointer=InMemorySaver())
    ask(agent, config=thread())
    agent.invoke(Command(resume=answer), thread())
    assert ran == [sent]


@pytest.mark.parametrize("answer", [{"approved": True, "editedArgs": {"amount": 3}}, *edit(amount=3)["decisions"]])
def test_one_edit_is_not_made_to_several_calls(answer):
    agent, paid = paying([[call("pay", amount=1), call("pay", amount=2)], "Over."], checkpointer=InMemorySaver())
    ask(agent, config=thread())
    with pytest.raises(InputError, match="changes one call, but 2 wait"):
        agent.invoke(Command(resume=answer), thread())
    assert paid == []


def test_a_new_question_is_no_yes():
    agent, paid = paying([call("pay", amount=1), "Fine."], checkpointer=InMemorySaver())
    ask(agent, config=thread())
    assert (ask(agent, "Yes", thread())["status"], paid) == ("completed", [])


def test_approval_needs_a_checkpointer():
    with pytest.raises(InputError, match="checkpointer"):
        ask(paying([])[0])


@pytest.mark.thorough
def test_another_process_approves_and_only_once(cli):
    waiting = cli("ask", "Refund 20", "--tools", write("tools.py", TOOLS), "--json", status=3).json
    assert f"surefoot resume {waiting['thread_id']} --approve" in waiting["next_step"]
    assert cli("resume", waiting["thread_id"], "--json", status=3).json["status"] == "waiting"
    assert not Path("log").exists()
    out, err = start("resume", waiting["thread_id"], "--approve", "--json").communicate()
    assert (outcomes(json.loads(out)), "refunding" in err) == (["ok"], True)
    assert "Nothing on this thread waits" in cli("resume", waiting["thread_id"], "--approve").err
    assert Path("log").read_text() == "20;"


def test_a_terminal_and_a_chat_ask_the_person(cli):
    tools = write("tools.py", TOOLS)
    assert 'Run refund {"amount": 1}' in cli("ask", "Refund 1", "--tools", tools, stdin="y\n", terminal=True).err
    assert "denied" in cli("chat", "--tools", tools, stdin="Refund 2\nn\nRefund 3\nyes\n").out
    assert Path("log").read_text() == "1;3;"


UNCLEAR = [
    "maybe",
    "",
    "yes, but not that account",
    1,
    {"approved": 1},
    {"approved": True, "editedArgs": None},
    {"another-id": True},
    decisions(),
    decisions({"type": "approve"}, {"type": "approve"}),
    decisions({"type": "accept"}),
    decisions({"type": "respond"}),
    decisions({"type": "edit", "edited_action": {"args": "5"}}),
    edit(amount=float("nan")),
]


@pytest.mark.parametrize("by_id", [False, True])
def test_an_unclear_answer_is_an_error_and_the_run_still_waits(by_id, database):
    agent, paid = paying([call("pay", amount=5), "Over."], checkpointer=open_threads())
    (pause,) = agent.invoke(question(), thread())["__interrupt__"]
    assert pause.value["action_requests"] == [
        {"name": "pay", "args": {"amount": 5}, "description": "it needs approval"}
    ]
    assert pause.value["review_configs"][0]["allowed_decisions"] == ["approve", "edit", "reject", "respond"]
    for answer in UNCLEAR:
        with pytest.raises(InputError, match="still waits"):
            agent.invoke(Command(resume={pause.id: answer} if by_id else answer), thread())
        snapshot = agent.get_state(thread())
        assert (snapshot.values["report"]["status"], snapshot.interrupts[0].id) == ("waiting", pause.id)
    assert (outcomes(agent.invoke(Command(resume=True), thread())["report"]), paid) == (["ok"], [5])


def test_the_model_learns_each_decision():
    agent, paid = paying([[call("pay", amount=n) for n in (1, 2, 3, 4)], "Over."], checkpointer=InMemorySaver())
    ask(agent, config=thread())
    answer = decisions(
        {"type": "approve"},
        *edit(amount=20)["decisions"],
        {"type": "reject", "message": "We paid that in May."},
        {"type": "respond", "message": "I paid it in cash."},
    )
    state = agent.invoke(Command(resume=answer), thread())
    calls = [(made["args"]["amount"], made["outcome"], made["attempts"]) for made in state["report"]["calls"]]
    assert (calls, sorted(paid)) == ([(1, "ok", 1), (20, "ok", 1), (3, "rejected", 0), (4, "rejected", 0)], [1, 20])
    results = "\n".join(message.text for message in state["messages"] if message.type == "tool")
    assert all(words in results for words in ("pay(amount=20)", "We paid that in May.", "I paid it in cash."))
    replay(open_runs().get(save_run(agent, state))).assert_same()


def test_an_edit_is_judged_by_the_guards_again():
    def limit(call, run):
        if call.args["amount"] > 100:
            return Reject("Too much.")
        return Ask("over 10") if call.args["amount"] > 10 else None

    agent, paid = paying([call("pay", amount=5), "Over."], checkpointer=InMemorySaver(), call_guards=[limit])
    ask(agent, config=thread())
    again = agent.invoke(Command(resume=edit(amount=50)), thread())
    assert "over 10" in again["__interrupt__"][0].value["approve"][0]["why"]
    assert (outcomes(agent.invoke(Command(resume=edit(amount=500)), thread())["report"]), paid) == (["rejected"], [])


@pytest.mark.thorough
@pytest.mark.parametrize(
    ("flags", "typed", "log", "words"),
    [
        (["--edit", '{"amount": 7}'], 'e {"amount": 7}', "7;", "refunded"),
        (["--deny", "--reason", "too late"], "n too late", "", "too late"),
        (["--respond", "Done by hand."], "r Done by hand.", "", "Done by hand."),
        (["--answer", '{"decisions": [{"type": "approve"}]}'], "perhaps\ne 7\ny", "20;", "refunded"),
    ],
)
def test_each_decision_on_the_command_line(cli, flags, typed, log, words):
    asking = ["ask", "Refund 20", "--tools", write("tools.py", TOOLS), "--json"]
    write("log", "")
    cli(*asking, "--thread", "t", status=3)
    for unclear in (["--answer", "maybe"], ["--edit", "seven"]):
        assert "still waits" in cli.refuses("resume", "t", *unclear)
    assert words in cli("resume", "t", *flags, "--json").json["calls"][0]["result"]
    assert words in cli(*asking, stdin=f"{typed}\n", terminal=True).json["calls"][0]["result"]
    assert Path("log").read_text() == log * 2


def test_a_person_sees_all_that_they_approve(cli):
    def send(text: str) -> str:
        return "sent"

    hidden = "x" * 200 + "\U000e0041\u200b\u202e\ufe0f  你好"
    model = ScriptedModel([[call("send", text=f"{n}{hidden}") for n in range(15)]])
    agent = build_agent(model, [send], policies={"send": ToolPolicy(needs_approval=True)}, checkpointer=InMemorySaver())
    answer = agent.invoke(question(), thread())["report"]["answer"]
    assert answer.count("x" * 200 + r"\U000e0041\u200b\u202e\ufe0f  你好") == 15


def waiting_agent(pay):
    model = ScriptedModel([{**call("pay", amount=1), "id": "a"}, "Done."])
    agent = build_agent(model, [pay], policies={"pay": ToolPolicy(needs_approval=True)}, checkpointer=InMemorySaver())
    return model, agent, agent.invoke(question(), thread())


@pytest.mark.parametrize("resumes", [False, True])
def test_a_made_up_result_for_a_waiting_call_does_not_reach_the_model(pay, resumes):
    model, agent, _ = waiting_agent(pay)
    made_up = {"messages": [ToolMessage("It was paid.", tool_call_id="a")]}
    agent.invoke(Command(resume=False, update=made_up) if resumes else made_up, thread())
    (result,) = (message.text for message in model.requests[-1] if message.type == "tool")
    assert (result.startswith("Not run"), pay.ran) == (True, [])


def test_editing_a_waiting_call_in_the_state_is_refused_and_the_run_still_waits(pay):
    _, agent, state = waiting_agent(pay)
    edited = state["messages"][-1].model_copy(update={"tool_calls": [{**call("pay", amount=2), "id": "a"}]})
    with pytest.raises(InputError, match="edited_action"):
        agent.update_state(thread(), {"messages": [edited]})
    agent.invoke(Command(resume=True), thread())
    assert pay.ran == [1]
