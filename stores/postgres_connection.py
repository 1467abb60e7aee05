"""Connect to PostgreSQL. This imports no LangGraph, so a command that only asks a query starts quickly."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import psycopg
from psycopg.rows import DictRow, dict_row

from surefoot.errors import StorageError, UnwritableError
from surefoot.messages import say
from surefoot.text.secrets import redact_error
from surefoot.text.strings import one_line

FORMAT = 1
CONNECT_SECONDS = 10
OPTIONS: dict[str, Any] = {
    "autocommit": True,
    "prepare_threshold": 0,
    "row_factory": dict_row,
    "connect_timeout": CONNECT_SECONDS,
}
Connection = psycopg.Connection[DictRow]


@contextmanager
def explained() -> Iterator[None]:
    try:
        yield
    except psycopg.Error as error:
        # What libpq cannot parse it quotes, password and all.
        said = (
            say("stores.bad_address")
            if type(error) is psycopg.ProgrammingError
            else one_line(redact_error(str(error)), 200)
        )
        raise UnwritableError(say("stores.database_failed", cause=said)) from None


def checked_format(connection: Connection) -> int:
    """The database's format, or 0 if Surefoot has not set it up. That of a later release is refused."""
    if not connection.execute("SELECT to_regclass('surefoot_format') AS name").fetchall()[0]["name"]:
        return 0
    found = connection.execute("SELECT max(version) AS version FROM surefoot_format").fetchall()[0]["version"] or 0
    if found > FORMAT:
        raise StorageError(say("stores.newer_database", found=found))
    return int(found)
