"""`prune`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from surefoot.cli import terminal
from surefoot.cli.flags import Json, group
from surefoot.messages import joined, say

if TYPE_CHECKING:
    from surefoot.pruning.plan import Plan

MAX_LISTED = 20
app = group()


@app.command(help=say("pruning.help.prune"))
def prune(
    older_than: Annotated[str, typer.Option(metavar="AGE", help=say("pruning.help.older_than"))],
    checkpoints: Annotated[bool, typer.Option("--checkpoints", help=say("pruning.help.checkpoints"))] = False,
    yes: Annotated[bool, typer.Option("--yes", "-y", help=say("pruning.help.yes"))] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help=say("pruning.help.dry_run"))] = False,
    json: Json = False,
) -> None:
    from surefoot.pruning import plan as pruning
    from surefoot.pruning.ages import moment_before
    from surefoot.runs.storage import existing_store
    from surefoot.stores.opening import existing_threads

    moment = moment_before(older_than)
    threads, runs = existing_threads(), existing_store("runs")
    with terminal.progress() as progress:
        if checkpoints:
            plan = pruning.plan_for_checkpoints(threads, moment, progress)
        else:
            plan = pruning.plan_for_threads(threads, runs, moment, progress)
    (terminal.note if json else terminal.out)(_in_words(plan))

    has_work = bool(plan.threads or plan.runs or plan.cuts)
    if dry_run or not (yes or (has_work and terminal.confirm(say("pruning.go_on")))):
        advice = [say("pruning.nothing_deleted")] if has_work else []
        terminal.show(plan.as_json() | {"deleted": False}, *advice, json=json)
        return
    with terminal.progress() as progress:
        done = pruning.carry_out(plan, threads, runs, progress)
    # Also where there was no work: a prune that was killed may have left its space behind.
    databases: list[Any] = [each for each in (threads, runs) if hasattr(each, "give_space_back")]
    freed = sum(each.give_space_back() for each in databases)

    lines = [_stays(name, why) for name, why in done.staying.items() if name not in plan.staying]
    lines.append(say("pruning.deleted", **_counts(done), megabytes=freed / 1e6))
    terminal.show(done.as_json() | {"deleted": True, "freed_bytes": freed}, *lines, json=json)


def _in_words(plan: "Plan") -> str:
    date = terminal.local_time(plan.moment.isoformat())
    counts = _counts(plan)
    lines = [
        say("pruning.would_delete", date=date, **counts) if any(counts.values()) else say("pruning.none", date=date)
    ]
    lines += _listed([say("pruning.thread", thread=name) for name in plan.threads])
    lines += _listed([say("pruning.cut", thread=cut.thread_id, count=len(cut.old)) for cut in plan.cuts])
    scored = sum("score" in entry for _, entry in plan.runs)
    lines += [say("pruning.scored", count=scored)] if scored else []
    lines += _listed([_stays(name, why) for name, why in plan.staying.items()])
    return joined(list(lines), "\n")


def _counts(plan: "Plan") -> dict[str, int]:
    return {"threads": len(plan.threads), "runs": len(plan.runs), "checkpoints": sum(len(cut.old) for cut in plan.cuts)}


def _stays(thread: str, why: str) -> Any:
    return say("pruning.stays", thread=thread, why=say(f"pruning.why.{why}"))


def _listed(lines: list[Any]) -> list[Any]:
    more = len(lines) - MAX_LISTED
    return [*lines[:MAX_LISTED], say("pruning.more", count=more)] if more > 0 else lines
