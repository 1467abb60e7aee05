"""`schema lint` and `schema compare`."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from surefoot.cli import terminal
from surefoot.cli.flags import LIMITS, LIVE, Flags, Json, Lang, group, options_from, takes
from surefoot.cli.terminal import said
from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.messages.labels import label
from surefoot.text.strings import one_line

app = group(say("help.group.schema"))


@app.command(help=say("help.command.schema.lint"))
def lint(
    file: Annotated[Path, typer.Argument(help=say("help.schema_file"))],
    strict: Annotated[bool, typer.Option("--strict", help=say("help.strict"))] = False,
    json: Json = False,
) -> None:
    from surefoot.evals.schemas.lint import lint
    from surefoot.evals.schemas.reading import read_tools

    with terminal.reserved_stdout():
        findings = lint(tools := read_tools(file))
        counts = {level: sum(each["level"] == level for each in findings) for level in ("error", "warning", "advice")}
        summary = say("lint.summary", tools=len(tools), **counts)
        terminal.show({"tools": len(tools), "findings": findings}, *_finding_lines(findings), summary, json=json)
    raise typer.Exit(int(bool(counts["error"] or (strict and counts["warning"]))))


@app.command(help=say("help.command.schema.compare"))
@takes({**LIVE, "timeout": LIMITS["timeout"], "max_output_tokens": LIMITS["max_output_tokens"]})
def compare(
    flags: Flags,
    files: Annotated[list[Path] | None, typer.Argument(metavar="[A B]", help=say("help.schema_files"))] = None,
    questions: Annotated[Path | None, typer.Option(metavar="FILE", help=say("help.schema_questions"))] = None,
    repeat: Annotated[int, typer.Option(min=1, max=1000, metavar="N", help=say("help.repeat"))] = 1,
    ablate: Annotated[bool, typer.Option("--ablate", help=say("help.ablate"))] = False,
    choice: Annotated[bool, typer.Option("--choice", help=say("help.choice"))] = False,
    recorded: Annotated[bool, typer.Option("--recorded", help=say("help.recorded"))] = False,
    lang: Lang = None,
    json: Json = False,
) -> None:
    from surefoot.assembly import model_for
    from surefoot.evals.schemas import variants
    from surefoot.evals.schemas.compare import NO_MODEL, compare
    from surefoot.evals.schemas.reading import read_tools

    if recorded:
        if files or questions or ablate or flags:
            raise InputError(say("lint.recorded_alone"))
        _show_recording(variants.recording(lang, choice=choice), json=json)
        return
    options = options_from(flags)
    if files and choice:
        raise InputError(say("lint.choice_is_bundled"))
    if files and (len(files) != 2 - ablate or (options.live and not questions)):
        raise InputError(say("lint.two_files"))
    asked, results = variants.read_questions(questions) if questions else [], {}
    with terminal.reserved_stdout(), terminal.progress() as progress:
        if files:
            yours = {f"{mark}: {path.name}": read_tools(path) for mark, path in zip("AB", files, strict=False)}
            experiments = {"yours": (yours, asked)}
        else:
            bundled = variants.bundled_choice if choice else variants.bundled
            experiments = {language: bundled(language) for language in ([lang] if lang else ["en", "zh"])}
        model, limits = model_for(options), options.chosen_limits()
        for name, (schemas, own) in experiments.items():
            tried = variants.ablated([*schemas.values()][-1]) if ablate else schemas
            results[name] = compare(tried, asked or own, model, repeat=repeat, limits=limits, progress=progress)
            if error := results[name]["error"]:
                break
        texts = [f"== {_name(name)} ==\n{comparison_text(result, repeat)}" for name, result in results.items()]
        whole = {"model": options.endpoint().model} if options.live else {"model": None, "note": NO_MODEL}
        terminal.show(
            whole | {"experiments": results}, "\n\n".join([*texts, *[said(NO_MODEL)] * (not options.live)]), json=json
        )
    if error:
        terminal.error(say("lint.stopped_early", error=error))
        raise typer.Exit(1)


def _show_recording(recording: dict[str, Any], *, json: bool) -> None:
    heading = said(say("lint.recording", **recording))
    texts = [comparison_text(result, 1) for result in recording["experiments"].values()]
    terminal.show(recording, "\n\n".join([heading, *texts]), json=json)


def comparison_text(result: dict[str, Any], repeat: int) -> str:
    schemas = result["schemas"]
    if not result["model_asked"]:
        lines = [
            line
            for name, each in schemas.items()
            for line in [f"{_name(name)}:", *(_finding_lines(each["findings"]) or [said(say("lint.no_findings"))]), ""]
        ]
        probes = dict.fromkeys(probe for each in schemas.values() for probe in each["lets_through"])
        words = {True: say("lint.let_through"), False: say("lint.refused"), None: ""}
        rows = [[probe, *(words[each["lets_through"].get(probe)] for each in schemas.values())] for probe in probes]
        return "\n".join([*lines, terminal.table([[say("lint.a_call_with"), *map(_name, schemas)], *rows])])

    def decided(decision: dict[str, Any]) -> str:
        calls = "; ".join(f"{call['tool']} {call['arguments']}" for call in decision["calls"])
        return one_line(calls, 200) or say("lint.no_call", text=one_line(decision["text"], 60))

    def rate(score: dict[str, Any]) -> str:
        count = f"{score['passed']}/{score['total']}"
        if repeat == 1 or not score["total"]:
            return count
        low, high = score["interval"]
        return count + said(say("lint.interval", low=low, high=high))

    lines = []
    for question in dict.fromkeys(d["question"] for each in schemas.values() for d in each["decisions"]):
        made = {
            name: [decided(d) for d in each["decisions"] if d["question"] == question] for name, each in schemas.items()
        }
        rows = [
            ["", _name(name), f"{texts.count(text)}×", text]
            for name, texts in made.items()
            for text in dict.fromkeys(texts)
        ]
        lines += [question, terminal.table(rows), ""]
    scores = [
        name
        for name in next(iter(schemas.values()))["scores"]
        if any(each["scores"][name]["total"] for each in schemas.values())
    ]
    rows = [[_name(name), *(rate(each["scores"][score]) for score in scores)] for name, each in schemas.items()]
    return "\n".join([*lines, terminal.table([["", *(say(f"lint.score.{score}") for score in scores)], *rows])])


def _name(name: str) -> str:
    """Of an experiment or a schema."""
    return said(label("lint.name", name))


def _finding_lines(findings: Sequence[Any]) -> list[str]:
    lines = []
    for each in findings:
        level, tool = said(say(f"lint.level.{each['level']}")), one_line(each["tool"], 80)
        lines.append(f"{level:<7}  {tool}  [{each['rule']}]  {said(each['message'])}")
    return lines
