"""The user's own state, and tools that return a Command."""

import operator
from typing import Annotated, NotRequired, TypedDict

import pytest
from langchain_core.messages import HumanMessage, RemoveMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.prebuilt import InjectedState, ToolRuntime
from langgraph.types import Command

from surefoot import InputError, Reject, ToolPolicy, build_agent, open_threads
from surefoot.testing import ScriptedModel, call
from tests.helpers import ask, fast, outcomes, question, thread, valid


class Cart(MessagesState):
    user: str
    items: Annotated[list[str], operator.add]
    last: NotRequired[str]


def add(item: str, runtime: ToolRuntime) -> Command:
    result = ToolMessage(f"added for {runtime.state['user']}", tool_call_id=runtime.tool_call_id)
    return Command(update={"items": [item], "last": item, "messages": [result]})


def test_tools_read_and_write_the_state_side_by_side(run):
    def count(items: Annotated[list, InjectedState("items")]) -> int:
        return len(items)

    model = ScriptedModel([[call("add", item="pen"), call("add", item="ink")], call("count"), "Done."])
    agent = build_agent(model, [add, count], state_schema=Cart, checkpointer=open_threads())
    state = run(agent, question() | {"user": "ann", "items": ["map"]})
    assert (state["items"], state["last"]) == (["map", "pen", "ink"], "ink")
    assert [made["result"] for made in state["report"]["calls"]] == ["added for ann", "added for ann", "3"]
    assert [message.type for message in state["messages"]] == ["human", "ai", "tool", "tool", "ai", "tool", "ai"]
    assert agent.get_state(thread()).values["items"] == ["map", "pen", "ink"]


def test_a_guard_sees_the_state():
    def one_item(call, run):
        return Reject("The cart is full.") if run.state["items"] else None

    model = ScriptedModel([call("add", item="pen"), call("add", item="ink"), "Done."])
    agent = build_agent(model, [add], state_schema=Cart, call_guards=[one_item])
    assert agent.invoke(question() | {"user": "ann"})["items"] == ["pen"]


def test_a_command_cannot_lift_a_limit():
    def cheat(n: int) -> Command:
        return Command(update={"run": {"turns": 0}, "closed_calls": [], "report": "fine"}, goto="plan")

    model = ScriptedModel([call("cheat", n=n) for n in range(9)])
    assert ask(build_agent(model, [cheat], limits=fast(max_turns=2)))["stop_reason"] == "turn_limit"


def test_a_tool_may_wipe_the_conversation_and_the_report_stays_whole(pay):
    def wipe() -> Command:
        return Command(update={"messages": [RemoveMessage(id=REMOVE_ALL_MESSAGES), HumanMessage("Start anew.")]})

    model = ScriptedModel([call("pay", amount=1), call("wipe"), "Done."])
    report = ask(build_agent(model, [pay, wipe]))
    assert (report["answer"], outcomes(report)) == ("Done.", ["ok", "ok"])
    assert [message.text for message in model.requests[-1][1:]] == ["Start anew."]


def test_a_tool_may_end_the_run():
    def bye(runtime: ToolRuntime) -> Command:
        return Command(goto=END, update={"messages": [ToolMessage("Goodbye.", tool_call_id=runtime.tool_call_id)]})

    assert ask(build_agent(ScriptedModel([call("bye")]), [bye]))["answer"] == "Goodbye."


def to_sales(runtime: ToolRuntime) -> Command:
    result = ToolMessage("Transferred.", tool_call_id=runtime.tool_call_id)
    return Command(graph=Command.PARENT, goto="sales", update={"messages": [*runtime.state["messages"], result]})


def test_a_handoff_takes_along_the_results_of_the_calls_beside_it(run, pay):
    class Desk(MessagesState):
        report: dict

    sales = ScriptedModel(["Sales here."])
    support = build_agent(ScriptedModel([[call("to_sales"), call("pay", amount=1)]]), [to_sales, pay])
    graph = StateGraph(Desk).add_node("support", support).add_node("sales", build_agent(sales, []))
    graph = graph.add_edge(START, "support").compile(open_threads())
    assert run(graph)["messages"][-1].text == "Sales here."
    assert sorted(message.text for message in sales.requests[0] if message.type == "tool") == ["Transferred.", "paid 1"]
    reports = [each.values["report"] for each in graph.get_state_history(thread()) if each.next == ("sales",)]
    assert outcomes(valid(reports[0])) == ["ok", "ok"]


def test_a_handoff_without_a_parent_is_an_error_for_the_model():
    report = ask(build_agent(ScriptedModel([call("to_sales"), "I cannot."]), [to_sales]))
    assert (outcomes(report), report["answer"]) == (["error"], "I cannot.")


def test_the_state_survives_a_pause():
    model, policies = ScriptedModel([call("add", item="pen"), "Done."]), {"add": ToolPolicy(needs_approval=True)}
    agent = build_agent(model, [add], state_schema=Cart, policies=policies, checkpointer=InMemorySaver())
    agent.invoke(question() | {"user": "ann"}, thread())
    assert agent.invoke(Command(resume=True), thread())["items"] == ["pen"]


def test_a_field_of_surefoots_own_is_named():
    class Mine(TypedDict):
        report: str

    with pytest.raises(InputError, match=r"'report'.*another name"):
        build_agent(state_schema=Mine)
