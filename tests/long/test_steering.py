"""A message to a run in progress reaches the model, overtakes planned side effects, and is never lost."""

import asyncio
import json
import os
import sys
from pathlib import Path

import pytest
from langchain.agents.middleware import after_agent
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

from surefoot import (
    InputError,
    Limits,
    ToolPolicy,
    agent_tool,
    build_agent,
    open_runs,
    open_threads,
    replay,
    save_run,
    steer,
)
from surefoot.testing import ScriptedModel, call
from tests.helpers import ask, outcomes, question, start, thread, wait_for, write
from tests.server import calling

STOP = "Pay only 3."


def while_it_thinks(saver, reply, text=STOP):
    def step(messages):
        assert steer(saver, "t", text)
        return reply

    return step


def said(request):
    return [message.text for message in request if message.type == "human"]


@pytest.mark.parametrize(
    "policy", [ToolPolicy(), ToolPolicy(needs_approval=True), ToolPolicy(idempotent=True, serial=True)]
)
def test_a_side_effect_that_was_planned_before_does_not_start(pay, policy):
    def look() -> str:
        return "seen"

    saver = InMemorySaver()
    model = ScriptedModel([while_it_thinks(saver, [call("pay", amount=9), call("look")]), "I have not paid."])
    policies = {"pay": policy, "look": ToolPolicy(idempotent=True)}
    agent = build_agent(model, [pay, look], policies=policies, checkpointer=saver)
    state = agent.invoke(question(), thread())

    assert pay.ran == []
    assert outcomes(state["report"]) == ["rejected", "ok"]
    assert state["report"]["effects"] == []
    assert model.requests[1][-1].text == STOP
    replay(open_runs().get(save_run(agent, state))).assert_same()


def test_the_model_may_then_ask_again_and_the_users_values_are_trusted(pay, database):
    steering = while_it_thinks(open_threads(), call("pay", amount=9), "Pay 9, and 37 too.")
    model = ScriptedModel([steering, call("pay", amount=9), call("pay", amount=37), "Done."])
    agent = build_agent(model, [pay], careful=True, checkpointer=open_threads())
    report = asyncio.run(agent.ainvoke(question("Pay 9."), thread()))["report"]
    assert pay.ran == [9, 37]
    assert report["unfinished"] == []


def test_of_serial_calls_only_the_one_under_way_finishes():
    saver, sent = InMemorySaver(), []

    def send(n: int) -> str:
        sent.append(n)
        steer(saver, "t", "Stop.")
        return "sent"

    model = ScriptedModel([[call("send", n=1), call("send", n=2)], "Stopped."])
    ask(build_agent(model, [send], policies={"send": ToolPolicy(serial=True)}, checkpointer=saver), config=thread())
    assert sent == [1]


def test_a_sub_agents_side_effect_does_not_start(pay):
    saver = InMemorySaver()
    inner = ScriptedModel([while_it_thinks(saver, call("pay", amount=9)), call("pay", amount=3), "Paid."])
    clerk = agent_tool(build_agent(inner, [pay]), name="clerk", description="Pays.")
    outer = ScriptedModel([call("clerk", task="Pay."), call("clerk", task="Pay."), "Paid."])
    report = ask(build_agent(outer, [clerk], checkpointer=saver), config=thread())
    assert pay.ran == [3]
    assert said(outer.requests[1]) == ["Go.", STOP]
    assert report["calls"][-1]["outcome"] == "ok"


def test_a_yes_does_not_start_a_call_that_a_message_has_overtaken(pay):
    saver, model = InMemorySaver(), ScriptedModel([call("pay", amount=9), "Not paid."])
    agent = build_agent(model, [pay], policies={"pay": ToolPolicy(needs_approval=True)}, checkpointer=saver)
    ask(agent, config=thread())
    assert steer(saver, "t", STOP)
    agent.invoke(Command(resume=True), thread())
    assert pay.ran == []
    assert said(model.requests[1]) == ["Go.", STOP]


@pytest.mark.parametrize("moment", range(8))
def test_a_message_at_any_step_is_read_exactly_once(pay, moment):
    saver, model = InMemorySaver(), ScriptedModel([call("pay", amount=9), *["Done."] * 3])
    agent = build_agent(model, [pay], checkpointer=saver, middleware=[after_agent(lambda state, runtime: None)])
    for number, _ in enumerate(agent.stream(question(), thread(), stream_mode="updates")):
        if number == moment:
            is_in_time = steer(saver, "t", STOP)

    assert (STOP in said(model.requests[-1])) == is_in_time == (moment < 7 or number > 7)
    ask(agent, "Next.", thread())
    assert said(model.requests[-1]) == ["Go.", STOP, "Next."]


def test_a_message_that_a_limit_keeps_out_is_reported_and_kept():
    saver = InMemorySaver()
    model = ScriptedModel([while_it_thinks(saver, "Done."), "Again."])
    agent = build_agent(model, [], limits=Limits(max_turns=1), checkpointer=saver)
    report = ask(agent, config=thread())
    assert report["answer"] == "Done."
    assert STOP in report["unfinished"][0]
    assert ask(agent, "Next.", thread())["unfinished"] == []
    assert said(model.requests[-1]) == ["Go.", STOP, "Next."]


@pytest.mark.parametrize("given", [None, question("Next.")])
def test_a_message_outlives_a_crash(given):
    saver = InMemorySaver()
    model = ScriptedModel([while_it_thinks(saver, "Done."), KeyboardInterrupt(), "Done."])
    agent = build_agent(model, [], checkpointer=saver)
    with pytest.raises(KeyboardInterrupt):
        ask(agent, config=thread())
    agent.invoke(given, thread())
    assert said(model.requests[-1]).count(STOP) == 1


def test_a_subgraph_is_steered_if_it_was_built_for_that():
    def parent(**options):
        saver = InMemorySaver()
        model = ScriptedModel(["Done.", "Again."])
        graph = StateGraph(MessagesState).add_node("agent", build_agent(model, [], **options)).add_edge(START, "agent")
        graph.compile(saver).invoke(question(), thread())
        steer(saver, "t", STOP)
        graph.compile(saver).invoke(question("Next."), thread())
        return said(model.requests[-1])

    assert parent(checkpointer=True) == ["Go.", STOP, "Next."]
    with pytest.raises(InputError, match="checkpointer=True"):
        parent()


def test_the_second_answer_passes_the_hooks_too():
    saver, seen = InMemorySaver(), []
    hook = after_agent(lambda state, runtime: seen.append(state["messages"][-1].text))
    model = ScriptedModel([while_it_thinks(saver, "First."), "Second."])
    ask(build_agent(model, [], checkpointer=saver, middleware=[hook]), config=thread())
    assert seen == ["First.", "Second."]


def test_a_message_is_read_before_a_rollback(pay):
    def charge(card: int) -> str:
        return "charged" if card == 2 else "Error: declined"

    saver, undone = InMemorySaver(), []
    giving_up = while_it_thinks(saver, "It failed.", "Use card 2.")
    model = ScriptedModel([call("pay", amount=1), call("charge", card=1), giving_up, call("charge", card=2), "Done."])
    policies = {"pay": ToolPolicy(undo=lambda args, result: undone.append(args))}
    report = ask(
        build_agent(model, [pay, charge], policies=policies, rollback=True, checkpointer=saver), config=thread()
    )
    assert report["status"] == "completed"
    assert undone == []


def test_asking_again_is_no_loop(pay):
    saver = InMemorySaver()
    model = ScriptedModel([while_it_thinks(saver, call("pay", amount=9), "Yes."), call("pay", amount=9), "Paid."])
    ask(build_agent(model, [pay], limits=Limits.classroom(), checkpointer=saver), config=thread())
    assert pay.ran == [9]


def test_after_a_handoff_the_message_still_follows_the_question():
    saver = InMemorySaver()

    def transfer() -> Command:
        steer(saver, "t", STOP)
        return Command(goto="second", graph=Command.PARENT)

    model = ScriptedModel([call("transfer"), "Done."])
    graph = StateGraph(MessagesState).add_edge(START, "first")
    graph.add_node("first", build_agent(model, [transfer], checkpointer=True))
    graph.add_node("second", build_agent(model, [], checkpointer=True))
    graph.compile(saver).invoke(question(), thread())
    assert said(model.requests[-1]) == ["Go.", STOP]


def test_bad_input(cli):
    with pytest.raises(InputError, match="no thread"):
        steer(InMemorySaver(), "t", STOP)
    cli("ask", "1 + 1", "--thread", "t")
    assert "empty" in cli.refuses("threads", "steer", "t", " ")
    assert "No run is in progress" in cli("threads", "steer", "t", STOP).out


SLOW = '''
import pathlib, time
def wait() -> str:
    """Wait for the file."""
    pathlib.Path("started").touch()
    while not pathlib.Path("go").exists():
        time.sleep(0.02)
    return "waited"
TOOLS = [wait]
'''


def live_flags(server):
    server.play(calling("wait"), "Done.")
    return ["--tools", write("slow.py", SLOW), "--live", "--model", "m", "--base-url", server.url, "--thread", "t"]


@pytest.mark.thorough
def test_from_another_process(server, cli, database):
    process = start("ask", "Wait.", "--json", *live_flags(server))
    wait_for(Path("started").exists)
    assert "next turn" in cli("threads", "steer", "t", "快一点").out
    write("go", "")
    assert "steer" in json.loads(process.communicate()[0])["path"]
    assert server.requests[-1]["messages"][-1]["content"] == "快一点"


@pytest.mark.thorough
@pytest.mark.skipif(sys.platform == "win32", reason="it needs a pseudo-terminal")
def test_in_chat(server):
    keyboard, terminal = os.openpty()
    process = start("chat", *live_flags(server), stdin=terminal)
    os.write(keyboard, b"Wait.\n")
    wait_for(Path("started").exists)
    os.write(keyboard, b"Hurry.\nexit\n")
    assert any("next turn" in line for line in process.stderr)
    write("go", "")
    assert "Done." in process.communicate()[0]
    assert [request["messages"][-1]["content"] for request in server.requests] == ["Wait.", "Hurry."]
