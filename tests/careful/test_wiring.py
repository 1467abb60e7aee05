"""A careful run's decisions are nodes and edges, which an agent without the option does not have."""

import subprocess
import sys

import pytest
from langchain.agents.middleware import PIIMiddleware
from langchain.agents.structured_output import ToolStrategy
from langgraph.store.memory import InMemoryStore

from surefoot import Reject, build_agent, open_runs, replay, save_run
from surefoot.runs.read import request_at
from surefoot.teaching.views import edges_of
from surefoot.testing import call
from tests.helpers import ask, fast, question

LOOK, SEND = call("find_contact", name="Ann"), call("send_email", to="ann@corp.example")
NODES = {"read_calls", "narrow", "ask_which", "review", "wrap_up"}
SCHEMA = {"title": "Result", "type": "object", "properties": {"message": {"type": "string"}}}
# name: (the model's script, arguments of build_agent)
SCENES = {
    "written call": (["find_contact(name='Ann')", "Here."], {}),
    "invented": ([call("send_email", to="a@b.example"), "I cannot.", LOOK, SEND, "Sent."], {}),
    "failed": ([call("send_email", to="Ann"), "To whom?"], {}),
    "choice": ([call("send_email", to="a@b.example"), call("read_inbox"), SEND], {}),
    "loop": ([*[LOOK] * 5, "Here."], {}),
    "first answer": (["I sent it.", ValueError("down")], {}),
    "best answer": ([LOOK, "Here."], {"limits": fast(max_turns=1)}),
    "no best answer": ([LOOK, "No."], {"limits": fast(max_turns=1), "answer_guards": [lambda *_: Reject("No.")]}),
    "with calls": ([[LOOK, call("Result", message="Here.")]], {"response_format": ToolStrategy(SCHEMA)}),
}


def play(office, name, config=None):
    script, options = SCENES[name]
    office.inbox = '{"Ann Lee": "ann@corp.example", "Ann Wu": "wu@corp.example"}'
    agent = office.agent(*script, **options)
    return agent, agent.invoke(question("Email Ann."), config)


def test_every_careful_edge_is_taken_and_abort_always_aborts(office):
    declared = edges_of(office.agent())
    taken = {(record["node"], record["edge"]) for name in SCENES for record in play(office, name)[1]["step_records"]}
    assert {pair for pair in declared if NODES & set(pair)} <= taken
    assert [target for source, target in declared if source == "abort"] == ["finish"]


def test_a_plain_agent_has_none_of_it():
    assert NODES.isdisjoint(build_agent().nodes)


@pytest.mark.thorough
def test_a_plain_run_imports_none_of_it():
    code = "import sys, surefoot; surefoot.build_agent().invoke({'messages': ['1 + 1']}); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "surefoot.nodes.agent.guard" in modules
    for option in ("careful", "nodes.agent.middleware", "langchain.agents", "nodes.agent.structured"):
        assert option not in modules


def test_the_detours_stay_beside_other_options(office):
    options = {"response_format": {"type": "object"}, "middleware": [PIIMiddleware("ip")]}
    assert edges_of(office.agent(**options)).keys() >= {("guard", "narrow"), ("guard", "wrap_up"), ("plan", "wrap_up")}


def test_a_good_run_takes_only_one_more_step(office):
    report = ask(office.agent(LOOK, SEND, "Sent."), "Email Ann.")
    assert [node for node in report["path"] if node in NODES] == ["review"]


@pytest.mark.parametrize("name", SCENES)
def test_a_saved_run_shows_each_request_and_replays(office, name):
    agent, state = play(office, name)
    runs = open_runs(InMemoryStore())
    saved = runs.get(save_run(agent, state, runs))
    shown = [request_at(saved, n) for n, step in enumerate(saved.step_records) if "seen" in step]
    assert [[m.text for m in each] for each in shown] == [[m.text for m in each] for each in office.model.requests]
    replay(saved).assert_same()


@pytest.mark.thorough
@pytest.mark.parametrize("name", ["written call", "invented", "first answer", "best answer", "no best answer"])
def test_a_report_fits_under_any_recursion_limit(office, name):
    for limit in range(5, 16):
        assert play(office, name, {"recursion_limit": limit})[1]["report"]
