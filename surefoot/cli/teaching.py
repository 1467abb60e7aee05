"""`diagram` and `lab`."""

import io
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

from surefoot.cli import terminal
from surefoot.cli.flags import LIMITS, LIVE, Flags, Json, Lang, User, group, takes
from surefoot.cli.runs import saved_runs
from surefoot.cli.setup import options_from
from surefoot.core.errors import InputError

app = group()


@app.command()
def diagram(
    graph: Annotated[str, typer.Argument(help="agent, rag or distill.")] = "agent",
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help=".mmd, .svg, or with the extra `diagram` .png.")
    ] = None,
    view: Annotated[str, typer.Option(metavar="loop|guards|recovery|all", help="A part of the agent.")] = "all",
    run: Annotated[str | None, typer.Option(metavar="ID", help="Number the steps that this run took.")] = None,
    lang: Lang = None,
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
    taken = []
    if run is not None:
        saved = saved_runs(user).get(run)
        if part.paths:  # a view has no place for hooks
            taken = views.edges_taken(own_steps(saved.step_records))
        else:
            edges, taken = diagrams.run_edges(saved), views.edges_taken(saved.step_records)
    drawing = diagrams.Diagram(part, edges, lang or "en", taken)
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
    name: Annotated[str | None, typer.Argument(help="Left out, the labs are listed.")] = None,
    scenario: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="Of guardrails: repeat, malformed, bad-json, docs, retry, fallback, skip or abort."
        ),
    ] = None,
    lang: Lang = None,
    json: Json = False,
) -> None:
    """Run a lesson on the real graphs. Exit with 1 if what it should show was not observed."""
    from surefoot.teaching.course import LABS, SCENARIOS, Lab, run_lab

    if name is None:
        titles = {each: both[lang == "zh"] for each, both in LABS.items()}
        terminal.show({"labs": titles}, terminal.table(list(titles.items())), json=json)
        return
    if scenario is not None and (name.lower() != "guardrails" or scenario.lower() not in SCENARIOS):
        raise InputError(f"--scenario is for the guardrails lab, and is one of: {', '.join(SCENARIOS)}.")
    from surefoot.app.assembly import model_for

    options = options_from({"limits": "classroom", **flags})
    live_flags = [
        "--live",
        *(f"--{key.replace('_', '-')}={flags[key]}" for key in LIVE if key in flags and key != "live"),
    ]
    lesson = Lab(
        show=terminal.note if json else terminal.out,
        execute=partial(_execute, context.obj),
        lang=lang or "en",
        limits=options.chosen_limits(),
        scenario=(scenario or SCENARIOS[0]).lower(),
        live_model=model_for(options),
        live_flags=live_flags if options.live else [],
    )
    passed = run_lab(name.lower(), lesson)
    if json:
        terminal.out_json({"lab": name.lower(), "passed": passed, "checks": lesson.checks})
    raise typer.Exit(0 if passed else 1)


def _execute(run: Callable[[Sequence[str]], int], arguments: Sequence[str]) -> tuple[int, str]:
    """Run a command for a lab. Of its progress, only errors and notes are kept."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = run(arguments)
    return status, out.getvalue() + "".join(
        line for line in err.getvalue().splitlines(True) if line.startswith(("Error", "Note"))
    )
