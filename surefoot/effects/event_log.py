"""A list of events that only grows, kept in a thread of any LangGraph checkpointer.

A checkpointer keeps the first write under a task id, and ignores later ones. So the id names a position in the list:
a writer writes to the next position, and reads it back to see who got it. Every process then sees one order.
The writes hang on empty checkpoints, a page of events each. They are in namespaces that no graph uses, so time travel
does not rewind them, and deleting the thread deletes them.
"""

import threading
import uuid
from collections.abc import Callable
from typing import Any

from langgraph.checkpoint.base import empty_checkpoint
from langgraph.checkpoint.memory import InMemorySaver

from surefoot.errors import UnwritableError, readable
from surefoot.messages import say
from surefoot.runtime.waiting import Mutex

FORMAT = 1
PAGE_SIZE = 8  # part of the format; a write may be read back with its whole page
_PAGE_ID = "00000000-0000-6000-8000-000000000000"
_in_memory = threading.Lock()  # `InMemorySaver` looks and then writes, in two steps

Event = dict[str, Any]


class EventLog:
    """Calls `apply` once for each event, in order, whoever wrote it."""

    def __init__(self, saver: Any, thread_id: str, apply: Callable[[Event], None]) -> None:
        self._saver = saver
        self._thread_id = thread_id
        self._apply = apply
        self._length = 0
        self._pages = 0  # that are known to exist
        self._mutex = Mutex()

    async def read(self, *, blocking: bool) -> None:
        """Apply the events that others have written since."""
        async with self._mutex.held(blocking=blocking):
            await self._read_on(blocking=blocking)

    async def append(self, event: Event, *, blocking: bool) -> None:
        """Write an event. When this returns, it and all events before it have been applied."""
        event = {"format": FORMAT, "id": uuid.uuid4().hex, **event}
        async with self._mutex.held(blocking=blocking):
            if not self._length:
                await self._read_on(blocking=blocking)
            while True:
                if await self._write_next(event, blocking=blocking):
                    self._apply(event)
                    self._length += 1
                    return
                found = await self._read_page(blocking=blocking)
                if not found:
                    raise UnwritableError("The checkpointer did not keep what was written to it.")
                if found[0]["id"] == event["id"]:
                    return
                await self._read_on(blocking=blocking)

    async def _write_next(self, event: Event, *, blocking: bool) -> bool:
        """True if the write is known to have got its position. Most checkpointers do not say."""
        page, position = divmod(self._length, PAGE_SIZE)
        if page >= self._pages:
            checkpoint = {**empty_checkpoint(), "id": _PAGE_ID}
            metadata = {"source": "update", "step": -1, "parents": {}}
            await self._call("put", self._config(page), checkpoint, metadata, {}, blocking=blocking)
            self._pages = page + 1
        config = self._config(page, checkpoint_id=_PAGE_ID)
        if hasattr(self._saver, "put_if_first"):
            return bool(await self._call("put_if_first", config, "event", event, _task_id(position), blocking=blocking))
        await self._call("put_writes", config, [("event", event)], _task_id(position), blocking=blocking)
        return False

    async def _read_on(self, *, blocking: bool) -> None:
        while await self._read_page(blocking=blocking) and self._length % PAGE_SIZE == 0:
            pass

    async def _read_page(self, *, blocking: bool) -> list[Event]:
        """Apply the new events of the current page, and return them."""
        page, position = divmod(self._length, PAGE_SIZE)
        saved = await self._call("get_tuple", self._config(page, checkpoint_id=_PAGE_ID), blocking=blocking)
        if saved is None:
            return []
        self._pages = page + 1
        writes = sorted(saved.pending_writes or (), key=lambda write: str(write[0]))
        events = [readable(event, FORMAT, say("setup.the_ledger")) for _, _, event in writes[position:]]
        for event in events:
            self._apply(event)
            self._length += 1
        return events

    def _config(self, page: int, **more: str) -> dict[str, Any]:
        return {"configurable": {"thread_id": self._thread_id, "checkpoint_ns": f"surefoot_ledger:{page}", **more}}

    async def _call(self, method: str, *arguments: Any, blocking: bool) -> Any:
        if isinstance(self._saver, InMemorySaver):
            with _in_memory:
                return getattr(self._saver, method)(*arguments)
        if blocking:
            return getattr(self._saver, method)(*arguments)
        return await getattr(self._saver, f"a{method}")(*arguments)


def _task_id(position: int) -> str:
    """Some checkpointers want a UUID."""
    return f"00000000-0000-6000-8000-{position:012}"
