"""`fallback="model"`: the model answers without a tool that stays down, and the answer says so."""

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from surefoot import InputError, ToolPolicy, agent_tool, build_agent, open_runs, replay, save_run
from surefoot.testing import ScriptedModel, call
from tests.helpers import FAST, ask, outcomes, question, thread

DISPENSABLE = ToolPolicy(idempotent=True, critical=True, fallback="model")
SEARCH = call("search", query="capital")


def search(query: str) -> str:
    raise ConnectionError("down")


def mirror(query: str) -> str:
    raise ConnectionError("down too")


def atlas(query: str) -> str:
    return "Paris"


def agent_for(script, policies=None, **options):
    policies = {"search": DISPENSABLE, "atlas": ToolPolicy(idempotent=True), **(policies or {})}
    return build_agent(ScriptedModel(script), [search, mirror, atlas], policies=policies, limits=FAST, **options)


@pytest.mark.parametrize("options", [{}, {"careful": True}, {"rollback": True}, {"checkpointer": InMemorySaver()}])
def test_the_answer_says_that_the_tool_was_not_used(options):
    agent = agent_for([SEARCH, "Paris."], **options)
    state = agent.invoke(question("The capital of France?"), thread())
    report = state["report"]

    assert report["status"] == "completed"
    assert report["answer"].startswith("Paris.\n\n(This answer was made without search")
    assert state["messages"][-1].text == report["answer"]
    assert "Answer from what you know" in state["messages"][-2].text
    assert outcomes(report) == ["skipped"]
    assert "fallback" in report["path"]
    again = replay(open_runs().get(save_run(agent, state)))
    assert (again.difference, again.report["answer"]) == (None, report["answer"])


def test_it_says_so_in_the_questions_language_and_only_when_it_is_true():
    assert "search 不可用" in ask(agent_for([SEARCH, "巴黎。"]), "法国的首都是哪里？")["answer"]
    assert ask(agent_for([call("atlas", query="capital"), "Paris."]))["answer"] == "Paris."


def test_it_may_end_a_chain_of_fallbacks_beside_another_tools_fallback():
    policies = {"mirror": ToolPolicy(idempotent=True, fallback="search")}
    assert "without mirror" in ask(agent_for([call("mirror", query="a"), "Paris."], policies))["answer"]

    policies = {"mirror": ToolPolicy(idempotent=True, fallback="atlas")}
    report = ask(agent_for([[SEARCH, call("mirror", query="a")], "Paris."], policies))
    assert outcomes(report) == ["skipped", "error", "ok"]
    assert "without search," in report["answer"]


def test_a_caller_says_what_its_sub_agent_did_without():
    helper = agent_tool(agent_for([SEARCH, "Paris."]), "helper", "Helps.")
    agent = build_agent(ScriptedModel([call("helper", task="Find it."), "It is Paris."]), [helper])
    assert "without search" in ask(agent)["answer"]


def test_the_model_cannot_stand_in_for_a_side_effect():
    with pytest.raises(InputError, match="mirror has side effects"):
        agent_for([], {"mirror": ToolPolicy(fallback="model")})


def test_a_tool_that_is_named_model_is_still_a_fallback():
    def model(query: str) -> str:
        return "Paris"

    agent = build_agent(
        ScriptedModel([SEARCH, "Paris."]), [search, model], policies={"search": DISPENSABLE}, limits=FAST
    )
    assert outcomes(ask(agent)) == ["error", "ok"]


def test_the_streamed_text_adds_up_to_the_answer():
    events = list(agent_for([SEARCH, "Paris."]).stream(question(), stream_mode=["messages", "values"]))
    chunks = [event[0] for mode, event in events if mode == "messages" and "Chunk" in event[0].type]
    assert "".join(chunk.text for chunk in chunks) == events[-1][1]["report"]["answer"]
