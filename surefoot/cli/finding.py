"""`runs list` and `runs stats`."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer

from surefoot.cli import terminal
from surefoot.cli.flags import Flag, Flags, Json, group, takes
from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.messages.endings import ending_of, failed_call
from surefoot.messages.stops import reason_label
from surefoot.stores.items import DEFAULT_USER
from surefoot.text.strings import dollars

if TYPE_CHECKING:
    from surefoot.finding.index import Index

app = group()
SHOWN = 50  # rows of a table, unless more are asked for
TOP = 15  # rows of each table of figures
FILTERS: dict[str, Flag] = {
    "failed": (bool, "--failed", say("finding.help.failed")),
    "status": (str, "completed|stopped|waiting", say("finding.help.status")),
    "stop_reason": (str, "REASON", say("finding.help.stop_reason")),
    "tool": (str, "NAME", say("finding.help.tool")),
    "outcome": (str, "OUTCOME", say("finding.help.outcome")),
    "flagged": (bool, "--flagged", say("finding.help.flagged")),
    "min_score": (float, "SCORE", say("finding.help.min_score")),
    "max_score": (float, "SCORE", say("finding.help.max_score")),
    "since": (str, "WHEN", say("finding.help.since")),
    "until": (str, "WHEN", say("finding.help.until")),
    "text": (str, "TEXT", say("finding.help.text")),
    "user": (str, "ID", say("finding.help.user")),
}


@contextmanager
def saved_index() -> Iterator["Index"]:
    from surefoot.finding.index import open_index

    with (
        terminal.progress() as progress,
        open_index(None, lambda *far: progress(say("finding.indexing"), *far)) as index,
    ):
        yield index


@app.command("list", help=say("finding.help.list"))
@takes(FILTERS)
def list_runs(
    flags: Flags,
    all_users: Annotated[bool, typer.Option("--all-users", help=say("finding.help.all_users"))] = False,
    limit: Annotated[int | None, typer.Option(min=1, max=10**9, metavar="N", help=say("finding.help.limit"))] = None,
    json: Json = False,
) -> None:
    from surefoot.finding.search import Search, find
    from surefoot.types.report import StopReason

    if all_users and "user" in flags:
        raise InputError(say("finding.one_or_all"))
    is_plain = not flags and not all_users
    with saved_index() as index:
        found = find(
            index, Search(user=DEFAULT_USER) if is_plain else Search(**flags), limit or (None if json else SHOWN)
        )
        others = find(index, Search(), 0)["count"] - found["count"] if is_plain else 0
    if json:
        terminal.out_json(found, indent=2 if len(found["runs"]) <= 1000 else None)  # indenting is slow
    elif found["runs"]:
        terminal.out(_runs_table(found))
    else:
        terminal.out(say("runs.no_runs") if flags.keys() <= {"user"} else say("finding.none_found"))
    if not found["count"] and flags.get("stop_reason", "cancelled").lower() not in get_args(StopReason):
        terminal.warn(say("finding.own_reason", given=flags["stop_reason"], known=", ".join(get_args(StopReason))))
    if len(found["runs"]) < found["count"]:
        terminal.note(say("finding.only_the_newest", shown=len(found["runs"]), count=found["count"]))
    if others:
        terminal.note(say("finding.other_users", count=others))


def _runs_table(found: Mapping[str, Any]) -> str:
    rows: list[list[object]] = [[*terminal.headings(say("finding.columns"))]]
    for run in found["runs"]:
        when = terminal.local_time(run["saved_at"])
        about = [run["id"], when, run["user"], ending_of(run)]
        rows.append([*about, *_tokens(run), dollars(run["cost"]), run["score"], run["question"]])
    rows.append([say("runs.total", count=found["count"]), "", "", "", *_tokens(found), _cost(found), "", ""])
    if all(run["user"] == DEFAULT_USER for run in found["runs"]):
        rows = [row[:2] + row[3:] for row in rows]
    return terminal.table(rows)


def _tokens(sums: Mapping[str, Any]) -> list[str]:
    return [f"{sums['input_tokens']:,}", f"{sums['output_tokens']:,}"]


def _cost(sums: Mapping[str, Any]) -> str:
    """With a plus if some runs' prices are not known."""
    return dollars(sums["known_cost"]) + ("+" if sums["cost"] != sums["known_cost"] else "")


@app.command(help=say("finding.help.stats"))
@takes(FILTERS)
def stats(flags: Flags, json: Json = False) -> None:
    from surefoot.finding.search import Search
    from surefoot.finding.stats import stats

    with saved_index() as index:
        found = stats(index, Search(**flags))
    if not found["count"]:
        terminal.show(found, say("finding.none_found") if flags else say("runs.no_runs"), json=json)
        return

    failures = [[each["runs"], f"{each['runs'] / found['count']:.1%}", _failure(each)] for each in found["failures"]]
    days = [[each["day"], f"{each['count']:,}", *_tokens(each), _cost(each)] for each in found["days"]]
    tools = [
        [
            each["tool"],
            each["calls"],
            each["failed"],
            *(f"{each[name]:.2f}" for name in ("mean_seconds", "slowest_seconds", "seconds")),
        ]
        for each in found["tools"]
    ]
    share = found["failed"] / found["count"]
    lines: list[str] = [
        say(
            "finding.in_all",
            count=found["count"],
            failed=found["failed"],
            share=share,
            cost=_cost(found) or say("cases.no_cost"),
        )
    ]
    for name, rows in {"failures": failures, "days": days, "tools": tools}.items():
        if rows:
            lines += ["", terminal.table([terminal.headings(say(f"finding.columns.{name}")), *rows[:TOP]])]
        if len(rows) > TOP:
            lines.append(say("finding.more_rows", count=len(rows) - TOP))
    terminal.show(found, *lines, json=json)


def _failure(what: Mapping[str, Any]) -> str:
    if "stop_reason" in what:
        return reason_label(what["stop_reason"])
    if "tool" in what:
        return failed_call(what)
    return say("finding.flagged") if "flagged" in what else say("finding.low_score", score=what["score_below"])
