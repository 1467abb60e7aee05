"""A list of events that only grows, kept in a thread of any LangGraph checkpointer.

A checkpointer keeps the first write under a task id, and ignores later ones. So the id names a position in the list:
a writer writes to the next position, and reads it back to see who got it. Every process then sees one order.
The writes hang on empty checkpoints, a page of events each. They are in namespaces that no graph uses, so time travel
does not rewind them, and deleting the thread deletes them.

Some databases let rows expire. A position is lost if it is empty, though we knew before we read it that it was used.
The log then goes on after it, and adds an event of the type "gap", which lists what is lost.
"""

import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from surefoot.effects.pages import PAGE_SIZE, Event, Pages
from surefoot.effects.probe import is_known_fit, was_found_unfit
from surefoot.errors import UnwritableError, readable
from surefoot.messages import say
from surefoot.runtime.waiting import Mutex

__all__ = ["FORMAT", "PAGE_SIZE", "Event", "EventLog"]

FORMAT = 1


class EventLog:
    """Calls `apply` once for each event, in order, whoever wrote it."""

    def __init__(self, saver: Any, thread_id: str, apply: Callable[[Event], None]) -> None:
        self.length = 0  # the next position
        self._saver = saver
        self._thread_id = thread_id
        self._pages = Pages(saver, thread_id)
        self._apply = apply
        self._mutex = Mutex()
        self._ids: dict[int, str] = {}  # of the events that were applied, by position
        self._used = 0  # every position below this is known to have been used
        self._lost: set[int] = set()
        self._covered: set[int] = set()  # the lost positions that a stored gap lists
        self._lost_at_last_search: int | None = None
        self._unstored_gaps: set[str] = set()  # the ids of those that were applied before they were stored
        self._has_written = False

    async def read(self, *, blocking: bool) -> None:
        """Apply the events that others have written since. It writes nothing: a new gap is stored by the next write."""
        async with self._mutex.held(blocking=blocking):
            await self._catch_up(blocking=blocking)
            self._apply_unstored_gap()

    async def append(self, event: Event, *, blocking: bool) -> None:
        """Write an event. When this returns, it and all events before it have been applied."""
        event = {"format": FORMAT, "id": uuid.uuid4().hex, **event}
        async with self._mutex.held(blocking=blocking):
            if self._lost_at_last_search is None or self._is_wary:
                await self._catch_up(blocking=blocking)
            await self._store_gap(blocking=blocking)
            while not await self._try_to_write(event, blocking=blocking):
                await self._store_gap(blocking=blocking)

    async def expect(self, length: int, *, blocking: bool) -> None:
        """The log once held at least this many events. Say so before the first `append`, or it may reuse a position."""
        async with self._mutex.held(blocking=blocking):
            if self.length < length:
                await self._catch_up(blocking=blocking)
            if self.length < length:
                with suppress(UnwritableError):
                    await self._pages.restore((length - 1) // PAGE_SIZE, blocking=blocking)
                self._used = max(self._used, length)
                await self._catch_up(blocking=blocking)
            with suppress(UnwritableError):
                await self._store_gap(blocking=blocking)

    async def is_still_stored(self, *, blocking: bool) -> bool:
        """Is our newest event where it was? Another process may have deleted the thread since we read it."""
        last = self.length - 1
        if self._lost or last not in self._ids:
            return False
        events = await self._pages.read(last // PAGE_SIZE, blocking=blocking)
        return last in events and events[last]["id"] == self._ids[last]

    @property
    def _is_wary(self) -> bool:
        """Should we read before we write? That costs a round trip, so a checkpointer with a clean record is spared."""
        if self._lost or was_found_unfit(self._saver):
            return True
        return not self._has_written and not is_known_fit(self._saver)

    # Writing

    async def _try_to_write(self, event: Event, *, blocking: bool) -> bool:
        """False if another event has the next position. Then we have read on, and can try again."""
        position = self.length
        page = position // PAGE_SIZE
        if page not in self._pages.existing:
            await self._pages.create(page, blocking=blocking)
            if self._is_wary:  # an expired page may come back with some of its events
                await self._catch_up(blocking=blocking)
                if self.length > position:
                    return False
        event = event | {"position": position}
        if await self._pages.write(position, event, blocking=blocking):
            self._take(event)
        else:
            await self._read_page(page, blocking=blocking)
        if self._ids.get(position) == event["id"]:
            self._has_written = True
            return True
        if self.length == position:
            raise UnwritableError("The checkpointer did not keep what was written to it.")
        await self._catch_up(blocking=blocking)
        return False

    # Reading

    async def _catch_up(self, *, blocking: bool) -> None:
        """Read to the end. What looks like the end may be a loss, so search beyond it at first, and after each loss."""
        if self._lost_at_last_search is not None:
            start = self.length
            if self._is_wary and start:  # if our newest event has expired, so may those that came after it
                start -= 1
            await self._read_from(start // PAGE_SIZE, blocking=blocking)
        if self._lost_at_last_search != len(self._lost):
            await self._search(blocking=blocking)
            self._lost_at_last_search = len(self._lost)

    async def _search(self, *, blocking: bool) -> None:
        """Read all pages, up to the last. A writer starts a page only when all positions before it are used."""
        last_page = await self._pages.find_last(blocking=blocking)
        self._used = max(self._used, (last_page or 0) * PAGE_SIZE)
        await self._read_from(0, blocking=blocking)
        while last_page is None and await self._load(self.length // PAGE_SIZE + 1, blocking=blocking):
            await self._read_from(self.length // PAGE_SIZE, blocking=blocking)  # without a list, we see one page ahead

    async def _read_from(self, page: int, *, blocking: bool) -> None:
        while True:
            await self._read_page(page, blocking=blocking)
            if self.length >= (page + 1) * PAGE_SIZE:
                page += 1
            elif self.length >= self._used:
                return

    async def _read_page(self, page: int, *, blocking: bool) -> None:
        used_before = self._used  # what this very read shows proves no loss: another process may be writing
        events = await self._load(page, blocking=blocking)
        for position in range(page * PAGE_SIZE, (page + 1) * PAGE_SIZE):
            event = events.get(position)
            if position < self.length:
                if event is None or event["id"] != self._ids.get(position):
                    self._lost.add(position)
            elif event is not None:
                self._take(readable(event, FORMAT, say("setup.the_ledger")))
            elif position < used_before:
                self._lost.add(position)
                self.length += 1
            else:
                return

    async def _load(self, page: int, *, blocking: bool) -> dict[int, Event]:
        events = await self._pages.read(page, blocking=blocking)
        if events:
            self._used = max(self._used, max(events) + 1)
        return events

    def _take(self, event: Event) -> None:
        """Apply the event that has the next position."""
        if event["type"] == "gap":
            for start, end in event.get("lost", ()):
                self._covered.update(range(start, end))
        if event["id"] in self._unstored_gaps:
            self._unstored_gaps.remove(event["id"])
        else:
            self._apply(event)
        self._ids[self.length] = event["id"]
        self.length += 1

    # Gaps

    def _new_gap(self) -> Event | None:
        """The event for a loss that no stored gap covers. Each process gives it the same id."""
        new = self._lost - self._covered
        if not new:
            return None
        name = uuid.uuid5(uuid.NAMESPACE_OID, f"{self._thread_id} {min(new)}").hex
        return {"format": FORMAT, "id": name, "type": "gap", "lost": _ranges(self._lost)}

    async def _store_gap(self, *, blocking: bool) -> None:
        try:
            while gap := self._new_gap():
                if await self._try_to_write(gap, blocking=blocking):
                    return
        except Exception:
            self._apply_unstored_gap()
            raise

    def _apply_unstored_gap(self) -> None:
        gap = self._new_gap()
        if gap and gap["id"] not in self._unstored_gaps:
            self._unstored_gaps.add(gap["id"])
            self._apply(gap)


def _ranges(positions: set[int]) -> list[list[int]]:
    """{0, 1, 2, 7} is [[0, 3], [7, 8]]."""
    starts = sorted(position for position in positions if position - 1 not in positions)
    ends = sorted(position + 1 for position in positions if position + 1 not in positions)
    return [[start, end] for start, end in zip(starts, ends, strict=True)]
