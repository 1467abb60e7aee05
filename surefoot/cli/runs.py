"""`runs`."""

from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from surefoot.cli import terminal
from surefoot.cli.flags import LIMITS, Flags, Json, User, group, takes
from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.messages.labels import label
from surefoot.messages.stops import reason_label
from surefoot.stores.files import write_named
from surefoot.text.strings import dollars

if TYPE_CHECKING:
    from surefoot.stores.runs import Runs

app = group(say("help.group.runs"))
RunId = Annotated[str, typer.Argument(metavar="ID", help=say("help.run_id"))]
RunIds = Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help=say("help.run_ids"))]
_LISTED = ("id", "saved_at", "thread_id", "question", "status", "stop_reason", "input_tokens", "output_tokens", "cost")


def saved_runs(user: str = "default") -> "Runs":
    from surefoot.runs.storage import existing_store
    from surefoot.stores.opening import existing_threads
    from surefoot.stores.runs import Runs

    return Runs(existing_store("runs"), user, ledgers=existing_threads)


@app.command("list", help=say("help.command.runs.list"))
def list_runs(user: User = "default", json: Json = False) -> None:
    runs: list[Any] = [
        {name: e.get(name) for name in (*_LISTED, "score", "task_family")} for e in saved_runs(user).entries()
    ]
    totals = {name: sum(run[name] or 0 for run in runs) for name in ("input_tokens", "output_tokens")}
    rows: list[list[object]] = [[*terminal.headings(say("runs.columns"))]]
    for run in runs:
        counts = [f"{run[name]:,}" for name in totals]
        counts.append(dollars(run["cost"]))
        when = terminal.local_time(str(run["saved_at"]))
        status = reason_label(run["stop_reason"]) if run["stop_reason"] else label("runs.status", run["status"])
        rows.append([run["id"], when, status, *counts, run["score"], run["question"]])
    costs = [run["cost"] for run in runs if run["cost"] is not None]
    cost = sum(costs) if costs else None
    known = dollars(cost) + ("+" if 0 < len(costs) < len(runs) else "")  # some runs' prices are not known
    rows.append(
        [say("runs.total", count=len(runs)), "", "", *(f"{total:,}" for total in totals.values()), known, "", ""]
    )
    terminal.show(
        {"runs": runs, **totals, "cost": cost if len(costs) == len(runs) else None},
        terminal.table(rows) if runs else say("runs.no_runs"),
        json=json,
    )


@app.command(help=say("help.command.runs.show"))
def show(
    run_id: RunId,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help=say("help.html"))] = None,
    user: User = "default",
    json: Json = False,
) -> None:
    from surefoot.cli.display import run_text

    run = saved_runs(user).get(run_id)
    if html:
        from surefoot.teaching.page import run_page

        write_named(html, run_page(run, terminal.chosen_language))
    terminal.show(run.as_json(), say("runs.page_written", file=html) if html else run_text(run), json=json)


@app.command(help=say("help.command.runs.replay"))
@takes({name: LIMITS[name] for name in ("limits", "max_turns", "max_calls", "max_tokens")})
def replay(flags: Flags, run_id: RunId, user: User = "default", json: Json = False) -> None:
    from surefoot.options import Options
    from surefoot.runs.replay import replay
    from surefoot.types.limits import Limits

    run = saved_runs(user).get(run_id)
    result = replay(
        run, limits=Options.of(flags).chosen_limits(None if "limits" in flags else Limits(**run.setup["limits"]))
    )
    before, now = run.report["path"], result.report["path"]
    lines = [
        say("runs.recorded", path=" ".join(before)),
        say("runs.replayed", path=" ".join(now)),
        result.difference or (say("runs.same_path") if before == now else say("runs.same_but_hooks")),
    ]
    shown = {
        "same": not result.difference,
        "difference": result.difference,
        "recorded_path": before,
        "report": result.report,
    }
    terminal.show(shown, *lines, *(["", result.report["answer"]] if result.difference else []), json=json)
    raise typer.Exit(1 if result.difference else 0)


@app.command(
    help=say("help.command.runs.score"), context_settings={"ignore_unknown_options": True}
)  # so that -1 is a bad score, not a bad flag
def score(
    run_id: RunId,
    score: Annotated[float, typer.Argument(help=say("help.score"))],
    family: Annotated[str, typer.Option(metavar="NAME", help=say("help.kind_of_task"))],
    task: Annotated[str | None, typer.Option(metavar="ID", help=say("help.run_task"))] = None,
    user: User = "default",
    json: Json = False,
) -> None:
    entry = saved_runs(user).score(run_id, score, family, task)
    result = {name: entry[name] for name in ("id", "score", "task_family")}
    terminal.show(result, say("runs.scored", **result), json=json)


@app.command(help=say("help.command.runs.export"))
def export(
    ids: RunIds = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help=say("help.export_file"))] = None,
    family: Annotated[str | None, typer.Option(metavar="NAME", help=say("help.only_family"))] = None,
    user: User = "default",
    json: Json = False,
) -> None:
    from surefoot.runs.scoring import scored_threads

    runs = saved_runs(user)
    scored = [e["id"] for e in reversed(runs.entries()) if "score" in e and family in (None, e["task_family"])]
    records = [*map(runs.export, ids)] if ids else [*map(runs.export, scored), *scored_threads(user, family)]
    if not records:
        raise InputError(say("runs.none_scored"))
    if out:
        write_named(out, "".join(dumps(record, ensure_ascii=False) + "\n" for record in records))
        terminal.show(
            {"exported": len(records), "out": str(out)}, say("runs.exported", count=len(records), file=out), json=json
        )
    else:
        for value in [{"learning_trajectories": records}] if json else records:
            terminal.out_json(value, indent=None)


@app.command(help=say("help.command.runs.delete"))
def delete(
    ids: RunIds = None,
    thread: Annotated[str | None, typer.Option(metavar="ID", help=say("help.runs_of_thread"))] = None,
    everything: Annotated[bool, typer.Option("--all", help=say("help.all_runs"))] = False,
    user: User = "default",
    json: Json = False,
) -> None:
    if bool(ids) + (thread is not None) + everything != 1:
        raise InputError(say("runs.which_to_delete"))
    runs = saved_runs(user)
    entries = [*map(runs.entry, ids)] if ids else [e for e in runs.entries() if everything or e["thread_id"] == thread]
    deleted = [runs.delete(run_id) for run_id in dict.fromkeys(entry["id"] for entry in entries)]
    terminal.show({"deleted": deleted}, say("runs.deleted", count=len(deleted)), json=json)
