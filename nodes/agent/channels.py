"""Delta channels that choose when to store a snapshot, so that a turn costs the same however long its thread is."""

from typing import Any

from langgraph.channels.delta import DeltaChannel


class _Paced(DeltaChannel[Any]):
    @property
    def snapshot_frequency(self) -> int:
        return self.updates_between_snapshots(len(self.value) if self.is_available() else 0)

    @snapshot_frequency.setter
    def snapshot_frequency(self, given: int) -> None:
        """LangGraph passes one to each copy that it makes."""

    def updates_between_snapshots(self, length: int) -> int:
        raise NotImplementedError


class Conversation(_Paced):
    """A snapshot holds every message, so a long thread takes one more seldom."""

    def updates_between_snapshots(self, length: int) -> int:
        return max(100, length // 10)


class RecordsOfTheRun(_Paced):
    """Each run starts the list anew. A snapshot is tiny then, and no later load need look further back."""

    def updates_between_snapshots(self, length: int) -> int:
        return 1 if length == 1 else max(200, length // 4)
