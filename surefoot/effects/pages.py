"""Where a thread's events are in a checkpointer: each page is an empty checkpoint, and each event a write on it."""

import threading
from contextlib import suppress
from typing import Any, ClassVar

from langgraph.checkpoint.base import CheckpointTuple, empty_checkpoint
from langgraph.checkpoint.memory import InMemorySaver

PAGE_SIZE = 8  # part of the format; a write may be read back with its whole page
_PAGE_ID = "00000000-0000-6000-8000-000000000000"
NAMESPACE = "surefoot_ledger:"  # and the number of the page
_in_memory = threading.Lock()  # `InMemorySaver` looks and then writes, in two steps

Event = dict[str, Any]


class Pages:
    """One thread's pages, through the public methods that every checkpointer has."""

    metadata: ClassVar[dict[str, object]] = {"source": "update", "step": -1}

    def __init__(self, saver: Any, thread_id: str, namespace: str = NAMESPACE) -> None:
        self._namespace = namespace
        self.existing: set[int] = set()  # as of the last look at each
        self._listed: dict[int, dict[int, Event]] = {}  # full pages that came with the list, until they are read
        self._saver = saver
        self._thread_id = thread_id

    async def create(self, page: int, *, blocking: bool) -> None:
        checkpoint = {**empty_checkpoint(), "id": _PAGE_ID}
        await self._call("put", self._config(page), checkpoint, {**self.metadata, "parents": {}}, {}, blocking=blocking)
        self.existing.add(page)

    async def restore(self, page: int, *, blocking: bool) -> None:
        """A page is older than its events, so it expires first. Creating it again shows those that are left."""
        await self.read(page, blocking=blocking)
        if page not in self.existing:
            await self.create(page, blocking=blocking)

    async def write(self, position: int, event: Event, *, blocking: bool) -> bool:
        """True if the write is known to have got its position. Most checkpointers do not say."""
        page, place = divmod(position, PAGE_SIZE)
        config = self._config(page, checkpoint_id=_PAGE_ID)
        task_id = f"00000000-0000-6000-8000-{place:012}"  # some checkpointers want a UUID
        if hasattr(self._saver, "put_if_first"):
            return bool(await self._call("put_if_first", config, "event", event, task_id, blocking=blocking))
        try:
            await self._call("put_writes", config, [("event", event)], task_id, blocking=blocking)
        except Exception:  # of two writers at the same moment, MongoDB tells the loser with an error
            if position not in await self.read(page, blocking=blocking):
                raise
        return False

    async def read(self, page: int, *, blocking: bool) -> dict[int, Event]:
        """The events of a page, by their position in the log."""
        if page in self._listed:
            return self._listed.pop(page)
        saved = await self._call("get_tuple", self._config(page, checkpoint_id=_PAGE_ID), blocking=blocking)
        if saved is None:
            self.existing.discard(page)
            return {}
        self.existing.add(page)
        return _events_on(page, saved)

    async def find_last(self, *, blocking: bool) -> int | None:
        """The number of the last page, or 0 if there is none. None if the checkpointer cannot list them."""
        found = await self._list(blocking=blocking)
        if found is None:
            return None
        pages = {}
        for saved in found:
            namespace = saved.config["configurable"].get("checkpoint_ns", "")
            if namespace.startswith(self._namespace):
                page = int(namespace.removeprefix(self._namespace))
                pages[page] = _events_on(page, saved)
        self._listed = {page: events for page, events in pages.items() if len(events) == PAGE_SIZE}
        return max(pages, default=0)

    async def delete_thread(self, *, blocking: bool) -> None:
        await self._call("delete_thread", self._thread_id, blocking=blocking)

    async def _list(self, *, blocking: bool) -> list[CheckpointTuple] | None:
        thread = {"configurable": {"thread_id": self._thread_id}}
        for _ in range(3):  # a list in memory fails if another thread writes meanwhile
            with suppress(Exception):  # each checkpointer has errors of its own
                if blocking or isinstance(self._saver, InMemorySaver):
                    return list(self._saver.list(thread, filter=dict(self.metadata)))
                return [saved async for saved in self._saver.alist(thread, filter=dict(self.metadata))]
        return None

    def _config(self, page: int, **more: str) -> dict[str, Any]:
        return {"configurable": {"thread_id": self._thread_id, "checkpoint_ns": f"{self._namespace}{page}", **more}}

    async def _call(self, method: str, *arguments: Any, blocking: bool) -> Any:
        if isinstance(self._saver, InMemorySaver):
            with _in_memory:
                return getattr(self._saver, method)(*arguments)
        if blocking:
            return getattr(self._saver, method)(*arguments)
        return await getattr(self._saver, f"a{method}")(*arguments)


def _events_on(page: int, saved: CheckpointTuple) -> dict[int, Event]:
    events = {}
    for task_id, _, event in saved.pending_writes or ():
        position = page * PAGE_SIZE + int(str(task_id)[-12:])
        if event.get("position", position) == position:  # else the checkpointer mixes up its namespaces
            events[position] = event
    return events
