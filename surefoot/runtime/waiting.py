"""Wait for work under a deadline by the clock, the same way under `invoke` and `ainvoke`.

Nodes that wait are written once, as coroutines. Under `ainvoke` a `Waiter` really awaits. Under `invoke` it blocks
instead, so the coroutine never suspends and `run_blocking` can drive it without an event loop.
"""

import asyncio
import concurrent.futures
import contextvars
import inspect
import os
import queue
import threading
import time
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from surefoot.messages import say

T = TypeVar("T")
Work = Callable[[], T] | None
AsyncWork = Callable[[], Awaitable[T]] | None
Outcome = Callable[[], T]  # returns what the work returned, or raises what it raised
POLL_SECONDS = 0.05
IDLE_SECONDS = 2


class DeadlineError(TimeoutError):
    """The work was abandoned at its deadline. It may still finish."""


class CancelError(Exception):
    """The user cancelled the run."""


class _Daemons(concurrent.futures.ThreadPoolExecutor):
    """Reusable threads that never keep the process alive, as those of the standard pool do when a tool hangs."""

    def __init__(self) -> None:
        super().__init__()
        self._idle: list[queue.SimpleQueue[Callable[[], None]]] = []
        self._lock = threading.Lock()

    def submit(self, fn: Callable[..., T], /, *args: Any, **kwargs: Any) -> concurrent.futures.Future[T]:
        future: concurrent.futures.Future[T] = concurrent.futures.Future()

        def job() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(fn(*args, **kwargs))
                except BaseException as error:
                    future.set_exception(error)

        self.start(job)
        return future

    def start(self, job: Callable[[], None]) -> None:
        with self._lock:
            if self._idle:
                inbox = self._idle.pop()
            else:
                inbox = queue.SimpleQueue()
                threading.Thread(target=self._serve, args=(inbox,), name="surefoot-worker", daemon=True).start()
            inbox.put(job)

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """There is nothing to wait for."""

    def forget_threads(self) -> None:
        self._idle, self._lock = [], threading.Lock()

    def _serve(self, inbox: queue.SimpleQueue[Callable[[], None]]) -> None:
        while True:
            try:
                inbox.get(timeout=IDLE_SECONDS)()
            except queue.Empty:
                with self._lock:
                    if inbox in self._idle:
                        self._idle.remove(inbox)
                        return
                continue
            with self._lock:
                self._idle.append(inbox)


class SideLoop:
    """An event loop in a thread. Async tools share one under `invoke`, as their clients and locks belong to a loop."""

    def __init__(self) -> None:
        self._loop: asyncio.AbstractEventLoop | None = None
        self._lock = threading.Lock()

    def submit(self, work: Coroutine[Any, Any, T]) -> concurrent.futures.Future[T]:
        with self._lock:
            if self._loop is None:
                self._loop = asyncio.new_event_loop()
                self._loop.set_default_executor(daemons)
                threading.Thread(target=self._loop.run_forever, name="surefoot-loop", daemon=True).start()
            return asyncio.run_coroutine_threadsafe(work, self._loop)

    def stop(self) -> None:
        if loop := self._loop:
            loop.call_soon_threadsafe(loop.stop)

    def leave_if_stuck(self) -> None:
        """A coroutine that blocks instead of awaiting would hold up every later one."""
        if not concurrent.futures.wait([self.submit(asyncio.sleep(0))], timeout=0.25).done:
            self._loop = None

    def forget_threads(self) -> None:
        self._loop, self._lock = None, threading.Lock()


_abandoned = threading.Event()
daemons = _Daemons()
side_loop = SideLoop()
if hasattr(os, "register_at_fork"):  # threads do not survive a fork, as under a pre-forking web server
    os.register_at_fork(after_in_child=daemons.forget_threads)
    os.register_at_fork(after_in_child=side_loop.forget_threads)


class Mutex:
    """A lock that threads and tasks can share. A task waits for it without blocking its event loop."""

    def __init__(self) -> None:
        self._lock = threading.Lock()

    @asynccontextmanager
    async def held(self, *, blocking: bool) -> AsyncIterator[None]:
        while not self._lock.acquire(blocking=blocking):
            await asyncio.sleep(0.002)
        try:
            yield
        finally:
            self._lock.release()


class Cancel:
    """Set once the user cancels, or once any work that this code runs inside has been abandoned."""

    def __init__(self, *reasons: "threading.Event | Cancel") -> None:
        self._reasons = reasons
        self.is_abandoned = False

    def is_set(self) -> bool:
        return self.is_abandoned or any(reason.is_set() for reason in self._reasons)


_around: contextvars.ContextVar[tuple[Cancel, ...]] = contextvars.ContextVar("surefoot_work_around", default=())


def cancel_for(given: object) -> Cancel | None:
    """What cancels a step. So an agent inside a tool starts nothing more once that tool has timed out."""
    reasons: list[threading.Event | Cancel] = list(_around.get())
    if isinstance(given, threading.Event):
        reasons.append(given)
    return Cancel(*reasons) if reasons else None


@dataclass(frozen=True)
class Waiter:
    """Waits by blocking under `invoke`, and by awaiting under `ainvoke`."""

    blocking: bool
    cancel: Cancel | None = None

    @property
    def cancelled(self) -> bool:
        return self.cancel is not None and self.cancel.is_set()

    async def call(self, seconds: float | None, work: Work[T], awork: AsyncWork[T] = None) -> T:
        """Run `work` or `awork`, whichever suits. Raise what it raises, or `DeadlineError` or `CancelError`."""
        if self.cancelled:
            raise CancelError
        own = Cancel()
        token = _around.set((*_around.get(), own))
        try:
            if self.blocking:
                outcome = self._block_on(work, awork, seconds)
            else:
                outcome = await self._await(work, awork, seconds)
        except BaseException:
            own.is_abandoned = True
            _abandoned.set()
            raise
        finally:
            _around.reset(token)
        return outcome()

    async def sleep(self, seconds: float) -> None:
        with suppress(DeadlineError):
            for pause in self._pauses(seconds):
                if self.blocking:
                    time.sleep(pause)
                else:
                    await asyncio.sleep(pause)

    def _block_on(self, work: Work[T], awork: AsyncWork[T], seconds: float | None) -> Outcome[T]:
        outcomes: queue.SimpleQueue[Outcome[T]] = queue.SimpleQueue()
        if work is not None:
            context = contextvars.copy_context()
            daemons.start(lambda: outcomes.put(context.run(_caught, work)))
            return self._first_of(outcomes, seconds)

        async def job() -> None:
            outcomes.put(await _acaught(awork))

        future = side_loop.submit(job())
        try:
            return self._first_of(outcomes, seconds)
        except BaseException:
            future.cancel()
            side_loop.leave_if_stuck()
            raise

    def _first_of(self, outcomes: queue.SimpleQueue[T], seconds: float | None) -> T:
        pauses = self._pauses(seconds)
        while True:
            with suppress(queue.Empty):
                return outcomes.get(timeout=next(pauses))

    async def _await(self, work: Work[T], awork: AsyncWork[T], seconds: float | None) -> Outcome[T]:
        future: asyncio.Future[Any]
        if awork is not None:
            future = asyncio.ensure_future(_acaught(awork))
        else:
            future = asyncio.wrap_future(daemons.submit(contextvars.copy_context().run, _caught, work))
        pauses = self._pauses(seconds)
        try:
            while not future.done():
                await asyncio.wait([future], timeout=next(pauses))
        finally:
            future.cancel()
        outcome: Outcome[T] = future.result()
        return outcome

    def _pauses(self, seconds: float | None) -> Iterator[float]:
        """How long to wait each time before looking again. Ends by raising `CancelError` or `DeadlineError`."""
        deadline = time.monotonic() + (float("inf") if seconds is None else seconds)
        longest = 3600 if self.cancel is None else POLL_SECONDS
        while not self.cancelled:
            left = deadline - time.monotonic()
            if left <= 0:
                raise DeadlineError(say("calls.no_answer", seconds=seconds))
            yield min(left, longest)
        raise CancelError


def has_abandoned_work() -> bool:
    return _abandoned.is_set()


def until_interrupted(work: Callable[[], T], cancel: threading.Event) -> T:
    """Run `work` beside this thread, so that Ctrl-C asks it to stop and it can still report. A second one is raised."""
    future: concurrent.futures.Future[T] = daemons.submit(contextvars.copy_context().run, work)
    while not future.done():
        try:
            concurrent.futures.wait([future], timeout=POLL_SECONDS)  # on Windows, an endless wait ignores Ctrl-C
        except KeyboardInterrupt:
            if cancel.is_set():
                raise
            cancel.set()
    return future.result()


def run_blocking(coroutine: Coroutine[Any, Any, T]) -> T:
    try:
        coroutine.send(None)
    except StopIteration as end:
        result: T = end.value
        return result
    raise RuntimeError("Under invoke, a node may await only its Waiter.")


# Errors travel as values: an event loop would die of a tool's SystemExit, and no future can hold a StopIteration.
def _caught(work: Work[T]) -> Outcome[T]:
    assert work is not None
    try:
        result = work()
    except BaseException as error:
        return partial(_raise, error)
    return lambda: result


async def _acaught(awork: AsyncWork[T]) -> Outcome[T]:
    assert awork is not None
    try:
        result = await awork()
    except BaseException as error:
        return partial(_raise, error)
    return lambda: result


def _raise(error: BaseException) -> Any:
    if isinstance(error, SystemExit | StopIteration | asyncio.CancelledError):
        raise RuntimeError(f"it ended with {error!r}") from error
    raise error


async def call_either(function: Callable[..., Any], arguments: Sequence[Any], wait: Waiter, seconds: float) -> Any:
    """Call a function, and await its result if that is awaitable."""
    if inspect.iscoroutinefunction(function):
        return await wait.call(seconds, None, lambda: function(*arguments))
    result = await wait.call(seconds, lambda: function(*arguments))
    if inspect.isawaitable(result):
        return await wait.call(seconds, None, lambda: result)
    return result
