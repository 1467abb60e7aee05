"""`diagram` and `lab`."""

import io
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from surefoot.cli import terminal
from surefoot.cli.flags import LIMITS, LIVE, Flags, Json, User, group, takes
from surefoot.cli.runs import saved_runs
from surefoot.cli.setup import options_from
from surefoot.errors import InputError
from surefoot.messages.catalogue import entry

app = group()


@app.command()
def diagram(
    graph: Annotated[str, typer.Argument(help="agent, rag or distill.")] = "agent",
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help=".mmd, .svg, or with the extra `diagram` .png.")
    ] = None,
    view: Annotated[str, typer.Option(metavar="loop|guards|recovery|careful|all", help="A part of the agent.")] = "all",
    run: Annotated[str | None, typer.Option(metavar="ID", help="Number the steps that this run took.")] = None,
    user: User = "default",
    json: Json = False,
) -> None:
    """Draw a graph, as Mermaid text or a picture."""
    from surefoot.runs.read import own_steps
    from surefoot.teaching import diagrams, views

    if run is not None and graph.lower() != "agent":
        raise InputError("Saved runs are the agent's. Use: surefoot diagram agent --run ID")
    edges = diagrams.graph_edges(graph.lower())
    part = views.view_of(graph.lower(), view.lower())
    if part is views.VIEWS["careful"]:
        edges = diagrams.graph_edges("agent", careful=True)
    taken = []
    if run is not None:
        saved = saved_runs(user).get(run)
        if part.paths:  # a view has no place for hooks
            taken = views.edges_taken(own_steps(saved.step_records, also=part.places))
        else:
            edges, taken = diagrams.run_edges(saved), views.edges_taken(saved.step_records)
    drawing = diagrams.Diagram(part, edges, terminal.language(), taken)
    if out:
        drawing.write(out)
    text = drawing.mermaid()
    terminal.show({"graph": graph, "mermaid": text, "out": out}, f"Wrote {out}." if out else text, json=json)


@app.command()
@takes(
    {
        **LIVE,
        **{name: (*LIMITS[name][:2], "In place of the classroom's.") for name in ("max_turns", "max_calls", "timeout")},
    }
)
def lab(
    context: typer.Context,
    flags: Flags,
    name: Annotated[
        str | None,
        typer.Argument(help="A lab, a FILE.py of your own, `new` or `check`. Left out, the labs are listed."),
    ] = None,
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="For `new` and `check`.")] = None,
    scenario: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Of guardrails: repeat, malformed, bad-json, docs, retry, fallback, skip or abort."
        ),
    ] = None,
    json: Json = False,
) -> None:
    """Run a lesson on the real graphs. Exit with 1 if what it should show was not observed.

    `lab new DIR` writes six exercises. `lab check DIR` runs and judges them, and exits with 1 until all pass.
    """
    from surefoot.teaching.course import LABS, SCENARIOS, Lab, run_lab

    if name is None:
        titles = {each: entry("labs", title, terminal.language()) for each, title in LABS.items()}
        terminal.show({"labs": titles}, terminal.table(list(titles.items()), has_header=False), json=json)
        return
    if name.lower() in ("new", "check"):
        _exercises(name.lower(), folder, json=json)
        return
    if folder is not None:
        raise InputError("Only `lab new` and `lab check` take a folder.")
    has_scenarios = name.lower() == "guardrails" or name.lower().endswith(".py")
    if scenario is not None and not (has_scenarios and scenario.lower() in SCENARIOS):
        raise InputError(f"--scenario is for the guardrails lab, and is one of: {', '.join(SCENARIOS)}.")
    from surefoot.assembly import model_for

    options = options_from({"limits": "classroom", **flags})
    live_flags = [
        "--live",
        *(f"--{key.replace('_', '-')}={flags[key]}" for key in LIVE if key in flags and key != "live"),
    ]
    lesson = Lab(
        show=terminal.note if json else terminal.out,
        execute=partial(_execute, context.obj),
        lang=terminal.language(),
        limits=options.chosen_limits(),
        scenario=(scenario or SCENARIOS[0]).lower(),
        live_model=model_for(options),
        live_flags=live_flags if options.live else [],
    )
    passed = run_lab(name, lesson)
    if json:
        terminal.out_json({"lab": name.lower(), "passed": passed, "checks": lesson.checks})
    raise typer.Exit(0 if passed else 1)


def _exercises(action: str, folder: Path | None, *, json: bool) -> None:
    from surefoot.teaching.exercises.project import check_project, write_project

    if action == "new":
        if folder is None:
            raise InputError("Name the folder: surefoot lab new DIR")
        files = write_project(folder, terminal.language())
        text = f"Wrote six exercises to {folder}. Fill in each TODO, then run: surefoot lab check {folder}"
        terminal.show({"folder": folder, "files": files}, text, json=json)
        return
    verdicts = check_project(folder or Path(), terminal.language())
    passed = sum(verdict["passed"] for verdict in verdicts)
    lines = [
        f"[{terminal.label('pass' if each['passed'] else 'MISS')}] {each['exercise']}  {each['hint']}".rstrip()
        for each in verdicts
    ]
    lines.append(terminal.said(f"{passed} of {len(verdicts)} passed."))
    terminal.show({"passed": passed == len(verdicts), "exercises": verdicts}, "\n".join(lines), json=json)
    raise typer.Exit(0 if passed == len(verdicts) else 1)


def _execute(run: Callable[[Sequence[str]], int], arguments: Sequence[str]) -> tuple[int, str]:
    """Run a command for a lab. Of its progress, only errors and notes are kept."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = run(arguments)
    kept = (terminal.said("Error: "), terminal.said("Note: "))
    return status, out.getvalue() + "".join(line for line in err.getvalue().splitlines(True) if line.startswith(kept))
