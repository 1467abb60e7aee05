"""One run at a time on a thread. Two would mix their histories, and could both act on one approval."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, asynccontextmanager, contextmanager
from typing import Any

from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.runtime.waiting import daemons

# A stream that its reader has left is closed a moment later, and must not get that reader's next run refused.
GRACE_SECONDS = 0.25
_PAUSE = 0.02
_held: dict[tuple[int, str], object] = {}


class ThreadBusyError(InputError):
    def __init__(self, thread_id: str) -> None:
        super().__init__(say("setup.busy", thread=thread_id))


@contextmanager
def locked(checkpointer: Any, thread_id: str) -> Iterator[None]:
    deadline = time.monotonic() + GRACE_SECONDS
    while (lock := _try(checkpointer, thread_id, deadline)) is None:
        time.sleep(_PAUSE)
    with lock:
        yield


@asynccontextmanager
async def alocked(checkpointer: Any, thread_id: str) -> AsyncIterator[None]:
    deadline = time.monotonic() + GRACE_SECONDS
    while (lock := await _atry(checkpointer, thread_id, deadline)) is None:
        await asyncio.sleep(_PAUSE)
    try:
        yield
    finally:
        if hasattr(checkpointer, "claim"):
            await asyncio.shield(asyncio.wrap_future(daemons.submit(lock.close)))
        else:
            lock.close()


def is_free(checkpointer: Any, thread_id: str) -> bool:
    """Does no run hold the thread?"""
    lock = _try(checkpointer, thread_id, deadline=math.inf)
    if lock:
        lock.close()
    return lock is not None


async def _atry(checkpointer: Any, thread_id: str, deadline: float) -> ExitStack | None:
    """A database is asked in another thread. If the run is cancelled meanwhile, what that gets is given back."""
    if not hasattr(checkpointer, "claim"):
        return _try(checkpointer, thread_id, deadline)
    future = daemons.submit(_try, checkpointer, thread_id, deadline)
    try:
        return await asyncio.wrap_future(future)
    except asyncio.CancelledError:
        future.add_done_callback(_give_back)
        raise


def _give_back(future: Future[ExitStack | None]) -> None:
    lock = None if future.cancelled() or future.exception() else future.result()
    if lock:
        daemons.submit(lock.close)


def _try(checkpointer: Any, thread_id: str, deadline: float) -> ExitStack | None:
    """Any checkpointer is guarded within this process. One with a `claim` method is guarded across processes."""
    key, mine = (id(checkpointer), thread_id), object()
    with ExitStack() as lock:
        if _held.setdefault(key, mine) is mine:
            lock.callback(_held.pop, key)
            if not hasattr(checkpointer, "claim") or lock.enter_context(checkpointer.claim(thread_id)):
                return lock.pop_all()
    if time.monotonic() > deadline:
        raise ThreadBusyError(thread_id)
    return None
