"""A side effect happens at most once, however the agent is run, resumed or rewound."""

import asyncio
import sqlite3
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolRuntime
from langgraph.types import Command, interrupt

from surefoot import (
    InputError,
    ToolPolicy,
    TransientError,
    agent_tool,
    build_agent,
    open_threads,
    settle,
    unknown_calls,
)
from surefoot.effects.event_log import PAGE_SIZE
from surefoot.server.served import ServedAgent
from surefoot.testing import ScriptedModel, call
from tests.helpers import FAST, ask, outcomes, question, thread, write

ASKS = {"pay": ToolPolicy(needs_approval=True)}
PAYS = call("pay", amount=1)


class Killed(BaseException):
    pass


@pytest.fixture(params=["memory", "sqlite", "stock sqlite"])
def saver(request):
    if request.param == "stock sqlite":
        return SqliteSaver(sqlite3.connect(":memory:", check_same_thread=False))
    return InMemorySaver() if request.param == "memory" else open_threads()


def clerk(*calls):
    """A model that makes these calls in turn for each question, however often it is rewound."""

    def reply(messages):
        since = max(n for n, message in enumerate(messages) if message.type == "human")
        made = sum(message.type == "tool" for message in messages[since:])
        return calls[made] if made < len(calls) else "Done."

    return ScriptedModel([reply] * 200)


def inside(agent, saver):
    return StateGraph(MessagesState).add_node("agent", agent).add_edge(START, "agent").compile(saver)


def failing_once(error):
    def pay(amount: int, note: str = "", *, runtime: ToolRuntime) -> str:
        pay.keys.append(runtime.config["configurable"]["idempotency_key"])
        if len(pay.keys) == 1:
            raise error
        return "paid"

    pay.keys = []
    return pay


@pytest.mark.thorough
@pytest.mark.parametrize("shape", ["alone", "subgraph", "tool"])
def test_no_replay_from_any_checkpoint_pays_again(saver, pay, shape):
    if shape == "alone":
        graph = build_agent(clerk(PAYS), [pay], checkpointer=saver)
    elif shape == "subgraph":
        graph = inside(build_agent(clerk(PAYS), [pay]), saver)
    else:
        helper = agent_tool(build_agent(clerk(PAYS), [pay]), "helper", "Use it to pay.")
        graph = build_agent(clerk(call("helper", task="Pay.")), [helper], checkpointer=saver)
    graph.invoke(question(), thread())
    for snapshot in list(graph.get_state_history(thread())):
        assert graph.invoke(None, snapshot.config)["messages"][-1].text == "Done."
    assert pay.ran == [1]
    graph.invoke(question(), thread())
    assert pay.ran == [1, 1]


def test_a_second_yes_at_the_pauses_own_config_gets_the_stored_result(saver, pay):
    agent = build_agent(clerk(PAYS), [pay], policies=ASKS, checkpointer=saver)
    agent.invoke(question(), thread())
    paused = agent.get_state(thread()).config
    reports = [agent.invoke(Command(resume=True), paused)["report"] for _ in range(2)]
    assert ([report["calls"][0]["result"] for report in reports], pay.ran) == (["paid 1"] * 2, [1])


def test_two_resumes_of_a_subgraph_at_once_pay_once(saver, pay):
    graph = inside(build_agent(clerk(PAYS), [pay], policies=ASKS), saver)

    def resume(name):
        with suppress(InputError):
            graph.invoke(Command(resume=True), thread(name))

    for name in "abcde":
        graph.invoke(question(), thread(name))
        with ThreadPoolExecutor() as pool:
            list(pool.map(resume, [name, name]))
    assert pay.ran == [1] * 5


def test_a_run_that_was_taken_over_starts_nothing(pay):
    reading, taken = threading.Event(), threading.Event()

    def look() -> str:
        if not reading.is_set():
            reading.set()
            taken.wait(30)
        return "seen"

    saver, policies = InMemorySaver(), {"look": ToolPolicy(idempotent=True)}
    first, second = (
        inside(build_agent(clerk(call("look"), call("pay", amount=amount)), [look, pay], policies=policies), saver)
        for amount in (1, 2)
    )
    with ThreadPoolExecutor() as pool:
        stale = pool.submit(first.invoke, question(), thread(), durability="sync")
        reading.wait(30)
        second.invoke(None, thread())
        taken.set()
        with pytest.raises(InputError, match="taken it over"):
            stale.result()
    assert pay.ran == [2]


def test_a_killed_subgraphs_calls_are_shown_to_the_model(saver, pay):
    def ship() -> str:
        raise Killed

    model = ScriptedModel([PAYS, call("ship"), "Please check.", "Hello."])
    graph = inside(build_agent(model, [pay, ship]), saver)
    with pytest.raises(Killed):
        graph.invoke(question(), thread())
    for _ in range(2):
        graph.invoke(question("And now?"), thread())
        paid, shipped = (message.text for message in model.requests[-1] if message.type == "tool")
        assert (paid, "unknown" in shipped) == ("paid 1", True)


def test_a_result_that_was_parted_from_its_call_is_shown_again(pay):
    model = ScriptedModel([PAYS, "Done.", "It was paid."])
    graph = inside(build_agent(model, [pay]), InMemorySaver())
    reply = graph.invoke(question(), thread())["messages"][1]
    other = reply.model_copy(update={"tool_calls": [{**PAYS, "id": "from_the_other_resume"}]})
    graph.invoke({"messages": [other, ("user", "And now?")]}, thread())
    assert "paid 1" in [message.text for message in model.requests[-1]]


def test_an_unknown_call_needs_a_yes_in_later_runs_whatever_the_arguments(saver):
    pay = failing_once(TimeoutError())
    script = [PAYS, "Check.", call("pay", amount=1, note="retry"), "No.", call("pay", amount=2), PAYS, "Done."]
    agent = build_agent(ScriptedModel(script), [pay], checkpointer=saver)
    assert outcomes(ask(agent, config=thread())) == ["unknown"]
    assert ask(agent, config=thread())["status"] == "waiting"
    agent.invoke(Command(resume=False), thread())
    assert (ask(agent, config=thread())["status"], len(pay.keys)) == ("waiting", 1)
    assert outcomes(agent.invoke(Command(resume=True), thread())["report"]) == ["ok"]
    assert len(unknown_calls(saver, "t")) == 1  # that yes was for another amount
    assert outcomes(agent.invoke(Command(resume=True), thread())["report"]) == ["ok", "ok"]
    assert (unknown_calls(saver, "t"), len(set(pay.keys))) == ([], 3)


def test_without_a_checkpointer_it_is_refused_for_the_rest_of_the_run():
    pay = failing_once(TimeoutError())
    report = ask(build_agent(clerk(PAYS, call("pay", amount=1, note="retry")), [pay]))
    assert (outcomes(report), len(pay.keys)) == (["unknown", "rejected"], 1)


@pytest.mark.parametrize("error", [TransientError("busy"), TimeoutError()])
def test_another_try_has_the_same_idempotency_key(error):
    pay = failing_once(error)
    agent = build_agent(clerk(PAYS, PAYS), [pay], checkpointer=InMemorySaver(), limits=FAST)
    if ask(agent, config=thread())["status"] == "waiting":
        agent.invoke(Command(resume=True), thread())
    assert pay.keys == pay.keys[:1] * 2


@pytest.mark.parametrize(("done", "words"), [(True, "it took effect"), (False, "did not take effect")])
def test_a_settled_call_frees_its_tool_and_the_model_learns_of_it(saver, done, words):
    pay, model = failing_once(TimeoutError()), clerk(PAYS)
    agent = build_agent(model, [pay], checkpointer=saver)
    ask(agent, config=thread())
    (unknown,) = unknown_calls(saver, "t")
    assert (unknown["id"], unknown["tool"], unknown["args"]) == (pay.keys[0], "pay", {"amount": 1})
    settle(saver, "t", unknown["id"][:6], done=done)
    with pytest.raises(InputError, match="no single unknown call"):
        settle(saver, "t", unknown["id"], done=not done)
    assert outcomes(ask(agent, config=thread())) == ["ok"]
    assert words in str(model.requests[-1])


def test_deleting_a_thread_deletes_its_rows(saver):
    ask(build_agent(clerk(PAYS), [failing_once(TimeoutError())], checkpointer=saver), config=thread())
    assert unknown_calls(saver, "t")
    saver.delete_thread("t")
    assert (unknown_calls(saver, "t"), list(saver.list(None))) == ([], [])


def test_a_tool_that_pauses_is_entered_again_but_not_after_it_has_ended(saver):
    ran = []

    def pay(amount: int) -> str:
        ran.append(interrupt("Sure?"))
        return "paid"

    agent = build_agent(clerk(PAYS), [pay], checkpointer=saver)
    agent.invoke(question(), thread())
    paused = agent.get_state(thread()).config
    for _ in range(2):
        assert outcomes(agent.invoke(Command(resume="yes"), paused)["report"]) == ["ok"]
    assert ran == ["yes"]


def test_many_calls_side_by_side_on_an_async_checkpointer():
    keys = []

    async def pay(amount: int, config: RunnableConfig) -> str:
        keys.append(config["configurable"]["idempotency_key"])
        return "paid"

    async def scene():
        async with AsyncSqliteSaver.from_conn_string(":memory:") as saver:
            calls = [call("pay", amount=n) for n in range(PAGE_SIZE + 1)]
            agent = build_agent(clerk(calls), [pay], checkpointer=saver)
            await agent.ainvoke(question(), thread())
            history = [snapshot async for snapshot in agent.aget_state_history(thread())]
            assert {snapshot.config["configurable"]["checkpoint_ns"] for snapshot in history} == {""}
            return await agent.ainvoke(None, history[-2].config)

    assert outcomes(asyncio.run(scene())["report"]) == ["ok"] * len(keys)
    assert len(keys) == len(set(keys)) == PAGE_SIZE + 1


@pytest.mark.parametrize("writes_again", [False, True])
def test_a_server_that_starts_a_dead_run_again_does_not_pay_again(writes_again):
    pay = failing_once(Killed())
    model = ScriptedModel([PAYS, *["Done."] * 2])
    agent = ServedAgent.of(build_agent(model, [pay], policies=ASKS, checkpointer=InMemorySaver()))

    def serve(given, run_id, **more):
        return asyncio.run(agent.ainvoke(given, thread(run_id=run_id, **more)))

    serve(question(), "1")
    paused = agent.get_state(thread()).config["configurable"]["checkpoint_id"]
    with pytest.raises(Killed):
        serve(Command(resume=True), "2", checkpoint_id=paused)
    if writes_again:
        serve(question("Hello?"), "3")
    state = serve(Command(resume=True), "2", checkpoint_id=paused)
    results = [message.response_metadata["call"]["outcome"] for message in state["messages"] if message.type == "tool"]
    assert (results, len(pay.keys), len(model.requests)) == (["unknown"], 1, 2)


def test_the_command_line_lists_and_settles(cli, database):
    tools = write("shop.py", "def charge(amount: int):\n    raise TimeoutError\n\nTOOLS = [charge]")
    assert "No unknown calls" in cli("threads", "unknown").out
    assert "may or may not" in cli("ask", "Charge 5", "--tools", tools, "--thread", "t").out
    assert "charge(amount=5)" in cli("threads", "unknown", "t").out
    (unknown,) = cli("threads", "unknown", "--json").json["unknown"]
    assert "--done" in cli.refuses("threads", "settle", "t", unknown["id"])
    assert unknown["id"] in cli.refuses("threads", "settle", "t", "nope", "--done")
    assert "may already have taken effect" in cli("ask", "Charge 6", "--tools", tools, "--thread", "t", status=3).out
    cli("threads", "settle", "t", unknown["id"], "--not-done")
    assert cli("threads", "unknown", "--json").json == {"unknown": []}
    cli("resume", "t", "--deny")
    cli("runs", "replay", "last")
