"""Surefoot uses a few private names of its libraries. If an upgrade changes one, a test here says which."""

import inspect
import re

import pytest
from langchain.agents import create_agent
from langchain.agents.middleware import SummarizationMiddleware, hook_config
from langchain_core.messages import HumanMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.store.sqlite import SqliteStore

from surefoot.nodes.agent.state import AgentInput
from surefoot.runtime import private, private_langchain
from surefoot.testing import ScriptedModel
from tests.helpers import ROOT, question, thread

HOMES = {
    r"__pregel|langgraph[\w.]*\._|from langgraph\S* import .*\b_": {"surefoot/runtime/private.py"},
    r"\.builder\b|vars\(graph|partition\(\"\|\"\)|split\(\"\|\"\)\s+if": {"surefoot/runtime/private.py"},
    r"lc_source|lc_agent_name|__can_jump_to__|\b_arun\b": {"surefoot/runtime/private_langchain.py"},
    r"\b_cursor\b": {"stores/sqlite.py", "stores/postgres.py"},
    r"\b_(get_request_payload|create_chat_result|convert_chunk_to|convert_input)": {"surefoot/models/live.py"},
}


@pytest.mark.parametrize("pattern", HOMES)
def test_each_librarys_private_names_stay_in_one_module(pattern):
    paths = [path for top in ("surefoot", "graphs", "nodes", "stores") for path in (ROOT / top).rglob("*.py")]
    using = [path for path in paths if re.search(pattern, path.read_text(encoding="utf-8"))]
    assert {path.relative_to(ROOT).as_posix() for path in using} == HOMES[pattern]


def test_langgraph_hands_down_its_checkpointer_and_state_and_gives_messages_ids():
    seen = {}

    def look(state, config):
        seen.update(private.read_state(config, ["messages"]), saver=private.lent_checkpointer(config))
        assert private.is_nested(config)

    saver = InMemorySaver()
    graph = StateGraph(AgentInput).add_node(look).add_edge(START, "look").compile(saver)
    graph.invoke(question("Hi"), thread())
    (message,) = seen["messages"]
    assert (seen["saver"], type(message), bool(message.id)) == (saver, HumanMessage, True)
    assert graph.get_state(thread()).values["messages"][0].id == message.id


@pytest.mark.parametrize(
    ("owner", "method", "parameters"),
    [
        (SqliteStore, "_cursor", "self transaction"),
        (ChatOpenAI, "_convert_input", "self model_input"),
        (ChatOpenAI, "_get_request_payload", "self input_ stop kwargs"),
        (ChatOpenAI, "_create_chat_result", "self response generation_info"),
        (ChatOpenAI, "_convert_chunk_to_generation_chunk", "self chunk default_chunk_class base_generation_info"),
    ],
)
def test_a_private_method_keeps_its_signature(owner, method, parameters):
    assert list(inspect.signature(getattr(owner, method)).parameters) == parameters.split()


def test_the_postgres_checkpointer_keeps_its_cursor():
    postgres = pytest.importorskip("langgraph.checkpoint.postgres")
    assert list(inspect.signature(postgres.PostgresSaver._cursor).parameters) == ["self", "pipeline"]


def test_a_namespace_names_the_nodes_around_a_graph():
    seen = []

    def look(state, config):
        seen.append((private.is_in_a_subgraph(config), private.path_of(private.place_of(config))))

    inner = StateGraph(AgentInput).add_node(look).add_edge(START, "look").compile()
    outer = StateGraph(AgentInput).add_node("support", inner).add_edge(START, "support").compile()
    inner.invoke(question())
    outer.invoke(question())
    assert seen == [(False, ""), (True, "support/")]


def test_a_compiled_graph_tells_its_fields_and_its_edges():
    graph = StateGraph(AgentInput).add_node("one", lambda state: {}, destinations={"two": "why"})
    graph.add_node("two", lambda state: {})
    compiled = graph.add_edge(START, "one").compile()
    assert private.declared_edges(compiled) == [(START, "one", ""), ("one", "two", "why")]
    assert type(compiled)(**private.fields_of(compiled)).nodes == compiled.nodes


def test_langchain_marks_summaries_jumps_and_names_as_we_read_them():
    shortening = SummarizationMiddleware(ScriptedModel(["So far."]), trigger=("messages", 2), keep=("messages", 1))
    agent = create_agent(ScriptedModel(["Fine."]), middleware=[shortening], name="ann")
    first, *others = agent.invoke({"messages": ["One.", ("ai", "Two."), "Three."]})["messages"]
    assert private_langchain.is_summary(first)
    assert not any(map(private_langchain.is_summary, others))
    assert agent.config["metadata"][private_langchain.AGENT_NAME] == "ann"
    assert private_langchain.declared_jumps(hook_config(can_jump_to=["end"])(lambda state: None)) == ("end",)


def test_a_tool_class_runs_through_the_methods_that_we_replace():
    tool = private_langchain.DirectTool.from_function(lambda config: config, name="echo", description="Echo.")
    assert tool.invoke({"config": "mine"}) == "mine"
    assert private_langchain.has_async_form(tool)
