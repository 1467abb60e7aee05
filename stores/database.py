"""Open a versioned SQLite file, and turn whatever goes wrong with it into one clear error."""

import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from surefoot.errors import StorageError, UnwritableError, cause_of
from surefoot.messages import say

BUSY_SECONDS = 30
PAGES_AT_ONCE = 5000
_INCREMENTAL = 2


@contextmanager
def explained(path: Path) -> Iterator[None]:
    try:
        yield
    except (sqlite3.Error, OSError) as error:
        code = getattr(error, "sqlite_errorname", "")
        if code.startswith(("SQLITE_CORRUPT", "SQLITE_NOTADB", "SQLITE_ERROR")):
            raise StorageError(say("stores.damaged", path=path, error=error)) from None
        if code.startswith(("SQLITE_BUSY", "SQLITE_LOCKED")):
            raise UnwritableError(say("stores.locked", path=path)) from None
        cause = cause_of(error) if isinstance(error, OSError) else error
        raise UnwritableError(say("stores.cannot_write", path=path, cause=cause)) from None


def connect(path: Path, version: int, schema: str = "", *, autocommit: bool = False) -> sqlite3.Connection:
    """Open `path`, creating it if need be. `version` is the newest format that the caller understands."""
    with explained(path):
        if not path.exists():
            os.close(os.open(path, os.O_CREAT | os.O_WRONLY, 0o600))
        # Where it cannot make its log, as on a read-only disk, SQLite reads only if it is told that nothing changes.
        is_frozen = not os.access(path.parent, os.W_OK) and not Path(f"{path}-wal").exists()
        connection = sqlite3.connect(
            f"{path.absolute().as_uri()}?immutable=1" if is_frozen else path,
            uri=is_frozen,
            timeout=BUSY_SECONDS,
            check_same_thread=False,
            isolation_level=None if autocommit else "DEFERRED",
        )
        try:
            (found,) = connection.execute("PRAGMA user_version").fetchone()
            if found > version:
                raise StorageError(say("stores.newer_file", path=path, found=found, version=version))
            if found == 0:
                _use_write_ahead_log(connection)
                with connection:
                    connection.execute("BEGIN IMMEDIATE")
                    if connection.execute("PRAGMA user_version").fetchone() == (0,):  # else another process was first
                        for statement in [*schema.split(";"), f"PRAGMA user_version = {version}"]:
                            connection.execute(statement)
            connection.execute("PRAGMA secure_delete = ON")  # what is deleted must not linger in the file
        except BaseException:
            connection.close()
            raise
    return connection


def shrink_file(path: Path) -> int:
    """Give the pages that are free back to the disk, a few at a time, so that no run waits long. Gives the bytes."""
    with explained(path), closing(sqlite3.connect(path, timeout=BUSY_SECONDS, isolation_level=None)) as connection:

        def pragma(name: str) -> int:
            return int(connection.execute(f"PRAGMA {name}").fetchone()[0])

        before = pragma("page_count")
        if pragma("freelist_count") and pragma("auto_vacuum") != _INCREMENTAL:  # an older file is rewritten, once
            connection.executescript("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")
        for done in range(0, pragma("freelist_count"), PAGES_AT_ONCE):
            time.sleep(0.1 if done else 0)  # a waiting writer tries again this often
            connection.executescript(f"PRAGMA incremental_vacuum({PAGES_AT_ONCE})")
        connection.execute("PRAGMA busy_timeout = 2000")  # writers wait too, while this waits for a reader
        connection.execute("PRAGMA wal_checkpoint(TRUNCATE)")
        return max(before - pragma("page_count"), 0) * pragma("page_size")


def _use_write_ahead_log(connection: sqlite3.Connection) -> None:
    """SQLite does not wait for this one lock, so processes that create the file together must take turns."""
    deadline = time.monotonic() + BUSY_SECONDS
    while True:
        try:
            connection.execute("PRAGMA auto_vacuum = INCREMENTAL")  # only an empty file takes this
            connection.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            if not error.sqlite_errorname.startswith("SQLITE_BUSY") or time.monotonic() > deadline:
                raise
            time.sleep(0.02)
