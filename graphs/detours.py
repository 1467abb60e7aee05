"""How an option leads an edge of the plain loop to a node of its own."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import wraps
from inspect import iscoroutine
from typing import Any, NamedTuple

from langgraph.types import Command

from surefoot.config.agent import Agent
from surefoot.messages import Phrase, stored
from surefoot.nodes.agent.state import AgentState, after
from surefoot.nodes.step import Edges, NodeFunction, Step
from surefoot.types.report import StepRecord

REACH = 200  # messages. A node that chooses an edge changes no older one, and a long thread is slow to search


class Detour(NamedTuple):
    """Where a node goes in place of the edge that it chose, if the condition holds."""

    instead_of: str
    when: Callable[[AgentState, Agent, Step], bool]
    to: str
    label: str
    why: str = ""  # in place of the node's own reason, where that would no longer be true


def with_detours(edges: Edges, detours: Mapping[str, Sequence[Detour]]) -> Edges:
    """The same edges, and these detours from the nodes that they name."""
    wired: Edges = {}
    for node, targets in edges.items():
        own = detours.get(node.__name__, [])
        wired[_taking(own, node) if own else node] = targets | {each.to: each.label for each in own}
    return wired


def answering(edges: Edges) -> list[str]:
    """The nodes that go straight to `finish` with an answer."""
    names = [node.__name__ for node, targets in edges.items() if isinstance(targets.get("finish"), str)]
    return [name for name in names if name != "abort"]


def _taking(detours: Sequence[Detour], node: NodeFunction) -> NodeFunction:
    """The same node, but it takes the first of these detours that applies."""

    @wraps(node)
    async def taking_detours(state: AgentState, agent: Agent, step: Step, **ways: Any) -> Command[Any]:
        result = node(state, agent, step, **ways)
        command: Command[Any] = await result if iscoroutine(result) else result
        update: Any = command.update
        for detour in detours:
            if step.chosen == detour.instead_of and detour.when(after(state, update, reach=REACH), agent, step):
                step.chosen = detour.to
                records = [_led_by(detour, record) for record in update["step_records"]]
                return replace(command, goto=detour.to, update=update | {"step_records": records})
        return command

    return taking_detours


def _led_by(detour: Detour, record: StepRecord) -> StepRecord:
    record = {**record, "edge": detour.to}
    if isinstance(detour.why, Phrase):
        record["why"] = str(detour.why)
        record["said"] = record.get("said", {}) | {"why": stored(detour.why)}
    return record
