"""The compiled agent: a LangGraph graph with the defaults that its promises rest on."""

import asyncio
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import aclosing, nullcontext
from typing import Any, Self

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.types import Command, StateSnapshot

from surefoot.effects.ledger import Ledger
from surefoot.effects.ownership import OWNER, Owner
from surefoot.errors import InputError
from surefoot.graphs.reporting import Compiled, ReportingGraph
from surefoot.messages import say
from surefoot.runtime.invocation import Invocation
from surefoot.runtime.locks import alocked, locked
from surefoot.runtime.private import fields_of, pauses_named
from surefoot.runtime.streaming import WHOLE_MESSAGES
from surefoot.runtime.tracing import run_span
from surefoot.runtime.waiting import run_blocking
from surefoot.text.strings import call_text

DROPPED = (GeneratorExit, asyncio.CancelledError, KeyboardInterrupt)

# Workers start only when needed, and the default pool would run only a few calls side by side.
MAX_CONCURRENCY = 256
# The run's own limits end it, with a report. LangGraph's would end it with an exception.
MAX_STEPS = 10_000_000


class AgentGraph(ReportingGraph):
    """What `build_agent` returns. It lets one run at a time use a thread, and stores each step before the next."""

    def __init__(
        self, *, compiled_on: Callable[[Any], "AgentGraph"], rebuilt: Callable[..., "AgentGraph"], **fields: Any
    ) -> None:
        """`compiled_on` gives the same agent with another checkpointer; `rebuilt`, with other arguments of any kind."""
        super().__init__(**fields)
        self.compiled_on = compiled_on
        self.rebuilt = rebuilt

    @classmethod
    def of(cls, graph: Compiled, **fields: Any) -> Self:
        """Make one of a compiled graph."""
        agent = cls(**fields_of(graph), **fields)
        return agent.with_config(max_concurrency=MAX_CONCURRENCY, recursion_limit=MAX_STEPS)

    def stream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Iterator[Any]:  # noqa: A002
        invocation = Invocation(self, config)
        lock = locked(self.checkpointer, invocation.thread_id) if invocation.thread_id else nullcontext()
        owner, owned = self._with_owner(invocation, config)
        events: Any = super().stream(input, owned, **invocation.durable(options))
        with owner.span, lock:
            run_blocking(self._refuse_a_lost_checkpoint(invocation, blocking=True))
            run_blocking(self._refuse_a_late_answer(input, invocation, blocking=True))
            try:
                yield from events
            except DROPPED:
                run_blocking(owner.leave(blocking=True))
                raise

    async def astream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> AsyncIterator[Any]:  # noqa: A002
        invocation = Invocation(self, config)
        lock = alocked(self.checkpointer, invocation.thread_id) if invocation.thread_id else nullcontext()
        owner, owned = self._with_owner(invocation, config)
        events: Any = super().astream(input, owned, **invocation.durable(options))
        with owner.span:
            async with lock:
                await self._refuse_a_lost_checkpoint(invocation, blocking=False)
                await self._refuse_a_late_answer(input, invocation, blocking=False)
                try:
                    async with aclosing(events):
                        async for event in events:
                            yield event
                except DROPPED:
                    await owner.leave(blocking=False)
                    raise

    def bulk_update_state(self, config: RunnableConfig, supersteps: Any) -> RunnableConfig:
        _refuse_while_waiting(Compiled.get_state(self, config), supersteps)
        return super().bulk_update_state(config, supersteps)

    async def abulk_update_state(self, config: RunnableConfig, supersteps: Any) -> RunnableConfig:
        _refuse_while_waiting(await Compiled.aget_state(self, config), supersteps)
        return await super().abulk_update_state(config, supersteps)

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

    async def _refuse_a_lost_checkpoint(self, invocation: Invocation, *, blocking: bool) -> None:
        """LangGraph would start from an empty state, and the thread would seem to have lost its messages."""
        checkpoint_id, saver = invocation.options.get("checkpoint_id"), self.checkpointer
        if not (checkpoint_id and invocation.thread_id and isinstance(saver, BaseCheckpointSaver)):
            return

        async def exists(**place: Any) -> bool:
            config: RunnableConfig = {"configurable": {"thread_id": invocation.thread_id, "checkpoint_ns": "", **place}}
            return bool(saver.get_tuple(config) if blocking else await saver.aget_tuple(config))

        if invocation.is_a_stored_root and not await exists(checkpoint_id=checkpoint_id) and await exists():
            raise InputError(say("setup.no_checkpoint", thread=invocation.thread_id))

    async def _refuse_a_late_answer(self, given: Any, invocation: Invocation, *, blocking: bool) -> None:
        """LangGraph ignores an answer that nothing waits for. Whoever gave it would think that the call had run."""
        is_an_answer = isinstance(given, Command) and given.resume is not None
        if not is_an_answer or not invocation.is_a_stored_root:
            return
        config: RunnableConfig = {"configurable": invocation.options}
        ledger = await self.read_ledger(config, invocation.options["thread_id"], blocking=blocking)
        if not ledger.dropped:
            return
        snapshot = Compiled.get_state(self, config) if blocking else await Compiled.aget_state(self, config)
        waiting = {pause.id for pause in snapshot.interrupts}
        if not waiting or not waiting >= pauses_named(given.resume):
            raise late_answer(ledger)

    def _with_owner(self, invocation: Invocation, config: RunnableConfig | None) -> tuple[Owner, RunnableConfig]:
        owner = Owner(invocation.options, self.ledger)
        owner.listens = "steer" in self.nodes
        owner.span = run_span(self.name or "agent", invocation.options.get("thread_id"))
        config = config or {}
        return owner, {**config, "configurable": {**config.get("configurable", {}), OWNER: owner}}


def late_answer(ledger: Ledger) -> InputError:
    calls = ", ".join(call_text(call["tool"], call["args"]) for call in ledger.dropped)
    return InputError(say("setup.late_answer", calls=calls))


def _refuse_while_waiting(snapshot: StateSnapshot, supersteps: Any) -> None:
    """An update would take the run off its way to `approve`, and it would wait for ever."""
    if "approve" in snapshot.next and any(update[0] for superstep in supersteps for update in superstep):
        raise InputError(
            "This thread waits for an approval, so its state cannot be updated. To change a call, resume with "
            '{"decisions": [{"type": "edit", "edited_action": {"name": ..., "args": ...}}]}.'
        )
