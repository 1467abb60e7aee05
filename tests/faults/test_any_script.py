"""Whatever the model and the tools do, and wherever the process dies, the promises hold."""

import contextlib
import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, convert_to_openai_messages
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from surefoot import ToolPolicy, TransientError, build_agent
from surefoot.testing import ScriptedModel, call
from tests.helpers import ask, fast, question, thread, valid
from tests.server import objection


class Crash(BaseException):
    """Leaves the graph as a killed process does: with nothing more written."""


CALLS = st.one_of(
    st.builds(call, st.sampled_from(["pay", "pay", "look", "ghost"]), n=st.sampled_from([1, 1, 2, "x"])),
    st.just(call("pay", '{"n": 1,,}')),
    st.just({**call("look", n=1), "id": "same"}),
)
REPLIES = st.one_of(
    CALLS,
    CALLS,
    st.lists(CALLS, min_size=2, max_size=3),
    st.sampled_from(
        ["An answer.", "", "<think>hm", "pay(n=1)", AIMessage("Cu", response_metadata={"finish_reason": "length"})]
    ),
    st.sampled_from([TimeoutError, lambda _: RuntimeError("maximum context length"), RuntimeError, Crash]),
)
FAULTS = st.sampled_from([None, None, "Error: no", ValueError, TransientError, ConnectionError, Crash])
POLICIES = st.builds(
    ToolPolicy, critical=st.booleans(), needs_approval=st.booleans(), fallback=st.sampled_from([None, "look"])
)


@pytest.mark.thorough
@settings(max_examples=150)
@given(st.lists(REPLIES, max_size=9), st.lists(FAULTS, max_size=9), POLICIES, st.integers(1, 8), st.integers(1, 8))
def test_the_promises_hold(script, faults, policy, max_turns, max_calls):
    attempts = []

    def behave(name, n):
        fault = faults.pop(0) if faults else None
        attempts.append((name, n, fault, len(model.requests)))
        if isinstance(fault, type):
            raise fault
        return fault or f"{name} {n}"

    def pay(n: int) -> str:
        return behave("pay", n)

    def look(n: int) -> str:
        return behave("look", n)

    model = ScriptedModel([*script, "The end.", "The end."])
    limits = fast(max_turns=max_turns, max_calls=max_calls)
    policies = {"pay": policy, "look": ToolPolicy(idempotent=True)}
    agent = build_agent(model, [pay, look], policies=policies, limits=limits, checkpointer=InMemorySaver())

    given_next, report = question(), None
    while report is None or report["status"] == "waiting":
        sent, given_next, report = given_next, None, None
        with contextlib.suppress(Crash):
            state = agent.invoke(sent, thread())
            report = valid(state["report"])
            for pause in state.get("__interrupt__", ()):  # a person who approves, but never a doubtful repeat
                given_next = Command(resume={c["id"]: "approval" in c["why"] for c in pause.value["approve"]})

    assert report["metrics"]["turns"] <= max_turns
    assert report["metrics"]["tool_calls"] <= max_calls
    for position, (name, n, fault, turn) in enumerate(attempts):
        later = attempts[position + 1 :]
        if name == "pay" and fault in (ConnectionError, Crash):
            assert ("pay", n) not in [other[:2] for other in later]
        elif name == "pay" and fault is not TransientError:
            assert ("pay", n, turn) not in [(*other[:2], other[3]) for other in later]
            if fault is None and later and later[0][3] == turn + 1:
                assert later[0][:2] != ("pay", n)

    model.script[len(model.requests) :] = ["Still here."]
    assert ask(agent, "Are you there?", thread())["answer"] == "Still here."
    for request in model.requests:
        assert objection(json.loads(json.dumps({"messages": convert_to_openai_messages(request)}))) is None
