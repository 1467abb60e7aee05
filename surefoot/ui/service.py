"""One agent, many users: each has their own threads, runs and facts."""

import hashlib
import threading
from collections.abc import Mapping
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore
from langgraph.types import StateSnapshot

from surefoot.errors import InputError
from surefoot.graphs.compiled import AgentGraph
from surefoot.messages import Language
from surefoot.runs.storage import thread_rows
from surefoot.runtime.locks import ThreadBusyError, locked
from surefoot.stores.items import DEFAULT_USER
from surefoot.stores.runs import Runs
from surefoot.text.strings import check_name, one_line, well_formed
from surefoot.ui.live import LiveRun

OWNER = DEFAULT_USER  # who holds the token that is made at the start. They share their threads with the command line
MAX_RUNS_AT_ONCE = 200
SECONDS_TO_REPORT = 10  # for a run that is cancelled because the server stops
_USERS_THREADS = "user~"


class NotFoundError(InputError):
    pass


class Service:
    def __init__(self, agent: AgentGraph, runs: BaseStore | None = None, options: Mapping[str, Any] | None = None):
        """`options` are the command line's, if it built the agent."""
        if not isinstance(agent.checkpointer, BaseCheckpointSaver):
            agent = agent.copy({"checkpointer": InMemorySaver()})
        self.agent = agent
        self.checkpointer: Any = agent.checkpointer
        self.store = runs or agent.store or InMemoryStore()
        self.options = None if options is None else dict(options)
        self.language: Language | None = None  # of the page, until its reader chooses. Else the browser's
        self._live: dict[str, LiveRun] = {}
        self._lock = threading.Lock()

    def user_id(self, user: str) -> str:
        """Whose facts and runs."""
        return str((self.options or {}).get("user", user)) if user == OWNER else user

    def key(self, user: str, thread_id: str) -> str:
        """What a user's thread is stored under."""
        check_name("A thread's name", thread_id)
        if user == OWNER and thread_id.startswith(_USERS_THREADS):
            raise InputError(f"A thread's name cannot start with {_USERS_THREADS}. Choose another.")
        return check_name("A thread's name", _prefix(user) + thread_id)

    def config(self, user: str, thread_id: str) -> RunnableConfig:
        return {"configurable": {"thread_id": self.key(user, thread_id), "user_id": self.user_id(user)}}

    def runs(self, user: str) -> Runs:
        return Runs(self.store, self.user_id(user))

    def snapshot(self, user: str, thread_id: str) -> StateSnapshot:
        snapshot = self.agent.get_state(self.config(user, thread_id))
        if not snapshot.values.get("messages"):
            raise NotFoundError(f"There is no thread {thread_id!r}.")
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
        messages = self.agent.get_state({"configurable": {"thread_id": key}}).values.get("messages", ())
        return next((one_line(well_formed(message.text), 80) for message in messages if message.type == "human"), "")

    def delete(self, user: str, thread_id: str) -> None:
        """Its saved runs go with it, as they hold the same words."""
        self.snapshot(user, thread_id)
        key, runs = self.key(user, thread_id), self.runs(user)
        with locked(self.checkpointer, key):
            self.checkpointer.delete_thread(key)
        for entry in runs.of_thread(key):
            runs.delete(entry["id"])

    def live(self, user: str, thread_id: str) -> LiveRun | None:
        return self._live.get(self.key(user, thread_id))

    def start(self, user: str, thread_id: str, run_id: str, given: Any) -> LiveRun | None:
        """None if too many are running. The run has a thread of its own, so it goes on when its client drops."""
        key = self.key(user, thread_id)
        options = None if self.options is None else self.options | ({} if user == OWNER else {"user": user})
        run = LiveRun(self.agent, self.config(user, thread_id), self.runs(user), options, thread_id, run_id)
        with self._lock:
            if key in self._live:
                raise ThreadBusyError(thread_id)
            if len(self._live) >= MAX_RUNS_AT_ONCE:
                return None
            self._live[key] = run
        run.start(given, lambda: self._live.pop(key))
        return run

    def close(self) -> None:
        """Cancel what is running, so that each run ends with its report."""
        running = list(self._live.values())
        for run in running:
            run.cancel.set()
        for run in running:
            run.ended.wait(SECONDS_TO_REPORT)


def _prefix(user: str) -> str:
    return "" if user == OWNER else f"{_USERS_THREADS}{hashlib.sha256(user.encode()).hexdigest()[:16]}~"
