"""The compiled agent: an ordinary LangGraph graph, with the defaults that its promises rest on."""

from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import aclosing, nullcontext
from typing import TYPE_CHECKING, Any, Self

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import ensure_config, merge_configs
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.graph.state import CompiledStateGraph
from langgraph.types import StateSnapshot

from surefoot.core.errors import InputError
from surefoot.core.report import Report
from surefoot.runtime.claims import aclaimed, claimed
from surefoot.runtime.private import is_nested, lent_checkpointer
from surefoot.runtime.streaming import WHOLE_MESSAGES

if TYPE_CHECKING:
    from surefoot.parts.agent import Agent

# Workers start only when needed, and the default pool would run only a few calls side by side.
MAX_CONCURRENCY = 256
# The run's own limits end it, with a report. LangGraph's would end it with an exception.
MAX_STEPS = 10_000_000

Compiled = CompiledStateGraph[Any, Any, Any, Any]


class AgentGraph(Compiled):
    """What `build_agent` returns. It lets one run at a time use a thread, and stores each step before the next."""

    def __init__(self, *, parts: "Agent", report_of: Callable[[StateSnapshot], Report], **fields: Any) -> None:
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
        claim = claimed(self.checkpointer, thread_id) if thread_id else nullcontext()
        with claim:
            yield from super().stream(input, config, **self._durable(config, options))

    async def astream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> AsyncIterator[Any]:  # noqa: A002
        thread_id = self._own_thread(config)
        claim = aclaimed(self.checkpointer, thread_id) if thread_id else nullcontext()
        events: Any = super().astream(input, config, **self._durable(config, options))
        async with claim, aclosing(events):
            async for event in events:
                yield event

    def invoke(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:  # noqa: A002
        if _wants_the_state(options):
            output = _as_dict(super().invoke(input, config, **_in_version_2(options)))
        else:
            output = super().invoke(input, config, **options)
        if _paused_without_report(output) and self._own_thread(config):
            output["report"] = self.report_of(self.get_state(self._whole(config)))
        return output

    async def ainvoke(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> Any:  # noqa: A002
        if _wants_the_state(options):
            output = _as_dict(await super().ainvoke(input, config, **_in_version_2(options)))
        else:
            output = await super().ainvoke(input, config, **options)
        if _paused_without_report(output) and self._own_thread(config):
            output["report"] = self.report_of(await self.aget_state(self._whole(config)))
        return output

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
        """A call must be on record before it starts, so each checkpoint is written before the next step."""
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


def _wants_the_state(options: dict[str, Any]) -> bool:
    """For that, version 1 also streams every update, only to find the interrupts. Version 2 does without."""
    return (options.get("stream_mode", "values"), options.get("version", "v1")) == ("values", "v1")


def _in_version_2(options: dict[str, Any]) -> dict[str, Any]:
    return {**options, "version": "v2"}


def _as_dict(output: Any) -> Any:
    """The output of version 2 as version 1 gives it."""
    if not output.interrupts:
        return output.value
    state = output.value if isinstance(output.value, dict) else {}
    return {**state, "__interrupt__": list(output.interrupts)}


def _paused_without_report(output: object) -> bool:
    """A tool or a hook that calls `interrupt` pauses the run before any node can write a report."""
    return isinstance(output, dict) and "__interrupt__" in output and output.get("report", ...) is None
