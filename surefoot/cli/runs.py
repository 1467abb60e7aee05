"""`runs`."""

from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from surefoot.cli import terminal
from surefoot.cli.flags import LIMITS, Flags, Json, User, group, takes
from surefoot.errors import InputError
from surefoot.stores.files import write_named
from surefoot.text.strings import dollars

if TYPE_CHECKING:
    from surefoot.stores.runs import Runs

app = group("Past runs. `last`, or the start of an id, works as an id.")
RunId = Annotated[str, typer.Argument(metavar="ID", help="A run's id, or `last`.")]
RunIds = Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help="The runs' ids.")]
_LISTED = ("id", "saved_at", "thread_id", "question", "status", "stop_reason", "input_tokens", "output_tokens", "cost")


def saved_runs(user: str = "default") -> "Runs":
    from surefoot.runs.storage import existing_store
    from surefoot.stores.runs import Runs

    return Runs(existing_store("runs"), user)


@app.command("list")
def list_runs(user: User = "default", json: Json = False) -> None:
    """Show the runs, the newest first, and the tokens and the money that they used."""
    runs: list[Any] = [
        {name: e.get(name) for name in (*_LISTED, "score", "task_family")} for e in saved_runs(user).entries()
    ]
    totals = {name: sum(run[name] or 0 for run in runs) for name in ("input_tokens", "output_tokens")}
    rows: list[list[object]] = [["id", "saved", "status", "tokens in", "tokens out", "cost", "score", "question"]]
    for run in runs:
        counts = [f"{run[name]:,}" for name in totals]
        counts.append(dollars(run["cost"]))
        when = terminal.local_time(str(run["saved_at"]))
        rows.append([run["id"], when, run["stop_reason"] or run["status"], *counts, run["score"], run["question"]])
    costs = [run["cost"] for run in runs if run["cost"] is not None]
    cost = sum(costs) if costs else None
    known = dollars(cost) + ("+" if 0 < len(costs) < len(runs) else "")  # some runs' prices are not known
    rows.append(
        [terminal.said(f"total of {len(runs)}"), "", "", *(f"{total:,}" for total in totals.values()), known, "", ""]
    )
    terminal.show(
        {"runs": runs, **totals, "cost": cost if len(costs) == len(runs) else None},
        terminal.table(rows) if runs else "No runs.",
        json=json,
    )


@app.command()
def show(
    run_id: RunId,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help="Write a page that steps through it.")] = None,
    user: User = "default",
    json: Json = False,
) -> None:
    """Show a run: its question, what was recalled, its steps and its answer."""
    from surefoot.cli.display import run_text

    run = saved_runs(user).get(run_id)
    if html:
        from surefoot.teaching.page import run_page

        write_named(html, run_page(run, terminal.chosen_language))
    terminal.show(run.as_json(), f"Wrote {html}. Open it in a browser." if html else run_text(run), json=json)


@app.command()
@takes({name: LIMITS[name] for name in ("limits", "max_turns", "max_calls", "max_tokens")})
def replay(flags: Flags, run_id: RunId, user: User = "default", json: Json = False) -> None:
    """Run the graph again on the recorded replies and results. Exit with 1 if the path differs."""
    from surefoot.options import Options
    from surefoot.runs.replay import replay
    from surefoot.types.limits import Limits

    run = saved_runs(user).get(run_id)
    result = replay(
        run, limits=Options.of(flags).chosen_limits(None if "limits" in flags else Limits(**run.setup["limits"]))
    )
    before, now = run.report["path"], result.report["path"]
    lines = [
        f"Recorded: {' '.join(before)}",
        f"Replayed: {' '.join(now)}",
        result.difference or ("The path is the same." if before == now else "Apart from the hooks, it is the same."),
    ]
    shown = {
        "same": not result.difference,
        "difference": result.difference,
        "recorded_path": before,
        "report": result.report,
    }
    terminal.show(shown, "\n".join([*lines, *(["", result.report["answer"]] if result.difference else [])]), json=json)
    raise typer.Exit(1 if result.difference else 0)


@app.command(context_settings={"ignore_unknown_options": True})  # so that -1 is a bad score, not a bad flag
def score(
    run_id: RunId,
    score: Annotated[float, typer.Argument(help="From 0 to 1, by a person or an outside verifier.")],
    family: Annotated[str, typer.Option(metavar="NAME", help="The kind of task.")],
    task: Annotated[str | None, typer.Option(metavar="ID", help="The task. Default: its question.")] = None,
    user: User = "default",
    json: Json = False,
) -> None:
    """Give a run its score, so that it can be distilled."""
    entry = saved_runs(user).score(run_id, score, family, task)
    result = {name: entry[name] for name in ("id", "score", "task_family")}
    terminal.show(result, "Run {id} has the score {score:g} in {task_family}.".format(**result), json=json)


@app.command()
def export(
    ids: RunIds = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="In place of standard output.")] = None,
    family: Annotated[str | None, typer.Option(metavar="NAME", help="Only this task family.")] = None,
    user: User = "default",
    json: Json = False,
) -> None:
    """Write the scored runs and threads as JSON Lines, for `distill`."""
    from surefoot.runs.scoring import scored_threads

    runs = saved_runs(user)
    scored = [e["id"] for e in reversed(runs.entries()) if "score" in e and family in (None, e["task_family"])]
    records = [*map(runs.export, ids)] if ids else [*map(runs.export, scored), *scored_threads(user, family)]
    if not records:
        raise InputError("No run has a score. Give one: surefoot runs score last 1 --family NAME")
    if out:
        write_named(out, "".join(dumps(record, ensure_ascii=False) + "\n" for record in records))
        terminal.show({"exported": len(records), "out": str(out)}, f"Wrote {len(records)} run(s) to {out}.", json=json)
    else:
        for value in [{"learning_trajectories": records}] if json else records:
            terminal.out_json(value, indent=None)


@app.command()
def delete(
    ids: RunIds = None,
    thread: Annotated[str | None, typer.Option(metavar="ID", help="Delete the runs of this thread.")] = None,
    everything: Annotated[bool, typer.Option("--all", help="Delete every run.")] = False,
    user: User = "default",
    json: Json = False,
) -> None:
    """Delete runs."""
    if bool(ids) + (thread is not None) + everything != 1:
        raise InputError("Say which runs to delete: their ids, --thread or --all.")
    runs = saved_runs(user)
    entries = [*map(runs.entry, ids)] if ids else [e for e in runs.entries() if everything or e["thread_id"] == thread]
    deleted = [runs.delete(run_id) for run_id in dict.fromkeys(entry["id"] for entry in entries)]
    terminal.show({"deleted": deleted}, f"Deleted {len(deleted)} run(s).", json=json)
