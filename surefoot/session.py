"""Ask, decide, go on after a crash, and save the run. The command line and the page both do these here."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from langchain_core.messages import BaseMessage, HumanMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, Interrupt, StateSnapshot

from surefoot.assembly import agent_arguments
from surefoot.effects.ledger import Ledger
from surefoot.errors import InputError, StorageError, UnwritableError
from surefoot.graphs.agent import build_agent
from surefoot.graphs.compiled import AgentGraph, late_answer
from surefoot.graphs.undoing import undo
from surefoot.messages import Phrase, say
from surefoot.nodes.agent.report.write import report_of
from surefoot.options import Options
from surefoot.runs.save import save_run
from surefoot.runs.storage import checked_thread, existing_store, write_failure
from surefoot.runs.watching import Watcher, watch
from surefoot.runtime.pauses import UnclearAnswerError
from surefoot.stores.documents.retriever import Retriever
from surefoot.stores.effects import open_ledger
from surefoot.stores.opening import open_store, open_threads
from surefoot.stores.runs import Runs
from surefoot.stores.steering import send
from surefoot.text.strings import check_name, checked_question
from surefoot.types.decisions import DECIDED_BY, resume_value, unclear
from surefoot.types.report import Effect, Report

T = TypeVar("T")


@dataclass
class StoredAgent:
    """An agent, with the places where its threads and runs are kept. All its sessions share it."""

    graph: AgentGraph
    runs: BaseStore
    options: Options | None = None  # if it was built from flags
    docs: Retriever | None = None
    unwritable: StorageError | None = None  # why memory stands in for a file

    def renewed(self) -> AgentGraph:
        """The graph. After a full disk its checkpointer writes nothing more, so later runs get a new one."""
        if self.options and write_failure(self.graph.checkpointer):
            with suppress(UnwritableError):
                self.graph = self.graph.copy({"checkpointer": open_threads(keep_going=True)})
        return self.graph

    def ledgers(self) -> Any:
        """The checkpointer that keeps the threads' ledgers."""
        return self.graph.ledger or self.renewed().checkpointer


def open_agent(options: Options, resources: ExitStack) -> StoredAgent:
    """Build the agent that the options describe. What cannot be written, or is not to be, is kept in memory."""
    failures: list[StorageError] = []

    def opened(opening: Callable[[], T], bearable: type[StorageError] = UnwritableError) -> T | None:
        try:
            return opening()
        except bearable as error:
            failures.append(error)
            return None

    check_name(say("session.user_id"), options.user)
    arguments = agent_arguments(options, resources)
    if options.save:
        threads = opened(lambda: open_threads(keep_going=True))
        facts = opened(open_store)
        runs = opened(lambda: open_store(name="runs"), StorageError)  # no answer depends on the earlier runs
    else:
        threads, facts, runs = None, opened(lambda: existing_store("facts")), None
    graph = build_agent(**arguments, checkpointer=threads or InMemorySaver(), store=facts)
    return StoredAgent(graph, runs or InMemoryStore(), options, arguments["docs"], failures[0] if failures else None)


@dataclass(frozen=True)
class RunResult:
    report: Report
    messages: Sequence[BaseMessage]  # the whole thread
    pauses: Sequence[Interrupt]  # what waits for a person
    unsaved: Phrase | None = None  # why it was not stored. The run went on regardless, so its answer can be shown


Work = Callable[[Watcher], RunResult]  # one of a session's methods, which lacks only its watcher


class Session:
    """One user's work on one thread. Setting `cancel` stops the run that is under way, which still reports."""

    def __init__(self, agent: StoredAgent, thread_id: str, user: str, by: str | None = None) -> None:
        """Decisions are put on record as made `by` that person, whatever name they bring."""
        self.agent, self.thread_id, self.user, self.by = agent, checked_thread(thread_id), user, by
        self.cancel = threading.Event()

    def ask(
        self, question: str, watcher: Watcher, *, message_id: str | None = None, earlier: Sequence[BaseMessage] = ()
    ) -> RunResult:
        """Answer a question. A new thread may start with `earlier` messages."""
        message = HumanMessage(checked_question(question), id=message_id)
        return self._run({"messages": [*earlier, message]}, watcher, cut_short=self._unfinished_run())

    def decide(self, answers: Mapping[str, object], watcher: Watcher) -> RunResult:
        """Answer pauses. The answers go by the pauses' ids, so none can land on a later pause that nobody has seen."""
        pauses = self.still_waiting(answers)
        try:
            values = {pause.id: resume_value(answers[pause.id], pause.value) for pause in pauses}
        except ValueError as problem:
            raise UnclearAnswerError(unclear(problem, say("decisions.how_to_type"))) from None
        return self._run(Command(resume=values), watcher)

    def go_on(self, watcher: Watcher) -> RunResult:
        """Finish a run that a crash cut short. One that has ended, or waits for a person, only reports again."""
        snapshot = self.snapshot()
        if is_unfinished(snapshot):
            return self._run(None, watcher)
        return RunResult(self.agent.graph.report_of(snapshot), snapshot.values["messages"], snapshot.interrupts)

    def steer(self, text: str) -> bool:
        """Speak to the run that is under way. If that has just ended, nothing is kept: ask it as a question."""
        return send(self.agent.ledgers(), self.thread_id, text, may_wait=False)

    def undo(self, run: str | None = None) -> list[Effect]:
        """Reverse the last run that changed something. `run` is the id of the question that the person means."""
        return undo(self.agent.renewed(), {"configurable": {"thread_id": self.thread_id}}, by=self.by, run=run)

    def snapshot(self) -> StateSnapshot:
        return self.agent.graph.get_state({"configurable": {"thread_id": self.thread_id}})

    def still_waiting(self, pause_ids: Iterable[str]) -> list[Interrupt]:
        """These pauses. It is an error if one was decided elsewhere, or dropped for a newer question."""
        waiting = {pause.id: pause for pause in self.snapshot().interrupts}
        if not waiting.keys() >= set(pause_ids):
            ledger = self.ledger()
            raise late_answer(ledger) if ledger.dropped else InputError(say("session.not_waiting"))
        return [waiting[pause_id] for pause_id in pause_ids]

    def ledger(self) -> Ledger:
        return open_ledger(self.agent.ledgers(), self.thread_id)

    def _unfinished_run(self) -> StateSnapshot | None:
        """The run that a new question would drop: one that waits for a person, or that a crash has cut short."""
        snapshot = self.snapshot()
        return snapshot if snapshot.tasks and "run" in snapshot.values else None

    def _run(self, given: Any, watcher: Watcher, cut_short: StateSnapshot | None = None) -> RunResult:
        graph = self.agent.renewed()
        flags = replace(self.agent.options, user=self.user).stored() if self.agent.options else None
        config: RunnableConfig = {
            "configurable": {
                "thread_id": self.thread_id,
                "user_id": self.user,
                "cancel": self.cancel,
                DECIDED_BY: self.by,
            }
        }
        state, pauses = watch(graph, given, config, watcher, flags)

        failure = self.agent.unwritable or write_failure(graph.checkpointer)
        try:
            runs = Runs(self.agent.runs, self.user)
            if cut_short:  # it will never end now, and this is its last report
                report = report_of(graph.parts, cut_short, self.ledger(), dropped=True)
                save_run(graph, cut_short.values | {"report": report}, runs, settings=flags)
            save_run(graph, state, runs, settings=flags)
        except StorageError as error:
            failure = failure or error
        unsaved = say("session.not_saved", why=failure) if failure else None
        return RunResult(state["report"], state["messages"], pauses, unsaved)


def is_unfinished(snapshot: StateSnapshot) -> bool:
    """Did a crash cut the thread's last run short? Not if it has ended, or waits for a person."""
    are_settled = all(task.interrupts or task.result for task in snapshot.tasks)
    return not (are_settled and (snapshot.interrupts or not snapshot.tasks))
