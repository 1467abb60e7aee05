"""Saved runs: enough to show later what the model was sent.

A run is three items. Its entry is what a list shows and searches.
Its body holds its own messages and steps, each text once, and points to the run before it for the history.
Its set-up (system prompt, tools, limits) is shared by all runs that had the same.
"""

import hashlib
import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from langchain_core.messages import AnyMessage, convert_to_messages, convert_to_openai_messages
from langgraph.store.base import BaseStore, PutOp

from surefoot.effects.record import as_of_now, may_be_outdated
from surefoot.errors import InputError, readable
from surefoot.messages import say
from surefoot.stores.effects import open_ledger
from surefoot.stores.experience.scored import EARLIER_MESSAGES, question_key
from surefoot.stores.items import DEFAULT_USER, EVERYTHING, namespace
from surefoot.stores.packing import packed, unpacked
from surefoot.stores.run_summary import summary_of
from surefoot.stores.upgrades import upgrade_run
from surefoot.text.records import read_values
from surefoot.text.secrets import redact
from surefoot.text.strings import check_name, one_line, printable, well_formed
from surefoot.types.report import Report, StepRecord

FORMAT = 3


@dataclass
class SavedRun:
    report: Report
    history: list[AnyMessage]  # the earlier messages that the model could see, less those of deleted runs
    messages: list[AnyMessage]  # from the question on
    step_records: list[StepRecord]
    setup: dict[str, Any]
    facts: dict[str, str] = field(default_factory=dict)
    summary: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    entry: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        upgrade_run(self.step_records, self.messages, self.setup)

    def as_json(self) -> dict[str, Any]:
        messages = {name: [*map(_message_json, getattr(self, name))] for name in ("history", "messages")}
        about = {name: self.entry.get(name) for name in ("saved_at", "score", "task_family")}
        own = {name: value for name, value in vars(self).items() if name != "entry"}
        head = {"format": FORMAT, "id": self.report["run_id"], "question": str(self.messages[0].text)}
        return {**head, **about, **own, **messages}

    @classmethod
    def load(cls, path: Path) -> "SavedRun":
        """From a file that holds what `as_json` gave."""
        try:
            saved = readable(read_values(path)[0], FORMAT, str(path))
            saved |= {name: convert_to_messages(saved[name]) for name in ("history", "messages")}
            return cls(**{name: saved[name] for name in cls.__dataclass_fields__ if name != "entry"})
        except (LookupError, TypeError, AttributeError):
            raise InputError(say("saved_runs.no_saved_run", file=path)) from None


class Runs:
    def __init__(self, store: BaseStore, user: str = DEFAULT_USER, ledgers: Callable[[], Any] | None = None) -> None:
        """`ledgers` gives the checkpointer that knows how the runs' unknown calls were settled later, or None."""
        self._store = store
        self._user = user
        self._ledgers = ledgers
        self._entries, self._bodies, self._setups = (namespace(user, kind) for kind in ("runs", "bodies", "setups"))

    def save(self, run: SavedRun) -> str:
        """Saving a run again, as after an approval, replaces it."""
        report, setup = run.report, _plain(run.setup)
        before = self._store.search(self._entries, filter={"last": run.history[-1].id}, limit=1) if run.history else []
        old = self._store.get(self._entries, report["run_id"])
        entry = {
            "id": report["run_id"],
            "saved_at": datetime.now(UTC).isoformat(),
            **(old.value if old else {}),
            "format": FORMAT,
            "question": one_line(redact(printable(run.messages[0].text)), 80),
            "thread_id": report["thread_id"],
            "status": report["status"],
            "stop_reason": report["stop_reason"],
            "input_tokens": report["metrics"]["input_tokens"],
            "output_tokens": report["metrics"]["output_tokens"],
            "cost": report["metrics"].get("cost"),
            "last": run.messages[-1].id,
            "setup": hashlib.sha256(json.dumps(setup, sort_keys=True).encode()).hexdigest()[:24],
        }
        body = {name: getattr(run, name) for name in ("report", "step_records", "facts", "summary", "settings")}
        body |= {"previous": before[0].key if before else None, "history_length": len(run.history)}
        body |= {"history": [] if before else [*map(_message_json, run.history)]}
        body |= {"messages": [*map(_message_json, run.messages)]}
        body = _plain(body)
        entry["summary"] = summary_of(body) | {"user": self._user}
        self._store.batch(
            [
                # As text, since PostgreSQL's JSON reorders keys and refuses the null character.
                PutOp(self._setups, entry["setup"], {"json": json.dumps(setup, ensure_ascii=False)}, index=False),
                PutOp(self._bodies, entry["id"], {"json": packed(body)}, index=False),
                PutOp(self._entries, entry["id"], entry, index=False),
            ]
        )
        return report["run_id"]

    def entries(self) -> list[dict[str, Any]]:
        """The newest first."""
        found = [item.value for item in self._store.search(self._entries, limit=EVERYTHING)]
        return sorted(found, key=lambda entry: entry["saved_at"], reverse=True)

    def of_thread(self, thread_id: str) -> list[dict[str, Any]]:
        return [
            item.value for item in self._store.search(self._entries, filter={"thread_id": thread_id}, limit=EVERYTHING)
        ]

    def endings(self, thread_id: str) -> dict[str | None, tuple[Report | None, list[StepRecord]]]:
        """The report and the steps of each run of a thread, by the id of its question."""
        bodies = filter(None, (self._body(entry["id"]) for entry in self.of_thread(thread_id)))
        return {body["messages"][0].get("id"): (body["report"], body["step_records"]) for body in bodies}

    def entry(self, run_id: str) -> dict[str, Any]:
        """`run_id` may be `last`, or the start of an id."""
        item = self._store.get(self._entries, check_name(say("saved_runs.id"), run_id))
        found = [item.value] if item else [e for e in self.entries() if run_id == "last" or e["id"].startswith(run_id)]
        if not found or (len(found) > 1 and run_id != "last"):
            raise InputError(
                say("saved_runs.several_runs", run=run_id) if found else say("saved_runs.no_run", run=run_id)
            )
        return readable(found[0], FORMAT, say("saved_runs.run", run=found[0]["id"]))

    def get(self, run_id: str) -> SavedRun:
        """The run, with what has been settled or undone since."""
        run = self._as_saved(run_id)
        run.report = self._as_of_now(run.report, [message.id for message in run.messages])
        return run

    def _as_saved(self, run_id: str) -> SavedRun:
        entry = self.entry(run_id)
        body, setup = self._body(entry["id"]), self._store.get(self._setups, entry["setup"])
        if not body or not setup:
            raise InputError(say("saved_runs.deleted", run=entry["id"]))
        length, history, older = body.pop("history_length"), body["history"], body
        while len(history) < length and older["previous"] and (found := self._body(older["previous"])):
            history, older = found["history"] + found["messages"] + history, found
        del body["previous"]
        body |= {"history": convert_to_messages(history[-length:]), "messages": convert_to_messages(body["messages"])}
        return SavedRun(**body, setup=json.loads(setup.value["json"]), entry=entry)

    def _as_of_now(self, report: Report, message_ids: list[str | None]) -> Report:
        saver = self._ledgers() if self._ledgers and report["thread_id"] and may_be_outdated(report) else None
        if saver is not None:
            with suppress(InputError):  # the ledger is kept elsewhere
                return as_of_now(report, open_ledger(saver, str(report["thread_id"])), message_ids)
        return report

    def score(self, run_id: str, score: float, family: str | None = None, task_id: str | None = None) -> dict[str, Any]:
        check_score(score)
        entry: dict[str, Any] = self.entry(run_id)
        entry = entry | {"score": score, "task_family": checked_family(family) or entry.get("task_family")}
        entry |= {"task_id": task_id} if task_id else {}
        self._store.put(self._entries, entry["id"], entry, index=False)
        return entry

    def export(self, run_id: str) -> dict[str, Any]:
        """As `distill` reads it."""
        return as_scored(self._as_saved(run_id))

    def delete(self, run_id: str) -> str:
        entry = self.entry(run_id)
        doomed = [(self._entries, entry["id"]), (self._bodies, entry["id"])]
        if len(self._store.search(self._entries, filter={"setup": entry["setup"]}, limit=2)) == 1:
            doomed.append((self._setups, entry["setup"]))
        self._store.batch([PutOp(space, key, None) for space, key in doomed])
        return str(entry["id"])

    def _body(self, run_id: str) -> dict[str, Any] | None:
        item = self._store.get(self._bodies, run_id)
        return None if item is None else unpacked(item.value["json"])


def as_scored(run: SavedRun) -> dict[str, Any]:
    """Without a task's id, runs on the same question count as one task."""
    if "score" not in run.entry:
        raise InputError(say("saved_runs.no_score", run=run.report["run_id"]))
    question = str(run.messages[0].text)
    has_earlier_calls = any(message.type == "tool" for message in run.history)
    return {
        "id": run.entry["id"],
        "task_id": run.entry.get("task_id") or question_key(question),
        "task_family": run.entry["task_family"],
        "question": question,
        "environment_score": run.entry["score"],
        "messages": openai_messages(run.messages),
    } | ({EARLIER_MESSAGES: openai_messages(run.history)} if has_earlier_calls else {})


def checked_family(family: str | None) -> str | None:
    """A run may be scored without one, for `distill --group` to find."""
    return None if family is None else check_name(say("session.task_family"), family).strip()


def check_score(score: float) -> None:
    if not 0 <= score <= 1:
        raise InputError(say("saved_runs.bad_score", score=score))


def openai_messages(messages: Sequence[AnyMessage]) -> list[dict[str, Any]]:
    """A failed result keeps its status, which OpenAI's format has no place for."""
    plain = [message.model_copy(update={"content": str(message.text)}) for message in messages]
    converted: Any = convert_to_openai_messages(plain)
    failed = [getattr(message, "status", None) == "error" for message in messages]
    return [each | {"status": "error"} if bad else each for each, bad in zip(converted, failed, strict=True)]


def _message_json(message: AnyMessage) -> dict[str, Any]:
    fields = {name: value for name, value in vars(message).items() if value}
    return {"content": "", **fields}


def _plain(value: Any) -> Any:
    """As JSON, with no key in it. What JSON cannot hold, such as a tool's artifact, is kept as its text."""
    return json.loads(redact(well_formed(json.dumps(value, ensure_ascii=False, default=str, skipkeys=True))))
