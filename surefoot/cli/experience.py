"""`distill` and `experience`."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from surefoot.cli import terminal
from surefoot.cli.flags import AGENT, LIMITS, LIVE, Flags, Json, group, takes
from surefoot.cli.setup import options_from
from surefoot.errors import InputError

app = group()
experience = group("The documents that `distill` wrote.")
EXTRACTOR = {**LIVE, "timeout": LIMITS["timeout"]}
Files = Annotated[list[Path], typer.Argument(metavar="FILE...", help="Scored runs: JSON or JSON Lines, or folders.")]
Store = Annotated[Path, typer.Option("--experience", "--out", "--dir", metavar="DIR", help="The documents' folder.")]
Family = Annotated[str | None, typer.Option(metavar="NAME", help="The task family of runs that name none.")]
Extractor = Annotated[Literal["offline", "llm"], typer.Option(help="llm lets the live model propose lessons too.")]
DEFAULT = Path("experience")


@app.command()
@takes(EXTRACTOR)
def distill(
    flags: Flags,
    files: Files,
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to create or update.")] = DEFAULT,
    family: Family = None,
    extractor: Extractor = "offline",
    json: Json = False,
) -> None:
    """Turn scored runs into experience documents, one for each task family."""
    _distill(flags, files, out, family, extractor, json=json, verify=False)


@app.command()
@takes(AGENT)
def learn(
    flags: Flags,
    file: Annotated[
        Path, typer.Argument(metavar="TASKS", help="Tasks in GAIA's format, each perhaps with a task_family.")
    ],
    out: Annotated[Path, typer.Option(metavar="DIR", help="The folder to create or update.")] = DEFAULT,
    family: Annotated[str | None, typer.Option(metavar="NAME", help="The family of tasks that name none.")] = None,
    second_try: Annotated[
        bool, typer.Option("--second-try", help="Run a failed task again with --careful, and learn from that.")
    ] = False,
    workers: Annotated[int, typer.Option(min=1, max=64, metavar="N", help="Tasks that run at once.")] = 1,
    json: Json = False,
) -> None:
    """Run tasks, distil from some, try each document on the others, and keep it only if it does no harm."""
    from surefoot.evals.session import learn_tasks

    with terminal.reserved_stdout() as resources, terminal.progress() as progress:
        options = options_from(flags)
        result = learn_tasks(
            file, options, resources, out=out, family=family, second_try=second_try, workers=workers, progress=progress
        )
        lines = [_table(result["documents"]), *_retired(result["documents"]), terminal.said(f"Written to {out}.")]
        terminal.show(result, "\n".join(lines) if result["documents"] else "No document was written.", json=json)
    if result["unscored"]:
        count = len(result["unscored"])
        terminal.error(f"{count} task(s) have no score; the same command goes on with them. {result['problem']}")
        raise typer.Exit(1)


@experience.command()
@takes(EXTRACTOR)
def verify(
    flags: Flags,
    files: Files,
    folder: Store = DEFAULT,
    family: Family = None,
    extractor: Extractor = "offline",
    json: Json = False,
) -> None:
    """Add newly scored runs: renew the lessons that they bear out, and retire those that they contradict."""
    known = {each["task_family"] for each in _documents(folder)}
    _distill(flags, files, folder, family, extractor, json=json, verify=True)
    if new := sorted({each["task_family"] for each in _documents(folder)} - known):
        terminal.warn(f"There was nothing to verify for {', '.join(new)}, so a new document was started.")


@experience.command("list")
def list_documents(
    place: Annotated[Path | None, typer.Argument(metavar="[DIR]", help="The same as --experience.")] = None,
    folder: Store = DEFAULT,
    json: Json = False,
) -> None:
    """Show the documents."""
    documents = _documents(place or folder)
    terminal.show({"documents": documents}, _table(documents) if documents else "No documents.", json=json)


@experience.command()
def show(
    family: Annotated[str, typer.Argument(help="The task family.")], folder: Store = DEFAULT, json: Json = False
) -> None:
    """Show a document, and its retired lessons with their reasons."""
    from surefoot.stores.experience.matching import MAX_DOCUMENT_BYTES
    from surefoot.stores.experience.scored import family_name
    from surefoot.text.files import read_text

    documents = {each["task_family"]: each for each in _documents(folder)}
    if not (document := documents.get(family_name(family))):
        raise InputError(f"There is no document on {family!r}. The families are: {', '.join(documents) or 'none'}.")
    text = read_text(Path(document["path"]), MAX_DOCUMENT_BYTES)
    terminal.show({**document, "markdown": text}, "\n".join([text, *_retired([document])]).rstrip(), json=json)


def _documents(path: Path) -> list[dict[str, Any]]:
    from surefoot.stores.experience.folder import ExperienceFolder

    folder = ExperienceFolder(path, must_exist=True)
    documents = [family["document"] for family in folder.families()]
    return [{**each, "path": str(folder.path_of(each))} for each in documents]


def _distill(
    flags: Flags, files: list[Path], out: Path, family: str | None, extractor: str, *, json: bool, verify: bool
) -> None:
    from surefoot.assembly import model_for
    from surefoot.graphs.distill import build_distiller
    from surefoot.stores.experience.scored import read_runs

    options = options_from(flags)
    if extractor == "llm" and not options.live:
        raise InputError(
            "--extractor llm sends each run to the model's provider, and costs money. Add --live to agree."
        )
    runs = read_runs(files, family)
    graph = build_distiller(model_for(options) if extractor == "llm" else None, out=out, limits=options.chosen_limits())
    state, done = dict[str, Any](), set[int]()
    with terminal.progress() as progress:
        events: Any = graph.stream({"trajectories": runs, "verify": verify}, stream_mode=["updates", "values"])
        for mode, event in events:
            state = event if mode == "values" else state
            if mode == "updates" and "extract" in event:
                done.update(event["extract"]["extractions"])
                progress("Extracting", len(done), len(runs))
    used = [record["usage"] for record in state["step_records"] if "usage" in record]
    tokens = {name: sum(usage[name] for usage in used) for name in ("input_tokens", "output_tokens")}
    documents, failed = state["documents"], state["failed"]
    lines = [_table(documents), *_retired(documents), terminal.said(f"Written to {out}.")]
    lines += [f"{len(used)} request(s): {tokens['input_tokens']:,} tokens in, {tokens['output_tokens']:,} out."] * bool(
        used
    )
    terminal.show({"documents": documents, "failed": failed, **tokens}, "\n".join(lines), json=json)
    if failed:
        terminal.error(
            f"The model proposed nothing for {len(failed)} run(s); a rerun pays "
            f"only for those. {next(iter(failed.values()))}"
        )
        raise typer.Exit(1)


def _table(documents: list[dict[str, Any]]) -> str:
    sections = ("procedures", "strategies", "mistakes")
    rows: list[list[object]] = [["family", "runs", *sections, "waiting", "retired", "last verified", "trial"]]
    for each in documents:
        counts = [sum(lesson["section"] == name for lesson in each["lessons"]) for name in sections]
        trial = "helped {helped}, harmed {harmed} of {tasks}".format(**each["trial"]) if "trial" in each else "none"
        about = [each["waiting"], len(each["retired"]), each["last_verified"], trial]
        rows.append([each["task_family"], len(each["runs"]), *counts, *about])
    withdrawn = [
        f"{each['task_family']} is withdrawn: {each['withdrawn']}" for each in documents if "withdrawn" in each
    ]
    return "\n".join([terminal.table(rows), *withdrawn])


def _retired(documents: list[dict[str, Any]]) -> list[str]:
    return [f"Retired: {lesson['text']}\n  {lesson['retired']}" for each in documents for lesson in each["retired"]]
