"""Add runs up: what fails most, the cost by day, and the slowest tools."""

import time
from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import Any

from surefoot.finding.index import Index
from surefoot.finding.search import FAILING_SCORE, HAS_FAILED, TOTALS, Search, totals
from surefoot.stores.run_summary import BAD_OUTCOMES

_HOUR = "substr(saved_at, 1, 13)"  # in UTC
_COUNTS = f"""count(*), sum(flagged),
    count(CASE WHEN score < {FAILING_SCORE} THEN 1 END), count(CASE WHEN {HAS_FAILED} THEN 1 END)"""


def stats(index: Index, search: Search) -> dict[str, Any]:
    """`failures` and `tools` have the worst first, and `days` the newest."""
    where, values = search.where(index)
    endings = index.rows(f"SELECT status, stop_reason, {_COUNTS} FROM run_list WHERE {where} GROUP BY 1, 2", values)
    has_whole_hours = time.timezone % 3600 == time.altzone % 3600 == 0  # elsewhere a day starts on a quarter
    quarter = "0" if has_whole_hours else "CAST(substr(saved_at, 15, 2) AS int) / 15"
    quarters = index.rows(f"SELECT {_HOUR}, {quarter}, {TOTALS} FROM run_list WHERE {where} GROUP BY 1, 2", values)
    of_these = f"WHERE run IN (SELECT run FROM run_list WHERE {where})" if search != Search() else ""
    sums = "count(*), sum(calls), sum(ran), sum(seconds), max(seconds / nullif(ran, 0))"
    calls = index.rows(f"SELECT tool, outcome, {sums} FROM run_calls {of_these} GROUP BY 1, 2", values)

    statuses: Counter[str] = Counter()
    for status, _, count, *_ in endings:
        statuses[status] += count
    return {
        **totals([row[2:] for row in quarters]),
        "failed": sum(row[5] for row in endings),
        "statuses": dict(statuses),
        "failures": _failures(endings, calls),
        "days": _days(quarters),
        "tools": _tools(calls),
    }


def _failures(endings: Sequence[Sequence[Any]], calls: Sequence[Sequence[Any]]) -> list[dict[str, Any]]:
    """Each is a search that finds its runs. One run may be under several."""
    found: list[tuple[dict[str, Any], int]] = [({"stop_reason": row[1]}, row[2]) for row in endings if row[1]]
    found += [({"tool": row[0], "outcome": row[1]}, row[2]) for row in calls if row[1] in BAD_OUTCOMES]
    found.append(({"flagged": True}, int(sum(row[3] for row in endings))))
    found.append(({"score_below": FAILING_SCORE}, sum(row[4] for row in endings)))
    return [{**what, "runs": runs} for what, runs in sorted(found, key=lambda each: (-each[1], str(each[0]))) if runs]


def _days(quarters: Sequence[Sequence[Any]]) -> list[dict[str, Any]]:
    by_day = defaultdict(list)
    for hour, quarter, *sums in quarters:
        start = datetime.fromisoformat(f"{hour}:00+00:00") + timedelta(minutes=15 * quarter)
        by_day[start.astimezone().date()].append(sums)
    return [{"day": day.isoformat(), **totals(by_day[day])} for day in sorted(by_day, reverse=True)]


def _tools(calls: Sequence[Sequence[Any]]) -> list[dict[str, Any]]:
    """A call's time includes its retries. The slowest is that of the run in which the tool's mean was highest."""
    tools: dict[str, dict[str, Any]] = {}
    for name, outcome, _, count, ran, seconds, slowest in calls:
        tool = tools.setdefault(name, {"tool": name, "calls": 0, "failed": 0, "seconds": 0.0, "slowest_seconds": 0.0})
        tool["calls"] += ran
        tool["failed"] += count if outcome in BAD_OUTCOMES else 0
        tool["seconds"] = round(tool["seconds"] + seconds, 4)
        tool["slowest_seconds"] = round(max(tool["slowest_seconds"], slowest or 0), 4)
    timed = [
        tool | {"mean_seconds": round(tool["seconds"] / tool["calls"], 4)} for tool in tools.values() if tool["calls"]
    ]
    return sorted(timed, key=lambda tool: (-tool["mean_seconds"], tool["tool"]))
