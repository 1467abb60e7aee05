"""A run in progress. It keeps its events, so a client that comes late, or comes back, gets them all."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Any

from ag_ui.core import BaseEvent, RunStartedEvent
from ag_ui.encoder import EventEncoder

from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.runtime.logs import log_failure
from surefoot.session import Session, Work
from surefoot.text.secrets import redact
from surefoot.ui.events import Narrator

HEARTBEAT_SECONDS = 15  # proxies close a stream that stays silent
_ENCODER = EventEncoder()


class LiveRun:
    def __init__(self, session: Session, thread_id: str, run_id: str) -> None:
        """The ids are the client's."""
        self.cancel, self.ended = session.cancel, threading.Event()
        self._ids: dict[str, Any] = {"thread_id": thread_id, "run_id": run_id}
        self._events: list[str] = []
        self._listeners: set[Callable[[], object]] = set()

    def start(self, work: Work, release: Callable[[], object]) -> None:
        """`release` frees the thread. It comes before the last event, upon which a client may ask again at once."""
        threading.Thread(target=self._run, args=(work, release), daemon=True, name="surefoot-run").start()

    async def events(self, *, cancels: bool = False) -> AsyncIterator[str]:
        """As server-sent events, from the first. If it `cancels`, the run stops when this reader leaves."""
        loop, news = asyncio.get_running_loop(), asyncio.Event()

        def listener() -> None:
            loop.call_soon_threadsafe(news.set)

        self._listeners.add(listener)
        try:
            sent = 0
            while not (self.ended.is_set() and sent == len(self._events)):
                new = self._events[sent:]
                sent += len(new)
                if new:
                    yield "".join(new)
                    continue
                try:
                    await asyncio.wait_for(news.wait(), HEARTBEAT_SECONDS)
                except TimeoutError:
                    yield ": still running\n\n"
                news.clear()
        finally:
            self._listeners.discard(listener)
            if cancels:
                self.cancel.set()

    def _run(self, work: Work, release: Callable[[], object]) -> None:
        """Whatever fails, the thread is freed and the stream ends."""
        try:
            try:
                last = self._last_event(work)
            finally:
                release()
            self._events.append(last)
        finally:
            self.ended.set()
            self._wake()

    def _last_event(self, work: Work) -> str:
        narrator = Narrator(self._emit)
        try:
            self._emit(RunStartedEvent(**self._ids))
            return _encoded(narrator.finish(work(narrator), **self._ids))
        except InputError as error:
            return _encoded(narrator.fail(error, type(error).__name__))
        except Exception as error:
            log_failure("The run", error)
            return _encoded(narrator.fail(say("server.failed"), "internal"))

    def _emit(self, event: BaseEvent) -> None:
        self._events.append(_encoded(event))
        self._wake()

    def _wake(self) -> None:
        for listener in list(self._listeners):
            with suppress(RuntimeError):  # its event loop has closed
                listener()


def _encoded(event: BaseEvent) -> str:
    return redact(_ENCODER.encode(event))
