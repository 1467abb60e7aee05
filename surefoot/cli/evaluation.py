"""`eval transfer` and `eval tasks`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from surefoot.cli import terminal
from surefoot.cli.flags import AGENT, Flags, Json, group, takes
from surefoot.cli.setup import options_from

app = group("Measure the agent on scored tasks, with and without experience.")


@app.command()
def transfer(
    file: Annotated[Path | None, typer.Argument(help="Learning runs and transfer cases. Default: the sample.")] = None,
    experience: Annotated[Path | None, typer.Option(metavar="DIR", help="Check these documents instead.")] = None,
    json: Json = False,
) -> None:
    """The quick text check. No agent runs."""
    from surefoot.evals.transfer import SAMPLE, check_transfer

    result = check_transfer(file or SAMPLE, experience)
    terminal.show(result, f"{conditions_table(result['conditions'])}\n{terminal.said(result['note'])}", json=json)


@app.command()
@takes(AGENT)
def tasks(
    flags: Flags,
    file: Annotated[Path, typer.Argument(help="Tasks in GAIA's format, with their attachments beside them.")],
    compare: Annotated[bool, typer.Option("--compare", help="Run each task in all conditions: four times.")] = False,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="For the scored runs. Default: in the home.")] = None,
    family: Annotated[str | None, typer.Option(metavar="NAME", help="The family of tasks that name none.")] = None,
    workers: Annotated[int, typer.Option(min=1, max=64, metavar="N", help="Tasks that run at once.")] = 4,
    json: Json = False,
) -> None:
    """Run the agent on tasks and score it. The same command goes on after an interruption."""
    from surefoot.evals.session import run_tasks

    with terminal.reserved_stdout() as resources, terminal.progress() as progress:
        options = options_from(flags)
        result = run_tasks(
            file, options, resources, compare=compare, out=out, family=family, workers=workers, progress=progress
        )
        figures = result["conditions"] | ({"control": result["control"]} if "control" in result else {})
        lines = [conditions_table(figures)] if figures else []
        lines += [
            "A gain is real only if its interval lies above 0. The control "
            "repeats no_experience, to show what chance does."
        ] * compare
        lines += [] if options.live else ["The model was offline rules, not a language model."]
        lines += [f"Scored runs, {result['resumed']} of them from before: {result['out']}"] if result["out"] else []
        terminal.show(result, terminal.said("\n".join(lines)), json=json)
    if result["unscored"]:
        terminal.error(
            f"{result['unscored']} run(s) have no score; the same command goes on with them. {result['problem'] or ''}"
        )
        raise typer.Exit(1)


def conditions_table(conditions: dict[str, dict[str, Any]]) -> str:
    columns = {
        "tasks": ("tasks", "{}"),
        "transfer_success_rate": ("success", "{:.0%}"),
        "negative_transfer_rate": ("negative", "{:.0%}"),
        "helped": ("helped", "{}"),
        "harmed": ("harmed", "{}"),
        "gain_interval": ("gain, 95%", "{0[0]:+.0%} to {0[1]:+.0%}"),
        "average_retrieved_characters": ("characters", "{:.0f}"),
        "average_tokens": ("tokens", "{:.0f}"),
        "average_seconds": ("seconds", "{:.2f}"),
    }
    shown = {
        name: column
        for name, column in columns.items()
        if any(row.get(name) is not None for row in conditions.values())
    }
    rows = [
        [
            terminal.label(condition),
            *("" if row[name] is None else form.format(row[name]) for name, (_, form) in shown.items()),
        ]
        for condition, row in conditions.items()
    ]
    return terminal.table([["condition", *(title for title, _ in shown.values())], *rows])
