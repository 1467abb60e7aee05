"""What every node of every graph has in common: it is timed, it may wait, and it takes one declared edge."""

import copy
import inspect
import math
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial, update_wrapper
from typing import Annotated, Any, NamedTuple, Unpack, cast

from langchain_core.runnables import Runnable, RunnableConfig
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime, get_runtime
from langgraph.types import Command, Overwrite, Send

from surefoot.config.fields import Several
from surefoot.effects.ownership import OWNER, Owner
from surefoot.messages import Phrase, stored
from surefoot.runtime.logs import log_report, log_step
from surefoot.runtime.private import lent_checkpointer
from surefoot.runtime.tracing import Span
from surefoot.runtime.waiting import Waiter, cancel_for, run_blocking
from surefoot.types.report import StepDetails, StepRecord

FIRST_NODES = ("recall", "retrieve", "grade")  # each starts a run of its graph


class Via(NamedTuple):
    """An edge that leads through another node first."""

    node: str
    label: str


NodeFunction = Callable[..., Any]  # `(state, parts, step)`, which returns what `step.go` gives
Edges = dict[NodeFunction, dict[str, str | Via]]  # node: {where it may go: the label in a diagram}
Graph = StateGraph[Any, Any, Any, Any]
# From a node's name, its input, its config and whether it blocks, to the changes that bring that input up to date.
Upgrade = Callable[[str, Any, RunnableConfig, bool], Awaitable[dict[str, Any]]]


class UndeclaredEdgeError(RuntimeError):
    """A node chose an edge that its graph does not have."""


class Step:
    """One execution of one node."""

    def __init__(self, node: "Node", given: Mapping[str, Any], config: RunnableConfig, *, blocking: bool) -> None:
        self.node = node.name
        self.config = config
        self.options: dict[str, Any] = config.get("configurable", {})
        self.wait = Waiter(blocking, cancel_for(self.options.get("cancel")))
        self.steps_left = given.get("steps_left", math.inf)  # before LangGraph's `recursion_limit`, this one included
        self.checkpointer = lent_checkpointer(config)  # the one in force: the graph's own, a parent's or a server's
        self.owner: Owner = self.options.get(OWNER) or Owner({})  # the `invoke` or `stream` that this step belongs to
        self.ledger = self.owner.ledger  # of side effects. There is none without a checkpointer
        self.span = self.owner.span  # the run's, for OpenTelemetry
        self.chosen = ""  # the edge, once it is taken
        self._edges = node.edges
        self._clock_at_start: float = 0 if node.name in FIRST_NODES else given.get("clock", 0)
        self._started = time.monotonic()

    @property
    def clock(self) -> float:
        """The run's working time. It stands still while the run waits for a person, or for a resume."""
        return self._clock_at_start + time.monotonic() - self._started

    @property
    def runtime(self) -> Runtime[Any]:
        """LangGraph's context, store and stream writer."""
        return get_runtime()

    def waiting_by(self, wait: Waiter) -> "Step":
        """This step, for code that a hook runs in another thread or event loop."""
        step = copy.copy(self)
        step.wait = wait
        return step

    def record(self, edge: str, why: str, **details: Unpack[StepDetails]) -> StepRecord:
        """Write down that this step takes an edge. Only a declared edge can be taken."""
        if edge not in self._edges:
            raise UndeclaredEdgeError(f"{self.node} has no edge to {edge}. Declare it in the graph's EDGES.")
        clock = self.clock
        texts = {"why": why, "notice": details.get("notice")}
        details["said"] = {name: stored(text) for name, text in texts.items() if isinstance(text, Phrase)}
        if "notice" in details:
            details["notice"] = str(details["notice"])
        return {
            "node": self.node,
            "edge": self._edges[edge].node,
            "why": str(why),
            "seconds": round(clock - self._clock_at_start, 4),
            "clock": round(clock, 4),
            **details,
        }

    def go(
        self,
        edge: str,
        why: str,
        update: Mapping[str, Any] | None = None,
        sends: Sequence[Any] = (),
        **details: Unpack[StepDetails],
    ) -> Command[Any]:
        """Take an edge, say why, and update the state. With `sends`, the next node runs once for each, side by side."""
        record = self.record(edge, why, **details)
        self.chosen = edge
        clock = Overwrite(record["clock"]) if self.node in FIRST_NODES else record["clock"]
        goto = [Send(record["edge"], payload) for payload in sends] or record["edge"]
        return Command(goto=goto, update={**(update or {}), "step_records": [record], "clock": clock})


class Node(Runnable[Any, Command[Any]]):
    """Makes `function(state, parts, step)` a node for both `invoke` and `ainvoke`."""

    def __init__(self, function: NodeFunction, edges: dict[str, Via], parts: object, upgrade: Upgrade | None) -> None:
        self.name: str = function.__name__
        self.edges = edges
        self._function = function
        self._parts = parts
        self._upgrade = upgrade

    def invoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Command[Any]:  # noqa: A002
        return run_blocking(self._run(input, config or {}, blocking=True))

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **kwargs: Any) -> Command[Any]:  # noqa: A002
        return await self._run(input, config or {}, blocking=False)

    async def _run(self, state: Any, config: RunnableConfig, *, blocking: bool) -> Command[Any]:
        upgraded = {}
        if self._upgrade and lent_checkpointer(config):
            await config["configurable"][OWNER].take_up(config, blocking=blocking)
            upgraded = await self._upgrade(self.name, state, config, blocking)
            state = {**state, **upgraded}

        step = Step(self, state, config, blocking=blocking)
        with step.span.current():
            result = self._function(state, self._parts, step)
            command: Command[Any] = await result if inspect.iscoroutine(result) else result

        if "run" in upgraded and command.graph is None:
            command = replace(command, update=combined(upgraded, cast(Any, command.update)))
        _tell_observers(command.update, step.span)
        return _one_write_each(command)


def _tell_observers(update: Any, span: Span) -> None:
    for record in update.get("step_records", ()):
        log_step(record)
        span.step(record)
    if update.get("report"):
        log_report(update["report"])
        span.reported(update["report"])


def _one_write_each(command: Command[Any]) -> Command[Any]:
    """LangGraph takes several writes to one field as a list of pairs."""
    update: Any = command.update
    if Several not in map(type, update.values()):
        return command
    writes = []
    for field, value in update.items():
        writes += [(field, each) for each in (value if isinstance(value, Several) else [value])]
    return replace(command, update=writes)


def combined(first: dict[str, Any], second: dict[str, Any]) -> dict[str, Any]:
    """One update that does what these two do, one after the other."""
    update = first | second
    for field in ("messages", "closed_calls"):
        if field in first and isinstance(second.get(field), list):
            update[field] = [*first[field], *second[field]]
    if "open_calls" in first and "open_calls" in second:
        update["open_calls"] = first["open_calls"] | second["open_calls"]
    return update


def with_edge(edges: Edges, node: NodeFunction, target: str, label: str | Via) -> Edges:
    """The same edges, and one more from this node."""
    return {
        function: targets | {target: label} if function.__name__ == node.__name__ else targets
        for function, targets in edges.items()
    }


def handing(edges: Edges, node: NodeFunction, **ways: Any) -> Edges:
    """The same edges, with these keyword arguments handed to one node. That is how an option changes what it does."""
    handed: Edges = {}
    for function, targets in edges.items():
        if function.__name__ == node.__name__:
            function = update_wrapper(partial(function, **ways), function)
        handed[function] = targets
    return handed


def wire(graph: Graph, edges: Edges, parts: object, upgrade: Upgrade | None = None) -> Graph:
    """Add the nodes and their edges to a graph. It starts at the first node."""
    for function, declared in edges.items():
        own = {name: edge if isinstance(edge, Via) else Via(name, edge) for name, edge in declared.items()}
        node = Node(function, own, parts, upgrade)
        graph.add_node(
            node.name, node, destinations=dict(own.values()), trace_policy=getattr(function, "trace_policy", None)
        )
    return graph.add_edge(START, next(iter(edges)).__name__)


def add_records(records: list[StepRecord], writes: Sequence[list[StepRecord]]) -> list[StepRecord]:
    """Add step records to the state, which keeps those of the current run only."""
    records = list(records or ())
    for write in writes:
        for record in write:
            if record["node"] in FIRST_NODES:
                records.clear()
            records.append(record)
    return records


def _later(one: float, other: float) -> float:
    return max(one, other)


# The run's working time. Of steps that ran side by side, the slowest counts.
Clock = Annotated[float, _later]
