"""Add the repeats of each case up to a result."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any

from surefoot.evals.cases.case import Case
from surefoot.evals.scoring import pass_figures, rate_interval

FORMAT = 1


def figures_of(
    cases: Sequence[Case], repeats: Sequence[Mapping[str, Any]], repeat: int, min_pass: float
) -> dict[str, Any]:
    """A repeat that has no score is in no rate, but its cost counts, and it keeps the result from being `ok`."""
    by_case: dict[str, list[Mapping[str, Any]]] = defaultdict(list)
    for each in repeats:
        by_case[each["case"]].append(each)
    rows = [_of_a_case(case, by_case[case.id], repeat) for case in cases]
    rates = pass_figures([(row["passes"], row["scored"]) for row in rows], repeat)
    unscored = sum(row["unscored"] for row in rows)
    return {
        "format": FORMAT,
        "ok": not unscored and rates["pass_rate"] >= min_pass,
        **rates,
        "min_pass": min_pass,
        "repeat": repeat,
        "unscored": unscored,
        **_spent(repeats),
        "cases": rows,
    }


def _of_a_case(case: Case, repeats: Sequence[Mapping[str, Any]], repeat: int) -> dict[str, Any]:
    scored = [each for each in repeats if each["passed"] is not None]
    passes = sum(each["passed"] for each in scored)
    return {
        "id": case.id,
        "digest": case.digest,
        "passed": passes == repeat,
        "passes": passes,
        "scored": len(scored),
        "unscored": repeat - len(scored),
        "pass_rate": passes / len(scored) if scored else None,
        "interval": rate_interval(passes, len(scored)),
        **_spent(repeats),
        "failures": [each["failure"] for each in scored if not each["passed"]],
    }


def _spent(repeats: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    costs = [each["cost"] for each in repeats]
    return {
        "cost": None if None in costs else round(sum(costs), 10),
        "tokens": sum(each["tokens"] for each in repeats),
        "seconds": round(sum(each["seconds"] for each in repeats), 3),
    }
