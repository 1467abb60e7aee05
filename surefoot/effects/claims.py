"""Start a call with side effects at most once: claim its row in the ledger, and write its outcome there."""

import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from typing import Self

from surefoot.effects.event_log import Event
from surefoot.effects.ledger import ANY_TOOL, Ledger, Row, running_here, settlement
from surefoot.effects.ownership import Owner
from surefoot.messages import say
from surefoot.runtime.pauses import TakenOverError
from surefoot.runtime.waiting import POLL_SECONDS, CancelError, Waiter
from surefoot.types.calls import Call, Question, question_for
from surefoot.types.report import Signature

FROM_THE_LEDGER = "This is the recorded result of the same call, which had run already. It was not run again."
RECONCILE = "reconcile"  # who has settled a call, if its own service has
_RESULT_FIELDS = (
    "outcome",
    "result",
    "kept",
    "gave",
    "cause",
    "gist",
    "artifact",
    "message_fields",
    "commands",
    "inner",
)


class Claim:
    """One try to get a call's row. Within its `with` block, this process counts as running the call."""

    def __init__(self, call: Call, owner: Owner, wait: Waiter) -> None:
        assert owner.ledger is not None
        self._id = uuid.uuid4().hex
        self._call = call
        self._owner = owner
        self._ledger = owner.ledger
        self._wait = wait

    def __enter__(self) -> Self:
        running_here.add(self._id)
        return self

    def __exit__(self, *error: object) -> None:
        running_here.discard(self._id)

    async def take(self, seconds: float, is_repeated: Callable[[Row], bool]) -> Call | None:
        """None if the call may start now. Otherwise it is returned with its outcome, or as waiting for a yes."""
        call = self._call
        if self._comes_after_an_undo():
            return call.ended("rejected", say("calls.run_was_undone"))
        question = None if call.undoes else self._question()
        if question:
            return call.but(stage="asking", reasons=[*call.approved, question], approved=(), decided=None)
        for earlier in self._rows_with_a_yes_to_try_again(is_repeated):
            if earlier.outcome == "ok":  # that was found out while the person was being asked
                return call.ended("rejected", say("calls.done_after_all"), cause="repeated_action")
            if earlier.is_unknown and call.decided:
                await self._written(settlement(earlier.key, earlier.claim, "try again", call.decided))
        stored = self._ledger.rows.get(call.key)
        if stored and self._ledger.was_moved_on_from(stored):  # so this is a rewind, which gets the stored result
            return as_recorded(call.but(attempts=call.attempts + 1), stored)
        while self._owner.owners and await self._written(self._claim_event()):
            row = self._ledger.rows.get(call.key)
            if row and row.claim == self._id:
                return None
            if row is None or not self._ledger.is_owned_by(self._owner.owners):
                raise TakenOverError(self._ledger.thread_id)
            await self._wait_for(row, seconds)
            if not row.may_start_again:
                return as_recorded(call.but(attempts=call.attempts + 1), row)
        return call.ended("rejected", say("calls.not_recorded"))

    async def end(self, ended: Call) -> None:
        """If the outcome cannot be written, the row stays open, as after a crash."""
        has_started = ended.attempts > self._call.attempts
        await self._written(self._end_event(ended, str(ended.outcome) if has_started else "transient"))

    async def pause(self) -> None:
        """The tool has asked a person, and will be entered again with the answer."""
        await self._written(self._end_event(self._call, "paused"))

    async def adopt(self) -> None:
        """Write down a call that has ended, and that ran without a row."""
        for event in (self._claim_event(), self._end_event(self._call, str(self._call.outcome))):
            await self._ledger.append(event, blocking=self._wait.blocking)

    def _comes_after_an_undo(self) -> bool:
        """As when an undone run is resumed or rewound. A call that failed or is unknown gets its stored result."""
        call, owner, row = self._call, self._owner, self._ledger.rows.get(self._call.key)
        if call.undoes or (row and not row.undo and not row.may_start_again):
            return False
        return any(self._ledger.was_undone(scope, owner.path) for scope in (call.scope, owner.outer_scope))

    def _rows_with_a_yes_to_try_again(self, is_repeated: Callable[[Row], bool]) -> list[Row]:
        """A yes covers one call. Of the unknown calls that the person was asked about, it covers those it repeats."""
        doubts = self._call.doubts if self._call.approved else ()
        shown = [row for key, claim in doubts if (row := self._ledger.rows.get(key)) and row.claim == claim]
        return [row for row in shown if row.key == self._call.key or is_repeated(row)]

    def _question(self) -> Question | None:
        """What the guard could not know when it admitted the call, if the run has been resumed since."""
        call, row = self._call, self._ledger.rows.get(self._call.key)
        if row and row.state == "not done" and call.approved and row.decided == call.decided:
            return question_for(say("asks.yes_was_used"))
        if row is None and not call.approved and any(each.call["tool"] == ANY_TOOL for each in self._ledger.unknown()):
            return question_for(say("asks.gap"))
        return None

    def _claim_event(self) -> Event:
        call, owner = self._call, self._owner
        asked: Event = {"id": call.id, "tool": call.tool, "args": call.args}
        if call.undoes:
            asked["undoes"] = call.undoes
        where = {**owner.where(call.scope), "scope": call.scope, "owners": owner.owners}
        decision = {"decided": call.decided, "unedited_key": call.unedited_key}
        return {"type": "claim", "id": self._id, "key": call.key, "call": asked, **decision, **where}

    def _end_event(self, call: Call, state: str) -> Event:
        result = {name: value for name, value in call.stored().items() if name in _RESULT_FIELDS}
        return {"type": "end", "key": call.key, "claim": self._id, "state": state, "call": result}

    async def _written(self, event: Event) -> bool:
        try:
            await self._ledger.append(event, blocking=self._wait.blocking)
        except Exception:  # each checkpointer has errors of its own
            return False
        return True

    async def _wait_for(self, row: Row, seconds: float) -> None:
        """If this very process is running the call, as when a run is resumed twice, its result is worth waiting for."""
        if not row.is_running_here:
            return
        deadline = time.monotonic() + seconds
        with suppress(CancelError):
            while row.is_running_here and time.monotonic() < deadline:
                await self._wait.sleep(POLL_SECONDS)
        await self._ledger.read(blocking=self._wait.blocking)


def in_flight() -> str:
    """The result of a call that a crash has cut short."""
    return say("calls.in_flight", when=say("calls.when.interrupted"))


def as_recorded(call: Call, row: Row) -> Call:
    """The call, with the outcome that its row holds, and as it really ran: a hook may have changed it since."""
    call = call.but(key=row.key, tool=row.call["tool"], args=row.call["args"], undoes=row.call.get("undoes"))
    match row.state:
        case "started" | "paused":
            return call.ended("unknown", in_flight())
        case "done" | "not done" if row.settled:
            return as_settled(call, row.state == "done", row.settled)
        case "try again":
            return call.ended("unknown", row.call.get("result") or in_flight())
    result = {name: value for name, value in row.call.items() if name in _RESULT_FIELDS}
    return call.but(stage="back", said=None, notes=[*call.notes, FROM_THE_LEDGER], **result)


def as_settled(call: Call, done: bool, settled: Signature) -> Call:
    """The call, once a person or its service has found out whether it took effect."""
    who = say("calls.the_service") if settled["by"] == RECONCILE else say("calls.a_person")
    if done:
        return call.ended("ok", say("calls.settled_as_done", who=who), settled=settled, cause="")
    return call.ended("error", say("calls.settled_as_not_done", who=who), settled=settled)


def with_outcome(call: Call, ledger: Ledger | None) -> Call:
    """A call that was sent to `act` may have ended since the last checkpoint. Then its row says how."""
    row = ledger.rows.get(call.key) if ledger else None
    if call.stage != "sent" or row is None:
        return call
    return as_recorded(call.but(attempts=call.attempts + 1), row).but(notes=call.notes)
