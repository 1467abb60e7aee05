"""The reports that no node can write: of a run that a tool or a hook has paused, and of one that was cut short.

Such a report is made when it is read. Nothing is stored, so the run can still be resumed. A stored report is brought
up to date in the same way, with the calls that have been settled since.
"""

from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import aclosing, closing
from functools import partial
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import Interrupt, StateSnapshot

from surefoot.config.agent import Agent
from surefoot.effects.ledger import Ledger, ledger_of
from surefoot.effects.record import as_of_now, may_be_outdated
from surefoot.nodes.agent.report.write import report_of
from surefoot.runtime.invocation import Invocation
from surefoot.runtime.locks import is_free
from surefoot.runtime.private import is_nested, lent_checkpointer
from surefoot.runtime.waiting import Waiter, run_blocking
from surefoot.types.report import Report

Compiled = CompiledStateGraph[Any, Any, Any, Any]


class ReportingGraph(Compiled):
    """Adds that report to what `invoke`, `stream` and `get_state` give."""

    def __init__(self, *, parts: Agent, ledger: BaseCheckpointSaver[Any] | None = None, **fields: Any) -> None:
        super().__init__(**fields)
        self.parts = parts
        self.ledger = ledger

    def report_of(self, snapshot: StateSnapshot) -> Report:
        """Of a snapshot that `get_state` gave."""
        return report_of(self.parts, snapshot)

    async def read_ledger(self, config: RunnableConfig, thread_id: object, *, blocking: bool) -> Ledger:
        saver = self.ledger or lent_checkpointer(config) or self.checkpointer
        ledger = await ledger_of(saver, str(thread_id), blocking=blocking)
        await ledger.read(blocking=blocking)
        return ledger

    def stream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Iterator[Any]:  # noqa: A002
        events: Any = super().stream(input, config, **options)
        with closing(events):
            for event in events:
                if thread := self._paused_thread(event, config):
                    run_blocking(self._add_report(event, self.get_state(thread), thread, blocking=True))
                yield event

    async def astream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> AsyncIterator[Any]:  # noqa: A002
        events: Any = super().astream(input, config, **options)
        async with aclosing(events):
            async for event in events:
                if thread := self._paused_thread(event, config):
                    await self._add_report(event, await self.aget_state(thread), thread, blocking=False)
                yield event

    def invoke(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:  # noqa: A002
        if _wants_the_state(options):
            options["version"] = "v2"
            output = _as_dict(super().invoke(input, config, **options))
        else:
            output = super().invoke(input, config, **options)
        if thread := self._paused_thread(output, config) or self._ended_thread(input, output, config):
            output["report"] = self.report_of(self.get_state(thread))
        return output

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:  # noqa: A002
        if _wants_the_state(options):
            options["version"] = "v2"
            output = _as_dict(await super().ainvoke(input, config, **options))
        else:
            output = await super().ainvoke(input, config, **options)
        if thread := self._paused_thread(output, config) or self._ended_thread(input, output, config):
            output["report"] = self.report_of(await self.aget_state(thread))
        return output

    def get_state(self, config: RunnableConfig, **options: Any) -> StateSnapshot:
        return run_blocking(self._with_report(super().get_state(config, **options), config, blocking=True))

    async def aget_state(self, config: RunnableConfig, **options: Any) -> StateSnapshot:
        return await self._with_report(await super().aget_state(config, **options), config, blocking=False)

    async def _with_report(self, snapshot: StateSnapshot, config: RunnableConfig, *, blocking: bool) -> StateSnapshot:
        values, place = snapshot.values, snapshot.config["configurable"]
        report = values.get("report")
        if "run" not in values or not (may_be_outdated(report) if report else snapshot.tasks):
            return snapshot

        ledger = await self.read_ledger(config, place["thread_id"], blocking=blocking)
        if report:
            messages = values["messages"][values["step_records"][0]["question"] :]
            report = as_of_now(report, ledger, [values["run"].get("input"), *(message.id for message in messages)])
        elif snapshot.interrupts:
            report = report_of(self.parts, snapshot, ledger)
        elif ledger.was_left(place.get("checkpoint_ns", "")) or await self._has_died(snapshot, config, blocking):
            report = report_of(self.parts, snapshot, ledger, dropped=True)
        return snapshot._replace(values=values | {"report": report})

    async def _has_died(self, snapshot: StateSnapshot, config: RunnableConfig, blocking: bool) -> bool:
        """Only Surefoot's own checkpointers can tell a run that was killed from one in another process."""
        is_the_latest = "checkpoint_id" not in config.get("configurable", {})
        if is_nested(config) or not is_the_latest or not hasattr(self.checkpointer, "claim"):
            return False
        look = partial(is_free, self.checkpointer, str(snapshot.config["configurable"]["thread_id"]))
        return await Waiter(blocking).call(None, look)

    async def _add_report(
        self, event: object, snapshot: StateSnapshot, thread: RunnableConfig, *, blocking: bool
    ) -> None:
        """The event of a pause may come before the pause is stored."""
        state, interrupts = _pause_without_report(event) or ({}, ())
        if "run" in snapshot.values:
            ledger = await self.read_ledger(thread, thread["configurable"]["thread_id"], blocking=blocking)
            state["report"] = report_of(self.parts, snapshot._replace(interrupts=tuple(interrupts)), ledger)

    def _paused_thread(self, event: object, config: RunnableConfig | None) -> RunnableConfig | None:
        """If the event shows such a pause, the config of the thread as it is now, whichever checkpoint it began at."""
        thread_id = Invocation(self, config).thread_id if _pause_without_report(event) else None
        return {"configurable": {"thread_id": thread_id}} if thread_id else None

    def _ended_thread(self, given: object, output: object, config: RunnableConfig | None) -> RunnableConfig | None:
        """Likewise, if a resume has only given back a stored report, whose unknown calls may have been settled."""
        report = output.get("report") if given is None and isinstance(output, dict) else None
        thread_id = Invocation(self, config).thread_id if report and may_be_outdated(report) else None
        return {"configurable": {"thread_id": thread_id}} if thread_id else None


def _wants_the_state(options: dict[str, Any]) -> bool:
    """For that, version 1 also streams every update, only to find the interrupts. Version 2 does without."""
    return (options.get("stream_mode", "values"), options.get("version", "v1")) == ("values", "v1")


def _as_dict(output: Any) -> Any:
    """The output of version 2 as version 1 gives it."""
    if not output.interrupts:
        return output.value
    state = output.value if isinstance(output.value, dict) else {}
    return {**state, "__interrupt__": list(output.interrupts)}


def _pause_without_report(event: Any) -> tuple[dict[str, Any], Sequence[Interrupt]] | None:
    """The state and its interrupts, if this output or event shows a run that a tool or a hook has paused."""
    state, interrupts = event, None
    if isinstance(event, tuple):  # (mode, data), (namespace, data) or (namespace, mode, data)
        state = None if isinstance(event[0], tuple) and event[0] else event[-1]
    elif isinstance(event, dict) and event.get("type") == "values" and event.get("ns") == ():  # version 2
        state, interrupts = event["data"], event.get("interrupts")
    if not isinstance(state, dict) or state.get("report", ...) is not None:
        return None
    interrupts = interrupts or state.get("__interrupt__")
    return (state, interrupts) if interrupts else None
