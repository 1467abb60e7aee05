"""The main job, through the compiled graph."""

import asyncio
import threading
from pathlib import Path

import pytest
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph

from surefoot import InputError, Limits, ToolPolicy, TransientError, build_agent, open_threads
from surefoot.testing import ScriptedModel, call
from surefoot.tools.calculator import calculator
from tests.helpers import FAST, ask, outcomes, question, thread


def test_plain_chat():
    model = ScriptedModel(["Hello."])
    state = build_agent(model, []).invoke(question("Hi"))
    assert [message.text for message in state["messages"]] == ["Hi", "Hello."]
    assert state["report"]["path"] == ["recall", "plan", "guard", "finish"]
    assert (model.tools, list(Path().iterdir())) == ([], [])


def test_one_tool_really_runs(monkeypatch):
    seen, real = [], calculator.func
    monkeypatch.setattr(calculator, "func", lambda expression: seen.append(expression) or real(expression))
    assert "30" in ask(build_agent(), "What is (12 + 3) * 2?")["answer"]
    assert seen == ["(12 + 3) * 2"]


@pytest.mark.parametrize("awaited", [False, True])
def test_parallel_tools_really_overlap(awaited):
    everyone = threading.Barrier(16)

    def meet(n: int) -> int:
        everyone.wait(30)
        return n

    agent = build_agent(ScriptedModel([[call("meet", n=n) for n in range(16)], "Met."]), [meet])
    state = asyncio.run(agent.ainvoke(question())) if awaited else agent.invoke(question())
    assert [made["result"] for made in state["report"]["calls"]] == [str(n) for n in range(16)]


def test_memory_over_turns_with_limits_for_each():
    agent = build_agent(checkpointer=open_threads(), limits=Limits(max_calls=1))
    ask(agent, "What is 6 * 7?", thread())
    assert "84" in asyncio.run(agent.ainvoke(question("Double that"), thread()))["report"]["answer"]
    assert "84" not in ask(agent, "Double that", thread("other"))["answer"]


def test_recovery_from_a_failing_tool():
    failures = [TransientError("busy")]

    def fetch() -> str:
        if failures:
            raise failures.pop()
        return "data"

    report = ask(build_agent(ScriptedModel([call("fetch"), "Got it."]), [fetch]))
    assert report["path"][3:8] == ["act", "observe", "retry", "act", "observe"]
    assert report["metrics"]["seconds"] >= 0.5


def test_token_metrics():
    def counted(text, sent, written, **fields):
        return AIMessage(
            text, usage_metadata={"input_tokens": sent, "output_tokens": written, "total_tokens": 0}, **fields
        )

    script = [
        counted("", 100, 10, tool_calls=[call("calculator", expression="1+1") | {"id": "a"}]),
        counted("2", 130, 2),
    ]
    metrics = ask(build_agent(ScriptedModel(script), [calculator]))["metrics"]
    assert [(made["input_tokens"], made["output_tokens"]) for made in metrics["model_calls"]] == [(100, 10), (130, 2)]
    assert (metrics["input_tokens"], metrics["output_tokens"], metrics["tools"]["calculator"]["calls"]) == (230, 12, 1)


def test_the_prompt_is_system_text_history_passages_and_question():
    model = ScriptedModel(["In .env [1]."])
    history = [("user", "Hi"), ("ai", "Hello"), ("user", "Where do I keep my API key?")]
    report = build_agent(model, system_prompt="Be brief.").invoke({"messages": history})["report"]
    system, *earlier, passages, asked = model.requests[0]
    assert (system.text, "[1] Keep your API key" in passages.text) == ("Be brief.", True)
    assert [message.text for message in [*earlier, asked]] == [text for _, text in history]
    assert report["citations"][0]["source"] == "setup.md"


def test_a_broken_history_that_is_passed_in_is_mended():
    model = ScriptedModel(["Fine."])
    unanswered = AIMessage("", tool_calls=[call("pay") | {"id": "a"}])
    history = [ToolMessage("orphan", tool_call_id="z"), ("user", "Pay"), unanswered, ("user", "Well?")]
    build_agent(model, []).invoke({"messages": history})
    assert [message.type for message in model.requests[0]] == ["system", "human", "ai", "tool", "ai", "human"]


def test_it_works_as_a_subgraph():
    parent = StateGraph(MessagesState).add_node("agent", build_agent()).add_edge(START, "agent")
    graph = parent.compile(InMemorySaver())
    graph.invoke(question("What is 2 + 3?"), thread())
    messages = graph.invoke(question("Double that"), thread())["messages"]
    assert [message.type for message in messages] == ["human", "ai", "tool", "ai"] * 2
    assert "10" in messages[-1].text


def test_a_callback_sees_every_node_and_tool():
    async def started():
        events = build_agent().astream_events(question("1 + 1"))
        return [event["name"] async for event in events if event["event"] in ("on_chain_start", "on_tool_start")]

    assert asyncio.run(started())[1:] == [
        "recall",
        "plan",
        "guard",
        "act",
        "calculator",
        "observe",
        "plan",
        "guard",
        "finish",
    ]


def test_a_scripted_model_notices_unused_steps():
    model = ScriptedModel(["One.", "Two."])
    ask(build_agent(model, []))
    with pytest.raises(AssertionError, match="2 steps, but 1"):
        model.assert_all_used()


def test_the_cancel_event_stops_a_run():
    cancel = threading.Event()

    def work() -> None:
        cancel.set()
        threading.Event().wait(30)

    report = ask(build_agent(ScriptedModel([call("work")]), [work], limits=FAST), config=thread(cancel=cancel))
    assert (report["stop_reason"], outcomes(report)) == ("cancelled", ["unknown"])


@pytest.mark.parametrize(
    ("build", "words"),
    [
        (lambda: Limits(max_turns=0), "max_turns"),
        (lambda: ToolPolicy(timeout=-1), "timeout"),
        (lambda: build_agent(tools=[calculator, calculator]), "Two tools"),
        (lambda: build_agent(policies={"calculater": ToolPolicy()}), "The tools are: calculator"),
        (lambda: build_agent(42), "chat model"),
        (lambda: build_agent().invoke({"messages": []}), "no question"),
        (lambda: build_agent(checkpointer=InMemorySaver()).invoke(question()), "thread_id"),
    ],
)
def test_mistakes_in_the_program_are_raised(build, words):
    with pytest.raises(InputError, match=words):
        build()
