"""Ask, decide, go on after a crash, and save the run. The command line and the page both do these here."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

from langchain_core.messages import BaseMessage, HumanMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, Interrupt, StateSnapshot

from surefoot.assembly import agent_arguments
from surefoot.attachments import keeping
from surefoot.attachments.agents import AgentsByThread
from surefoot.effects.ledger import Ledger
from surefoot.effects.record import call_of
from surefoot.errors import InputError, StorageError, UnwritableError
from surefoot.graphs.agent import build_agent
from surefoot.graphs.compiled import AgentGraph, late_answer
from surefoot.graphs.undoing import undo
from surefoot.messages import Phrase, say
from surefoot.nodes.agent.calls.handoffs import STEERED
from surefoot.nodes.agent.calls.history import DONE_BEFORE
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
from surefoot.text.strings import call_text, check_name, checked_question
from surefoot.types.decisions import DECIDED_BY, resume_value, unclear
from surefoot.types.report import Effect, Report

T = TypeVar("T")
AGAIN = "again"  # in the `response_metadata` of a question: the ids of the earlier ones that it asks again


@dataclass
class StoredAgent:
    """An agent, with the places where its threads and runs are kept. All its sessions share it."""

    graph: AgentGraph
    runs: BaseStore
    options: Options | None = None  # if it was built from flags
    docs: Retriever | None = None
    unwritable: StorageError | None = None  # why memory stands in for a file
    by_thread: AgentsByThread = field(default_factory=AgentsByThread)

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
    notice: str | None = None


Work = Callable[[Watcher], RunResult]  # one of a session's methods, which lacks only its watcher


class Session:
    """One user's work on one thread. Setting `cancel` stops the run that is under way, which still reports."""

    def __init__(self, agent: StoredAgent, thread_id: str, user: str, by: str | None = None) -> None:
        """Decisions are put on record as made `by` that person, whatever name they bring."""
        self.agent, self.thread_id, self.user, self.by = agent, checked_thread(thread_id), user, by
        self.cancel = threading.Event()
        self.configurable: dict[str, Any] = {}  # more for the config of its runs

    def ask(self, question: str, watcher: Watcher, attachments: Sequence[str] = ()) -> RunResult:
        return self.start([self.with_attachments(HumanMessage(checked_question(question)), attachments)], watcher)

    def start(self, messages: Sequence[BaseMessage], watcher: Watcher) -> RunResult:
        """Start a run with these messages, of which the last is the question."""
        return self._run({"messages": list(messages)}, watcher, cut_short=self.unfinished_run())

    def attach(self, name: str, data: bytes) -> keeping.Attachment:
        """Store a file, which a question can then bring."""
        return keeping.keep(self.agent.ledgers(), self.thread_id, name, data)

    def with_attachments(self, question: HumanMessage, ids: Sequence[str]) -> HumanMessage:
        return keeping.with_attachments(question, ids, self.agent.ledgers(), self.thread_id)

    def report_again(self, question: BaseMessage, watcher: Watcher) -> RunResult:
        """How an earlier question of the thread was answered."""
        runs = Runs(self.agent.runs, self.user, self.agent.ledgers)
        report, _ = runs.endings(self.thread_id).get(question.id, (None, None))
        if report is None:
            raise InputError(say("session.answered_before"))
        return RunResult(runs.get(report["run_id"]).report, self.snapshot().values["messages"], ())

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

    def unfinished_run(self) -> StateSnapshot | None:
        """The run that a new question would drop: one that waits for a person, or that a crash has cut short."""
        snapshot = self.snapshot()
        return snapshot if snapshot.tasks and "run" in snapshot.values else None

    def _run(self, given: Any, watcher: Watcher, cut_short: StateSnapshot | None = None) -> RunResult:
        new = given["messages"] if isinstance(given, dict) else []
        gone = {each.id for each in new if each.type == "remove"}
        messages = [*(each for each in self.snapshot().values.get("messages", ()) if each.id not in gone), *new]
        if new and new[-1].response_metadata.get(AGAIN):
            watcher.branched([each for each in messages if each.type != "remove"])
        graph = self.agent.by_thread.get(self.agent.renewed(), self.thread_id, keeping.documents_in(messages))
        flags = replace(self.agent.options, user=self.user).stored() if self.agent.options else None
        config: RunnableConfig = {
            "configurable": {
                "thread_id": self.thread_id,
                "user_id": self.user,
                "cancel": self.cancel,
                DECIDED_BY: self.by,
                DONE_BEFORE: self._done_before(messages),
                **self.configurable,
            }
        }
        try:
            state, pauses = watch(graph, given, config, watcher, flags)
        except UnwritableError as error:
            return self._as_far_as_it_came(graph, error)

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

    def _done_before(self, messages: Sequence[BaseMessage]) -> list[Any]:
        """The changes of the questions that the latest one asks again."""
        questions = (
            each for each in reversed(messages) if each.type == "human" and STEERED not in each.response_metadata
        )
        earlier = next((each.response_metadata.get(AGAIN) for each in questions), None)
        if not earlier:
            return []
        asked = {call["id"]: call["args"] for each in messages for call in getattr(each, "tool_calls", ())}
        done = []
        for row in (row for row in self.ledger().tries_of(earlier) if row.outcome):
            done.append(call := call_of(row))
            if (unedited := asked.get(row.call["id"], call.args)) != call.args:  # the model will ask for that again
                done.append(
                    call.but(args=unedited, result=f"It ran as {call_text(call.tool, call.args)}: {call.result}")
                )
        return [call.stored() for call in done]

    def _as_far_as_it_came(self, graph: AgentGraph, error: UnwritableError) -> RunResult:
        """The report of a run that a full disk has ended. It can go on once there is room."""
        snapshot = self.unfinished_run()
        if snapshot is None:
            raise error
        report = report_of(graph.parts, snapshot, self.ledger(), dropped=True)
        return RunResult(report, snapshot.values["messages"], (), say("session.not_saved", why=error))


def is_unfinished(snapshot: StateSnapshot) -> bool:
    """Did a crash cut the thread's last run short? Not if it has ended, or waits for a person."""
    are_settled = all(task.interrupts or task.result for task in snapshot.tasks)
    return not (are_settled and (snapshot.interrupts or not snapshot.tasks))
