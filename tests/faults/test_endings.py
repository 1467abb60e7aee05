"""Every ending has a report, and nothing starts after it."""

import asyncio
import threading
import time

import pytest
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import interrupt

from surefoot import ToolPolicy, TransientError, build_agent, unknown_calls
from surefoot.testing import ScriptedModel, call
from tests.helpers import FAST, ask, outcomes, question, thread, valid

SERIAL = {"write": ToolPolicy(serial=True)}


@pytest.mark.parametrize("options", [{}, {"subgraphs": True}, {"version": "v2"}])
def test_a_tools_interrupt_under_stream(options):
    def confirm() -> str:
        return interrupt("Sure?")

    agent = build_agent(ScriptedModel([call("confirm")]), [confirm], checkpointer=InMemorySaver())
    *_, last = agent.stream(question(), thread(), stream_mode="values", **options)
    state = last["data"] if "version" in options else last[1] if options else last
    assert valid(state["report"])["status"] == agent.get_state(thread()).values["report"]["status"] == "waiting"


def test_a_dropped_stream_has_a_report_and_can_still_be_resumed(pay):
    agent = build_agent(ScriptedModel([call("pay", amount=1), "Done."]), [pay], checkpointer=InMemorySaver())
    events = agent.stream(question(), thread(), stream_mode="updates")
    next(event for event in events if "act" in event)
    assert agent.get_state(thread()).values["report"] is None
    events.close()
    report = valid(agent.get_state(thread()).values["report"])
    assert (report["stop_reason"], outcomes(report)) == ("cancelled", ["ok"])
    assert (agent.invoke(None, thread())["report"]["answer"], pay.ran) == ("Done.", [1])


def test_a_cancelled_task_has_a_report():
    async def scene():
        started = asyncio.Event()

        async def pay() -> str:
            started.set()
            return await asyncio.Future()

        agent = build_agent(ScriptedModel([call("pay")]), [pay], checkpointer=InMemorySaver())
        task = asyncio.create_task(agent.ainvoke(question(), thread()))
        await started.wait()
        task.cancel()
        await asyncio.wait([task])
        return agent, (await agent.aget_state(thread())).values["report"]

    agent, report = asyncio.run(scene())
    assert (valid(report)["stop_reason"], outcomes(report)) == ("cancelled", ["unknown"])
    assert len(unknown_calls(agent.checkpointer, "t")) == 1


@pytest.mark.parametrize("limit", range(5, 26))
def test_a_parents_recursion_limit_stops_the_run_with_a_report(limit, pay):
    def down(amount: int) -> str:
        raise TransientError("down")

    class State(MessagesState):
        report: dict

    script = [step for n in range(9) for step in (call("pay", amount=n), "", call("down", amount=-n), TimeoutError)]
    agent = build_agent(ScriptedModel(script), [pay, down], limits=FAST, policies={"down": ToolPolicy(fallback="pay")})
    parent = StateGraph(State).add_node("agent", agent).add_edge(START, "agent").compile()
    report = valid(parent.invoke(question(), {"recursion_limit": limit})["report"])
    assert (report["stop_reason"], f"recursion_limit={limit}" in report["answer"]) == ("turn_limit", True)


def test_an_agent_inside_a_tool_starts_nothing_after_that_tools_timeout():
    started, late, ended = [], threading.Event(), threading.Event()

    def pay(n: int) -> str:
        started.append(n)
        late.wait(30)
        return "paid"

    def helper() -> str:
        inner = build_agent(ScriptedModel([*(call("pay", n=n) for n in range(6)), "Done."]), [pay])
        started.append(ask(inner)["stop_reason"])
        ended.set()

    outer = build_agent(
        ScriptedModel([call("helper"), "Done."]), [helper], policies={"helper": ToolPolicy(timeout=0.5)}
    )
    assert outcomes(ask(outer)) == ["unknown"]
    late.set()
    ended.wait(30)
    assert started in ([0, "cancelled"], ["cancelled"])


def test_serial_calls_run_in_order_even_through_a_retry(pay):
    log = []

    def write(n: int) -> str:
        log.append(n)
        time.sleep(0.01 * (3 - n))
        log.append(n)
        if log.count(1) == 2 and n == 1:
            raise TransientError("busy")
        return "written"

    calls = [*(call("write", n=n) for n in range(3)), call("pay", amount=1)]
    report = ask(build_agent(ScriptedModel([calls, "Done."]), [write, pay], policies=SERIAL, limits=FAST))
    assert (log, outcomes(report), report["metrics"]["tool_calls"]) == ([0, 0, 1, 1, 1, 1, 2, 2], ["ok"] * 4, 4)


def test_no_serial_call_follows_an_unknown_one_of_its_tool():
    def write(n: int) -> str:
        raise TimeoutError

    model = ScriptedModel([[call("write", n=0), call("write", n=1)], "Done."])
    assert outcomes(ask(build_agent(model, [write], policies=SERIAL))) == ["unknown", "rejected"]
