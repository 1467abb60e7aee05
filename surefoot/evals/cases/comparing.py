"""Compare a result with an earlier one, case by case."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from surefoot.errors import InputError, readable
from surefoot.evals.cases.figures import FORMAT
from surefoot.evals.scoring import gain_interval
from surefoot.messages import say
from surefoot.text.records import read_values

CHANGES = ("broke", "worse", "fixed", "better", "edited", "unscored", "new", "removed")


def read_result(source: str | Path | Mapping[str, Any]) -> dict[str, dict[str, Any]]:
    """By its id, how each case went: in what `evaluate` gave, or in a file of that."""
    result = read_values(Path(source).expanduser())[0] if isinstance(source, str | Path) else source
    what = str(source) if isinstance(source, str | Path) else "against"
    try:
        rows = readable(dict(result), FORMAT, what)["cases"]
        return {row["id"]: {"digest": row["digest"], **_counts(row)} for row in rows}
    except InputError:
        raise
    except (LookupError, TypeError, ValueError):
        raise InputError(say("cases.not_a_result", file=what)) from None


def compared(before: Mapping[str, Mapping[str, Any]], result: Mapping[str, Any]) -> dict[str, Any]:
    """The ids of the cases under each of `CHANGES`, and both counts of each case that has changed."""
    now = read_result(result)
    changes = {name: _change(before.get(name), now.get(name)) for name in {**now, **before}}
    found: dict[str, Any] = {kind: [name for name, change in changes.items() if change == kind] for kind in CHANGES}
    up, down = len(found["fixed"] + found["better"]), len(found["broke"] + found["worse"])
    same = [name for name, change in changes.items() if change == "same"]
    found["same"] = same
    found["gain_interval"] = gain_interval(up, down, up + down + len(same))
    found["cases"] = [
        {"id": name, "change": kind, "before": _counts(before.get(name)), "now": _counts(now.get(name))}
        for kind in CHANGES
        for name in found[kind]
    ]
    return found


def _change(before: Mapping[str, Any] | None, now: Mapping[str, Any] | None) -> str:
    """A case is fixed if it now passes every repeat, and broke if it did so before."""
    if before is None or now is None:
        return "new" if before is None else "removed"
    if not before["scored"] or not now["scored"]:
        return "unscored"
    old, new = (each["passes"] / each["scored"] for each in (before, now))
    if old == new:
        return "same"
    if before["digest"] != now["digest"]:  # the agent may be just as it was
        return "edited"
    if new > old:
        return "fixed" if new == 1 else "better"
    return "broke" if old == 1 else "worse"


def _counts(row: Mapping[str, Any] | None) -> Any:
    return row and {"passes": int(row["passes"]), "scored": int(row["scored"])}
