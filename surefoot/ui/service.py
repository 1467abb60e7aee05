"""One agent, many users: each has their own threads, runs and facts."""

import hashlib
import threading
import uuid
from typing import Any

from langgraph.types import StateSnapshot

from surefoot.errors import InputError
from surefoot.messages import Language, say
from surefoot.runs.storage import checked_thread, thread_rows
from surefoot.runtime.locks import ThreadBusyError
from surefoot.session import Session, StoredAgent, Work
from surefoot.settings import environment
from surefoot.stores.effects import unknown_calls
from surefoot.stores.items import DEFAULT_USER
from surefoot.stores.runs import Runs
from surefoot.text.strings import one_line, well_formed
from surefoot.ui import titles
from surefoot.ui.live import LiveRun

LOCAL_USER = DEFAULT_USER  # holds the token that is made at the start, and shares the command line's threads
MAX_RUNS_AT_ONCE = 200
SECONDS_TO_REPORT = 10  # for a run that is cancelled because the server stops
_USERS_THREADS = "user~"


class NotFoundError(InputError):
    pass


class Service:
    def __init__(self, agent: StoredAgent, language: Language | None = None, on_disconnect: str | None = None) -> None:
        self.on_disconnect = (on_disconnect or environment().get("SUREFOOT_ON_DISCONNECT", "continue")).lower()
        if self.on_disconnect not in ("continue", "cancel"):
            raise InputError(say("server.bad_on_disconnect"))
        self._changes: dict[str, str] = {}
        self.agent = agent
        self.language = language  # of the page, until its reader chooses. Else the browser's
        self._live: dict[str, LiveRun] = {}
        self._lock = threading.Lock()

    @property
    def checkpointer(self) -> Any:
        return self.agent.renewed().checkpointer

    def user_id(self, user: str) -> str:
        """Whose facts and runs."""
        return self.agent.options.user if self.agent.options and user == LOCAL_USER else user

    def name_of(self, user: str) -> str | None:
        """Who a decision is put on record as made by. The default user is nobody in particular."""
        return None if self.user_id(user) == DEFAULT_USER else self.user_id(user)

    def key(self, user: str, thread_id: str) -> str:
        """What a user's thread is stored under."""
        checked_thread(thread_id)
        if user == LOCAL_USER and thread_id.startswith(_USERS_THREADS):
            raise InputError(say("server.reserved_name", start=_USERS_THREADS))
        return _prefix(user) + thread_id

    def thread_name(self, user: str, key: str | None) -> str | None:
        """What the user calls the thread that is stored under this key. None if it is not one of theirs."""
        prefix = _prefix(user)
        if key is None or not (key.startswith(prefix) if prefix else not key.startswith(_USERS_THREADS)):
            return None
        return key.removeprefix(prefix)

    def session(self, user: str, thread_id: str) -> Session:
        return Session(self.agent, self.key(user, thread_id), self.user_id(user), by=self.name_of(user))

    def runs(self, user: str) -> Runs:
        return Runs(self.agent.runs, self.user_id(user), self.agent.ledgers)

    def snapshot(self, user: str, thread_id: str) -> StateSnapshot:
        """Of a thread that must exist."""
        snapshot = self.session(user, thread_id).snapshot()
        if not snapshot.values.get("messages"):
            raise NotFoundError(say("server.no_thread", thread=thread_id))
        return snapshot

    def threads(self, user: str, words: str = "") -> list[dict[str, Any]]:
        """The newest first, each under its name or its first question. With `words`, only those that hold them all."""
        prefix = _prefix(user)
        names = {entry["thread_id"]: entry["question"] for entry in self.runs(user).entries()}
        names |= titles.all_of(self.agent.runs, self.user_id(user))

        def is_theirs(key: str) -> bool:
            return self.thread_name(user, key) is not None

        stored = {row["id"]: row for row in thread_rows(self.checkpointer, is_theirs)}
        starting = [key for key in list(self._live) if is_theirs(key) and key not in stored]
        listed = []
        for key in [*starting, *stored]:
            title = names.get(key) or self._first_words(key)
            if not words or self._holds(key, title, words):
                is_running = key in self._live
                about = {"title": title, "updated_at": stored.get(key, {}).get("updated_at")}
                about["status"] = "running" if is_running else stored.get(key, {}).get("status", "unfinished")
                about["unknown"] = not is_running and bool(unknown_calls(self.agent.ledgers(), key))
                listed.append({"id": key.removeprefix(prefix), **about})
        return listed

    def latest_change(self, user: str) -> str:
        """It differs once anything of this user's has changed here. So a page can ask often, and read only then."""
        return self._changes.setdefault(self.user_id(user), uuid.uuid4().hex)

    def note_a_change(self, user_id: str) -> None:
        self._changes.pop(user_id, None)

    def _holds(self, key: str, title: str, words: str) -> bool:
        said = [str(each.text) for each in self._messages(key) if each.type in ("human", "ai")]
        text = " ".join([title, *said]).casefold()
        return all(word in text for word in words.casefold().split())

    def _messages(self, key: str) -> Any:
        return self.agent.graph.get_state({"configurable": {"thread_id": key}}).values.get("messages", ())

    def _first_words(self, key: str) -> str:
        """Of a thread that has no saved run, as when its first was cut short."""
        messages = self._messages(key)
        return next((one_line(well_formed(message.text), 80) for message in messages if message.type == "human"), "")

    def live(self, user: str, thread_id: str) -> LiveRun | None:
        return self._live.get(self.key(user, thread_id))

    def start(self, session: Session, work: Work, thread_id: str, run_id: str) -> LiveRun | None:
        """None if too many are running. The run has a thread of its own, so it goes on when its client drops."""
        key, run = session.thread_id, LiveRun(session, thread_id, run_id)
        with self._lock:
            if key in self._live:
                raise ThreadBusyError(thread_id)
            if len(self._live) >= MAX_RUNS_AT_ONCE:
                return None
            self._live[key] = run

        def release() -> None:
            self._live.pop(key)
            self.note_a_change(session.user)

        try:
            run.start(work, release)
        except RuntimeError:  # the system has no thread to spare
            release()
            return None
        return run

    def close(self) -> None:
        """Cancel what is running, so that each run ends with its report."""
        running = list(self._live.values())
        for run in running:
            run.cancel.set()
        for run in running:
            run.ended.wait(SECONDS_TO_REPORT)


def _prefix(user: str) -> str:
    return "" if user == LOCAL_USER else f"{_USERS_THREADS}{hashlib.sha256(user.encode()).hexdigest()[:16]}~"
