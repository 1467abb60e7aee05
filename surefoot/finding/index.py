"""Open the tables of runs, in whichever database keeps the runs."""

import json
import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from surefoot import settings
from surefoot.errors import needing_extra
from surefoot.stores.database import connect, explained
from surefoot.stores.items import EVERYTHING, ITEMS_FORMAT
from surefoot.stores.packing import unpacked
from surefoot.stores.run_summary import summary_of
from surefoot.stores.run_tables import IN_POSTGRES, keep_tables

AT_ONCE = 500  # older runs that get their summary in one transaction
Progress = Callable[[int, int], None]


@dataclass
class Index:
    """Runs statements, in which `?` stands for each value."""

    rows: Callable[[str, Sequence[Any]], Sequence[Sequence[Any]]]
    write: Callable[[str, Sequence[Sequence[Any]]], None]  # once for each row of values, all or nothing
    position_of: str = "instr"  # the function that finds a text in another
    with_summary: str = "json_set(CAST(value AS TEXT), '$.summary', json(?))"


@contextmanager
def open_index(store: Any = None, progress: Progress = lambda *_: None) -> Iterator[Index]:
    """Of a LangGraph store, or by default of the runs that the command line keeps. That case imports no LangGraph."""
    path: Any
    if store is None:
        url, path = settings.database_url(), settings.home() / "runs.db"
    else:
        url, path = getattr(store, "postgres_url", None), getattr(store, "path", None)

    if url:
        opened = _of_postgres(url)
    elif isinstance(path, Path) and os.access(path, os.W_OK) and os.access(path.parent, os.W_OK):
        opened = _of_file(path)
    elif store is None and path.exists():
        opened = _of_a_copy(_opened_store())
    else:
        opened = _of_a_copy(store)
    with opened as index:
        yield _completed(index, progress)


@contextmanager
def _of_postgres(url: str) -> Iterator[Index]:
    with needing_extra("postgres"):
        from psycopg.rows import tuple_row

        from surefoot.stores import postgres_connection as postgres

    with postgres.explained(), postgres.Connection.connect(url, **postgres.OPTIONS) as connection:
        cursor = connection.cursor(row_factory=tuple_row)

        def rows(statement: str, values: Sequence[Any]) -> Any:
            return cursor.execute(IN_POSTGRES + statement.replace("?", "%s"), values, prepare=False).fetchall()

        def write(statement: str, rows: Sequence[Sequence[Any]]) -> None:
            with connection.transaction():
                cursor.executemany(statement.replace("?", "%s"), rows)

        if not postgres.checked_format(connection):
            _opened_store()  # which makes the tables
        yield Index(rows, write, "strpos", "jsonb_set(value, '{summary}', ?::jsonb)")


@contextmanager
def _of_file(path: Path) -> Iterator[Index]:
    with explained(path), closing(connect(path, ITEMS_FORMAT, autocommit=True)) as connection:
        yield _in_sqlite(connection)


@contextmanager
def _of_a_copy(store: Any) -> Iterator[Index]:
    """For a store of another make, or a file that may only be read. This reads every run."""
    items = [] if store is None else store.search(("surefoot",), limit=EVERYTHING)
    older = {item.key for item in items if item.namespace[-1] == "runs" and "summary" not in item.value}
    wanted = [item for item in items if item.namespace[-1] == "runs" or item.key in older]
    rows = [(".".join(item.namespace), item.key, json.dumps(item.value)) for item in wanted]
    with closing(sqlite3.connect(":memory:", isolation_level=None)) as connection:
        connection.execute("CREATE TABLE store (prefix, key, value, PRIMARY KEY (prefix, key))")
        connection.executemany("INSERT INTO store VALUES (?, ?, ?)", rows)
        yield _in_sqlite(connection)


def _opened_store() -> Any:
    from surefoot.stores.opening import open_store

    return open_store(name="runs")


def _in_sqlite(connection: sqlite3.Connection) -> Index:
    def write(statement: str, rows: Sequence[Sequence[Any]]) -> None:
        with connection:
            connection.execute("BEGIN IMMEDIATE")
            connection.executemany(statement, rows)

    keep_tables(connection)
    return Index(lambda statement, values: connection.execute(statement, values).fetchall(), write)


def _completed(index: Index, progress: Progress) -> Index:
    """Give its summary to each entry that an earlier release has saved. Nothing else in it changes."""
    older = index.rows("SELECT prefix, key FROM run_list WHERE failed IS NULL", ())
    for start in range(0, len(older), AT_ONCE):
        rows = [
            (json.dumps(_summary(index, prefix, key)), prefix, key) for prefix, key in older[start : start + AT_ONCE]
        ]
        index.write(f"UPDATE store SET value = {index.with_summary} WHERE prefix = ? AND key = ?", rows)
        progress(start + len(rows), len(older))
    return index


def _summary(index: Index, prefix: str, key: str) -> dict[str, Any]:
    """A run whose body is lost is still listed."""
    place = [prefix.removesuffix("runs") + "bodies", key]
    for (body,) in index.rows("SELECT CAST(value AS TEXT) FROM store WHERE prefix = ? AND key = ?", place):
        summary = summary_of(unpacked(json.loads(body)["json"]))
        user = prefix.split(".")[1]
        return summary if user.startswith("~") else summary | {"user": user}
    return {"user": prefix.split(".")[1], "flagged": 0, "failed": 0}
