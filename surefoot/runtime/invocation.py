"""What one `invoke` or `stream` of a compiled graph is started with."""

from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import ensure_config, merge_configs
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.pregel import Pregel

from surefoot.errors import InputError
from surefoot.runtime.private import is_nested, lent_checkpointer


class Invocation:
    """Reads the config in force: the graph's own, that of a run around this one, and the one that is given."""

    def __init__(self, graph: Pregel[Any, Any, Any, Any], config: RunnableConfig | None) -> None:
        whole = merge_configs(graph.config, ensure_config(), config)
        self.options: dict[str, Any] = whole.get("configurable", {})
        checkpointer = lent_checkpointer(whole) if is_nested(whole) else graph.checkpointer
        self._is_stored = bool(checkpointer) and graph.checkpointer is not False
        self.is_a_stored_root = self._is_stored and not self.options.get("checkpoint_ns")  # no subgraph, nor in a tool

        self.thread_id: str | None = None  # without a checkpointer, or where a parent graph or a server keeps it
        if isinstance(graph.checkpointer, BaseCheckpointSaver) and not is_nested(whole):
            if self.options.get("thread_id") in (None, ""):
                raise InputError('With a checkpointer, name the thread: config={"configurable": {"thread_id": "..."}}.')
            self.thread_id = str(self.options["thread_id"])

    def durable(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """Write each checkpoint before the next step, so that a crash loses one step at most."""
        if self._is_stored and not arguments.get("durability"):
            return {**arguments, "durability": "sync"}
        return arguments
