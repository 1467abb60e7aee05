"""Run the agent, and tell a watcher what it does as it happens."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig
from langgraph.types import Interrupt

from surefoot.graphs.compiled import AgentGraph
from surefoot.types.report import StepRecord


class Watcher:
    """Hears what a run does. This one ignores it all."""

    streams = False

    def step(self, record: StepRecord) -> None: ...

    def text(self, piece: str, *, last: bool) -> None: ...

    def withdraw(self) -> None: ...

    def branched(self, messages: Sequence[BaseMessage]) -> None:
        """A question is asked again, and the conversation now holds more than its asker expects."""

    def message(self, message: BaseMessage) -> None:
        """A reply or a tool's result has entered the conversation."""


def watch(
    graph: AgentGraph, given: Any, config: RunnableConfig, watcher: Watcher, options: dict[str, Any] | None = None
) -> tuple[dict[str, Any], list[Interrupt]]:
    """The final state, with its report, and the pauses that wait. `options` are kept with the thread, for `resume`."""
    modes = ["values", "updates", *(["messages"] if watcher.streams else [])]
    keep_options = getattr(graph.checkpointer, "keep_options", None)
    state: dict[str, Any] = {}
    pauses: dict[str, Interrupt] = {}
    for mode, event in graph.stream(given, config, stream_mode=modes):
        if mode == "values":
            if not state and keep_options and options is not None:  # the thread is ours by now, and nothing has run
                keep_options(config["configurable"]["thread_id"], options)
            state |= event
        elif mode == "messages":
            _show_text(event[0], event[1], watcher)
        elif "__interrupt__" in event:
            pauses |= {pause.id: pause for pause in event["__interrupt__"]}
        else:
            _show_updates(event, watcher)
    state["report"] = state.get("report") or graph.report_of(graph.get_state(config))
    return state, list(pauses.values())


def _show_updates(event: dict[str, Any], watcher: Watcher) -> None:
    for written in event.values():
        for update in written if isinstance(written, list) else [written]:  # a list, if a field was written twice
            messages = (update or {}).get("messages")
            for message in messages if isinstance(messages, list) else ():
                if isinstance(message, BaseMessage):
                    watcher.message(message)
            for record in (update or {}).get("step_records", ()):
                watcher.step(record)


def _show_text(message: Any, about: dict[str, Any], watcher: Watcher) -> None:
    if message.response_metadata.get("withdrawn"):
        watcher.withdraw()
    elif about.get("langgraph_node") == "plan" and message.type == "AIMessageChunk":
        watcher.text(str(message.text), last=message.chunk_position == "last")
