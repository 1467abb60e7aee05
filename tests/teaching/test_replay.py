import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command

from surefoot import Facts, ToolPolicy, build_agent, open_runs, replay, save_run
from surefoot.runs.read import request_at
from surefoot.testing import ScriptedModel
from tests.faults.test_any_script import FAULTS, POLICIES, REPLIES, Crash
from tests.helpers import fast, question, thread, write


@pytest.mark.thorough
@settings(max_examples=40)
@given(st.lists(REPLIES, max_size=7), st.lists(FAULTS, max_size=6), POLICIES, st.booleans())
def test_any_saved_run_shows_what_was_sent_and_replays_along_the_same_path(script, faults, policy, yes):
    faults, ran = [fault for fault in faults if fault is not Crash], []

    def pay(n: int) -> str:
        ran.append(n)
        if isinstance(fault := faults.pop(0) if faults else None, type):
            raise fault("it broke")
        return fault or "done"

    def look(n: int) -> str:
        return pay(n)

    Facts(store := InMemoryStore()).set("name", "I am Ann")
    model = ScriptedModel(["Hello.", *(step for step in script if step is not Crash), "The end."])
    policies = {"pay": policy, "look": ToolPolicy(idempotent=True)}
    agent = build_agent(
        model, [pay, look], policies=policies, limits=fast(max_turns=5), store=store, checkpointer=InMemorySaver()
    )
    save_run(agent, agent.invoke(question("Hi"), thread()), runs := open_runs(store))
    state = agent.invoke(question(), thread())
    while "__interrupt__" in state:
        state = agent.invoke(Command(resume=yes), thread())
    run, effects = runs.get(save_run(agent, state, runs)), len(ran)

    shown = [request_at(run, n) for n, record in enumerate(run.step_records) if "seen" in record]
    assert [[m.text for m in request] for request in shown] == [
        [m.text for m in request] for request in model.requests[1:]
    ]
    replay(run).assert_same()
    assert len(ran) == effects


def test_a_tighter_limit_shows_where_the_path_differs(cli):
    cli("ask", "Where do I keep my API key?", "--thread", "t")
    cli("ask", "Read missing.md, and how do I save my study progress?", "--thread", "t")
    assert cli("runs", "replay", "last", "--json").json["report"]["citations"][0]["source"] == "progress.md"
    assert "step 10. Recorded: observe -> plan" in cli("runs", "replay", "last", "--max-turns", 2, status=1).out


def test_a_saved_run_is_a_regression_test_for_real_tools(cli):
    cli("ask", "6 * 7")
    file = write("run.json", cli("runs", "show", "last", "--json").out)

    def calculator(expression: str) -> int:
        return 41

    with pytest.raises(AssertionError, match=r"Recorded: 42\. Replayed: 41"):
        replay(file, tools=[calculator]).assert_same()
