"""Surefoot uses a few private names of its libraries. If an upgrade changes one, a test here says which."""

import inspect
import re

import pytest
from langchain_core.messages import HumanMessage
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.store.sqlite import SqliteStore

from surefoot.nodes.agent.state import AgentInput
from surefoot.runtime import private
from tests.helpers import ROOT, question, thread

HOMES = {
    r"__pregel|langgraph[\w.]*\._|from langgraph\S* import .*\b_": {"surefoot/runtime/private.py"},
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
