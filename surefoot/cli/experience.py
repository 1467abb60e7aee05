"""`distill` and `experience`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from surefoot.cli import terminal
from surefoot.cli.flags import AGENT, LIMITS, LIVE, Flags, Json, group, options_from, takes
from surefoot.errors import InputError
from surefoot.messages import joined, say

app = group()
experience = group(say("help.group.experience"))
EXTRACTOR = {**LIVE, "timeout": LIMITS["timeout"]}
Files = Annotated[list[Path], typer.Argument(metavar="FILE...", help=say("help.scored_files"))]
Store = Annotated[
    Path, typer.Option("--experience", "--out", "--dir", metavar="DIR", help=say("help.experience_folder"))
]
Family = Annotated[str | None, typer.Option(metavar="NAME", help=say("help.runs_family"))]
Extractor = Annotated[Literal["offline", "llm"], typer.Option(help=say("help.extractor"))]
Group = Annotated[bool, typer.Option("--group", help=say("help.group_runs"))]
DEFAULT = Path("experience")


@app.command(help=say("help.command.distill"))
@takes(EXTRACTOR)
def distill(
    flags: Flags,
    files: Files,
    out: Annotated[Path, typer.Option(metavar="DIR", help=say("help.out_folder"))] = DEFAULT,
    family: Family = None,
    group: Group = False,
    extractor: Extractor = "offline",
    json: Json = False,
) -> None:
    _distill(flags, files, out, family, extractor, json=json, group=group, verify=False)


@app.command(help=say("help.command.learn"))
@takes(AGENT)
def learn(
    flags: Flags,
    file: Annotated[Path, typer.Argument(metavar="TASKS", help=say("help.learning_tasks"))],
    out: Annotated[Path, typer.Option(metavar="DIR", help=say("help.out_folder"))] = DEFAULT,
    family: Annotated[str | None, typer.Option(metavar="NAME", help=say("help.tasks_family"))] = None,
    second_try: Annotated[bool, typer.Option("--second-try", help=say("help.second_try"))] = False,
    workers: Annotated[int, typer.Option(min=1, max=64, metavar="N", help=say("help.workers"))] = 1,
    json: Json = False,
) -> None:
    from surefoot.evals.task_files import learn_tasks

    with terminal.reserved_stdout() as resources, terminal.progress() as progress:
        options = options_from(flags)
        result = learn_tasks(
            file, options, resources, out=out, family=family, second_try=second_try, workers=workers, progress=progress
        )
        lines = [_table(result["documents"]), *_retired(result["documents"]), say("experience.written", out=out)]
        terminal.show(result, *(lines if result["documents"] else [say("experience.nothing_written")]), json=json)
    if result["unscored"]:
        count = len(result["unscored"])
        terminal.error(say("experience.unscored_tasks", count=count, problem=result["problem"]))
        raise typer.Exit(1)


@experience.command(help=say("help.command.experience.verify"))
@takes(EXTRACTOR)
def verify(
    flags: Flags,
    files: Files,
    folder: Store = DEFAULT,
    family: Family = None,
    group: Group = False,
    extractor: Extractor = "offline",
    json: Json = False,
) -> None:
    known = {each["task_family"] for each in _documents(folder)}
    _distill(flags, files, folder, family, extractor, json=json, group=group, verify=True)
    if new := sorted({each["task_family"] for each in _documents(folder)} - known):
        terminal.warn(say("experience.nothing_to_verify", families=", ".join(new)))


@experience.command("list", help=say("help.command.experience.list"))
def list_documents(
    place: Annotated[Path | None, typer.Argument(metavar="[DIR]", help=say("help.same_as_experience"))] = None,
    folder: Store = DEFAULT,
    json: Json = False,
) -> None:
    documents = _documents(place or folder)
    terminal.show(
        {"documents": documents}, _table(documents) if documents else say("experience.no_documents"), json=json
    )


@experience.command(help=say("help.command.experience.show"))
def show(
    family: Annotated[str, typer.Argument(help=say("help.family"))], folder: Store = DEFAULT, json: Json = False
) -> None:
    from surefoot.stores.experience.matching import MAX_DOCUMENT_BYTES
    from surefoot.stores.experience.names import family_name, spellings
    from surefoot.text.files import read_text

    documents = {each["task_family"]: each for each in _documents(folder)}
    name = family_name(family)
    if not (document := documents.get(name) or documents.get(spellings([name], dict.fromkeys(documents, 1))[name])):
        families = ", ".join(documents) or say("experience.none")
        raise InputError(say("experience.no_document", family=family, families=families))
    text = read_text(Path(document["path"]), MAX_DOCUMENT_BYTES)
    terminal.show(
        {**document, "markdown": text}, terminal.said(joined([text, *_retired([document])], "\n")).rstrip(), json=json
    )


@experience.command(help=say("help.command.experience.export"))
def export(
    skills: Annotated[Path, typer.Option(metavar="DIR", help=say("help.skills_out"))],
    place: Annotated[Path | None, typer.Argument(metavar="[DIR]", help=say("help.same_as_experience"))] = None,
    folder: Store = DEFAULT,
    everything: Annotated[bool, typer.Option("--all", help=say("help.all_documents"))] = False,
    json: Json = False,
) -> None:
    from surefoot.stores.experience.skills import export_skills

    result = export_skills(place or folder, skills, everything=everything)
    lines = [skill["path"] for skill in result["skills"]]
    lines += [say(f"experience.left_out.{each['why']}", family=each["task_family"]) for each in result["left_out"]]
    terminal.show(result, *lines, say("experience.skills_written", count=len(result["skills"])), json=json)
    for path in result["outdated"]:
        terminal.warn(say("experience.outdated_skill", path=path))


def _documents(path: Path) -> list[dict[str, Any]]:
    from surefoot.stores.experience.folder import ExperienceFolder

    folder = ExperienceFolder(path, must_exist=True)
    documents = [family["document"] for family in folder.families()]
    return [{**each, "path": str(folder.path_of(each))} for each in documents]


def _distill(
    flags: Flags,
    files: list[Path],
    out: Path,
    family: str | None,
    extractor: str,
    *,
    json: bool,
    group: bool,
    verify: bool,
) -> None:
    from surefoot.assembly import model_for
    from surefoot.graphs.distill import build_distiller
    from surefoot.stores.experience.scored import read_runs
    from surefoot.types.report import notice_of

    options = options_from(flags)
    if extractor == "llm" and not options.live:
        raise InputError(say("experience.needs_live"))
    if group and family:
        raise InputError(say("experience.group_or_family"))
    runs = read_runs(files, "" if group else family)
    model = model_for(options) if extractor == "llm" else None
    graph = build_distiller(model, out=out, group=group, limits=options.chosen_limits())
    state, done = dict[str, Any](), set[int]()
    with terminal.progress() as progress:
        events: Any = graph.stream({"trajectories": runs, "verify": verify}, stream_mode=["updates", "values"])
        for mode, event in events:
            state = event if mode == "values" else state
            if mode == "updates" and "extract" in event:
                done.update(event["extract"]["extractions"])
                progress(say("experience.extracting"), len(done), len(runs))
    used = [record["usage"] for record in state["step_records"] if "usage" in record]
    tokens = {name: sum(usage[name] for usage in used) for name in ("input_tokens", "output_tokens")}
    documents, failed = state["documents"], state["failed"]
    lines = [_table(documents), *_retired(documents), say("experience.written", out=out)]
    lines = lines if documents else [say("experience.nothing_written")]
    alone = [run["id"] for run in state.get("ungrouped", ())]
    if alone:
        lines.append(say("experience.set_aside", count=len(alone)))
    for notice in filter(None, map(notice_of, state["step_records"])):
        terminal.warn(notice)
    if used:
        lines.append(
            say("experience.requests", count=len(used), sent=tokens["input_tokens"], written=tokens["output_tokens"])
        )
    lines += _proposed(state["rules"])
    result = {"documents": documents, "rules": state["rules"], "failed": failed, **tokens}
    terminal.show(result | ({"ungrouped": alone} if group else {}), *lines, json=json)
    if failed:
        terminal.error(say("experience.nothing_proposed", count=len(failed), cause=next(iter(failed.values()))))
        raise typer.Exit(1)


def _proposed(rules: list[Any]) -> list[str]:
    from surefoot.nodes.distill.rules import as_code

    counts = [
        terminal.said(say("rules.counts", blocked=len(rule["blocked_successful"]), caught=len(rule["caught_failed"])))
        for rule in rules
    ]
    return ["", say("rules.proposed"), "", as_code(rules, counts)] if rules else []


def _table(documents: list[Any]) -> str:
    from surefoot.stores.experience.evidence import is_by_name_only

    sections = ("procedures", "strategies", "mistakes")
    rows: list[list[object]] = [[*terminal.headings(say("experience.columns"))]]
    for each in documents:
        counts = [sum(lesson["section"] == name for lesson in each["lessons"]) for name in sections]
        trial = say("experience.trial", **each["trial"]) if "trial" in each else say("experience.none")
        about = [each["waiting"], len(each["retired"]), each["last_verified"], trial]
        rows.append([each["task_family"], len(each["runs"]), *counts, *about])
    withdrawn = [
        say("experience.withdrawn", family=each["task_family"], why=each["withdrawn"])
        for each in documents
        if "withdrawn" in each
    ]
    unproven = [
        say("experience.by_name_only", family=each["task_family"])
        for each in documents
        if is_by_name_only(each) and "withdrawn" not in each
    ]
    return joined([terminal.table(rows), *withdrawn, *unproven], "\n")


def _retired(documents: list[dict[str, Any]]) -> list[str]:
    return [
        say("experience.retired", lesson=lesson["text"], why=lesson["retired"])
        for each in documents
        for lesson in each["retired"]
    ]
