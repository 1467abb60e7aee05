"""reconcile: ask a tool's service whether a call with an unknown outcome took effect, and settle it."""

from collections.abc import Sequence
from functools import wraps
from typing import Any

from langgraph.types import Command

from surefoot.config.agent import Agent
from surefoot.effects.claims import RECONCILE, as_settled
from surefoot.effects.ledger import Row, settlement
from surefoot.messages import SEMICOLON, joined, say
from surefoot.nodes.agent import budgets
from surefoot.nodes.agent.calls.history import open_calls
from surefoot.nodes.agent.calls.interrupted import recover_lost_calls
from surefoot.nodes.agent.guards.user_code import call_user_code
from surefoot.nodes.agent.observe import observe
from surefoot.nodes.agent.recall import first_stop, recall
from surefoot.nodes.agent.state import AgentState, after, keeping
from surefoot.nodes.step import Edges, Step, handing, with_edge
from surefoot.runtime.copies import copied
from surefoot.runtime.logs import log_failure
from surefoot.tools.tool import STAND_IN, still_running
from surefoot.types.calls import Call
from surefoot.types.report import signature


def with_reconcile(edges: Edges) -> Edges:
    """Lead to this node from `observe`, after an error or a resumed crash, and from `recall`, for an earlier run."""
    edges = {_or_reconcile if node is observe else node: targets for node, targets in edges.items()}
    edges = handing(edges, recall, way_in=lambda *given: "reconcile" if _earlier_rows(*given) else None)
    for node in (recall, observe):
        edges = with_edge(edges, node, "reconcile", "unknown")
    return edges | {reconcile: {"observe": "asked", "plan": "asked", "compact": "long history"}}


@wraps(observe)
def _or_reconcile(state: AgentState, agent: Agent, step: Step) -> Command[Any]:
    calls = _open_calls(state, agent, step)
    if calls:
        return step.go("reconcile", say("steps.in_doubt", tools=", ".join(call.tool for call in calls)))
    return observe(state, agent, step)


async def reconcile(state: AgentState, agent: Agent, step: Step) -> Command[Any]:
    """Each call is asked about once in a run. One that the service cannot tell about stays unknown."""
    if state["open_calls"]:
        return await _of_this_turn(state, agent, step)
    return await _of_earlier_runs(state, agent, step)


async def _of_this_turn(state: AgentState, agent: Agent, step: Step) -> Command[Any]:
    calls = [call for call in open_calls(state) if _may_ask_about(call, state, agent)]
    answers = [await _settle(call, agent, step) for call in calls]
    settled = [
        as_settled(call, done, signature(RECONCILE))
        for call, done in zip(calls, answers, strict=True)
        if done is not None
    ]
    asked = [*_asked(state), *(_name(call) for call in calls)]
    update = {
        "open_calls": {call.id: call.stored() for call in settled},
        "run": keeping(state["run"], "reconcile", asked=asked),
    }
    return step.go("observe", _in_words(calls, answers), update, reconciled=answers)


async def _of_earlier_runs(state: AgentState, agent: Agent, step: Step) -> Command[Any]:
    """The model is told what was found, before the question."""
    rows = _unknown_rows(agent, step)
    calls = [Call("", row.call["tool"], row.call["args"], key=row.key) for row in rows]
    answers = [await _settle(call, agent, step) for call in calls]
    run = state["run"].copy()
    update = recover_lost_calls([row for row in rows if row.is_settled], state["messages"], run, agent)
    return step.go(first_stop(after(state, update), agent), _in_words(calls, answers), update | {"run": run})


async def _settle(call: Call, agent: Agent, step: Step) -> bool | None:
    """What the service says. It is written to the call's row."""
    tool = agent.toolbox.reachable[call.tool]
    ask = step.options.get(STAND_IN, tool.policy).reconcile
    assert ask is not None
    row = step.ledger.rows.get(call.key) if step.ledger else None
    may_yet_happen = call.key in still_running  # a tool that timed out goes on in its thread
    try:
        done = await call_user_code(ask, [copied(tool.with_defaults(call.args)), call.key], agent, step)
    except Exception as error:
        log_failure(f"The reconcile of {call.tool}", error)
        return None
    if not isinstance(done, bool) or (may_yet_happen and not done):
        return None
    if row:
        event = settlement(row.key, row.claim, "done" if done else "not done", signature(RECONCILE))
        await step.owner.note(event, blocking=step.wait.blocking)
    return done


def _open_calls(state: AgentState, agent: Agent, step: Step) -> list[Call]:
    calls = [call for call in open_calls(state) if _may_ask_about(call, state, agent)]
    return calls if calls and _has_time(agent, step) else []


def _earlier_rows(state: AgentState, agent: Agent, step: Step) -> list[Row]:
    """A run that starts from the same message again is a replay, and meets those calls by itself."""
    rows = [row for row in _unknown_rows(agent, step) if row.run != state["run"].get("input")]
    return rows if rows and _has_time(agent, step) else []


def _unknown_rows(agent: Agent, step: Step) -> list[Row]:
    rows = step.ledger.unknown() if step.ledger and step.owner.outer_scope is None else []
    rows = [row for row in rows if "undoes" not in row.call]
    return [row for row in rows if row.path.startswith(step.owner.path) and _can_ask(row.call["tool"], agent)]


def _may_ask_about(call: Call, state: AgentState, agent: Agent) -> bool:
    return call.outcome == "unknown" and _can_ask(call.tool, agent) and _name(call) not in _asked(state)


def _can_ask(tool: str, agent: Agent) -> bool:
    return tool in agent.toolbox.reachable and agent.toolbox.reachable[tool].policy.reconcile is not None


def _has_time(agent: Agent, step: Step) -> bool:
    is_stopping = step.wait.cancelled or budgets.is_late(agent, step)
    return not is_stopping and budgets.too_few_steps([step.node, "reconcile", "observe", "plan"], agent, step) is None


def _asked(state: AgentState) -> list[str]:
    asked: list[str] = state["run"]["options"].get("reconcile", {}).get("asked", [])
    return asked


def _name(call: Call) -> str:
    return f"{call.turn} {call.id} {call.tool}"


def _in_words(calls: Sequence[Call], answers: Sequence[bool | None]) -> str:
    lines = [say(f"steps.reconciled.{done}", tool=call.tool) for call, done in zip(calls, answers, strict=True)]
    return joined(lines, SEMICOLON)
