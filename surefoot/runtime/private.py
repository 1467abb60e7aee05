"""Every private name of LangGraph that Surefoot uses. `tests/test_private_names.py` fails if one changes."""

from collections.abc import Sequence
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.graph.message import _messages_delta_reducer

_CHECKPOINTER = "__pregel_checkpointer"
_READ = "__pregel_read"

# Only under this very reducer does LangGraph give each message of a DeltaChannel an id before it is stored.
merge_messages = _messages_delta_reducer


def lent_checkpointer(config: RunnableConfig | None) -> Any:
    """The checkpointer that a running graph hands down: its own, a parent graph's or a server's. Else None."""
    return _options(config).get(_CHECKPOINTER) or None


def is_nested(config: RunnableConfig | None) -> bool:
    """Does a parent graph or a server decide where the thread is kept?"""
    return _CHECKPOINTER in _options(config)


def read_state(config: RunnableConfig, fields: Sequence[str]) -> dict[str, Any]:
    """Read the state from a node that was started by `Send`, and so was not given it."""
    return dict(_options(config)[_READ](list(fields)))


def _options(config: RunnableConfig | None) -> dict[str, Any]:
    return (config or {}).get("configurable", {})
