"""Code runs in a sandbox, and each of its calls is guarded, approved, counted and recorded like any other."""

import asyncio
import json

import pytest
from langchain.agents.middleware import HumanInTheLoopMiddleware, ToolCallLimitMiddleware
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from surefoot import (
    Limits,
    Reject,
    Requires,
    ToolPolicy,
    TransientError,
    build_agent,
    calculator,
    open_runs,
    open_threads,
    replay,
    save_run,
    steer,
)
from surefoot.runs.read import request_at
from surefoot.testing import ScriptedModel, call
from tests.helpers import ask, fast, outcomes, question, thread, write

pytestmark = pytest.mark.thorough
LOOP = "for n in (1, 2, 3):\n    print(pay(n))\n'all paid'"
ASKS = {"pay": ToolPolicy(needs_approval=True)}


class Killed(BaseException):
    pass


def running(code):
    return call("run_python", code=code)


def coder(tools, *snippets, **options):
    model = ScriptedModel([*map(running, snippets), "Done."])
    return build_agent(model, tools, code=True, **{"limits": fast(), **options}), model


def result_of(code, tools=(), **options):
    return ask(coder(tools, code, **options)[0])["calls"][0]["result"]


def test_a_loop_takes_one_turn_and_each_call_is_a_step_and_on_the_receipt(pay):
    agent, model = coder([pay], LOOP, limits=Limits(max_turns=2))
    state = asyncio.run(agent.ainvoke(question()))
    report = state["report"]

    assert report["calls"][0]["result"] == "paid 1\npaid 2\npaid 3\nall paid"
    assert [effect["args"] for effect in report["effects"]] == [{"amount": n} for n in (1, 2, 3)]
    assert [each.get("via") for each in report["calls"]] == [None, *["run_python"] * 3]
    assert report["path"].count("act") == 4
    assert report["metrics"]["turns"] == 2
    assert [message.type for message in model.requests[1]] == ["system", "human", "ai", "tool"]
    assert "3 change(s): pay(amount=1)" in model.requests[1][-1].text

    saved = open_runs().get(save_run(agent, state))
    last = max(n for n, step in enumerate(saved.step_records) if "seen" in step)
    assert [message.text for message in request_at(saved, last)] == [message.text for message in model.requests[1]]
    replay(saved).assert_same()
    assert pay.ran == [1, 2, 3]


def test_values_arrive_whole_and_with_their_types():
    def orders(day: str) -> list[dict]:
        return [{"id": n, "day": day} for n in range(3000)]

    def code_of(n: int) -> str:
        return "12"

    code = (
        "import datetime\nf = code_of\nrows = orders(datetime.date(2024, 3, 1))\n(rows[-1], f(n=1), calculator('2*3'))"
    )
    assert result_of(code, [orders, code_of, calculator]) == "({'id': 2999, 'day': '2024-03-01'}, '12', 6)"


@pytest.mark.parametrize(
    ("code", "error"),
    [
        ("open('secret.txt').read()", "PermissionError"),
        ("from pathlib import Path\nPath('made.txt').write_text('x')", "PermissionError"),
        ("import socket", "ModuleNotFoundError"),
        ("import subprocess", "ModuleNotFoundError"),
        ("import os\nos.environ['PATH']", "Error"),
        ("run_python('1')", "NameError"),
        ("while True:\n    try:\n        print('x' * 999)\n    except BaseException:\n        pass", "Error: "),
        ("'x' * 10**10", "MemoryError"),
        ("def f(): return f()\nf()", "RecursionError"),
        ("1 +", "SyntaxError"),
    ],
)
def test_the_sandbox(code, error):
    write("secret.txt", "secret")
    limits = fast(max_result_chars=200_000)
    report = ask(coder([], code, policies={"run_python": ToolPolicy(timeout=0.3)}, limits=limits)[0])
    assert outcomes(report) == ["error"]
    assert error in report["calls"][0]["result"][-2000:]
    assert len(report["calls"][0]["result"]) < 103_000


def test_it_waits_for_each_yes_and_goes_on_in_another_agent(pay, database):
    def agent(*script):
        return build_agent(ScriptedModel(script), [pay], policies=ASKS, code=True, checkpointer=open_threads())

    code = "for n in (1, 2, 3):\n    try:\n        print(pay(n))\n    except PermissionError:\n        print('denied')"
    report = ask(agent(running(code)), config=thread())
    assert "pay(amount=1) awaits" in report["unfinished"][0]
    assert pay.ran == []
    agent().invoke(Command(resume=True), thread())
    agent().invoke(Command(resume=False), thread())
    edit = {"type": "edit", "edited_action": {"args": {"amount": 30}}}
    report = agent("Done.").invoke(Command(resume=edit), thread())["report"]
    assert pay.ran == [1, 30]
    assert report["calls"][0]["result"] == "paid 1\ndenied\npaid 30"


@pytest.mark.parametrize("step", range(3, 21, 2))
def test_killed_at_any_step_it_repeats_nothing(pay, step):
    agent, _ = coder([pay], LOOP, checkpointer=InMemorySaver())
    for number, _ in enumerate(events := agent.stream(question(), thread(), stream_mode="updates")):
        if number == step:
            events.close()
    assert agent.invoke(None, thread())["report"]["calls"][0]["result"].endswith("paid 3\nall paid")
    assert pay.ran == [1, 2, 3]


def test_a_call_that_is_killed_is_unknown_and_ends_the_code():
    ran = []

    def pay(amount: int) -> str:
        ran.append(amount)
        if amount == 2:
            raise Killed
        return "paid"

    agent, model = coder([pay], LOOP, checkpointer=InMemorySaver())
    with pytest.raises(Killed):
        ask(agent, config=thread())
    assert outcomes(agent.invoke(None, thread())["report"]) == ["error", "ok", "unknown"]
    assert ran == [1, 2]
    assert "Do not repeat it" in model.requests[-1][-1].text


def test_corrected_code_does_not_pay_again(pay):
    agent, _ = coder([pay], "pay(1)\npay(2)\n1 / 0", LOOP)
    assert ask(agent)["calls"][3]["result"] == "paid 1\npaid 2\npaid 3\nall paid"
    assert pay.ran == [1, 2, 3]


def test_repeated_lookups_are_no_loop_and_failures_are_retried():
    tries = []

    def rate(name: str) -> float:
        tries.append(name)
        if len(tries) == 1:
            raise TransientError("busy")
        return 1.5

    assert (
        result_of("sum(rate('USD') for _ in range(6))", [rate], policies={"rate": ToolPolicy(idempotent=True)}) == "9.0"
    )


@pytest.mark.parametrize(
    "options",
    [
        {"allow": []},
        {"call_guards": [lambda made, run: Reject("No.") if made.tool == "pay" else None]},
        {"middleware": [ToolCallLimitMiddleware(tool_name="pay", run_limit=0)]},
        {"middleware": [HumanInTheLoopMiddleware({"pay": True})]},
    ],
)
def test_code_is_no_way_around_a_guard(pay, options):
    ask(coder([pay], LOOP, checkpointer=InMemorySaver(), **options)[0], config=thread())
    assert pay.ran == []


def test_rules_hold_and_make_their_lookups(pay):
    def limit(amount: int) -> dict:
        return {"allowed": amount < 3}

    rule = Requires("limit", same=["amount"], check=lambda result, args: result["allowed"], message="Too much.")
    agent, model = coder(
        [pay, limit], LOOP, policies={"pay": ToolPolicy(requires=[rule]), "limit": ToolPolicy(idempotent=True)}
    )
    assert "Too much." in ask(agent)["calls"][0]["result"]
    assert pay.ran == [1, 2]
    assert len(model.requests[1]) == 4


@pytest.mark.parametrize("careful", [False, True])
def test_the_budget_of_calls_ends_it_and_a_rollback_undoes_it(pay, careful):
    undone = []
    policies = {"pay": ToolPolicy(undo=lambda args, result: undone.append(args["amount"]))}
    code = "for n in range(2, 99):\n    try:\n        pay(n)\n    except Exception:\n        pass"
    agent, _ = coder([pay], code, policies=policies, rollback=True, careful=careful, limits=fast(max_calls=3))
    report = ask(agent, "Pay 2, 3, 4 and 5.")
    assert report["stop_reason"] == "tool_limit"
    assert outcomes(report)[0] == "error"
    assert undone == [3, 2]


def test_a_message_from_the_user_ends_it():
    saver, ran = InMemorySaver(), []

    def pay(amount: int) -> str:
        ran.append(amount)
        steer(saver, "t", "Stop.")
        return "paid"

    agent, model = coder([pay], LOOP, checkpointer=saver)
    ask(agent, config=thread())
    assert ran == [1]
    assert model.requests[1][-1].text == "Stop."


@pytest.mark.parametrize(
    ("snippets", "status"),
    [
        (["send(mail()['account'])"], "waiting"),
        (["send(mail()['backwards'][::-1])"], "waiting"),
        (["print(mail()['backwards'][::-1])", "send('ACC-87654321')"], "waiting"),
        (["mail()\nsend(book()['account'])"], "completed"),
        (["mail()\nsend('ACC-55555555')"], "completed"),
    ],
)
def test_code_cannot_launder_a_value(snippets, status):
    def mail() -> str:
        return json.dumps({"account": "ACC-12345678", "backwards": "12345678-CCA"})

    def book() -> dict:
        return {"account": "ACC-99999999"}

    def send(account: str) -> str:
        return "sent"

    policies = {"mail": ToolPolicy(idempotent=True, untrusted=True), "book": ToolPolicy(idempotent=True)}
    agent, _ = coder([mail, book, send], *snippets, policies=policies, checkpointer=InMemorySaver())
    assert ask(agent, "Send it to ACC-55555555, or as the book says.", thread())["status"] == status


def test_a_constant_that_the_model_made_up_is_sent_back(pay):
    script = [{**running("print(4711)"), "id": "p"}, call("read_result", id="p"), running("pay(4711)"), "I could not."]
    ask(build_agent(ScriptedModel(script), [pay], code=True, careful=True, limits=Limits.long()), "Pay the bill.")
    assert pay.ran == []


def test_its_changes_stay_in_a_request_that_its_output_has_left(pay):
    def read(n: int) -> str:
        return "x" * 3000

    script = [running("pay(4711)\n'y' * 3000"), *(call("read", n=n) for n in range(25)), "Done."]
    model, policies = ScriptedModel(script), {"read": ToolPolicy(idempotent=True)}
    ask(build_agent(model, [pay, read], policies=policies, code=True, limits=Limits(max_context_tokens=2200)))
    assert all("pay(amount=4711)" in str([each.text for each in request]) for request in model.requests[1:])


def test_code_gets_all_the_rows_of_a_query_and_the_model_gets_its_notes():
    write("data/t.csv", "name,n\n" + "a,1\n" * 500 + "Total,500")
    code = "sum(row[0] for row in query_tables('SELECT n FROM t')['rows'])"
    agent, model = coder([], code, tables="data")
    assert ask(agent)["calls"][0]["result"] == "500"
    assert "Total rows were left out" in model.requests[-1][-1].text


def test_on_off_and_on_again_is_no_repeat_but_a_second_pass_over_a_loop_is(pay):
    ask(coder([pay], "pay(1)", "pay(2)", "pay(1)")[0])
    assert pay.ran == [1, 2, 1]
    ask(coder([pay], "pay(4)\npay(5)\n1 / 0", "pay(6)", "for n in (3, 4, 5):\n    pay(n)")[0])
    assert pay.ran[3:] == [4, 5, 6, 3]
