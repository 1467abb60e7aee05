"""Threads, facts and runs in SQLite, through LangGraph's own checkpointer and store.

This is the only module that uses a private name of langgraph-checkpoint-sqlite: the store's `_cursor`.
"""

import asyncio
import hashlib
import sqlite3
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.store.base import Op, Result
from langgraph.store.sqlite import SqliteStore

from surefoot.stores.database import connect, explained, shrink_file
from surefoot.stores.items import ITEMS_FORMAT
from surefoot.stores.run_tables import keep_tables
from surefoot.stores.threads import SCHEMA, Redacting, Statements, Threads

THREADS_FORMAT = 1


class SqliteThreads(Threads, SqliteSaver):
    tables = ("checkpoints", "writes")

    def __init__(self, path: Path) -> None:
        super().__init__(connect(path, THREADS_FORMAT, SCHEMA), serde=Redacting())
        self.path = path
        weakref.finalize(self, self.conn.close)  # which folds the log into the file

    def get_next_version(self, current: Any, channel: None) -> Any:
        """A plain count. The library's version is 50 characters, and each checkpoint holds some thirty of them."""
        return super().get_next_version(current, channel) if isinstance(current, str) else (current or 0) + 1

    def rows(self, statement: str, *values: str) -> Sequence[tuple[Any, ...]]:
        with self.cursor() as cursor:
            return cursor.execute(statement, values).fetchall()

    def all_or_nothing(self, statements: Statements) -> None:
        with self.cursor(transaction=False) as cursor, self.conn:
            for statement, values in statements:
                cursor.executemany(statement, values)

    def give_space_back(self) -> int:
        return shrink_file(self.path)

    def put_if_first(self, config: RunnableConfig, channel: str, value: Any, task_id: str) -> bool:
        """Make one write, as `put_writes` does, and say whether it was kept. The ledger then need not read it back."""
        place = [config["configurable"][name] for name in ("thread_id", "checkpoint_ns", "checkpoint_id")]
        row = [*place, task_id, channel, *self.serde.dumps_typed(value)]
        columns = "thread_id, checkpoint_ns, checkpoint_id, task_id, channel, type, value, idx"

        def insert() -> bool:
            with self.cursor() as cursor:
                statement = f"INSERT OR IGNORE INTO writes ({columns}) VALUES (?, ?, ?, ?, ?, ?, ?, 0)"
                return cursor.execute(statement, row).rowcount == 1

        return bool(self._write(insert))

    async def aput_if_first(self, *arguments: Any) -> bool:
        return await asyncio.to_thread(self.put_if_first, *arguments)

    @contextmanager
    def cursor(self, transaction: bool = True) -> Iterator[sqlite3.Cursor]:
        with explained(self.path), super().cursor(transaction) as cursor:
            yield cursor

    @contextmanager
    def claim(self, thread_id: str) -> Iterator[bool]:
        """Try to take a thread. The system frees the lock when its process dies, so it is never stale."""
        name = hashlib.sha256(thread_id.encode()).hexdigest()[:32]
        lock = FileLock(self.path.parent / "locks" / name, thread_local=False)

        def acquire() -> None:
            with explained(self.path.parent), suppress(Timeout):
                lock.acquire(blocking=False)

        self._write(acquire)
        try:
            yield lock.is_locked or self.failure is not None
        finally:
            lock.release()


class SqliteItems(SqliteStore):
    def __init__(self, path: Path) -> None:
        # The library's own set-up is no transaction: a crash or a second process would leave it half done for good.
        done = [f"INSERT INTO store_migrations VALUES ({number})" for number in range(len(self.MIGRATIONS))]
        schema = ";".join(["CREATE TABLE store_migrations (v INTEGER PRIMARY KEY)", *self.MIGRATIONS, *done])
        super().__init__(connect(path, ITEMS_FORMAT, schema, autocommit=True))
        self.path = path
        weakref.finalize(self, self.conn.close)  # which folds the log into the file
        if path.name == "runs.db":
            with suppress(sqlite3.Error):  # a search tries again, and says what is wrong
                keep_tables(self.conn)

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        with explained(self.path):
            return super().batch(ops)

    def give_space_back(self) -> int:
        return shrink_file(self.path)

    async def abatch(self, ops: Iterable[Op]) -> list[Result]:
        return await asyncio.to_thread(self.batch, ops)

    @contextmanager
    def _cursor(self, *, transaction: bool = True) -> Iterator[sqlite3.Cursor]:
        """The library commits even after an error. This rolls back."""
        with super()._cursor(transaction=False) as cursor, self.conn:
            cursor.execute("BEGIN")
            yield cursor
