"""Remember a long thread's messages in this process, so that a turn decodes only those that are new.

At the start of each run, LangGraph asks the checkpointer for the last snapshot of the messages and the writes since.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from langchain_core.messages import BaseMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver

from surefoot.runtime.copies import copied
from surefoot.runtime.memo import LONG, Latest

MAX_STEPS_BACK = 200  # beyond this, the database's own query is quicker
NEWEST = 200  # messages, which is as many as a model is sent

History = dict[str, Any]  # of one channel: its `writes`, and the `seed` that they start from, if there is one


@dataclass(frozen=True)
class _Known:
    """The history of a thread's messages at one checkpoint."""

    checkpoint_id: str
    history: History
    messages: list[BaseMessage]  # all that it holds
    contents: list[Any]  # of each
    newest: list[dict[str, Any]]  # a copy of all the fields of the newest

    def is_unchanged(self) -> bool:
        """Callers are handed these very messages. What they change in place must not pass for what is stored."""
        has_its_texts = list(map(attrgetter("content"), self.messages)) == self.contents
        return has_its_texts and list(map(vars, self.messages[-NEWEST:])) == self.newest

    def followed_by(self, checkpoint_id: str, writes: list[Any], seed: Any = None) -> "_Known":
        new = list(_messages_in([seed, *(value for _, _, value in writes)]))
        history = self.history | {"writes": self.history["writes"] + writes} | ({} if seed is None else {"seed": seed})
        contents = self.contents + [copied(message.content) for message in new]
        newest = self.newest + [copied(vars(message)) for message in new[-NEWEST:]]
        return _Known(checkpoint_id, history, self.messages + new, contents, newest[-NEWEST:])


_NOTHING = _Known("", {"writes": []}, [], [], [])


class Histories:
    """One checkpointer's memory of the threads that it has loaded last."""

    def __init__(self) -> None:
        self._known: Latest[_Known] = Latest()
        self.forget = self._known.forget

    def load(
        self, saver: BaseCheckpointSaver[Any], config: RunnableConfig, channels: Sequence[str], load: Callable[..., Any]
    ) -> Mapping[str, Any]:
        """Each channel's history, as `load` would give it. That is the database's own way."""
        place = config["configurable"]
        if "messages" not in channels or place.get("checkpoint_ns") or not place.get("checkpoint_id"):
            return dict(load(config=config, channels=channels))

        thread_id = str(place["thread_id"])
        known = self._known.get(thread_id)
        known = _brought_up_to(config, known, saver) if known and known.is_unchanged() else None
        histories = dict(load(config=config, channels=[name for name in channels if name != "messages" or not known]))
        if known is None:
            history = histories["messages"]
            known = _NOTHING.followed_by(place["checkpoint_id"], history["writes"], history.get("seed"))
        if len(known.messages) < LONG:
            return histories | {"messages": known.history}
        self._known.put(thread_id, known)
        if not known.history["writes"]:  # the seed itself would be handed to the caller
            return histories | {"messages": {"seed": list(known.messages), "writes": []}}
        return histories | {"messages": known.history}


def _brought_up_to(config: RunnableConfig, known: _Known, saver: BaseCheckpointSaver[Any]) -> _Known | None:
    """Walk back from this checkpoint to the known one, or to a snapshot. None if neither is near."""
    target = config["configurable"]["checkpoint_id"]
    writes: list[Any] = []
    saved = saver.get_tuple(config)
    for _ in range(MAX_STEPS_BACK):
        if saved is None or saved.checkpoint["id"] < known.checkpoint_id:
            return None
        if saved.checkpoint["id"] != target:
            writes[:0] = [write for write in saved.pending_writes or () if write[1] == "messages"]
            if "messages" in saved.checkpoint["channel_values"]:
                return _NOTHING.followed_by(target, writes, saved.checkpoint["channel_values"]["messages"])
        if saved.checkpoint["id"] == known.checkpoint_id:
            return known.followed_by(target, writes)
        saved = saver.get_tuple(saved.parent_config) if saved.parent_config else None
    return None


def _messages_in(value: Any) -> Iterator[BaseMessage]:
    """Of a snapshot, which is a tuple, or of a write."""
    if isinstance(value, BaseMessage):
        yield value
    elif isinstance(value, list | tuple):
        for each in value:
            yield from _messages_in(each)
