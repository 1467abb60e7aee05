"""Which threads are old, and why one must stay all the same."""

from datetime import datetime

from langgraph.checkpoint.base import CheckpointTuple

from surefoot.errors import InputError
from surefoot.runtime.locks import ThreadBusyError, locked
from surefoot.runtime.private import stored_pauses
from surefoot.stores.effects import open_ledger
from surefoot.stores.threads import Threads


def latest_checkpoint(threads: Threads, thread_id: str) -> CheckpointTuple | None:
    """None if only the thread's ledger is here, by `ledger=`. The thread may then be in use elsewhere."""
    return threads.get_tuple({"configurable": {"thread_id": thread_id, "checkpoint_ns": ""}})


def is_older(saved: CheckpointTuple | None, moment: datetime) -> bool:
    return saved is not None and datetime.fromisoformat(saved.checkpoint["ts"]) < moment


def why_it_stays(threads: Threads, thread_id: str, moment: datetime | None = None) -> str | None:
    """The id of the reason, or None if it may go. With a `moment`, what a person did by hand since then counts too."""
    saved = latest_checkpoint(threads, thread_id)
    state = saved.checkpoint["channel_values"] if saved else {}
    report = state.get("report")
    if (saved and stored_pauses(saved)) or (isinstance(report, dict) and report.get("status") == "waiting"):
        return "waits"
    try:
        ledger = open_ledger(threads, thread_id)
    except InputError:  # it is kept elsewhere, or a later release wrote it
        return "no_ledger"
    if ledger.unknown():
        return "unknown"
    if ledger.inbox.messages[ledger.inbox.read :]:
        return "unread"
    if not ledger.log.length and "run_counters" not in state and "step_records" not in _channels_of(saved):
        return "foreign"
    signed = [*(row.settled for row in ledger.settled), *(row.decided for row in ledger.undos)]
    if moment and any(each and each["at"] and datetime.fromisoformat(each["at"]) >= moment for each in signed):
        return "in_use"
    return None


def delete_if_old(threads: Threads, thread_id: str, moment: datetime) -> str | None:
    """Look again while no run can start, as the person may have taken long to say yes. Gives why it stays, if so."""
    try:
        with locked(threads, thread_id):
            is_old = is_older(latest_checkpoint(threads, thread_id), moment)
            why = why_it_stays(threads, thread_id, moment) if is_old else "in_use"
            if why is None:
                threads.delete_thread(thread_id)
            return why
    except ThreadBusyError:
        return "in_use"


def _channels_of(saved: CheckpointTuple | None) -> list[str]:
    return list(saved.checkpoint["channel_versions"]) if saved else []
