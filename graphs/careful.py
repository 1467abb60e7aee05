"""Wire a careful run's nodes into the agent graph. Each is a detour from an edge of the plain loop."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import wraps
from inspect import iscoroutine
from typing import Any, NamedTuple

from langgraph.types import Command

from surefoot.config.agent import Agent
from surefoot.nodes.agent.careful.ask_which import ask_which, has_only_a_choice_to_report
from surefoot.nodes.agent.careful.focus import FocusedAsker
from surefoot.nodes.agent.careful.narrow import can_help, is_in_a_loop, narrow
from surefoot.nodes.agent.careful.read_calls import has_written_calls, read_calls
from surefoot.nodes.agent.careful.review import review
from surefoot.nodes.agent.careful.rules import CAREFUL_RULES
from surefoot.nodes.agent.careful.wrap_up import can_save_something, was_asked_for_the_best_answer, wrap_up
from surefoot.nodes.agent.guard import guard
from surefoot.nodes.agent.plan import plan
from surefoot.nodes.agent.state import AgentState, after
from surefoot.nodes.step import Edges, NodeFunction, Step, Via, handing, with_edge


class Detour(NamedTuple):
    """Where a node goes in place of the edge that it chose, if the condition holds."""

    instead_of: str
    when: Callable[[AgentState, Agent, Step], bool]
    to: str
    label: str


def is_the_models_answer(state: AgentState, agent: Agent, step: Step) -> bool:
    """And not a tool's own words."""
    return bool(state["run"].get("answer")) and "handoff" not in state["run"]


# node: {where it may go: when}
EDGES: Edges = {
    read_calls: {"guard": "reply"},
    narrow: {"plan": "narrowed"},
    ask_which: {"guard": "question"},
    review: {"finish": "stands", "plan": "second chance", "abort": "best answer"},
    wrap_up: {"plan": "last request", "guard": "first answer", "abort": "no use"},
}
DETOURS: dict[str, list[Detour]] = {
    "plan": [
        Detour("guard", has_written_calls, "read_calls", "call as text"),
        Detour("abort", can_save_something, "wrap_up", "would stop"),
    ],
    "guard": [
        Detour("plan", was_asked_for_the_best_answer, "wrap_up", "would stop"),
        Detour("plan", has_only_a_choice_to_report, "ask_which", "several fit"),
        Detour("plan", can_help, "narrow", "stuck"),
        Detour("abort", is_in_a_loop, "narrow", "stuck"),
        Detour("abort", can_save_something, "wrap_up", "would stop"),
    ],
    "observe": [
        Detour("finish", is_the_models_answer, "review", "answer"),
        Detour("plan", can_help, "narrow", "stuck"),
        Detour("abort", can_save_something, "wrap_up", "would stop"),
    ],
    "review": [Detour("plan", can_help, "narrow", "stuck")],
}


def with_careful(edges: Edges, agent: Agent) -> Edges:
    """Give the agent the careful rules. Returns its edges with the detours, and those of the careful nodes."""
    agent.call_rules += CAREFUL_RULES
    edges = with_edge(edges, guard, "finish", Via("review", "answer"))
    wired: Edges = {}
    for node, targets in (edges | EDGES).items():
        detours = DETOURS.get(node.__name__, [])
        wired[_taking(detours, node) if detours else node] = targets | {each.to: each.label for each in detours}
    return handing(wired, plan, asker_for=FocusedAsker)


def _taking(detours: Sequence[Detour], node: NodeFunction) -> NodeFunction:
    """The same node, but it takes the first of these detours that applies."""

    @wraps(node)
    async def with_detours(state: AgentState, agent: Agent, step: Step, **ways: Any) -> Command[Any]:
        result = node(state, agent, step, **ways)
        command: Command[Any] = await result if iscoroutine(result) else result
        update: Any = command.update
        for detour in detours:
            if step.chosen == detour.instead_of and detour.when(after(state, update), agent, step):
                records = [record | {"edge": detour.to} for record in update["step_records"]]
                return replace(command, goto=detour.to, update=update | {"step_records": records})
        return command

    return with_detours
