import threading

import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, HumanMessage, ToolMessage, convert_to_openai_messages
from langgraph.checkpoint.memory import InMemorySaver

from surefoot import InputError, build_agent, open_threads
from surefoot.models.client import message_tokens
from surefoot.testing import ScriptedModel, call
from tests.helpers import ask, fast, thread
from tests.server import objection


def exchange(n, text):
    asked = AIMessage("", tool_calls=[call("look") | {"id": f"c{n}"}])
    return [HumanMessage(f"question {n}"), asked, ToolMessage(text, tool_call_id=f"c{n}"), AIMessage(f"answer {n}")]


@given(
    st.lists(st.tuples(st.sampled_from("a字"), st.integers(1, 3000)), min_size=1, max_size=12), st.integers(400, 2000)
)
@example([("a", 2015)], 400)
def test_the_window_fits_its_budget_and_parts_no_call_from_its_result(sizes, budget):
    history = [message for n, (char, size) in enumerate(sizes) for message in exchange(n, char * size)]
    model = ScriptedModel(["Fine."])
    state = build_agent(model, [], limits=fast(max_history_tokens=budget)).invoke(
        {"messages": [*history, ("user", "Hi")]}
    )
    sent = model.requests[0][1:-1]
    assert sum(map(message_tokens, sent)) <= budget
    assert (sent[0].type, sent[-1].text) == ("human", history[-1].text)
    assert objection({"messages": convert_to_openai_messages(sent)}) is None
    assert [message.text for message in state["messages"][:-2]] == [message.text for message in history]


def summarising(summary):
    """Runs eight exchanges of about 60 tokens under a budget of 200."""

    def reply(messages):
        return summary(messages) if messages[0].text.startswith("Summarise") else "x" * 200

    model = ScriptedModel([reply] * 30)
    agent = build_agent(model, [], limits=fast(max_history_tokens=200), summarize=True, checkpointer=InMemorySaver())
    reports = [ask(agent, f"question {n}", thread()) for n in range(8)]
    assert len(agent.get_state(thread()).values["messages"]) == 16
    return model, [report for report in reports if "compact" in report["path"]]


def test_what_leaves_the_window_is_folded_into_a_running_summary():
    model, compacted = summarising(lambda messages: f"({messages[1].text.replace('x', '')})")
    system, *rest = model.requests[-1]
    for n in range(8):
        assert (f"question {n}" in system.text) != any(f"question {n}" in message.text for message in rest)
    assert [(len(report["metrics"]["model_calls"]), report["metrics"]["turns"]) for report in compacted] == [(2, 1)] * 2


def test_a_failed_summary_does_not_stop_the_run():
    model, compacted = summarising(lambda messages: TimeoutError())
    assert {report["status"] for report in compacted} == {"completed"}
    assert "summary" not in model.requests[-1][0].text


def test_a_busy_thread_refuses_a_second_run(database):
    inside, leave = threading.Event(), threading.Event()
    slow = ScriptedModel([lambda messages: inside.set() or (leave.wait(30) and "First.")])
    first = threading.Thread(target=ask, args=(build_agent(slow, [], checkpointer=open_threads()), "One", thread()))
    first.start()
    inside.wait(30)
    second = build_agent(None, [], checkpointer=open_threads())
    with pytest.raises(InputError, match="busy"):
        ask(second, "Two", thread())
    leave.set()
    first.join()
    assert [message.text for message in second.get_state(thread()).values["messages"]] == ["One", "First."]


def test_list_show_and_delete(database, cli):
    assert cli("threads", "list").out == "No threads.\n"
    for name in ("a", "乙"):
        cli("ask", "6 * 7", "--thread", name)
    assert [each["id"] for each in cli("threads", "list", "--json").json["threads"]] == ["乙", "a"]
    assert cli("threads", "show", "a").out.startswith('human: 6 * 7\nai: calculator(expression="6 * 7")\ntool: 42\n')
    cli("threads", "delete", "a")
    assert "no thread" in cli.refuses("threads", "show", "a")
    assert len(cli("threads", "show", "乙", "--json").json["messages"]) == 4
