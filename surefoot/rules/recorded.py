"""Scored runs as a rule or a guard would have seen them, call by call."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from types import MappingProxyType
from typing import Any

from langchain_core.messages import BaseMessage, convert_to_messages

from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.runtime.copies import copied
from surefoot.stores.experience.scored import EARLIER_MESSAGES, ScoredRun, calls_among, distinct_records, read_runs
from surefoot.stores.experience.scored import Call as RecordedCall
from surefoot.stores.runs import Runs, SavedRun, as_scored
from surefoot.text.records import Record
from surefoot.types.calls import Call

ANY_FAMILY = "any"  # a trial needs none


@dataclass(frozen=True)
class Recording:
    run: ScoredRun
    where: str  # its file and place, or the command that shows it
    messages: Sequence[Any] = ()  # in OpenAI's format
    history: Sequence[Any] = ()  # the messages before a saved run. Its rules could rest on their calls

    @cached_property
    def earlier(self) -> list[RecordedCall]:
        return calls_among(list(self.history))

    @cached_property
    def calls(self) -> list[Call]:
        """The earlier ones, and then the run's own."""
        calls = []
        for number, recorded in enumerate([*self.earlier, *self.run["calls"]], 1):
            call = Call(str(number), recorded["tool"], recorded["args"], turn=number, attempts=1)
            calls.append(call.ended("error" if recorded["error"] else "ok", recorded["result"]))
        return calls

    def own_calls(self) -> Iterator[tuple[int, Call]]:
        """Each with its position in `calls`."""
        return enumerate(self.calls[len(self.earlier) :], len(self.earlier))


class PastView:
    """The second argument of a guard in a trial. A recording has no `context`, and no state but its messages."""

    context = None

    def __init__(self, recording: Recording, position: int) -> None:
        self._recording = recording
        self._position = position
        self._call = recording.run["calls"][position - len(recording.earlier)]

    @cached_property
    def thread_calls(self) -> tuple[Call, ...]:
        return tuple(copied(self._recording.calls[: self._position]))

    @cached_property
    def calls(self) -> tuple[Call, ...]:
        """Those since the user's last message."""
        pairs = zip(self.thread_calls[len(self._recording.earlier) :], self._recording.run["calls"], strict=False)
        return tuple(call for call, recorded in pairs if recorded["heard"] == self._call["heard"])

    @cached_property
    def messages(self) -> tuple[BaseMessage, ...]:
        given = copied([*self._recording.history, *self._recording.messages[: self._call["reply"] + 1]])
        return tuple(convert_to_messages([each | {"content": each.get("content") or ""} for each in given]))

    @property
    def state(self) -> Mapping[str, Any]:
        return MappingProxyType({"messages": list(self.messages)})

    @property
    def question(self) -> str:
        heard = self._recording.run["said"][: self._call["heard"]]
        return heard[-1] if heard else self._recording.run["question"]


def recordings(runs: object) -> list[Recording]:
    """From files, folders, scored runs and saved runs, in any mix. A run that is given twice counts once."""
    given = [runs] if isinstance(runs, str | Path | Runs | SavedRun | Mapping) else runs
    if not isinstance(given, Iterable):
        raise InputError(say("rules.bad.runs"))
    records = [record for number, each in enumerate(given, 1) for record in _records(each, number)]
    if not records:
        raise InputError(say("runs.none_scored"))
    for record in records:
        record.fields["task_family"] = record.get("task_family") or ANY_FAMILY
    return [_recording(run, record) for run, record in distinct_records(records)]


def _recording(run: ScoredRun, record: Record) -> Recording:
    recording = Recording(run, record.where, record.get("messages") or (), record.get(EARLIER_MESSAGES) or ())
    try:
        _ = recording.earlier
    except (AttributeError, KeyError, TypeError):
        record.fail(say("experience.bad_call"))
    return recording


def _records(given: object, number: int) -> Iterator[Record]:
    match given:
        case str() | Path():
            yield from read_runs([Path(given)])
        case Runs():
            scored = [entry["id"] for entry in given.entries() if "score" in entry]
            yield from (Record.of(given.export(run_id), f"surefoot runs show {run_id}") for run_id in scored)
        case SavedRun():
            yield Record.of(as_scored(given), f"surefoot runs show {given.report['run_id']}")
        case Record():
            yield given
        case _:
            yield Record.of(given, say("rules.nth_run", number=number))
