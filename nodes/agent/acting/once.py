"""Start a call with side effects at most once: claim its row in the ledger, run it, and write its outcome there."""

import uuid
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from surefoot.effects.ledger import Row, running_here
from surefoot.nodes.agent.calls.effects import as_recorded, claim_of, end_of
from surefoot.nodes.step import Step
from surefoot.runtime.pauses import TakenOverError, is_pause
from surefoot.runtime.waiting import POLL_SECONDS, CancelError
from surefoot.types.calls import Call

NOT_RECORDED = "Not run: the call could not be recorded, so a resume might repeat it."


async def once(call: Call, start: Callable[[], Awaitable[Call]], step: Step, seconds: float) -> Call:
    """The call with its outcome: from `start`, or from the ledger if it has been started before."""
    ledger = step.ledger
    assert ledger is not None
    claim = uuid.uuid4().hex
    running_here.add(claim)
    try:
        if not step.owner.owners or not await _written(claim_of(call, claim, step), step):
            return call.ended("rejected", NOT_RECORDED)
        row = ledger.rows.get(call.key)
        if row and row.claim == claim:
            return await _run(call, claim, start, step)
    finally:
        running_here.discard(claim)

    if row is None or not ledger.is_owned_by(step.owner.owners):
        raise TakenOverError(ledger.thread_id)
    await _wait_for(row, step, seconds)
    if row.may_start_again:
        return await once(call, start, step, seconds)
    return as_recorded(replace(call, attempts=call.attempts + 1), row)


async def _run(call: Call, claim: str, start: Callable[[], Awaitable[Call]], step: Step) -> Call:
    """If the outcome cannot be written, the row stays open, as after a crash."""
    try:
        ended = await start()
    except Exception as error:
        if is_pause(error) and not isinstance(error, TakenOverError):  # the tool is entered again with the answer
            await _written(end_of(call, claim, "paused"), step)
        raise
    has_started = ended.attempts > call.attempts
    await _written(end_of(ended, claim, str(ended.outcome) if has_started else "transient"), step)
    return ended


async def _written(event: dict[str, Any], step: Step) -> bool:
    assert step.ledger is not None
    try:
        await step.ledger.append(event, blocking=step.wait.blocking)
    except Exception:  # each checkpointer has errors of its own
        return False
    return True


async def _wait_for(row: Row, step: Step, seconds: float) -> None:
    """If this very process is running the call, as when a run is resumed twice, its result is worth waiting for."""
    assert step.ledger is not None
    if not row.is_running_here:
        return
    deadline = step.clock + seconds
    with suppress(CancelError):
        while row.is_running_here and step.clock < deadline:
            await step.wait.sleep(POLL_SECONDS)
    await step.ledger.read(blocking=step.wait.blocking)
