"""The declared edges are the real ones: each is taken, no other can be, and a node inserted on one breaks nothing."""

import threading
from itertools import pairwise

import pytest
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command

from surefoot import (
    Facts,
    Limits,
    ToolPolicy,
    TransientError,
    build_agent,
    build_distiller,
    build_rag,
    open_runs,
    replay,
    save_run,
    settle,
    unknown_calls,
)
from surefoot.graphs import agent as agent_graph
from surefoot.graphs import distill, rag
from surefoot.nodes.step import UndeclaredEdgeError, Via
from surefoot.runs.read import request_at
from surefoot.stores.documents.folder import SAMPLES
from surefoot.testing import ScriptedModel, call
from tests.experience.samples import record
from tests.helpers import FAST, fast, question, thread

KEY_QUESTION = "Where do I keep my API key?"
TOO_LONG = RuntimeError("maximum context length")
EDIT = {"type": "edit", "edited_action": {"args": {"n": 2}}}


class Killed(BaseException):
    pass


def look(n: int = 0) -> str:
    return "seen"


def pay(n: int = 0) -> str:
    return "paid"


def down(n: int = 0) -> str:
    raise TransientError("it is down")


@tool(return_direct=True)
def direct() -> str:
    """Answer at once."""
    return "Here."


def falling_back(to):
    return {"policies": {"down": ToolPolicy(fallback=to, retries=0), "pay": ToolPolicy(needs_approval=True)}}


# name: (the model's script, arguments of build_agent, the answers to its pauses)
SCENES = {
    "correction": (["Here [7].", call("look"), "In .env [1]."], {"docs": SAMPLES}, []),
    "approvals": (
        [call("pay"), call("pay", n=1), call("pay", n=3), "Done."],
        falling_back("look"),
        [True, False, EDIT],
    ),
    "retry and skip": ([TimeoutError, call("down"), "Done."], {}, []),
    "fallback denied": ([call("down"), "Done."], falling_back("pay"), [False]),
    "fallback barred": ([call("down"), "Done."], falling_back("look") | {"allow": ["down"]}, []),
    "critical": ([call("down")], {"policies": {"down": ToolPolicy(critical=True, retries=0)}}, []),
    "backup model": ([RuntimeError], {"backup_model": True}, []),
    "too long": ([TOO_LONG] * 4, {}, []),
    "fatal": ([RuntimeError], {}, []),
    "malformed": (["", ""], {}, []),
    "no time": ([TimeoutError], {"limits": Limits(retry_delay=500, max_seconds=100)}, []),
    "direct": ([call("direct")], {}, []),
    "summary": (["They spoke.", "Done."], {"summarize": True, "limits": fast(max_history_tokens=5)}, []),
}


def play(name):
    script, options, answers = SCENES[name]
    model = ScriptedModel(script)
    if "backup_model" in options:
        options = {"backup_model": ScriptedModel(["Done."])}
    Facts(store := InMemoryStore()).set("key", "My API key is in the drawer")
    options = {"limits": FAST, "store": store, "remember": False, "checkpointer": InMemorySaver(), **options}
    agent = build_agent(model, [look, pay, down, direct], **options)
    history = [("user", "One"), ("ai", "1"), ("user", "Two"), ("ai", "2"), ("user", KEY_QUESTION)]
    state = agent.invoke({"messages": history}, thread())
    for answer in answers:
        state = agent.invoke(Command(resume=answer), thread())
    return agent, model, state


def declared(edges):
    return {(node.__name__, target) for node, targets in edges.items() for target in targets}


def taken(*states):
    return {(record["node"], record["edge"]) for state in states for record in state["step_records"]}


def resumed_after_its_yes_was_used():
    def pay() -> str:
        raise Killed

    policies, saver = {"pay": ToolPolicy(needs_approval=True)}, InMemorySaver()
    agent = build_agent(ScriptedModel([call("pay")]), [pay], policies=policies, checkpointer=saver)
    agent.invoke(question(), thread())
    with pytest.raises(Killed):
        agent.invoke(Command(resume=True), thread())
    settle(saver, "t", unknown_calls(saver, "t")[0]["id"], done=False)
    return agent.invoke(None, thread())


def test_every_edge_of_the_agent_is_taken():
    states = [*(play(name)[2] for name in SCENES), resumed_after_its_yes_was_used()]
    assert taken(*states) == declared(agent_graph.EDGES)


def test_every_edge_of_rag_is_taken():
    scripts = [[TimeoutError, "No mark.", "In .env [1]."], [RuntimeError], ["NO_ANSWER"]]
    states = [build_rag(None, ScriptedModel(each), limits=FAST).invoke({"question": KEY_QUESTION}) for each in scripts]
    assert taken(*states, build_rag().invoke({"question": "Zebra?"})) == declared(rag.EDGES)


def test_every_edge_of_distill_is_taken():
    runs, once = [record("a", 1)], threading.Semaphore()
    graph = build_distiller(ScriptedModel([TimeoutError, "{}"]), out="out", limits=FAST)
    records = []
    for update in graph.stream({"trajectories": runs}, stream_mode="updates"):
        records += [each for written in update.values() for each in written["step_records"]]
        if "vet" in update and once.acquire(blocking=False):  # another process writes first
            build_distiller(out="out").invoke({"trajectories": [record("b", 1)]})
    assert taken({"step_records": records}) == declared(distill.EDGES)


def test_an_edge_that_is_not_declared_is_refused(monkeypatch):
    monkeypatch.delitem(agent_graph.EDGES[agent_graph.guard], "act")
    with pytest.raises(UndeclaredEdgeError, match="guard has no edge to act"):
        build_agent().invoke(question("1 + 1"))


def passing_on(source, target):
    def node(state, agent, step):
        return step.go(target, "passed on", sends=[state] if target == "act" else ())

    node.__name__ = f"between_{source}_and_{target}"
    return node


def essence(model, state):
    report = state["report"]
    return (
        {key: report[key] for key in ("answer", "stop_reason", "calls", "unfinished", "citations")},
        [node for node in report["path"] if not node.startswith("between")],
        [[message.text for message in request] for request in model.requests],
    )


@pytest.mark.thorough
@pytest.mark.parametrize("name", SCENES)
def test_a_node_inserted_on_every_edge_changes_nothing(name, monkeypatch):
    expected = essence(*play(name)[1:])
    edges = {node: dict(targets) for node, targets in agent_graph.EDGES.items()}
    for node, targets in list(edges.items()):
        for target, label in targets.items():
            if target != "__end__":
                extra = passing_on(node.__name__, target)
                targets[target], edges[extra] = Via(extra.__name__, label), {target: ""}
    with monkeypatch.context() as patch:
        patch.setattr(agent_graph, "EDGES", edges)
        agent, model, state = play(name)
    assert all("between" in one + other for one, other in pairwise(state["report"]["path"]))
    assert essence(model, state) == expected

    saved = open_runs().get(save_run(agent, state))
    shown = [request_at(saved, n) for n, step in enumerate(saved.step_records) if "seen" in step]
    if name not in ("summary", "backup model"):  # whose requests went to more than `plan` and this model
        assert [[message.text for message in request] for request in shown] == expected[2]
    if name != "no time":  # time is not replayed
        replay(saved).assert_same()
