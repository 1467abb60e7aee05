"""`eval cases` and `threads to-case`."""

from collections.abc import Mapping
from json import dumps
from pathlib import Path
from typing import Annotated, Any

import typer

from surefoot.cli import memory, terminal
from surefoot.cli.evaluation import Repeat, Workers, exit_unless_passed, pass_lines
from surefoot.cli.flags import AGENT, Flags, Json, group, options_from, takes
from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.options import Options
from surefoot.stores.files import write_named
from surefoot.text.secrets import redact
from surefoot.text.strings import dollars

of_eval, of_threads = group(), group()


@of_eval.command(help=say("cases.help.cases"))
@takes(AGENT)
def cases(
    flags: Flags,
    file: Annotated[Path, typer.Argument(help=say("cases.help.file"))],
    repeat: Repeat = 1,
    min_pass: Annotated[float, typer.Option(metavar="SHARE", help=say("cases.help.min_pass"))] = 1.0,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help=say("cases.help.out"))] = None,
    against: Annotated[Path | None, typer.Option(metavar="FILE", help=say("cases.help.against"))] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help=say("cases.help.junit"))] = None,
    workers: Workers = 4,
    fresh_tools: Annotated[bool, typer.Option("--fresh-tools", help=say("cases.help.fresh_tools"))] = False,
    restart: Annotated[bool, typer.Option("--restart", help=say("cases.help.restart"))] = False,
    json: Json = False,
) -> None:
    from surefoot.evals.cases import wording
    from surefoot.evals.cases.case_files import run_cases
    from surefoot.evals.scoring import check_share

    check_share("--min-pass", min_pass)
    for path in filter(None, (out, junit)):
        if path.is_dir() or path.resolve() == file.resolve():
            raise InputError(say("cases.not_for_output", path=path))
    with terminal.reserved_stdout() as resources:
        options = options_from(flags)
        with terminal.progress() as progress:
            how = {"repeat": repeat, "min_pass": min_pass, "against": against, "workers": workers, "progress": progress}
            result = run_cases(file, options, resources, fresh_tools=fresh_tools, restart=restart, **how)
        terminal.show(result, *_lines(result, options), json=json)
    if out and against and result["unscored"] and out.resolve() == against.resolve():
        terminal.warn(say("cases.out_kept", file=out))
    elif out:
        write_named(out, redact(dumps(result, ensure_ascii=False, indent=2)) + "\n")
    if junit:
        write_named(junit, wording.junit(result, file.stem, terminal.language()))
    exit_unless_passed(result, min_pass)


def _lines(result: Mapping[str, Any], options: Options) -> list[str]:
    from surefoot.evals.cases.wording import failure_lines

    lines: list[str] = []
    for case in (case for case in result["cases"] if case["failures"]):
        count = say("cases.passed", passes=case["passes"], scored=case["scored"])
        lines += [say("cases.failed", case=case["id"], count=count), *failure_lines(case), ""]
    if "against" in result:
        lines += [*_changes(result["against"]), ""]
    lines += pass_lines(result)
    cost = say("cases.no_cost") if result["cost"] is None else dollars(result["cost"])
    lines.append(say("cases.spent", cost=cost, tokens=result["tokens"], seconds=result["seconds"]))
    if result["resumed"]:
        lines.append(say("cases.resumed", count=result["resumed"]))
    return lines if options.live else [*lines, say("evals.was_offline")]


def _changes(against: Mapping[str, Any]) -> list[str]:
    rows: list[list[object]] = [[*terminal.headings(say("cases.columns"))]]
    for case in against["cases"]:
        counts = [each and f"{each['passes']}/{each['scored']}" for each in (case["before"], case["now"])]
        rows.append([say(f"cases.change.{case['change']}"), *counts, case["id"]])
    counted = {name: len(against[name]) for name in ("fixed", "broke", "same")}
    low, high = against["gain_interval"]
    return [*([terminal.table(rows)] if against["cases"] else []), say("cases.against", **counted, low=low, high=high)]


@of_threads.command("to-case", help=say("cases.help.to_case"))
def to_case(
    thread: memory.Thread,
    out: Annotated[Path | None, typer.Option(metavar="FILE", help=say("cases.help.add_to"))] = None,
    case_id: Annotated[str | None, typer.Option("--id", metavar="ID", help=say("cases.help.id"))] = None,
    results: Annotated[bool, typer.Option("--results/--no-results", help=say("cases.help.results"))] = True,
    json: Json = False,
) -> None:
    from surefoot.evals.cases.case_files import add_case
    from surefoot.evals.cases.from_thread import case_from

    case = case_from(thread, case_id, with_results=results)
    if out:
        add_case(out, case)
        terminal.show(case, say("cases.added", case=case["id"], file=out), json=json)
    else:
        terminal.out_json(case, indent=2 if json else None)
    terminal.warn(say("cases.read_it") if results else say("cases.read_it_runs"))
