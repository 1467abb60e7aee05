"""Conversations: LangGraph's own checkpointers, made to serve `ainvoke` too, and to fail with a clear error."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Sequence
from functools import cached_property, partial
from typing import Any, TypeVar

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver, CheckpointTuple
from langgraph.checkpoint.serde.jsonplus import JsonPlusSerializer

from surefoot.errors import UnwritableError
from surefoot.runtime.memo import Latest
from surefoot.stores.histories import Histories
from surefoot.text.secrets import redact, redact_bytes

T = TypeVar("T")
Statements = Sequence[tuple[str, Sequence[Sequence[str]]]]  # each with the values of every time that it is run
SCHEMA = "CREATE TABLE IF NOT EXISTS thread_options (thread_id TEXT PRIMARY KEY, options TEXT NOT NULL)"


class Redacting(JsonPlusSerializer):
    """No key is stored, whichever field of the state holds it."""

    def dumps_typed(self, obj: Any) -> tuple[str, bytes]:
        kind, data = super().dumps_typed(obj)
        return kind, redact_bytes(bytes(data))


class Threads(BaseCheckpointSaver[str]):
    """What is added to either database's checkpointer."""

    tables: tuple[str, ...]  # that hold a checkpoint and its writes
    blobs: tuple[str, ...] = ()  # any that holds their values apart
    keep_going = False
    failure: UnwritableError | None = None

    @cached_property
    def histories(self) -> Histories:
        return Histories()

    @cached_property
    def ledgers(self) -> Latest[Any]:
        """Those that were read last, by thread. `ledger_of` goes on from there."""
        return Latest()

    def get_delta_channel_history(self, *, config: RunnableConfig, channels: Sequence[str]) -> Any:
        return self.histories.load(self, config, channels, super().get_delta_channel_history)

    def sql(self, statement: str, *values: str) -> Sequence[Any]:
        """The first column of each row."""
        return [row[0] for row in self.rows(statement, *values)]

    def rows(self, statement: str, *values: str) -> Sequence[tuple[Any, ...]]:
        """`?` stands for a value."""
        raise NotImplementedError

    def all_or_nothing(self, statements: Statements) -> None:
        """Run them in one transaction."""
        raise NotImplementedError

    def put(self, config: RunnableConfig, *args: Any, **kwargs: Any) -> RunnableConfig:
        return self._write(partial(super().put, config, *args, **kwargs)) or config

    def put_writes(self, config: RunnableConfig, writes: Any, task_id: str, task_path: str = "") -> None:
        self._write(partial(super().put_writes, config, writes, task_id, task_path))

    def _write(self, write: Callable[[], T]) -> T | None:
        """After one failure no later write may succeed: it would leave a gap in the history."""
        try:
            return None if self.failure else write()
        except UnwritableError as error:
            if not self.keep_going:
                raise
            self.failure = error
            return None

    def thread_ids(self) -> Sequence[str]:
        return self.sql("SELECT DISTINCT thread_id FROM checkpoints")

    def delete_thread(self, thread_id: str) -> None:
        tables = (*self.tables, *self.blobs, "thread_options")
        self.all_or_nothing([(f"DELETE FROM {table} WHERE thread_id = ?", [[str(thread_id)]]) for table in tables])
        self.histories.forget(thread_id)
        self.ledgers.forget(thread_id)

    def delete_checkpoints(
        self, thread_id: str, old: Sequence[tuple[str, str]], first: Sequence[tuple[str, str]]
    ) -> None:
        """Each is a namespace and an id. The `first` are those that are left without a parent."""
        where = "WHERE thread_id = ? AND checkpoint_ns = ? AND checkpoint_id = ?"
        statements = [(f"DELETE FROM {table} {where}", [(thread_id, *place) for place in old]) for table in self.tables]
        orphans = (
            f"UPDATE checkpoints SET parent_checkpoint_id = NULL {where}",
            [(thread_id, *each) for each in first],
        )
        self.all_or_nothing([*statements, orphans, *self._after_deleting(thread_id)])

    def _after_deleting(self, thread_id: str) -> Statements:
        return []

    def options(self, thread_id: str) -> dict[str, Any]:
        """The flags of the thread's last run, for `resume`."""
        found = self.sql("SELECT options FROM thread_options WHERE thread_id = ?", thread_id)
        return dict(json.loads(found[0])) if found else {}

    def keep_options(self, thread_id: str, options: dict[str, Any]) -> None:
        upsert = (
            "INSERT INTO thread_options VALUES (?, ?) ON CONFLICT (thread_id) DO UPDATE SET options = excluded.options"
        )
        self._write(partial(self.sql, upsert, thread_id, redact(json.dumps(options))))

    async def aget_tuple(self, *args: Any, **kwargs: Any) -> CheckpointTuple | None:
        return await asyncio.to_thread(self.get_tuple, *args, **kwargs)

    async def alist(self, *args: Any, **kwargs: Any) -> AsyncIterator[CheckpointTuple]:
        for saved in await asyncio.to_thread(lambda: list(self.list(*args, **kwargs))):
            yield saved

    async def aput(self, *args: Any, **kwargs: Any) -> Any:
        return await asyncio.to_thread(self.put, *args, **kwargs)

    async def aput_writes(self, config: Any, writes: Any, task_id: str, task_path: str = "") -> None:
        await asyncio.to_thread(self.put_writes, config, writes, task_id, task_path)

    async def adelete_thread(self, thread_id: str) -> None:
        await asyncio.to_thread(self.delete_thread, thread_id)

    async def aget_delta_channel_history(self, **kwargs: Any) -> Any:
        return await asyncio.to_thread(self.get_delta_channel_history, **kwargs)
