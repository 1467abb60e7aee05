"""Delete a thread's old checkpoints, and leave its state as it is. Its ledger and its kept results are never touched.

A growing list, such as the messages, is stored as changes to earlier checkpoints. So the oldest checkpoints that stay
are first given the whole lists. That changes no state, so a prune that is killed there has done no harm.
"""

from bisect import bisect_left
from dataclasses import dataclass
from datetime import datetime
from functools import cache
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.channels.delta import DeltaChannel
from langgraph.checkpoint.base import CheckpointTuple
from langgraph.graph import StateGraph

from surefoot.effects import pages
from surefoot.nodes.agent.state import AgentState
from surefoot.pruning.threads import is_older
from surefoot.runtime.private import as_snapshot, lists_in, replayed
from surefoot.stores import results
from surefoot.stores.threads import Threads

Place = tuple[str, str]  # a checkpoint's namespace and id


@dataclass(frozen=True)
class Cut:
    """Where one thread's history is cut."""

    thread_id: str
    old: list[Place]  # the checkpoints that go
    first: list[Place]  # those that stay, and whose parents go. A thread with branches has several


def cut_of(threads: Threads, thread_id: str, moment: datetime) -> Cut:
    """The latest checkpoint stays, however old it is. Only a subgraph's run that has ended goes whole."""
    parents: dict[str, dict[str, str | None]] = {}
    query = "SELECT checkpoint_ns, checkpoint_id, parent_checkpoint_id FROM checkpoints WHERE thread_id = ?"
    for namespace, checkpoint_id, parent in threads.rows(query, thread_id):
        if not namespace.startswith((pages.NAMESPACE, results.NAMESPACE)):
            parents.setdefault(namespace, {})[checkpoint_id] = parent

    cut = Cut(thread_id, [], [])
    latest = max(parents.get("", ()), default="")
    for namespace, parent_of in parents.items():
        ids = sorted(parent_of)  # which is the order in which they were made
        count = _count_old(threads, thread_id, namespace, ids, moment)
        has_ended = ":" in namespace and ids[-1] < latest
        old = set(ids[:count] if has_ended else ids[: min(count, len(ids) - 1)])
        cut.old.extend((namespace, each) for each in ids if each in old)
        cut.first.extend((namespace, each) for each in ids if each not in old and parent_of[each] in old)
    return cut


def has_foreign_lists(threads: Threads, cut: Cut) -> bool:
    """Only the program that declared a `DeltaChannel` knows how to put its changes together."""
    for place in cut.first:
        saved = threads.get_tuple(_config(cut.thread_id, place))
        if saved and not lists_in(saved) <= _own_lists(saved).keys():
            return True
    return False


def make_whole(threads: Threads, cut: Cut) -> bool:
    """Store the whole lists in the first checkpoints. False unless each then reads back as it was, by itself."""
    for place in cut.first:
        config = _config(cut.thread_id, place)
        saved = threads.get_tuple(config)
        if saved is None:
            return False
        versions, values = saved.checkpoint["channel_versions"], saved.checkpoint["channel_values"]
        channels = {name: each for name, each in _own_lists(saved).items() if name in versions and name not in values}
        histories = threads.get_delta_channel_history(config=config, channels=list(channels))
        snapshots = {name: as_snapshot(replayed(channel, histories[name])) for name, channel in channels.items()}

        whole: Any = {**saved.checkpoint, "channel_values": values | snapshots}
        parent = saved.parent_config or config
        threads.put(parent, whole, saved.metadata, {name: versions[name] for name in snapshots})
        stored = threads.get_tuple(config)
        if stored is None or stored.checkpoint["channel_values"] != whole["channel_values"]:
            return False
    return True


def _count_old(threads: Threads, thread_id: str, namespace: str, ids: list[str], moment: datetime) -> int:
    def is_new(checkpoint_id: str) -> bool:
        return not is_older(threads.get_tuple(_config(thread_id, (namespace, checkpoint_id))), moment)

    return bisect_left(ids, True, key=is_new)


def _own_lists(saved: CheckpointTuple) -> dict[str, Any]:
    """The agent's, if this checkpoint is one of an agent."""
    return _agents_lists() if "step_records" in saved.checkpoint["channel_versions"] else {}


@cache
def _agents_lists() -> dict[str, Any]:
    channels = StateGraph(AgentState).channels
    return {name: channel for name, channel in channels.items() if isinstance(channel, DeltaChannel)}


def _config(thread_id: str, place: Place) -> RunnableConfig:
    return {"configurable": {"thread_id": thread_id, "checkpoint_ns": place[0], "checkpoint_id": place[1]}}
