"""One thread of the agent: ask on it, go on after a crash or a pause, and watch the steps."""

import threading
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, TypeVar

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command, Interrupt, StateSnapshot

from surefoot.assembly import agent_arguments
from surefoot.errors import StorageError, UnwritableError
from surefoot.graphs.agent import build_agent
from surefoot.options import Options
from surefoot.runs.save import open_runs, save_run
from surefoot.runs.storage import existing_store, threads_holding
from surefoot.runs.watching import Watcher, is_unfinished, watch
from surefoot.runtime.waiting import until_interrupted
from surefoot.stores.documents.retriever import Retriever
from surefoot.stores.opening import open_store, open_threads
from surefoot.text.strings import check_name, checked_question
from surefoot.types.report import Report

T = TypeVar("T")


class Conversation:
    def __init__(self, options: Options, resources: ExitStack, thread_id: str | None = None) -> None:
        self.options = options
        self.thread_id = uuid.uuid4().hex[:8] if thread_id is None else check_name("A thread's name", thread_id)
        arguments = agent_arguments(options, resources)
        self.retriever: Retriever | None = arguments["docs"]
        self.model_name: str | None = options.endpoint().model if options.live else None
        self.pending: Sequence[Interrupt] = ()
        self._unsaved: StorageError | None = None
        self._threads = self._if_writable(lambda: open_threads(keep_going=True)) if options.save else None
        store = self._if_writable(open_store if options.save else lambda: existing_store("facts"))
        self.graph = build_agent(**arguments, checkpointer=self._threads or InMemorySaver(), store=store)
        user = check_name("A user's id", options.user)
        self._config: RunnableConfig = {"configurable": {"thread_id": self.thread_id, "user_id": user}}

    @classmethod
    def reopen(cls, thread_id: str, flags: Mapping[str, Any], resources: ExitStack) -> "Conversation":
        """With the options of the thread's last run, where `flags` do not replace them."""
        conversation = cls(Options.of({**threads_holding(thread_id).options(thread_id), **flags}), resources, thread_id)
        conversation.pending = conversation.snapshot().interrupts
        return conversation

    @property
    def unsaved(self) -> StorageError | None:
        """Why something could not be stored. The run went on regardless, so that its answer can be shown."""
        return self._unsaved or (self._threads.failure if self._threads else None)

    def snapshot(self) -> StateSnapshot:
        return self.graph.get_state(self._config)

    def ask(self, question: str, watcher: Watcher) -> Report:
        return self._run({"messages": [("user", checked_question(question))]}, watcher)

    def answer(self, answers: Sequence[object], watcher: Watcher) -> Report:
        """One for each of `pending`. They go by id, so none can land on a later pause that nobody has seen."""
        by_id = {pause.id: answer for pause, answer in zip(self.pending, answers, strict=True)}
        return self._run(Command(resume=by_id), watcher)

    def go_on(self, watcher: Watcher) -> Report:
        """After a crash. A run that has ended, or that waits for a person, only gives its report again."""
        snapshot = self.snapshot()
        if not is_unfinished(snapshot):
            return self.graph.report_of(snapshot)
        return self._run(None, watcher)

    def _if_writable(self, opening: Callable[[], T]) -> T | None:
        try:
            return opening()
        except UnwritableError as error:
            self._unsaved = error
            return None

    def _run(self, given: Any, watcher: Watcher) -> Report:
        cancel = threading.Event()
        return until_interrupted(lambda: self._watched(given, watcher, cancel), cancel)

    def _watched(self, given: Any, watcher: Watcher, cancel: threading.Event) -> Report:
        config: RunnableConfig = {"configurable": {**self._config["configurable"], "cancel": cancel}}
        state, self.pending = watch(self.graph, given, config, watcher, self.options.stored())
        report: Report = state["report"]
        if self.options.save:
            try:
                runs = open_runs(user=self.options.user)
                save_run(self.graph, state, runs, settings=self.options.stored())
            except StorageError as error:
                self._unsaved = self._unsaved or error
        return report
