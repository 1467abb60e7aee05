"""One agent, many users: each has their own threads, runs and facts."""

import hashlib
import threading
from typing import Any

from langgraph.types import StateSnapshot

from surefoot.errors import InputError
from surefoot.messages import Language, say
from surefoot.runs.storage import checked_thread, thread_rows
from surefoot.runtime.locks import ThreadBusyError
from surefoot.session import Session, StoredAgent, Work
from surefoot.stores.items import DEFAULT_USER
from surefoot.stores.runs import Runs
from surefoot.text.strings import one_line, well_formed
from surefoot.ui.live import LiveRun

LOCAL_USER = DEFAULT_USER  # holds the token that is made at the start, and shares the command line's threads
MAX_RUNS_AT_ONCE = 200
SECONDS_TO_REPORT = 10  # for a run that is cancelled because the server stops
_USERS_THREADS = "user~"


class NotFoundError(InputError):
    pass


class Service:
    def __init__(self, agent: StoredAgent, language: Language | None = None) -> None:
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

    def key(self, user: str, thread_id: str) -> str:
        """What a user's thread is stored under."""
        checked_thread(thread_id)
        if user == LOCAL_USER and thread_id.startswith(_USERS_THREADS):
            raise InputError(say("server.reserved_name", start=_USERS_THREADS))
        return _prefix(user) + thread_id

    def session(self, user: str, thread_id: str) -> Session:
        return Session(self.agent, self.key(user, thread_id), self.user_id(user), by=self.user_id(user))

    def runs(self, user: str) -> Runs:
        return Runs(self.agent.runs, self.user_id(user), self.agent.ledgers)

    def snapshot(self, user: str, thread_id: str) -> StateSnapshot:
        """Of a thread that must exist."""
        snapshot = self.session(user, thread_id).snapshot()
        if not snapshot.values.get("messages"):
            raise NotFoundError(say("server.no_thread", thread=thread_id))
        return snapshot

    def threads(self, user: str) -> list[dict[str, Any]]:
        """The newest first, each under its first question."""
        prefix = _prefix(user)
        titles = {entry["thread_id"]: entry["question"] for entry in self.runs(user).entries()}

        def is_theirs(key: str) -> bool:
            return key.startswith(prefix) if prefix else not key.startswith(_USERS_THREADS)

        rows = thread_rows(self.checkpointer, is_theirs)
        return [
            {
                "id": row["id"].removeprefix(prefix),
                "title": titles.get(row["id"]) or self._first_words(row["id"]),
                "updated_at": row["updated_at"],
                "status": "running" if row["id"] in self._live else row["status"],
            }
            for row in rows
        ]

    def _first_words(self, key: str) -> str:
        """Of a thread that has no saved run, as when its first was cut short."""
        messages = self.agent.graph.get_state({"configurable": {"thread_id": key}}).values.get("messages", ())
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
        run.start(work, lambda: self._live.pop(key))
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
