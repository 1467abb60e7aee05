"""`schema lint` and `schema compare`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from surefoot.cli import terminal
from surefoot.cli.flags import LIMITS, LIVE, Flags, Json, Lang, group, takes
from surefoot.cli.setup import options_from
from surefoot.cli.terminal import label, said
from surefoot.errors import InputError
from surefoot.text.strings import one_line

app = group("Check tool schemas, and try them on a model.")
_SCORES = {"kept_still_when_it_should": "made no call when it should not"}
_SOURCE = "A JSON file of tools, a Python file or an MCP config."


@app.command()
def lint(
    file: Annotated[Path, typer.Argument(help=_SOURCE)],
    strict: Annotated[bool, typer.Option("--strict", help="Exit with 1 on a warning too.")] = False,
    json: Json = False,
) -> None:
    """Say what is wrong with each tool, and how to fix it. Exit with 1 on an error."""
    from surefoot.evals.schemas.lint import lint
    from surefoot.evals.schemas.reading import read_tools

    with terminal.reserved_stdout():
        findings = lint(tools := read_tools(file))
        counts = {level: sum(each["level"] == level for each in findings) for level in ("error", "warning", "advice")}
        summary = "{tools} tool(s): {error} error(s), {warning} warning(s), {advice} piece(s) of advice."
        lines = [*_finding_lines(findings), terminal.said(summary.format(tools=len(tools), **counts))]
        terminal.show({"tools": len(tools), "findings": findings}, "\n".join(lines), json=json)
    raise typer.Exit(int(bool(counts["error"] or (strict and counts["warning"]))))


@app.command()
@takes({**LIVE, "timeout": LIMITS["timeout"], "max_output_tokens": LIMITS["max_output_tokens"]})
def compare(
    flags: Flags,
    files: Annotated[
        list[Path] | None, typer.Argument(metavar="[A B]", help=f"{_SOURCE} Default: the bundled pair.")
    ] = None,
    questions: Annotated[Path | None, typer.Option(metavar="FILE", help="question, should_call and arguments.")] = None,
    repeat: Annotated[int, typer.Option(min=1, max=1000, metavar="N", help="Ask each question N times.")] = 1,
    ablate: Annotated[bool, typer.Option("--ablate", help="Take one schema, and break one rule at a time.")] = False,
    recorded: Annotated[
        bool, typer.Option("--recorded", help="Show what a real model once did with the bundled pair.")
    ] = False,
    lang: Lang = None,
    json: Json = False,
) -> None:
    """Give the same questions to one model under each schema. No tool is run."""
    from surefoot.assembly import model_for
    from surefoot.evals.schemas import variants
    from surefoot.evals.schemas.compare import NO_MODEL, compare
    from surefoot.evals.schemas.reading import read_tools

    if recorded:
        if files or questions or ablate or flags:
            raise InputError("--recorded plays back the bundled pair. Give it no files and no model.")
        _show_recording(variants.recording(lang), json=json)
        return
    options = options_from(flags)
    if files and (len(files) != 2 - ablate or (options.live and not questions)):
        raise InputError("Give two schema files, or one with --ablate, and --questions FILE.")
    asked, results = variants.read_questions(questions) if questions else [], {}
    with terminal.reserved_stdout(), terminal.progress() as progress:
        if files:
            experiments = {
                "yours": (
                    {f"{mark}: {path.name}": read_tools(path) for mark, path in zip("AB", files, strict=False)},
                    asked,
                )
            }
        else:
            experiments = {language: variants.bundled(language) for language in ([lang] if lang else ["en", "zh"])}
        for name, (schemas, own) in experiments.items():
            tried = variants.ablated([*schemas.values()][-1]) if ablate else schemas
            results[name] = compare(
                tried,
                asked or own,
                model_for(options),
                repeat=repeat,
                limits=options.chosen_limits(),
                progress=progress,
            )
            if error := results[name]["error"]:
                break
        texts = [f"== {terminal.label(name)} ==\n{comparison_text(result, repeat)}" for name, result in results.items()]
        whole = {"model": options.endpoint().model} if options.live else {"model": None, "note": NO_MODEL}
        terminal.show(
            whole | {"experiments": results},
            "\n\n".join([*texts, *[terminal.said(NO_MODEL)] * (not options.live)]),
            json=json,
        )
    if error:
        terminal.error(f"The comparison stopped early. {error}")
        raise typer.Exit(1)


def _show_recording(recording: dict[str, Any], *, json: bool) -> None:
    heading = terminal.said("A RECORDING of {model}, made on {date}. No model is asked now.".format(**recording))
    texts = [comparison_text(result, 1) for result in recording["experiments"].values()]
    terminal.show(recording, "\n\n".join([heading, *texts]), json=json)


def comparison_text(result: dict[str, Any], repeat: int) -> str:
    schemas = result["schemas"]
    if not result["model_asked"]:
        lines = [
            line
            for name, each in schemas.items()
            for line in [f"{label(name)}:", *(_finding_lines(each["findings"]) or [said("no findings")]), ""]
        ]
        probes = dict.fromkeys(probe for each in schemas.values() for probe in each["lets_through"])
        words = {True: label("let through"), False: label("refused"), None: ""}
        rows = [
            [said(probe), *(words[each["lets_through"].get(probe)] for each in schemas.values())] for probe in probes
        ]
        return "\n".join([*lines, terminal.table([["a call with", *schemas], *rows])])

    def decided(decision: dict[str, Any]) -> str:
        calls = "; ".join(f"{call['tool']} {call['arguments']}" for call in decision["calls"])
        return one_line(calls, 200) or said("no call: ") + one_line(decision["text"], 60)

    def rate(score: dict[str, Any]) -> str:
        interval = " ({:.0%} to {:.0%})".format(*score["interval"]) if repeat > 1 and score["total"] else ""
        return f"{score['passed']}/{score['total']}{interval}"

    lines = []
    for question in dict.fromkeys(d["question"] for each in schemas.values() for d in each["decisions"]):
        made = {
            name: [decided(d) for d in each["decisions"] if d["question"] == question] for name, each in schemas.items()
        }
        rows = [
            ["", label(name), f"{texts.count(text)}×", text]
            for name, texts in made.items()
            for text in dict.fromkeys(texts)
        ]
        lines += [question, terminal.table(rows, has_header=False), ""]
    scores = next(iter(schemas.values()))["scores"]
    rows = [[label(name), *map(rate, each["scores"].values())] for name, each in schemas.items()]
    return "\n".join(
        [*lines, terminal.table([["", *(_SCORES.get(score, score.replace("_", " ")) for score in scores)], *rows])]
    )


def _finding_lines(findings: Sequence[Any]) -> list[str]:
    return [
        f"{label(each['level']):<7}  {one_line(each['tool'], 80)}  [{each['rule']}]  {said(each['message'])}"
        for each in findings
    ]
