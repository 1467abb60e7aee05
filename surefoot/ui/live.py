"""A run in progress. It keeps its events, so a client that comes late, or comes back, gets them all."""

import asyncio
import threading
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Any

from ag_ui.core import BaseEvent, RunErrorEvent, RunStartedEvent
from ag_ui.encoder import EventEncoder
from langchain_core.runnables import RunnableConfig

from surefoot.errors import InputError, StorageError
from surefoot.graphs.compiled import AgentGraph
from surefoot.runs.save import save_run
from surefoot.runs.watching import is_unfinished, watch
from surefoot.runtime.logs import log_failure
from surefoot.stores.runs import Runs
from surefoot.text.secrets import redact
from surefoot.ui.events import Narrator

HEARTBEAT_SECONDS = 15  # proxies close a stream that stays silent
_ENCODER = EventEncoder()


class LiveRun:
    def __init__(
        self,
        agent: AgentGraph,
        config: RunnableConfig,
        runs: Runs,
        options: dict[str, Any] | None,
        thread_id: str,
        run_id: str,
    ) -> None:
        self.cancel, self.ended = threading.Event(), threading.Event()
        self._agent, self._runs, self._options = agent, runs, options
        self._config: RunnableConfig = {"configurable": {**config["configurable"], "cancel": self.cancel}}
        self._ids: dict[str, Any] = {"thread_id": thread_id, "run_id": run_id}
        self._events: list[str] = []
        self._listeners: set[Callable[[], object]] = set()

    def start(self, given: Any, release: Callable[[], object]) -> None:
        """`release` frees the thread. It comes before the last event, upon which a client may ask again at once."""
        threading.Thread(target=self._run, args=(given, release), daemon=True, name="surefoot-run").start()

    async def events(self) -> AsyncIterator[str]:
        """As server-sent events, from the first."""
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

    def _run(self, given: Any, release: Callable[[], object]) -> None:
        narrator = Narrator(self._emit)
        self._emit(RunStartedEvent(**self._ids))
        last: BaseEvent
        try:
            last = self._finished(given, narrator)
        except InputError as error:
            last = RunErrorEvent(message=str(error), code=type(error).__name__)
        except Exception as error:
            log_failure("The run", error)
            last = RunErrorEvent(message="The server failed. Its log says why; the thread is kept.", code="internal")
        release()
        self._emit(last)
        self.ended.set()
        self._wake()

    def _finished(self, given: Any, narrator: Narrator) -> BaseEvent:
        """With nothing `given`, an unfinished run goes on, and any other only gives its report again."""
        snapshot = self._agent.get_state(self._config) if given is None else None
        if snapshot and not is_unfinished(snapshot):
            state = snapshot.values | {"report": self._agent.report_of(snapshot)}
            return narrator.finish(state, snapshot.interrupts, **self._ids)
        state, pauses = watch(self._agent, given, self._config, narrator, self._options)
        try:
            save_run(self._agent, state, self._runs, settings=self._options)
        except StorageError as error:
            narrator.notice(f"This run was not saved. {error}")
        return narrator.finish(state, pauses, **self._ids)

    def _emit(self, event: BaseEvent) -> None:
        self._events.append(redact(_ENCODER.encode(event)))
        self._wake()

    def _wake(self) -> None:
        for listener in list(self._listeners):
            with suppress(RuntimeError):  # its event loop has closed
                listener()
