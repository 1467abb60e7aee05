"""Threads, facts and runs in PostgreSQL, through LangGraph's own checkpointer and store.

This is the only module that uses a private name of langgraph-checkpoint-postgres: the checkpointer's `_cursor`.
"""

import os
import threading
import time
import weakref
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from typing import Any

import psycopg
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.store.base import Op, Result
from langgraph.store.postgres import PostgresStore
from psycopg.rows import DictRow
from psycopg_pool import ConnectionPool

from surefoot.errors import UnwritableError
from surefoot.messages import say
from surefoot.stores.database import BUSY_SECONDS
from surefoot.stores.postgres_connection import CONNECT_SECONDS, FORMAT, OPTIONS, Connection, checked_format, explained
from surefoot.stores.threads import SCHEMA, Redacting, Statements, Threads

MAX_REWRITTEN_BYTES = 500_000_000  # of a table. Runs wait while it is rewritten
# A checkpoint and its blobs are written in one transaction, so those of a run in progress are never taken for unused.
_DELETE_UNUSED_BLOBS = """
    DELETE FROM checkpoint_blobs AS blob WHERE thread_id = ? AND NOT EXISTS (
        SELECT FROM checkpoints, jsonb_each_text(checkpoint -> 'channel_versions') AS used
        WHERE checkpoints.thread_id = ?
        AND (checkpoints.checkpoint_ns, used.key, used.value) = (blob.checkpoint_ns, blob.channel, blob.version)
    )
"""
Pool = ConnectionPool[Connection]


class Locks:
    """Advisory locks, all on one connection. The server frees them when the process dies, so none is ever stale."""

    def __init__(self, url: str) -> None:
        self._url, self._lock = url, threading.Lock()
        self._connection: Connection | None = None

    @contextmanager
    def claim(self, name: str) -> Iterator[bool]:
        with explained():
            is_ours = self._ask("SELECT pg_try_advisory_lock(hashtextextended(%s, 0)) AS done", name)
        try:
            yield is_ours
        finally:
            with suppress(psycopg.Error):  # a lost connection has freed it
                is_ours and self._ask("SELECT pg_advisory_unlock(hashtextextended(%s, 0)) AS done", name)

    def _ask(self, query: str, name: str) -> bool:
        with self._lock:
            if self._connection:
                with suppress(psycopg.OperationalError):  # the server may have restarted since
                    return bool(self._connection.execute(query, [f"surefoot {name}"]).fetchall()[0]["done"])
            self._connection = Connection.connect(self._url, **OPTIONS)
            weakref.finalize(self, self._connection.close)
            return bool(self._connection.execute(query, [f"surefoot {name}"]).fetchall()[0]["done"])


class PostgresThreads(Threads, PostgresSaver):
    tables = ("checkpoints", "checkpoint_writes")
    blobs = ("checkpoint_blobs",)

    def __init__(self, url: str) -> None:
        super().__init__(_pool(url), serde=Redacting())
        self.claim = Locks(url).claim

    def put(self, config: RunnableConfig, checkpoint: Any, metadata: Any, *args: Any, **kwargs: Any) -> RunnableConfig:
        """A row in `thread_options` marks a thread as written from here, and so as out of a served user's reach."""
        if metadata.get("source") == "input":
            mark = "INSERT INTO thread_options VALUES (?, '{}') ON CONFLICT DO NOTHING"
            self._write(partial(self.sql, mark, str(config["configurable"]["thread_id"])))
        return super().put(config, checkpoint, metadata, *args, **kwargs)

    def all_or_nothing(self, statements: Statements) -> None:
        with self._cursor() as cursor, cursor.connection.transaction():
            for statement, values in statements:
                cursor.executemany(statement.replace("?", "%s"), values)

    def give_space_back(self) -> int:
        return _vacuum(self.conn, [*self.tables, *self.blobs])

    def _after_deleting(self, thread_id: str) -> Statements:
        return [(_DELETE_UNUSED_BLOBS, [[thread_id, thread_id]])]

    def rows(self, statement: str, *values: str) -> Sequence[tuple[Any, ...]]:
        with self._cursor() as cursor:
            cursor.execute(statement.replace("?", "%s"), values)
            return [tuple(row.values()) for row in cursor] if cursor.description else []

    @contextmanager
    def _cursor(self, *, pipeline: bool = False) -> Iterator[psycopg.Cursor[DictRow]]:
        with explained(), super()._cursor(pipeline=pipeline) as cursor:
            yield cursor


class PostgresItems(PostgresStore):
    def __init__(self, url: str) -> None:
        super().__init__(_pool(url))
        self.postgres_url = url  # for searching the runs with SQL

    def batch(self, ops: Iterable[Op]) -> list[Result]:
        with explained():
            return super().batch(ops)

    def give_space_back(self) -> int:
        return _vacuum(self.conn, ["store"])


def _vacuum(pool: Any, tables: Sequence[str]) -> int:
    """Gives the bytes that went back to the disk. A large or a busy table keeps its space, and uses it for new rows."""
    with explained(), pool.connection() as connection:

        def size_of(table: str) -> int:
            return int(connection.execute("SELECT pg_total_relation_size(%s) AS size", [table]).fetchone()["size"])

        before = sum(map(size_of, tables))
        for table in tables:
            connection.execute(f"VACUUM {table}", prepare=False)
            if size_of(table) <= MAX_REWRITTEN_BYTES:
                connection.execute(f"VACUUM (FULL, SKIP_LOCKED) {table}", prepare=False)
        return max(before - sum(map(size_of, tables)), 0)


_pools: dict[tuple[str, int], Pool] = {}


def _pool(url: str) -> Pool:
    """One for each process."""
    if (key := (url, os.getpid())) not in _pools:
        with explained(), Connection.connect(url, **OPTIONS) as connection:
            _set_up(connection)
        pool = Pool(
            url,
            kwargs=OPTIONS,
            min_size=1,
            max_size=4,
            timeout=CONNECT_SECONDS,
            check=Pool.check_connection,
            open=True,
        )
        weakref.finalize(pool, pool.close)
        _pools[key] = pool
    return _pools[key]


def _set_up(connection: Connection) -> None:
    """One process at a time. The lock is polled: a waiting statement would deadlock with an index being built."""
    deadline = time.monotonic() + BUSY_SECONDS
    while not connection.execute("SELECT pg_try_advisory_lock(hashtext('surefoot')) AS done").fetchall()[0]["done"]:
        if time.monotonic() > deadline:
            raise UnwritableError(say("stores.being_set_up"))
        time.sleep(0.05)
    connection.execute("CREATE TABLE IF NOT EXISTS surefoot_format (version INTEGER PRIMARY KEY)")
    checked_format(connection)
    PostgresSaver(connection).setup()
    PostgresStore(connection).setup()
    connection.execute(SCHEMA)
    connection.execute("INSERT INTO surefoot_format VALUES (%s) ON CONFLICT DO NOTHING", [FORMAT])
