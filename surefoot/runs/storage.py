"""Open what is stored, for commands that only look or delete: where there is nothing, they create nothing."""

from collections.abc import Callable, Mapping
from typing import Any

from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore

from surefoot import settings
from surefoot.effects.record import receipt_of
from surefoot.errors import InputError, StorageError, UnwritableError
from surefoot.messages import say
from surefoot.runtime.locks import locked
from surefoot.runtime.private import stored_pauses
from surefoot.stores.effects import open_ledger, settle, unknown_calls
from surefoot.stores.items import DEFAULT_USER
from surefoot.stores.opening import open_store, open_threads
from surefoot.stores.threads import Threads
from surefoot.text.strings import check_name
from surefoot.types.approvals import actions_in
from surefoot.types.report import Effect


def checked_thread(thread_id: str) -> str:
    return check_name(say("session.thread_name"), thread_id)


def write_failure(threads: object) -> UnwritableError | None:
    """Why a checkpointer that was opened with `keep_going` has stopped writing, if it has."""
    return threads.failure if isinstance(threads, Threads) else None


def existing_store(name: str) -> BaseStore:
    return open_store(name=name) if _exists(name) else InMemoryStore()


def threads_holding(thread_id: str) -> Threads:
    config: Any = {"configurable": {"thread_id": checked_thread(thread_id)}}
    if not _exists("threads") or (threads := open_threads()).get_tuple(config) is None:
        raise InputError(say("session.no_thread", thread=thread_id))
    return threads


def ledgers_holding(thread_id: str) -> Threads:
    """With `ledger=open_threads()`, a thread's ledger is here though the thread is not."""
    if _exists("threads") and checked_thread(thread_id) in open_threads().thread_ids():
        return open_threads()
    return threads_holding(thread_id)


def list_threads() -> list[dict[str, Any]]:
    return thread_rows(open_threads()) if _exists("threads") else []


def thread_rows(threads: BaseCheckpointSaver[Any], wanted: Callable[[str], bool] = bool) -> list[dict[str, Any]]:
    """The newest first. A checkpointer of another make can only be asked for all its checkpoints."""
    if isinstance(threads, Threads):
        ids = set(threads.thread_ids())
    else:
        ids = {str(saved.config["configurable"]["thread_id"]) for saved in threads.list(None)}
    rows = []
    for thread_id in filter(wanted, ids):
        if saved := threads.get_tuple({"configurable": {"thread_id": thread_id}}):
            report = saved.checkpoint["channel_values"].get("report") or {"status": "unfinished", "answer": ""}
            about = {"status": report["status"], "answer": report["answer"]}
            rows.append({"id": thread_id, "updated_at": saved.checkpoint["ts"], **about})
    return sorted(rows, key=lambda row: row["updated_at"], reverse=True)


def read_thread(thread_id: str) -> dict[str, Any]:
    from surefoot.graphs.agent import build_agent

    graph = build_agent(None, [], checkpointer=threads_holding(thread_id))
    return dict(graph.get_state({"configurable": {"thread_id": thread_id}}).values)


def thread_effects(thread_id: str) -> list[Effect]:
    """The receipt of the whole thread, as it stands now."""
    return receipt_of(open_ledger(ledgers_holding(thread_id), thread_id).tries)


def list_unknown(thread_id: str | None) -> list[dict[str, Any]]:
    """The unknown calls of one thread, or of all."""
    if thread_id is None and not _exists("threads"):
        return []
    threads = open_threads() if thread_id is None else ledgers_holding(thread_id)
    names = threads.thread_ids() if thread_id is None else [thread_id]
    return [{"thread_id": name, **call} for name in names for call in unknown_calls(threads, name)]


def list_waiting() -> list[dict[str, Any]]:
    """All that waits for a person, on the threads of every user: approvals, tools' questions and unknown calls."""
    if not _exists("threads"):
        return []
    threads, found = open_threads(), []
    for thread_id in sorted(threads.thread_ids()):
        saved = threads.get_tuple({"configurable": {"thread_id": thread_id}})
        metadata: Mapping[str, Any] = saved.metadata if saved else {}
        about = {"thread_id": thread_id, "user": metadata.get("user_id", DEFAULT_USER)}
        for pause in stored_pauses(saved) if saved else ():
            found += [about | entry for entry in _asked_by(pause)]
        found += [{**about, "kind": "unknown", **call} for call in unknown_calls(threads, thread_id)]
    return found


def _asked_by(pause: Any) -> list[dict[str, Any]]:
    actions = actions_in(pause.value)
    if not actions:
        return [{"kind": "question", "id": pause.id, "question": pause.value}]
    return [
        {"kind": "approval", "id": pause.id, "tool": each["name"], "args": each["args"], "why": each.get("description")}
        for each in actions
    ]


def settle_call(threads: BaseCheckpointSaver[Any], thread_id: str, call_id: str, *, done: bool, by: str | None) -> None:
    """Refused while the thread is busy, since the call may then still be running."""
    with locked(threads, thread_id):
        try:
            settle(threads, thread_id, call_id, done=done, by=by)
        except StorageError as error:
            raise write_failure(threads) or error from None


def delete_thread(threads: BaseCheckpointSaver[Any], thread_id: str) -> None:
    with locked(threads, thread_id):
        threads.delete_thread(thread_id)


def _exists(name: str) -> bool:
    return bool(settings.database_url()) or (settings.home() / f"{name}.db").exists()
