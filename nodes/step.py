"""What every node of every graph has in common: it is timed, it may wait, and it leaves one step record."""

import inspect
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, Unpack

from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.graph import START, StateGraph
from langgraph.runtime import get_runtime
from langgraph.types import Command, Send

from surefoot.core.report import StepDetails, StepRecord
from surefoot.runtime.private import lent_checkpointer
from surefoot.runtime.waiting import Waiter, run_blocking

Edges = dict[Callable[[Any, Any, "Step"], Any], dict[str, str]]
Graph = StateGraph[Any, Any, Any, Any]
FIRST_NODES = ("recall", "retrieve", "grade")


class Step:
    """One execution of one node."""

    def __init__(self, node: str, config: RunnableConfig, clock: float, *, blocking: bool) -> None:
        self.node, self.config = node, config
        self.options: dict[str, Any] = config.get("configurable", {})
        cancel = self.options.get("cancel")
        self.wait = Waiter(blocking, cancel if isinstance(cancel, threading.Event) else None)
        self._clock, self._started = clock, time.monotonic()

    @property
    def clock(self) -> float:
        """The run's working time. It stands still while the run waits for a person, or for a resume."""
        return self._clock + time.monotonic() - self._started

    @property
    def checkpointer(self) -> Any:
        """The one in force: the graph's own, a parent graph's or a server's."""
        return lent_checkpointer(self.config)

    @property
    def store(self) -> Any:
        return get_runtime().store

    def record(self, edge: str, why: str, **details: Unpack[StepDetails]) -> StepRecord:
        clock = self.clock
        seconds = round(clock - self._clock, 4)
        return {"node": self.node, "edge": edge, "why": why, "seconds": seconds, "clock": round(clock, 4), **details}

    def go(
        self,
        edge: str,
        why: str,
        update: Mapping[str, Any] | None = None,
        sends: Sequence[Any] = (),
        **details: Unpack[StepDetails],
    ) -> Command[Any]:
        """Take an edge and say why. With `sends`, the next node runs once for each, side by side."""
        return Command(
            goto=[Send(edge, payload) for payload in sends] or edge,
            update={**(update or {}), "step_records": [self.record(edge, why, **details)]},
        )


class Node(Runnable[Any, Command[Any]]):
    """Makes `function(state, parts, step)` a node for both `invoke` and `ainvoke`."""

    def __init__(self, function: Callable[[Any, Any, Step], Any], parts: object) -> None:
        self.name: str = function.__name__
        self._function, self.parts = function, parts
        self._waits = inspect.iscoroutinefunction(function)

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Command[Any]:  # noqa: A002
        result = self._start(input, config, blocking=True)
        command: Command[Any] = run_blocking(result) if self._waits else result
        return command

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Command[Any]:  # noqa: A002
        result = self._start(input, config, blocking=False)
        command: Command[Any] = await result if self._waits else result
        return command

    def _start(self, state: Any, config: RunnableConfig | None, *, blocking: bool) -> Any:
        clock = 0 if self.name in FIRST_NODES else state.get("clock") or clock_of(state.get("step_records", ()))
        return self._function(state, self.parts, Step(self.name, config or {}, clock, blocking=blocking))


def wire(graph: Graph, edges: Edges, parts: object) -> Graph:
    """Add the nodes, starting at the first. Each chooses its own edge; they are declared so that diagrams show them."""
    nodes = [Node(function, parts) for function in edges]
    for node, destinations in zip(nodes, edges.values(), strict=True):
        graph.add_node(node.name, node, destinations=destinations)
    return graph.add_edge(START, nodes[0].name)


def add_records(records: list[StepRecord], writes: Sequence[list[StepRecord]]) -> list[StepRecord]:
    """The state holds the records of the current run only."""
    records = list(records or ())
    for record in (record for write in writes for record in write):
        if record["node"] in FIRST_NODES:
            records.clear()
        records.append(record)
    return records


def clock_of(records: Sequence[StepRecord]) -> float:
    """When the last step ended, or the slowest of the last steps that ran side by side."""
    clock = 0.0
    for record in reversed(records):
        if record["node"] != records[-1]["node"]:
            break
        clock = max(clock, record["clock"])
    return clock
