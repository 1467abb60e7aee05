"""Which runs are wanted, and those runs."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

from surefoot.errors import InputError
from surefoot.finding.index import Index
from surefoot.messages import say
from surefoot.stores.items import namespace
from surefoot.stores.run_summary import BAD_OUTCOMES, searchable
from surefoot.stores.run_tables import COLUMNS
from surefoot.text.strings import well_formed

STATUSES = ("completed", "stopped", "waiting")
OUTCOMES = ("ok", "error", "rejected", "skipped", "unknown", "undone", "undo_failed")
FAILING_SCORE = 0.4  # below it, as for `distill`
HAS_FAILED = f"(failed = 1 OR score < {FAILING_SCORE})"
_HOURS = {"m": 1 / 60, "h": 1, "d": 24, "w": 24 * 7}


@dataclass(frozen=True, kw_only=True)
class Search:
    """A run must meet each condition that is given. With both `tool` and `outcome`, one call must meet them."""

    user: str | None = None  # by default, every user's
    status: str | None = None
    stop_reason: str | None = None
    tool: str | None = None
    outcome: str | None = None
    flagged: bool = False
    failed: bool = False
    min_score: float | None = None
    max_score: float | None = None
    since: str | None = None
    until: str | None = None
    text: str | None = None

    def where(self, index: Index) -> tuple[str, list[Any]]:
        """As SQL on `run_list`, with its values."""
        conditions = list(self._conditions(index))
        values = [well_formed(value) if isinstance(value, str) else value for _, *own in conditions for value in own]
        return " AND ".join(sql for sql, *_ in conditions) or "TRUE", values

    def _conditions(self, index: Index) -> Iterator[tuple[Any, ...]]:
        if self.user is not None:
            yield "prefix = ?", ".".join(namespace(self.user, "runs"))
        if self.status:
            yield "status = ?", _one_of(STATUSES, "status", self.status)
        if self.stop_reason:
            yield "lower(stop_reason) = lower(?)", self.stop_reason.strip()
        if self.flagged:
            yield ("flagged = 1",)
        if self.failed:
            yield (HAS_FAILED,)
        for sql, score in (("score >= ?", self.min_score), ("score <= ?", self.max_score)):
            if score is not None:
                yield sql, _checked_score(score)
        if self.since:
            yield "saved_at >= ?", _moment(self.since)
        if self.until:
            yield "saved_at < ?", _moment(self.until, to_its_end=True)
        call = {"tool": self.tool, "outcome": self.outcome and _one_of(OUTCOMES, "outcome", self.outcome)}
        if given := {name: value for name, value in call.items() if value}:
            same = " AND ".join(f"{name} = ?" for name in given)
            yield f"run IN (SELECT run FROM run_calls WHERE {same})", *given.values()
        if self.text:
            yield f"run IN (SELECT run FROM run_words WHERE {index.position_of}(words, ?) > 0)", searchable(self.text)


def find(index: Index, search: Search, limit: int | None = None) -> dict[str, Any]:
    """The newest `runs` first. The `count`, the tokens and the cost are those of all that were found."""
    where, values = search.where(index)
    newest = f"FROM run_list WHERE {where} ORDER BY saved_at DESC" + ("" if limit is None else f" LIMIT {int(limit)}")
    rows = index.rows(f"SELECT run, {', '.join(COLUMNS)} {newest}", values)
    bad = ", ".join(f"'{outcome}'" for outcome in BAD_OUTCOMES)
    bad_calls = defaultdict(list)
    statement = f"SELECT run, tool, outcome FROM run_calls WHERE outcome IN ({bad}) AND run IN (SELECT run {newest})"
    for run, tool, outcome in index.rows(statement, values):
        bad_calls[run].append({"tool": tool, "outcome": outcome})

    runs = []
    for run, *cells in rows:
        found = dict(zip(COLUMNS, cells, strict=True))
        found["user"] = found.pop("user_id")
        found["flagged"] = bool(found["flagged"])
        found["failed"] = bool(found["failed"]) or (found["score"] is not None and found["score"] < FAILING_SCORE)
        found["failed_calls"] = bad_calls.get(run, [])
        runs.append(found)
    return {"runs": runs, **totals(index.rows(f"SELECT {TOTALS} FROM run_list WHERE {where}", values))}


TOTALS = "count(*), sum(input_tokens), sum(output_tokens), sum(cost), count(cost)"


def totals(rows: Sequence[Sequence[Any]]) -> dict[str, Any]:
    """Add up rows of `TOTALS`. The `cost` is None if any run's is not known; `known_cost` is that of the others."""
    count, sent, written, cost, priced = (sum(row[column] or 0 for row in rows) for column in range(5))
    known = round(cost, 10) if priced else None
    return {
        "count": int(count),
        "input_tokens": int(sent),
        "output_tokens": int(written),
        "cost": known if priced == count else None,
        "known_cost": known,
    }


def users_with(index: Index, run_id: str) -> list[str]:
    """The users who have a run whose id starts so."""
    statement = "SELECT DISTINCT user_id FROM run_list WHERE substr(id, 1, ?) = ?"
    return [user for (user,) in index.rows(statement, [len(run_id), well_formed(run_id)])]


def _one_of(known: Sequence[str], what: str, given: str) -> str:
    if given.strip().lower() not in known:
        raise InputError(say("finding.not_one_of", what=what, given=given, known=", ".join(known)))
    return given.strip().lower()


def _checked_score(score: float) -> float:
    if not 0 <= score <= 1:
        raise InputError(say("saved_runs.bad_score", score=score))
    return score


def _moment(text: str, *, to_its_end: bool = False) -> str:
    """A date or a time in the local zone, or an age such as 7d, as an entry has its time."""
    text = text.strip()
    try:
        if age := re.fullmatch(r"(\d+(?:\.\d+)?) ?([mhdw])", text.lower()):
            moment = datetime.now(UTC) - timedelta(hours=float(age[1]) * _HOURS[age[2]])
        else:
            is_a_day = len(text) <= len("2026-01-31")
            moment = datetime.fromisoformat(text) + timedelta(days=is_a_day and to_its_end)
        return moment.astimezone(UTC).isoformat()
    except (ValueError, OverflowError, OSError):
        raise InputError(say("finding.bad_time", given=text)) from None
