"""The ledger: one row for each call with side effects on a thread. It is what keeps such a call from running twice.

The rows are worked out from a log of events. `_apply` holds the rules, such as when a claim fails. Every process
applies the same events in the same order, so all agree on who got a row.
"""

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

from surefoot.effects.event_log import Event, EventLog
from surefoot.effects.inbox import Inbox
from surefoot.messages import say
from surefoot.runtime.memo import LONG, Latest
from surefoot.types.report import Outcome, Signature

Settlement = Literal["done", "not done", "try again"]
Owners = Mapping[str, str]  # a run's place in the thread, and those of the runs around it: who owns each

BRANCH = "|send-"  # in a scope: after the id of its message, this numbers the tasks that a handoff has sent out
ANY_TOOL = "*"  # the tool of the row that stands for rows that were lost
_MAY_START_AGAIN = ("transient", "paused", "not done", "try again")
_OUTCOMES: dict[str, Outcome] = {
    "ok": "ok",
    "done": "ok",
    "error": "error",
    "not done": "error",
    "started": "unknown",
    "unknown": "unknown",
    "try again": "unknown",
}
running_here: set[str] = set()  # the claims whose calls this process is running now


@dataclass
class Row:
    """One try of one call."""

    key: str
    claim: str  # the id of the event that claimed it
    call: dict[str, Any]  # `id`, `tool` and `args`; once it has ended, its outcome and result too
    run: str  # its scope: the id of the message that the outermost agent started from
    path: str  # the nodes that the agent runs inside, if any
    state: str = "started"  # then "paused", an outcome, or a settlement
    is_reported: bool = False  # a run that has ended told its model and its user
    decided: Signature | None = None  # the yes that it was started with
    settled: Signature | None = None
    tries_when_settled: int = 0  # how many the ledger had by then
    place: str = ""  # with `step`, this tells a parent's parallel nodes from earlier runs
    step: str = ""
    number: int = 0  # its place among all tries and undos
    undo: "Row | None" = None  # the latest try to reverse it

    @property
    def tool(self) -> str:
        """Of an undo, the tool whose call it reverses."""
        return str(self.call.get("undoes", self.call)["tool"])

    @property
    def is_running_here(self) -> bool:
        return self.state == "started" and self.claim in running_here

    @property
    def is_unknown(self) -> bool:
        """A call that another process is still running counts too: from here, it cannot be told from a dead one."""
        return self.state in ("started", "unknown") and not self.is_running_here

    @property
    def is_settled(self) -> bool:
        return self.state in get_args(Settlement)

    @property
    def outcome(self) -> Outcome | None:
        """What came of this try, as a report says it. None while it runs, and if it did not start."""
        return None if self.is_running_here else _OUTCOMES.get(self.state)

    @property
    def may_start_again(self) -> bool:
        return self.state in _MAY_START_AGAIN


class Ledger:
    """One thread's rows, as of the last read or write."""

    def __init__(self, checkpointer: Any, thread_id: str) -> None:
        self.checkpointer = checkpointer
        self.thread_id = thread_id
        self.rows: dict[str, Row] = {}  # by its key, the latest try of each call
        self.tries: list[Row] = []  # all of them, oldest first
        self.undos: list[Row] = []  # apart from those, the tries to reverse one
        self._undone: set[tuple[str, str]] = set()  # the scope and the path of each run that has such a try
        self.settled: list[Row] = []  # those that a person or a service has settled
        self.waiting: dict[str, Event] = {}  # by their ids, the calls that a person has been asked about
        self.dropped: list[Event] = []  # those that a new question has dropped, until the next decision
        self.owners: dict[str, str] = {}  # by place; empty where the owner left before its run had ended
        self._tries_by_key: dict[str, list[Row]] = {}
        self._tries_by_request: dict[str, list[Row]] = {}  # by the key of what the model asked for, before any edit
        self._by_question: dict[str, list[Row]] = {}  # by the id of the message that their run started from
        self._unsettled: dict[str, Row] = {}
        self._unreported: dict[int, Row] = {}  # by their numbers
        self.inbox = Inbox()
        self.log = EventLog(checkpointer, thread_id, self._apply)
        self.read = self.log.read
        self.append = self.log.append

    def tries_of(self, runs: Collection[str | None]) -> list[Row]:
        """Those of the runs that started from these messages."""
        return [row for row in list(self.tries) if row.run in runs]

    def rows_of(self, run: str) -> list[Row]:
        """The latest try of each of a run's calls and undos."""
        return [
            row for row in self._by_question.get(message_of(run), ()) if row.run == run and self.rows[row.key] is row
        ]

    def unreported_or_of(self, questions: Collection[str | None], keys: Collection[str]) -> list[Row]:
        """The tries and undos that no run has reported, and the latest ones for these questions or with these keys."""
        wanted = [row for question in questions for row in self._by_question.get(question or "", ())]
        wanted += [row for key in keys for row in self._tries_by_key.get(key, ())]
        rows = {row.number: row for row in wanted if self.rows[row.key] is row} | self._unreported
        return sorted(rows.values(), key=lambda row: ("undoes" in row.call, row.number))

    def tries_for(self, run: str, keys: Collection[str | None]) -> list[Row]:
        """The tries of this run and those with these keys, oldest first."""
        rows = [row for row in self._by_question.get(message_of(run), ()) if row.run == run]
        rows += [row for key in keys for row in self._tries_by_key.get(key or "", ()) if row.run != run]
        return sorted((row for row in rows if "undoes" not in row.call), key=lambda row: row.number)

    def done_for(self, key: str) -> list[Row]:
        """What has succeeded when the model asked for the call with this key, whether or not a person edited it."""
        return [row for row in self._tries_by_request.get(key, ()) if row.outcome == "ok"]

    def unknown(self) -> list[Row]:
        """The open rows, oldest first."""
        return [row for row in list(self._unsettled.values()) if row.is_unknown]

    def was_moved_on_from(self, row: Row) -> bool:
        """Has its run called the tool again since the row was settled? That call may have done the job."""
        later = self.tries[row.tries_when_settled :] if row.state == "not done" else []
        return any((other.run, other.call["tool"]) == (row.run, row.call["tool"]) for other in later)

    def was_undone(self, scope: str | None, path: str) -> bool:
        """Has a rollback or a person begun to reverse this run? It may then start no further side effect."""
        return any(scope == undone and path.startswith(around) for undone, around in list(self._undone))

    def is_owned_by(self, owners: Owners) -> bool:
        return all(self.owners.get(place) == owner for place, owner in owners.items())

    def was_left(self, place: str) -> bool:
        """Was the latest run there dropped, by a cancel or by the reader of its stream?"""
        return self.owners.get(place) == ""

    def _apply(self, event: Event) -> None:
        """An event that the rules do not allow changes nothing."""
        self.inbox.apply(event)
        row = self.rows.get(event.get("key", ""))
        match event["type"]:
            case "own" if self.is_owned_by(event["around"]):
                self.owners[event["place"]] = event["owner"]
            case "leave" if self.is_owned_by({event["place"]: event["owner"]}):
                self.owners[event["place"]] = ""
            case "claim" if self.is_owned_by(event["owners"]) and (row is None or row.may_start_again):
                row = Row(event["key"], event["id"], event["call"], event["run"], event["path"])
                row.decided, row.place, row.step = event.get("decided"), event.get("place", ""), event.get("step", "")
                self.rows[row.key] = self._unsettled[row.key] = row
                self._list(row, event)
                self._tries_by_key.setdefault(row.key, []).append(row)
                self._tries_by_request.setdefault(event.get("unedited_key") or row.key, []).append(row)
            case "end" if row and row.claim == event["claim"]:
                row.call = row.call | event["call"]
                row.settled = None
                self._move(row, event["state"])
            case "settle" if row and row.claim == event["claim"] and row.key in self._unsettled:
                row.settled = event.get("settled", {"by": None, "at": ""})  # the first release of the ledger kept none
                row.tries_when_settled = len(self.tries)
                self.settled.append(row)
                self._move(row, event["state"])
            case "gap" if event["id"] not in self.rows:
                lost = {"id": "", "tool": ANY_TOOL, "args": {}, "result": str(say("calls.gap"))}
                row = Row(event["id"], event["id"], lost, run="", path="", state="unknown")
                self.rows[row.key] = self._unsettled[row.key] = row
            case "ask":
                self.waiting |= {call["id"]: call for call in event["calls"]}
            case "decide" | "drop":
                for call in event["calls"]:
                    self.waiting.pop(call["id"], None)
                self.dropped = event["calls"] if event["type"] == "drop" else []
            case "report":
                for key in (*event["keys"], *event.get("lost", ())):
                    for each in self._tries_by_key.get(key, ()):
                        self._mark(each, is_reported=key in event["keys"])

    def _mark(self, row: Row, *, is_reported: bool) -> None:
        row.is_reported = is_reported
        if is_reported:
            self._unreported.pop(row.number, None)
        else:
            self._unreported[row.number] = row

    def _list(self, row: Row, claim: Event) -> None:
        row.number = len(self.tries) + len(self.undos)
        self._mark(row, is_reported=False)
        self._by_question.setdefault(message_of(row.run), []).append(row)
        if "undoes" not in row.call:
            self.tries.append(row)
            return
        self.undos.append(row)
        self._undone.add((claim["scope"], row.path))
        if row.call["undoes"]["key"] in self.rows:
            self.rows[row.call["undoes"]["key"]].undo = row

    def _move(self, row: Row, state: str) -> None:
        row.state = state
        self._mark(row, is_reported=False)
        if state == "unknown":
            self._unsettled[row.key] = row
        else:
            self._unsettled.pop(row.key, None)


async def ledger_of(checkpointer: Any, thread_id: str, *, blocking: bool) -> Ledger:
    """A thread's ledger, to be read on. Surefoot's own checkpointers remember a long one, so it is not read again."""
    remembered = getattr(checkpointer, "ledgers", None)
    if not isinstance(remembered, Latest):
        return Ledger(checkpointer, thread_id)
    ledger: Ledger | None = remembered.get(thread_id)
    if ledger and ledger.log.length >= LONG and await ledger.log.is_still_stored(blocking=blocking):
        await ledger.read(blocking=blocking)
    else:
        ledger = Ledger(checkpointer, thread_id)
    remembered.put(thread_id, ledger)
    return ledger


def message_of(scope: str) -> str:
    """The id of the message that runs with this scope started from."""
    return scope.partition(BRANCH)[0]


def expected_length(state: Mapping[str, Any]) -> int:
    """How many events the thread's state knows its ledger to have held. Since format 2, each run has written one."""
    run = state.get("run")
    if not isinstance(run, dict) or "format" not in run:
        return 0
    return int(run.get("ledger_length", run["format"] > 1))


def settlement(key: str, claim: str, state: Settlement, settled: Signature) -> Event:
    """It names the try that the person saw, so it never settles a later one."""
    return {"type": "settle", "key": key, "claim": claim, "state": state, "settled": settled}
