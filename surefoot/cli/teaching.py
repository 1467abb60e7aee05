"""`diagram` and `lab`."""

import io
from collections.abc import Callable, Sequence
from contextlib import redirect_stderr, redirect_stdout
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from surefoot.cli import terminal
from surefoot.cli.flags import LIMITS, LIVE, Flags, Json, User, group, options_from, takes
from surefoot.cli.runs import saved_runs
from surefoot.errors import InputError
from surefoot.messages import say

app = group()


@app.command(help=say("help.command.diagram"))
def diagram(
    graph: Annotated[str, typer.Argument(help=say("help.graph"))] = "agent",
    out: Annotated[Path | None, typer.Option(metavar="FILE", help=say("help.diagram_file"))] = None,
    view: Annotated[str, typer.Option(metavar="loop|guards|recovery|careful|rules|all", help=say("help.view"))] = "all",
    run: Annotated[str | None, typer.Option(metavar="ID", help=say("help.numbered_run"))] = None,
    tools: Annotated[str | None, typer.Option(metavar="FILE.py", help=say("help.diagram_tools"))] = None,
    user: User = "default",
    json: Json = False,
) -> None:
    from surefoot.runs.read import own_steps
    from surefoot.teaching import diagrams, views

    if (run is not None or tools is not None) and graph.lower() != "agent":
        raise InputError(say("diagrams.runs_are_the_agents"))
    edges = diagrams.graph_edges(graph.lower())
    part = views.view_of(graph.lower(), view.lower())
    rules: list[str] = []
    if tools is not None:
        edges, rules = _of_a_tools_file(tools, careful=part is views.VIEWS["careful"])
    elif part.paths:
        edges = diagrams.example_edges(part)
    taken = []
    if run is not None:
        saved = saved_runs(user).get(run)
        if part.paths:  # a view has no place for hooks
            taken = views.edges_taken(own_steps(saved.step_records, also=part.places))
        else:
            edges, taken = diagrams.run_edges(saved), views.edges_taken(saved.step_records)
    drawing = diagrams.Diagram(part, edges, terminal.language(), taken, rules)
    if out:
        drawing.write(out)
    text = drawing.mermaid()
    terminal.show(
        {"graph": graph, "mermaid": text, "out": out}, say("diagrams.written", file=out) if out else text, json=json
    )


def _of_a_tools_file(path: str, *, careful: bool) -> tuple[Any, list[str]]:
    """The edges and the rules of the agent that `ask --tools` would build."""
    from surefoot.assembly import agent_arguments
    from surefoot.graphs.agent import build_agent
    from surefoot.options import Options
    from surefoot.rules.wording import rules_of
    from surefoot.teaching.views import edges_of

    with terminal.reserved_stdout() as resources:
        agent = build_agent(**agent_arguments(Options(tools=path, careful=careful, save=False), resources))
    return edges_of(agent), rules_of(agent.parts)


@app.command(help=say("help.command.lab"))
@takes({**LIVE, **{name: (*LIMITS[name][:2], say("help.lab_limit")) for name in ("max_turns", "max_calls", "timeout")}})
def lab(
    context: typer.Context,
    flags: Flags,
    name: Annotated[str | None, typer.Argument(help=say("help.lab_name"))] = None,
    folder: Annotated[Path | None, typer.Argument(metavar="[DIR]", help=say("help.exercise_folder"))] = None,
    scenario: Annotated[str | None, typer.Option(metavar="NAME", help=say("help.scenario"))] = None,
    json: Json = False,
) -> None:
    from surefoot.teaching.course import LABS, SCENARIOS, Lab, run_lab

    if name is None:
        titles = {each: terminal.said(say(f"labs.title.{each}")) for each in LABS}
        terminal.show({"labs": titles}, terminal.table(list(titles.items())), json=json)
        return
    if name.lower() in ("new", "check"):
        _exercises(name.lower(), folder, json=json)
        return
    if folder is not None:
        raise InputError(say("labs.no_folder_wanted"))
    has_scenarios = name.lower() == "guardrails" or name.lower().endswith(".py")
    if scenario is not None and not (has_scenarios and scenario.lower() in SCENARIOS):
        raise InputError(say("labs.bad_scenario", names=", ".join(SCENARIOS)))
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
            raise InputError(say("exercises.name_the_folder"))
        files = write_project(folder, terminal.language())
        text = say("exercises.written", folder=folder)
        terminal.show({"folder": folder, "files": files}, text, json=json)
        return
    verdicts = check_project(folder or Path(), terminal.language())
    passed = sum(verdict["passed"] for verdict in verdicts)
    marks = {True: terminal.said(say("terminal.pass")), False: terminal.said(say("terminal.miss"))}
    lines = [f"[{marks[each['passed']]}] {each['exercise']}  {each['hint']}".rstrip() for each in verdicts]
    lines.append(say("terminal.passed", passed=passed, total=len(verdicts)))
    terminal.show({"passed": passed == len(verdicts), "exercises": verdicts}, *lines, json=json)
    raise typer.Exit(0 if passed == len(verdicts) else 1)


def _execute(run: Callable[[Sequence[str]], int], arguments: Sequence[str]) -> tuple[int, str]:
    """Run a command for a lab. Of its progress, only errors and notes are kept."""
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()) as err:
        status = run(arguments)
    kept = (terminal.said(say("terminal.error", text="")), terminal.said(say("terminal.note", text="")))
    return status, out.getvalue() + "".join(line for line in err.getvalue().splitlines(True) if line.startswith(kept))
