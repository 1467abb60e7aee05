"""The forms that `response_format`, `model` and `docs` take."""

import json
import sys
from dataclasses import dataclass
from types import SimpleNamespace
from typing import NotRequired, TypedDict

import pytest
from langchain.agents.structured_output import AutoStrategy, ProviderStrategy, ToolStrategy
from langchain_core.documents import Document
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.runnables import RunnableLambda
from langchain_core.vectorstores import InMemoryVectorStore
from langchain_openai import ChatOpenAI
from pydantic import BaseModel

from surefoot import InputError, Reject, build_agent, build_rag, chat_model, open_runs, replay, save_run
from surefoot.testing import ScriptedModel, call
from tests.helpers import KEY, ask, outcomes, question
from tests.server import calling


class Point(BaseModel):
    x: int


@dataclass
class Size:
    width: int


class Corner(TypedDict):
    x: int
    label: NotRequired[str]


class Box(TypedDict):
    corners: list[Corner] | None


@pytest.mark.parametrize(
    ("shape", "text", "value"),
    [
        (Size, '{"width": 2}', Size(2)),
        (Box, '{"corners": [{"x": 1}]}', {"corners": [{"x": 1}]}),
        (Point | Size, '{"width": 2}', Size(2)),
        (ProviderStrategy(Size), '{"width": 2}', Size(2)),
    ],
)
def test_each_kind_of_shape(run, shape, text, value):
    agent = build_agent(ScriptedModel(['{"corners": [{"x": "a"}]}', text]), [], response_format=shape)
    assert run(agent)["structured_response"] == value


@pytest.mark.parametrize("strategy", [ToolStrategy, AutoStrategy])
def test_an_answer_by_a_call(run, strategy):
    model = ScriptedModel([call("Point", x="one"), call("Size", width=2)])
    agent = build_agent(model, [], response_format=strategy(Point | Size))
    state = run(agent)
    assert (state["structured_response"], state["report"]["answer"]) == (Size(2), '{"width": 2}')
    assert ([tool["function"]["name"] for tool in model.tools], state["report"]["calls"]) == (["Point", "Size"], [])
    assert "'x'" in model.requests[1][-1].text
    replay(open_runs().get(save_run(agent, state))).assert_same()


def test_an_answer_by_a_call_is_guarded_and_bounded():
    def positive(answer, run):
        return Reject("It must be positive.") if json.loads(answer)["x"] < 0 else None

    def answered(*script, **options):
        model, shape = ScriptedModel(script), ToolStrategy(Point, **options)
        return build_agent(model, [], response_format=shape, answer_guards=[positive]).invoke(question())

    assert answered(call("Point", x=-1), call("Point", x=1))["structured_response"] == Point(x=1)
    assert answered(call("Point", x=-1), call("Point", x=-2))["report"]["stop_reason"] == "guard_stopped"
    assert answered(call("Point"), handle_errors=False)["report"]["stop_reason"] == "malformed_output"
    assert answered(call("Point"), call("Point", x=1), handle_errors="Again!")["messages"][2].text == "Again!"


def test_an_answer_beside_a_call_stands_only_if_that_call_went_well(pay):
    script = [[call("Point", x=1), call("pay", amount="a")], [call("Point", x=2), call("pay", amount=1)]]
    state = build_agent(ScriptedModel(script), [pay], response_format=ToolStrategy(Point)).invoke(question())
    assert (state["structured_response"], outcomes(state["report"])) == (Point(x=2), ["rejected", "ok"])


@pytest.mark.parametrize("streamed", [False, True])
@pytest.mark.parametrize("api", ["chat", "responses", "ChatOpenAI"])
def test_the_providers_own_structured_output(server, api, streamed, pay):
    server.play(calling("pay", amount=1), "One.", '{"x": 1}')
    options = {"base_url": server.url, "api_key": KEY, "streaming": streamed}
    model = ChatOpenAI(model="m", **options) if api == "ChatOpenAI" else chat_model("m", api=api, **options)
    state = build_agent(model, [pay], response_format=ProviderStrategy(Point)).invoke(question())
    assert (state["structured_response"], pay.ran) == (Point(x=1), [1])
    request = server.requests[0]
    asked = request["text"]["format"] if api == "responses" else request["response_format"]["json_schema"]
    assert (asked["name"], "JSON Schema" in json.dumps(request)) == ("Point", False)


def test_a_providers_name_chooses_the_provider(monkeypatch, server):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setitem(sys.modules, "langchain_cohere", None)
    with pytest.raises(InputError, match="pip install langchain-cohere"):
        build_agent("cohere:command")
    with pytest.raises(InputError, match="no provider 'antropic'"):
        build_agent("antropic:claude")

    stand_in = SimpleNamespace(ChatGroq=lambda model: ScriptedModel([f"I am {model}."]))
    monkeypatch.setitem(sys.modules, "langchain_groq", stand_in)
    assert ask(build_agent("groq:llama:8b", []))["answer"] == "I am llama:8b."

    monkeypatch.setenv("SUREFOOT_BASE_URL", server.url)
    server.play("Hello.")
    ask(build_agent("mistral:7b", []))
    assert server.requests[0]["model"] == "mistral:7b"


def test_a_langchain_retriever_is_searched_and_cited(run):
    store = InMemoryVectorStore(DeterministicFakeEmbedding(size=8))
    store.add_documents(
        [Document("The gate opens at nine.", metadata={"source": "a.pdf", "page": 2, "page_label": "3"})]
    )
    model = ScriptedModel([call("search_docs", query="gate"), "At nine [1]."])
    report = run(build_agent(model, [], docs=store.as_retriever()))["report"]
    assert report["citations"] == [{"n": 1, "source": "a.pdf", "page": 3, "quote": "The gate opens at nine."}]
    assert [tool["function"]["name"] for tool in model.tools] == ["search_docs"]

    bare = RunnableLambda(lambda _: [Document(" "), Document("It opens at nine.")])
    assert build_rag(bare).invoke({"question": "When?"})["citations"][0]["source"] == "document"
    with pytest.raises(InputError, match="as_retriever"):
        build_agent(docs=store)
