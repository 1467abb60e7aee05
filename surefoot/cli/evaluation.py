"""`eval transfer` and `eval tasks`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

from surefoot.cli import terminal
from surefoot.cli.flags import AGENT, Flags, Json, group, options_from, takes
from surefoot.evals.scoring import MAX_REPEAT, check_share
from surefoot.messages import say

app = group(say("help.group.eval"))
Workers = Annotated[int, typer.Option(min=1, max=64, metavar="N", help=say("help.workers"))]
Repeat = Annotated[int, typer.Option(min=1, max=MAX_REPEAT, metavar="K", help=say("cases.help.repeat"))]
_FIGURES = {
    "tasks": "{}",
    "transfer_success_rate": "{:.0%}",
    "negative_transfer_rate": "{:.0%}",
    "helped": "{}",
    "harmed": "{}",
    "gain_interval": "{0[0]:+.0%} {to} {0[1]:+.0%}",
    "average_retrieved_characters": "{:.0f}",
    "average_tokens": "{:.0f}",
    "average_seconds": "{:.2f}",
}


@app.command(help=say("help.command.eval.transfer"))
def transfer(
    file: Annotated[Path | None, typer.Argument(help=say("help.transfer_file"))] = None,
    experience: Annotated[Path | None, typer.Option(metavar="DIR", help=say("help.check_instead"))] = None,
    json: Json = False,
) -> None:
    from surefoot.evals.transfer import SAMPLE, check_transfer

    result = check_transfer(file or SAMPLE, experience)
    terminal.show(result, conditions_table(result["conditions"]), result["note"], json=json)


@app.command(help=say("help.command.eval.tasks"))
@takes(AGENT)
def tasks(
    flags: Flags,
    file: Annotated[Path, typer.Argument(help=say("help.tasks_file"))],
    compare: Annotated[bool, typer.Option("--compare", help=say("help.compare"))] = False,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help=say("help.scored_out"))] = None,
    family: Annotated[str | None, typer.Option(metavar="NAME", help=say("help.tasks_family"))] = None,
    workers: Workers = 4,
    repeat: Repeat = 1,
    min_pass: Annotated[float | None, typer.Option(metavar="SHARE", help=say("cases.help.min_pass"))] = None,
    json: Json = False,
) -> None:
    from surefoot.evals.task_files import run_tasks

    check_share("--min-pass", min_pass or 0)
    is_a_test = repeat > 1 or min_pass is not None
    with terminal.reserved_stdout() as resources, terminal.progress() as progress:
        options = options_from(flags)
        how: dict[str, Any] = {"workers": workers, "repeat": repeat, "is_a_test": is_a_test, "progress": progress}
        result = run_tasks(file, options, resources, compare=compare, out=out, family=family, **how)
        figures = result["conditions"] | ({"control": result["control"]} if "control" in result else {})
        lines = [conditions_table(figures)] if figures else []
        lines += [say("evals.about_gain")] * compare
        lines += pass_lines(result) if is_a_test else []
        lines += [] if options.live else [say("evals.was_offline")]
        lines += [say("evals.scored_runs", resumed=result["resumed"], out=result["out"])] if result["out"] else []
        terminal.show(result, *lines, json=json)
    exit_unless_passed(result, min_pass or 0)


def pass_lines(result: Mapping[str, Any]) -> list[str]:
    lines: list[str] = []
    if result["pass_rate"] is not None:
        low, high = result["pass_interval"]
        lines.append(say("cases.pass_rate", rate=result["pass_rate"], low=low, high=high))
    if result["pass_all"] is not None and result["repeat"] > 1:
        low, high = result["pass_all_interval"]
        lines.append(say("cases.pass_all", repeat=result["repeat"], rate=result["pass_all"], low=low, high=high))
    return lines


def exit_unless_passed(result: Mapping[str, Any], min_pass: float) -> None:
    """A run without a score fails the build, whatever the others did."""
    if result["unscored"]:
        terminal.error(say("evals.unscored_runs", count=result["unscored"], problem=result["problem"] or ""))
        raise typer.Exit(1)
    if result["pass_rate"] < min_pass:
        terminal.note(say("cases.below", rate=result["pass_rate"], least=min_pass), style="red")
        raise typer.Exit(1)


def conditions_table(conditions: dict[str, dict[str, Any]]) -> str:
    names = [name for name in _FIGURES if any(row.get(name) is not None for row in conditions.values())]
    rows: list[list[str]] = [[say(f"evals.column.{name}") for name in ("condition", *names)]]
    for condition, row in conditions.items():
        figures = [
            "" if row[name] is None else _FIGURES[name].format(row[name], to=terminal.said(say("evals.to")))
            for name in names
        ]
        rows.append([say(f"evals.condition.{condition}"), *figures])
    return terminal.table(rows)
