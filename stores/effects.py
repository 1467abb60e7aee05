"""For a person: list the calls of a thread whose outcome is unknown, and settle them."""

from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from typing_extensions import TypedDict

from surefoot.effects.ledger import Ledger, expected_length, ledger_of, settlement
from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.runtime.waiting import run_blocking
from surefoot.stores.upgrades import upgrade_ledger
from surefoot.types.decisions import checked_person
from surefoot.types.report import signature


class UnknownCall(TypedDict):
    """A call that may or may not have taken effect."""

    id: str  # its idempotency key
    tool: str
    args: dict[str, Any]
    result: str


def unknown_calls(checkpointer: BaseCheckpointSaver[Any], thread_id: str) -> list[UnknownCall]:
    """List a thread's calls whose outcome is unknown. Until each is settled, its tool needs a yes on that thread.

    Args:
        checkpointer: The one that keeps the ledger: that of `ledger=`, or else the thread's own.
        thread_id: The thread.
    """
    return [
        UnknownCall(id=row.key, tool=row.call["tool"], args=row.call["args"], result=row.call.get("result", ""))
        for row in open_ledger(checkpointer, thread_id).unknown()
    ]


def settle(
    checkpointer: BaseCheckpointSaver[Any], thread_id: str, call_id: str, *, done: bool, by: str | None = None
) -> None:
    """Record what a person has found out about an unknown call. The model learns it with the next question.

    Args:
        checkpointer: The one that keeps the thread's ledger.
        thread_id: The thread.
        call_id: An `id` from `unknown_calls`, or the start of one.
        done: Whether the call took effect.
        by: Who has found that out. The receipt names them, with the time.
    """
    if not isinstance(done, bool):
        raise InputError(f"done must be True or False, not {done!r}.")
    ledger = open_ledger(checkpointer, thread_id)
    rows = [row for row in ledger.unknown() if call_id and row.key.startswith(call_id)]
    if len(rows) != 1:
        choices = ", ".join(row.key for row in ledger.unknown()) or "none"
        raise InputError(say("setup.no_unknown_call", call=call_id, thread=thread_id, choices=choices))
    signed = signature(None if by is None else checked_person(by))
    event = settlement(rows[0].key, rows[0].claim, "done" if done else "not done", signed)
    run_blocking(ledger.append(event, blocking=True))


def open_ledger(checkpointer: object, thread_id: str) -> Ledger:
    """A thread's ledger, read to its end."""
    if not isinstance(checkpointer, BaseCheckpointSaver):
        raise InputError("Pass the checkpointer that keeps the thread, such as open_threads() or agent.checkpointer.")
    ledger = run_blocking(ledger_of(checkpointer, str(thread_id), blocking=True))
    saved = checkpointer.get_tuple({"configurable": {"thread_id": ledger.thread_id}})
    state = saved.checkpoint["channel_values"] if saved else {}
    run_blocking(ledger.read(blocking=True))
    if not ledger.log.length and isinstance(state.get("run"), dict) and state["run"].get("ledger_is_apart"):
        raise InputError(say("ledger.elsewhere", thread=ledger.thread_id))
    run_blocking(ledger.log.expect(expected_length(state), blocking=True))
    upgrade_ledger(ledger, state)
    return ledger
