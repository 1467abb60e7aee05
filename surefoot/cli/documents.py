"""`docs index`, `search`, `ask` and `eval`."""

import warnings
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from surefoot.cli import terminal
from surefoot.cli.flags import DOCS, LIMITS, LIVE, SAVE, VERBOSE, Flags, Json, Lang, Words, group, options_from, takes
from surefoot.errors import InputError, Notice
from surefoot.messages import say
from surefoot.text.strings import checked_question, one_line

if TYPE_CHECKING:
    from surefoot.stores.documents.cache import IndexStatus
    from surefoot.stores.documents.retriever import Retriever
    from surefoot.types.passages import Hit

app = group(say("help.group.docs"))
SEARCH = {**DOCS, **LIVE, **SAVE, **VERBOSE}
ANSWER = {**SEARCH, "timeout": LIMITS["timeout"], "max_output_tokens": LIMITS["max_output_tokens"]}


@app.command(help=say("help.command.docs.index"))
@takes(SEARCH)
def index(flags: Flags, json: Json = False) -> None:
    from surefoot.assembly import retriever_for

    status = refresh(retriever_for(options_from(flags)), quiet=True, every_file=True)
    terminal.show(asdict(status), str(status), json=json)
    raise typer.Exit(1 if status.error else 0)


@app.command(help=say("help.command.docs.search"))
@takes(SEARCH)
def search(flags: Flags, question: Words = None, json: Json = False) -> None:
    text = checked_question(terminal.question_from(question))
    from surefoot.assembly import retriever_for

    refresh(retriever := retriever_for(options_from(flags)))
    found = retriever.search(text)
    if found.notice:
        terminal.warn(found.notice)
    lines = [f"{_hit_line(hit, found.threshold)}\n{hit['text']}" for hit in found.hits]
    result = {"question": text, "hits": found.hits, "threshold": found.threshold, "index": found.index}
    terminal.show(result, "\n\n".join(lines) or say("documents.no_passage"), json=json)


@app.command(help=say("help.command.docs.ask"))
@takes(ANSWER)
def ask(flags: Flags, question: Words = None, json: Json = False) -> None:
    text = checked_question(terminal.question_from(question))
    from surefoot.cli.display import Display, show_sources
    from surefoot.evals.documents import REFUSALS

    state = _rag(flags)[0].invoke({"question": text})
    display = Display(stream=False)
    for record in state["step_records"]:
        display.step(record)
    if json:
        terminal.out_json(state)
    else:
        terminal.note()
        terminal.out(state["answer"])
        show_sources(state["citations"], text)
        for hit in state["hits"] if state["refused"] else ():
            terminal.out(say("documents.nearest", hit=_hit_line(hit, state["threshold"])))
    if used := [record["usage"] for record in state["step_records"] if "usage" in record]:
        sent, written = (sum(usage[name] for usage in used) for name in ("input_tokens", "output_tokens"))
        terminal.note(say("documents.tokens", sent=sent, written=written))
    raise typer.Exit(0 if state["reason"] in (None, *REFUSALS) else 1)


@app.command("eval", help=say("help.command.docs.eval"))
@takes(ANSWER)
def evaluate(
    flags: Flags,
    file: Annotated[Path | None, typer.Argument(help=say("help.questions_file"))] = None,
    questions: Annotated[Path | None, typer.Option(metavar="FILE", help=say("help.questions_flag"))] = None,
    lang: Lang = None,
    json: Json = False,
) -> None:
    from surefoot.evals import documents

    if not (file := file or questions) and "docs" in flags:
        raise InputError(say("documents.name_your_questions"))
    asked = documents.read_questions(file, lang)
    rag, retriever = _rag(flags)
    with terminal.progress() as progress:
        result = documents.evaluate(rag, asked, progress)
    rows = [
        [
            say("terminal.pass" if row["passed"] else "terminal.miss"),
            f"{row['score']:.2f}",
            one_line(row["question"], 60),
            row["miss"] or ", ".join(row["sources"]) or say("documents.refused"),
        ]
        for row in result["results"]
    ]
    lines = [say("terminal.passed", passed=result["passed"], total=result["total"])]
    if file and (threshold := documents.suggest_threshold(_rescored(result["results"], retriever))) is not None:
        result["suggested_threshold"] = threshold
        lines.append(say("documents.suggested", threshold=threshold))
        lines += [] if any(each.refuse for each in asked) else [say("documents.add_refusals")]
    table = terminal.table([terminal.headings(say("documents.columns")), *rows])
    terminal.show(result, table, *lines, json=json)
    raise typer.Exit(0 if result["passed"] == result["total"] else 1)


def refresh(retriever: "Retriever", *, quiet: bool = False, every_file: bool = False) -> "IndexStatus":
    """Bring the index up to date, and tell the user what it leaves out."""
    with terminal.progress() as progress, warnings.catch_warnings(action="ignore", category=Notice):
        status = retriever.refresh(progress)
    left_out = status.left_out(None) if every_file else status.left_out()
    for notice in filter(None, [*left_out, *status.notices, status.error]):
        terminal.warn(notice)
    if not status.files:
        terminal.warn(say("documents.none_readable", folder=retriever.folder.root))
    if not quiet:
        terminal.note(str(status))
    return status


def _rag(flags: Flags) -> tuple[Any, "Retriever"]:
    from surefoot.assembly import model_for, retriever_for
    from surefoot.graphs.rag import build_rag

    options = options_from(flags)
    rag = build_rag(retriever := retriever_for(options), model_for(options), limits=options.chosen_limits())
    refresh(retriever)
    return rag, retriever


def _rescored(rows: list[dict[str, Any]], retriever: "Retriever") -> list[dict[str, Any]]:
    """With the scores that a given --threshold would meet. Without one, those of embeddings are calibrated."""
    if retriever.embeddings is None or retriever.threshold is not None:
        return rows
    retriever.threshold = 0
    best = (retriever.search(row["question"]).hits[:1] for row in rows)
    return [{**row, "score": hits[0]["score"] if hits else 0} for row, hits in zip(rows, best, strict=True)]


def _hit_line(hit: "Hit", threshold: float) -> str:
    from surefoot.types.passages import place

    below = say("documents.below", threshold=threshold) if hit["score"] < threshold else ""
    return terminal.said(say("documents.score", place=place(hit), score=hit["score"], below=below))
