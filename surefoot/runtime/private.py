"""Every private name or format of LangGraph that Surefoot uses. `tests/test_private_names.py` fails if one changes."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.serde.types import _DeltaSnapshot
from langgraph.graph.message import _messages_delta_reducer

_CHECKPOINTER = "__pregel_checkpointer"
_READ = "__pregel_read"

# Only under this very reducer does LangGraph give each message of a DeltaChannel an id before it is stored.
merge_messages = _messages_delta_reducer


def replayed(channel: Any, history: Mapping[str, Any]) -> Any:
    """The value of a delta channel, from what a checkpointer gives as its history."""
    restored = channel.from_checkpoint(history.get("seed"))
    restored.replay_writes(history["writes"])
    return restored.get()


def as_snapshot(value: Any) -> Any:
    """A delta channel's whole value, as a checkpoint holds it."""
    return _DeltaSnapshot(value)


def lists_in(saved: Any) -> set[str]:
    """The delta channels that a checkpoint needs earlier checkpoints for."""
    counted = saved.metadata.get("counters_since_delta_snapshot") or ()
    written = [name for name in counted if name in saved.checkpoint["channel_versions"]]
    return {name for name in written if name not in saved.checkpoint["channel_values"]}


def lent_checkpointer(config: RunnableConfig | None) -> Any:
    """The checkpointer that a running graph hands down: its own, a parent graph's or a server's. Else None."""
    return _options(config).get(_CHECKPOINTER) or None


def is_nested(config: RunnableConfig | None) -> bool:
    """Does a parent graph or a server decide where the thread is kept?"""
    return _CHECKPOINTER in _options(config)


def read_state(config: RunnableConfig, fields: Sequence[str]) -> dict[str, Any]:
    """Read the state from a node that was started by `Send`, and so was not given it."""
    return dict(_options(config)[_READ](list(fields)))


def place_of(config: RunnableConfig) -> str:
    """The checkpoint namespace of the graph that a running node is in. It is empty unless that is a subgraph."""
    return str(_options(config).get("checkpoint_ns", "")).rpartition("|")[0]


def is_in_a_subgraph(config: RunnableConfig) -> bool:
    """Of a running node: has its graph a parent?"""
    return "|" in _options(config).get("checkpoint_ns", "")


def path_of(place: str) -> str:
    """A namespace without its task ids, and so the same in every run: "support/" for "support:1f0c…"."""
    return "".join(f"{part.partition(':')[0]}/" for part in place.split("|") if ":" in part)


def outermost_step(config: RunnableConfig) -> str:
    """Of a subgraph: the id of the checkpoint that the outermost graph is at. Its parallel nodes share it."""
    return str(_options(config).get("checkpoint_map", {}).get("", "")) if place_of(config) else ""


def pauses_named(resume: object) -> set[str]:
    """The ids of the pauses that a `Command`'s `resume` answers one by one. None are named if it is one answer."""
    keys = set(resume) if isinstance(resume, dict) else set()
    return keys if all(isinstance(key, str) and re.fullmatch("[0-9a-f]{32}", key) for key in keys) else set()


def stored_pauses(saved: Any) -> list[Any]:
    """The interrupts that wait at a checkpoint, read without the graph that wrote it."""
    writes = saved.pending_writes or ()
    finished = {task for task, channel, _ in writes if channel not in ("__interrupt__", "__resume__", "__error__")}
    asking = [value for task, channel, value in writes if channel == "__interrupt__" and task not in finished]
    return [pause for pauses in asking for pause in pauses]


def fields_of(graph: Any) -> dict[str, Any]:
    """The arguments from which a compiled graph can be made again, as its own `copy` does."""
    return dict(vars(graph))


def declared_edges(graph: Any) -> list[tuple[str, str, str]]:
    """Each edge of a compiled graph: from, to, and its label."""
    fixed = [(source, target, "") for source, target in graph.builder.edges]
    return fixed + [(name, *edge) for name, node in graph.builder.nodes.items() for edge in dict(node.ends).items()]


def _options(config: RunnableConfig | None) -> dict[str, Any]:
    return (config or {}).get("configurable", {})
