"""Try a checkpointer for what the ledger and the conversation need, and warn if it falls short."""

import threading
import uuid
import warnings
import weakref
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from typing import Any

from surefoot.effects.pages import PAGE_SIZE, Pages
from surefoot.errors import Notice
from surefoot.messages import SEMICOLON, Phrase, joined, say
from surefoot.runtime.waiting import Mutex

# By name, so that none need be imported. A subclass may behave differently, so it is tried like any other.
_KNOWN_FIT = {
    "surefoot.stores.sqlite.SqliteThreads",
    "surefoot.stores.postgres.PostgresThreads",
    "langgraph.checkpoint.memory.InMemorySaver",
    "langgraph.checkpoint.sqlite.SqliteSaver",
    "langgraph.checkpoint.sqlite.aio.AsyncSqliteSaver",
    "langgraph.checkpoint.postgres.PostgresSaver",
    "langgraph.checkpoint.postgres.aio.AsyncPostgresSaver",
}
_TTL_SETTINGS = ("ttl", "ttl_config", "ttl_seconds")


@dataclass
class _Record:
    """What is remembered of one checkpointer."""

    found: list[Phrase] | None = None  # None until a trial has run to its end
    has_warned: bool = False
    was_tried_for_messages: bool = False
    mutex: Mutex = field(default_factory=Mutex)


_records: dict[int, _Record] = {}  # by `id`, since a checkpointer need not be hashable
_lock = threading.Lock()


async def shortcomings(saver: Any, *, blocking: bool) -> list[Phrase]:
    """Why this checkpointer cannot hold the ledger; nothing, if it can. It is tried once, and this never raises."""
    if is_known_fit(saver):
        return []
    record = _record_of(saver)
    async with record.mutex.held(blocking=blocking):
        if record.found is None:
            try:
                record.found = await trial(saver, blocking=blocking)
            except Exception as error:  # not remembered, as the database may be back soon; its words may hold a key
                return [*_expiry(saver), say("ledger.not_tried", error=type(error).__name__)]
        return list(record.found)


async def warn_if_unfit(saver: Any, *, blocking: bool) -> None:
    """Give one warning for each checkpointer that falls short."""
    found = await shortcomings(saver, blocking=blocking)
    if not found:
        return
    record = _record_of(saver)
    with _lock:
        has_warned, record.has_warned = record.has_warned, True
    if not has_warned:
        text = say("ledger.unfit", saver=type(saver).__name__, reasons=joined(found, SEMICOLON))
        warnings.warn(text, Notice, stacklevel=2)


async def warn_if_it_loses_messages(saver: Any, *, blocking: bool) -> None:
    """LangGraph stores a question's checkpoint and its writes side by side, so either may arrive first."""
    if is_known_fit(saver):
        return
    record = _record_of(saver)
    with _lock:
        was_tried, record.was_tried_for_messages = record.was_tried_for_messages, True
    if was_tried:
        return
    try:
        keeps_them = await _keeps_early_writes(saver, blocking=blocking)
    except Exception:  # the database may be back for the next run
        record.was_tried_for_messages = False
        return
    if not keeps_them:
        warnings.warn(say("ledger.loses_messages", saver=type(saver).__name__), Notice, stacklevel=2)


async def _keeps_early_writes(saver: Any, *, blocking: bool) -> bool:
    async with _scratch_pages(saver, blocking=blocking) as pages:
        await pages.write(0, {"id": "early"}, blocking=blocking)
        await pages.create(0, blocking=blocking)
        return bool(await pages.read(0, blocking=blocking))


def is_known_fit(saver: Any) -> bool:
    return f"{type(saver).__module__}.{type(saver).__qualname__}" in _KNOWN_FIT


def was_found_unfit(saver: Any) -> bool:
    """This tries nothing."""
    record = _records.get(id(saver))
    return bool(record and record.found)


async def trial(saver: Any, *, blocking: bool) -> list[Phrase]:
    """Write to a thread of its own as the ledger would, read it back, and delete it. Raises what the saver raises."""
    async with _scratch_pages(saver, blocking=blocking) as pages:
        return [*await _faults(pages, blocking=blocking), *_expiry(saver)]


@asynccontextmanager
async def _scratch_pages(saver: Any, *, blocking: bool) -> AsyncIterator[Pages]:
    pages = Pages(saver, str(uuid.uuid4()))
    await pages.delete_thread(blocking=blocking)  # if that is not possible, write nothing
    try:
        yield pages
    finally:
        with suppress(Exception):
            await pages.delete_thread(blocking=blocking)


async def _faults(pages: Pages, *, blocking: bool) -> list[Phrase]:
    async def write(position: int, name: str) -> None:
        await pages.write(position, {"id": name}, blocking=blocking)

    async def names_on(page: int) -> set[str]:
        events = await pages.read(page, blocking=blocking)
        return {event["id"] for event in events.values()}

    await pages.create(0, blocking=blocking)
    await write(0, "first")
    await write(1, "second")
    if await names_on(0) != {"first", "second"}:
        return [say("ledger.not_read_back")]

    faults = []
    await write(0, "late")
    first_page = await names_on(0)
    if first_page != {"first", "second"}:
        faults.append(say("ledger.last_write_wins"))

    await pages.create(1, blocking=blocking)
    await write(PAGE_SIZE, "next page")
    if await names_on(1) != {"next page"} or await names_on(0) != first_page:
        faults.append(say("ledger.mixes_namespaces"))
    return faults


def _expiry(saver: Any) -> list[Phrase]:
    """Only the checkpointer's own setting can be seen, not a rule in the database or a job that cleans it up."""
    for name in _TTL_SETTINGS:
        with suppress(Exception):
            ttl: Any = getattr(saver, name, None)
            if isinstance(ttl, Mapping):
                ttl = ttl.get("default_ttl")
            if ttl and ttl != -1:  # which is Redis's "never"
                return [say("ledger.expires")]
    return []


def _record_of(saver: Any) -> _Record:
    with _lock:
        if id(saver) not in _records:
            try:
                weakref.finalize(saver, _records.pop, id(saver), None)
            except TypeError:  # we would not learn when its `id` passes to another object
                return _Record()
            _records[id(saver)] = _Record()
        return _records[id(saver)]
