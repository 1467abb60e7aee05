"""Open the checkpointer and the store, in whichever database the settings name."""

from pathlib import Path

from langgraph.store.base import BaseStore

from surefoot import settings
from surefoot.errors import needing_extra
from surefoot.stores.database import explained
from surefoot.stores.files import private_folder
from surefoot.stores.sqlite import SqliteItems, SqliteThreads
from surefoot.stores.threads import Threads


def open_threads(home: str | Path | None = None, *, keep_going: bool = False) -> Threads:
    """Open the checkpointer that the command line keeps conversations in.

    Args:
        home: A folder for the SQLite file. Without one, `SUREFOOT_DATABASE_URL` is used, or else `SUREFOOT_HOME`.
        keep_going: Do not raise when the disk is full. The error is kept as `failure`, and nothing more is written.
    """
    threads: Threads
    url = None if home else settings.database_url()
    if url:
        with needing_extra("postgres"):
            from surefoot.stores.postgres import PostgresThreads
        threads = PostgresThreads(url)
    else:
        threads = SqliteThreads(_folder(home) / "threads.db")
    threads.keep_going = keep_going
    return threads


def open_store(home: str | Path | None = None, name: str = "facts") -> BaseStore:
    """Open the store that the command line keeps facts in.

    Args:
        home: A folder for the SQLite file. Without one, `SUREFOOT_DATABASE_URL` is used, or else `SUREFOOT_HOME`.
        name: The name of that file, without `.db`.
    """
    url = None if home else settings.database_url()
    if url:
        with needing_extra("postgres"):
            from surefoot.stores.postgres import PostgresItems
        return PostgresItems(url)
    return SqliteItems(_folder(home) / f"{name}.db")


def _folder(home: str | Path | None) -> Path:
    folder = Path(home or settings.home())
    with explained(folder):
        return private_folder(folder)


def existing_threads(home: str | Path | None = None) -> Threads | None:
    """The threads, if any are kept there. Where there are none, nothing is created."""
    has_a_database = home is None and settings.database_url()
    if has_a_database or (Path(home or settings.home()).expanduser() / "threads.db").exists():
        return open_threads(home)
    return None
