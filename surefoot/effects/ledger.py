"""The ledger: one row for each call with side effects on a thread. It is what keeps such a call from running twice.

The rows are worked out from a log of events. `_apply` holds the rules, such as when a claim fails. Every process
applies the same events in the same order, so all agree on who got a row.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal, get_args

from langgraph.checkpoint.base import BaseCheckpointSaver
from typing_extensions import TypedDict

from surefoot.effects.event_log import Event, EventLog
from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.runtime.waiting import run_blocking

Settlement = Literal["done", "not done", "try again"]
Owners = Mapping[str, str]  # a run's place in the thread, and those of the runs around it: who owns each

_MAY_START_AGAIN = ("transient", "paused", "not done", "try again")
running_here: set[str] = set()  # the claims whose calls this process is running now


@dataclass
class Row:
    """The latest try of one call."""

    key: str
    claim: str  # the id of the event that claimed it
    call: dict[str, Any]  # `id`, `tool` and `args`; once it has ended, its outcome and result too
    run: str  # the id of the message that the outermost agent started from
    path: str  # the nodes that the agent runs inside, if any
    state: str = "started"  # then "paused", an outcome, or a settlement
    is_reported: bool = False  # a run that has ended told its model and its user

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
    def may_start_again(self) -> bool:
        return self.state in _MAY_START_AGAIN


class Ledger:
    """One thread's rows, as of the last read or write."""

    def __init__(self, checkpointer: Any, thread_id: str) -> None:
        self.checkpointer = checkpointer
        self.thread_id = thread_id
        self.rows: dict[str, Row] = {}
        self.owners: dict[str, str] = {}  # by place; empty where the owner left before its run had ended
        self._unsettled: dict[str, Row] = {}
        log = EventLog(checkpointer, thread_id, self._apply)
        self.read = log.read
        self.append = log.append

    def unknown(self) -> list[Row]:
        """The open rows, oldest first."""
        return [row for row in list(self._unsettled.values()) if row.is_unknown]

    def is_owned_by(self, owners: Owners) -> bool:
        return all(self.owners.get(place) == owner for place, owner in owners.items())

    def was_left(self, place: str) -> bool:
        """Was the latest run there dropped, by a cancel or by the reader of its stream?"""
        return self.owners.get(place) == ""

    def _apply(self, event: Event) -> None:
        """An event that the rules do not allow changes nothing."""
        row = self.rows.get(event.get("key", ""))
        match event["type"]:
            case "own" if self.is_owned_by(event["around"]):
                self.owners[event["place"]] = event["owner"]
            case "leave" if self.is_owned_by({event["place"]: event["owner"]}):
                self.owners[event["place"]] = ""
            case "claim" if self.is_owned_by(event["owners"]) and (row is None or row.may_start_again):
                row = Row(event["key"], event["id"], event["call"], event["run"], event["path"])
                self.rows[row.key] = self._unsettled[row.key] = row
            case "end" if row and row.claim == event["claim"]:
                row.call = row.call | event["call"]
                self._move(row, event["state"])
            case "settle" if row and row.claim == event["claim"] and row.key in self._unsettled:
                self._move(row, event["state"])
            case "report":
                for key in self.rows.keys() & event["keys"]:
                    self.rows[key].is_reported = True

    def _move(self, row: Row, state: str) -> None:
        row.state = state
        row.is_reported = False
        if state == "unknown":
            self._unsettled[row.key] = row
        else:
            self._unsettled.pop(row.key, None)


def settlement(key: str, claim: str, state: Settlement) -> Event:
    """It names the try that the person saw, so it never settles a later one."""
    return {"type": "settle", "key": key, "claim": claim, "state": state}


class UnknownCall(TypedDict):
    """A call that may or may not have taken effect."""

    id: str  # its idempotency key
    tool: str
    args: dict[str, Any]
    result: str


def unknown_calls(checkpointer: BaseCheckpointSaver[Any], thread_id: str) -> list[UnknownCall]:
    """List a thread's calls whose outcome is unknown. Until each is settled, its tool needs a yes on that thread.

    Args:
        checkpointer: The one that keeps the thread. For a subgraph, that is the parent's.
        thread_id: The thread.
    """
    return [
        UnknownCall(id=row.key, tool=row.call["tool"], args=row.call["args"], result=row.call.get("result", ""))
        for row in _opened(checkpointer, thread_id).unknown()
    ]


def settle(checkpointer: BaseCheckpointSaver[Any], thread_id: str, call_id: str, *, done: bool) -> None:
    """Record what a person has found out about an unknown call. The model learns it with the next question.

    Args:
        checkpointer: The one that keeps the thread.
        thread_id: The thread.
        call_id: An `id` from `unknown_calls`, or the start of one.
        done: Whether the call took effect.
    """
    if not isinstance(done, bool):
        raise InputError(f"done must be True or False, not {done!r}.")
    ledger = _opened(checkpointer, thread_id)
    rows = [row for row in ledger.unknown() if call_id and row.key.startswith(call_id)]
    if len(rows) != 1:
        choices = ", ".join(row.key for row in ledger.unknown()) or "none"
        raise InputError(say("setup.no_unknown_call", call=call_id, thread=thread_id, choices=choices))
    event = settlement(rows[0].key, rows[0].claim, "done" if done else "not done")
    run_blocking(ledger.append(event, blocking=True))


def _opened(checkpointer: object, thread_id: str) -> Ledger:
    if not isinstance(checkpointer, BaseCheckpointSaver):
        raise InputError("Pass the checkpointer that keeps the thread, such as open_threads() or agent.checkpointer.")
    ledger = Ledger(checkpointer, str(thread_id))
    run_blocking(ledger.read(blocking=True))
    return ledger
