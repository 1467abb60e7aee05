"""The compiled agent: an ordinary LangGraph graph, with the defaults that its promises rest on."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import AsyncExitStack, aclosing, closing, nullcontext
from typing import Any, Self

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import ensure_config, merge_configs
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import StateSnapshot

from surefoot.config.agent import Agent
from surefoot.effects.ledger import Ledger
from surefoot.effects.ownership import OWNER, Owner
from surefoot.errors import InputError
from surefoot.runtime.locks import alocked, locked
from surefoot.runtime.outputs import as_dict, in_version_2, pause_without_report, wants_the_state
from surefoot.runtime.private import is_nested, lent_checkpointer
from surefoot.runtime.streaming import WHOLE_MESSAGES
from surefoot.runtime.tracing import run_span
from surefoot.runtime.waiting import run_blocking
from surefoot.types.report import Report

DROPPED = (GeneratorExit, asyncio.CancelledError, KeyboardInterrupt)

# Workers start only when needed, and the default pool would run only a few calls side by side.
MAX_CONCURRENCY = 256
# The run's own limits end it, with a report. LangGraph's would end it with an exception.
MAX_STEPS = 10_000_000

Compiled = CompiledStateGraph[Any, Any, Any, Any]


class AgentGraph(Compiled):
    """What `build_agent` returns. It lets one run at a time use a thread, and stores each step before the next."""

    def __init__(self, *, parts: Agent, report_of: Callable[..., Report], **fields: Any) -> None:
        super().__init__(**fields)
        self.parts = parts
        self.report_of = report_of

    @classmethod
    def of(cls, graph: Compiled, **fields: Any) -> Self:
        """Make one from the fields of a compiled graph, as its own `copy` does."""
        agent = cls(**vars(graph), **fields)
        return agent.with_config(max_concurrency=MAX_CONCURRENCY, recursion_limit=MAX_STEPS)

    def stream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Iterator[Any]:  # noqa: A002
        thread_id = self._own_thread(config)
        lock = locked(self.checkpointer, thread_id) if thread_id else nullcontext()
        owner, owned = self._with_owner(config)
        events: Any = super().stream(input, owned, **self._durable(config, options))
        with owner.span, lock:
            try:
                with closing(events):
                    for event in events:
                        if thread_id and pause_without_report(event):
                            self._add_report(event, self.get_state(self._latest(config)))
                        yield event
            except DROPPED:
                run_blocking(owner.leave(blocking=True))
                raise

    async def astream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> AsyncIterator[Any]:  # noqa: A002
        thread_id = self._own_thread(config)
        lock = alocked(self.checkpointer, thread_id) if thread_id else nullcontext()
        owner, owned = self._with_owner(config)
        events: Any = super().astream(input, owned, **self._durable(config, options))
        async with AsyncExitStack() as stack:
            stack.enter_context(owner.span)
            await stack.enter_async_context(lock)
            try:
                async with aclosing(events):
                    async for event in events:
                        if thread_id and pause_without_report(event):
                            self._add_report(event, await self.aget_state(self._latest(config)))
                        yield event
            except DROPPED:
                await owner.leave(blocking=False)
                raise

    def invoke(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:  # noqa: A002
        if wants_the_state(options):
            output = as_dict(super().invoke(input, config, **in_version_2(options)))
        else:
            output = super().invoke(input, config, **options)
        if pause_without_report(output) and self._own_thread(config):
            output["report"] = self.report_of(self.get_state(self._latest(config)))
        return output

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:  # noqa: A002
        if wants_the_state(options):
            output = as_dict(await super().ainvoke(input, config, **in_version_2(options)))
        else:
            output = await super().ainvoke(input, config, **options)
        if pause_without_report(output) and self._own_thread(config):
            output["report"] = self.report_of(await self.aget_state(self._latest(config)))
        return output

    def get_state(self, config: RunnableConfig, **options: Any) -> StateSnapshot:
        return run_blocking(self._with_report(super().get_state(config, **options), config, blocking=True))

    async def aget_state(self, config: RunnableConfig, **options: Any) -> StateSnapshot:
        return await self._with_report(await super().aget_state(config, **options), config, blocking=False)

    def bulk_update_state(self, config: RunnableConfig, supersteps: Any) -> RunnableConfig:
        _refuse_while_waiting(super().get_state(config), supersteps)
        return super().bulk_update_state(config, supersteps)

    async def abulk_update_state(self, config: RunnableConfig, supersteps: Any) -> RunnableConfig:
        _refuse_while_waiting(await super().aget_state(config), supersteps)
        return await super().abulk_update_state(config, supersteps)

    async def _with_report(self, snapshot: StateSnapshot, config: RunnableConfig, *, blocking: bool) -> StateSnapshot:
        """No node can write the report of a run that a tool paused, or that was dropped. It is made when it is read.

        Nothing is stored, so such a run can still be resumed.
        """
        if not snapshot.tasks or "run" not in snapshot.values or snapshot.values.get("report"):
            return snapshot
        if snapshot.interrupts:
            return snapshot._replace(values=snapshot.values | {"report": self.report_of(snapshot)})
        place = snapshot.config["configurable"]
        ledger = Ledger(lent_checkpointer(config) or self.checkpointer, str(place["thread_id"]))
        await ledger.read(blocking=blocking)
        if not ledger.was_left(place.get("checkpoint_ns", "")):
            return snapshot
        return snapshot._replace(values=snapshot.values | {"report": self.report_of(snapshot, ledger)})

    def _add_report(self, event: object, snapshot: StateSnapshot) -> None:
        """The event of a pause may come before the pause is stored."""
        state, interrupts = pause_without_report(event) or ({}, ())
        if "run" in snapshot.values:
            state["report"] = self.report_of(snapshot._replace(interrupts=tuple(interrupts)))

    def _with_owner(self, config: RunnableConfig | None) -> tuple[Owner, RunnableConfig]:
        options = self._whole(config).get("configurable", {})
        owner = Owner(options.get(OWNER))
        owner.span = run_span(self.name or "agent", options.get("thread_id"))
        config = config or {}
        return owner, {**config, "configurable": {**config.get("configurable", {}), OWNER: owner}}

    def _latest(self, config: RunnableConfig | None) -> RunnableConfig:
        """The thread as it is now, even if the run began at an earlier checkpoint."""
        return {"configurable": {"thread_id": self._own_thread(config)}}

    def stream_events(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:  # noqa: A002
        return Compiled.stream_events(self._for_events(options), input, config, **options)

    def astream_events(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:  # noqa: A002
        return Compiled.astream_events(self._for_events(options), input, config, **options)

    def _for_events(self, options: dict[str, Any]) -> Self:
        """Version 3 of the events lists tool calls, and takes no chunks but a model's own."""
        if options.get("version") != "v3":
            return self
        from langgraph.prebuilt import ToolCallTransformer

        graph = self.with_config(configurable={WHOLE_MESSAGES: True})
        graph.stream_transformers = (ToolCallTransformer, *self.stream_transformers)
        return graph

    def _whole(self, config: RunnableConfig | None) -> RunnableConfig:
        """The config in force: the graph's own, that of a run around this one, and the one given."""
        return merge_configs(self.config, ensure_config(), config)

    def _durable(self, config: RunnableConfig | None, options: dict[str, Any]) -> dict[str, Any]:
        """Write each checkpoint before the next step, so that a crash loses one step at most."""
        whole = self._whole(config)
        checkpointer = lent_checkpointer(whole) if is_nested(whole) else self.checkpointer
        if not checkpointer or self.checkpointer is False or options.get("durability"):
            return options
        return {**options, "durability": "sync"}

    def _own_thread(self, config: RunnableConfig | None) -> str | None:
        """The thread's id. None without a checkpointer, and where a parent graph or a server keeps the thread."""
        whole = self._whole(config)
        if not isinstance(self.checkpointer, BaseCheckpointSaver) or is_nested(whole):
            return None
        thread_id = whole.get("configurable", {}).get("thread_id")
        if thread_id in (None, ""):
            raise InputError('With a checkpointer, name the thread: config={"configurable": {"thread_id": "..."}}.')
        return str(thread_id)


def _refuse_while_waiting(snapshot: StateSnapshot, supersteps: Any) -> None:
    """An update would take the run off its way to `approve`, and it would wait for ever."""
    if "approve" in snapshot.next and any(update[0] for superstep in supersteps for update in superstep):
        raise InputError(
            "This thread waits for an approval, so its state cannot be updated. To change a call, resume with "
            '{"decisions": [{"type": "edit", "edited_action": {"name": ..., "args": ...}}]}.'
        )
