"""`runs`."""

from json import dumps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from surefoot.cli import finding, terminal
from surefoot.cli.flags import LIMITS, Flags, Json, User, group, takes
from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.stores.files import write_named
from surefoot.stores.items import DEFAULT_USER

if TYPE_CHECKING:
    from surefoot.stores.runs import Runs

app = group(say("help.group.runs"))
app.add_typer(finding.app)
RunId = Annotated[str, typer.Argument(metavar="ID", help=say("help.run_id"))]
RunIds = Annotated[list[str] | None, typer.Argument(metavar="[ID]...", help=say("help.run_ids"))]
AnyUser = Annotated[str | None, typer.Option(metavar="ID", help=say("finding.help.any_user"))]


def saved_runs(user: str = "default") -> "Runs":
    from surefoot.runs.storage import existing_store
    from surefoot.stores.opening import existing_threads
    from surefoot.stores.runs import Runs

    return Runs(existing_store("runs"), user, ledgers=existing_threads)


def _runs_holding(run_id: str, user: str | None) -> "Runs":
    """Those of the user who was named, or else of the one who has this run."""
    from surefoot.finding.search import users_with

    if user is None and run_id != "last":
        with finding.saved_index() as index:
            users = users_with(index, run_id)
        if len(users) > 1 and DEFAULT_USER not in users:
            raise InputError(say("saved_runs.several_runs", run=run_id))
        user = users[0] if len(users) == 1 else None
    return saved_runs(DEFAULT_USER if user is None else user)


@app.command(help=say("help.command.runs.show"))
def show(
    run_id: RunId,
    html: Annotated[Path | None, typer.Option(metavar="FILE", help=say("help.html"))] = None,
    user: AnyUser = None,
    json: Json = False,
) -> None:
    from surefoot.cli.display import run_text

    run = _runs_holding(run_id, user).get(run_id)
    if html:
        from surefoot.teaching.page import run_page

        write_named(html, run_page(run, terminal.chosen_language))
    terminal.show(run.as_json(), say("runs.page_written", file=html) if html else run_text(run), json=json)


@app.command(help=say("help.command.runs.replay"))
@takes({name: LIMITS[name] for name in ("limits", "max_turns", "max_calls", "max_tokens")})
def replay(flags: Flags, run_id: RunId, user: AnyUser = None, json: Json = False) -> None:
    from surefoot.options import Options
    from surefoot.runs.replay import replay
    from surefoot.types.limits import Limits

    run = _runs_holding(run_id, user).get(run_id)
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
    family: Annotated[str | None, typer.Option(metavar="NAME", help=say("help.kind_of_task"))] = None,
    task: Annotated[str | None, typer.Option(metavar="ID", help=say("help.run_task"))] = None,
    user: AnyUser = None,
    json: Json = False,
) -> None:
    entry = _runs_holding(run_id, user).score(run_id, score, family, task)
    result = {name: entry[name] for name in ("id", "score", "task_family")}
    text = (
        say("runs.scored", **result)
        if entry["task_family"]
        else say("runs.scored_unnamed", name=entry["id"], score=score)
    )
    terminal.show(result, text, json=json)


@app.command(help=say("help.command.runs.export"))
def export(
    ids: RunIds = None,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help=say("help.export_file"))] = None,
    family: Annotated[str | None, typer.Option(metavar="NAME", help=say("help.only_family"))] = None,
    user: User = "default",
    json: Json = False,
) -> None:
    from surefoot.runs.scoring import scored_threads
    from surefoot.stores.experience.names import is_of_family

    runs = saved_runs(user)
    scored = [e["id"] for e in reversed(runs.entries()) if "score" in e and is_of_family(e, family)]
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
