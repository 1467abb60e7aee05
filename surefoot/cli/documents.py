"""`docs index`, `search`, `ask` and `eval`."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from surefoot.cli import terminal
from surefoot.cli.flags import DOCS, LIMITS, LIVE, SAVE, VERBOSE, Flags, Json, Lang, Words, group, takes
from surefoot.cli.setup import options_from, refresh
from surefoot.errors import InputError
from surefoot.text.strings import checked_question, one_line

if TYPE_CHECKING:
    from surefoot.stores.documents.retriever import Retriever
    from surefoot.types.passages import Hit

app = group("Search and ask the documents, without the agent.")
SEARCH = {**DOCS, **LIVE, **SAVE, **VERBOSE}
ANSWER = {**SEARCH, "timeout": LIMITS["timeout"], "max_output_tokens": LIMITS["max_output_tokens"]}


@app.command()
@takes(SEARCH)
def index(flags: Flags, json: Json = False) -> None:
    """Build the index, or bring it up to date."""
    from surefoot.assembly import retriever_for

    status = refresh(retriever_for(options_from(flags)), quiet=True, every_file=True)
    terminal.show(asdict(status), str(status), json=json)
    raise typer.Exit(1 if status.error else 0)


@app.command()
@takes(SEARCH)
def search(flags: Flags, question: Words = None, json: Json = False) -> None:
    """Show the best passages and their scores."""
    text = checked_question(terminal.question_from(question))
    from surefoot.assembly import retriever_for

    refresh(retriever := retriever_for(options_from(flags)))
    found = retriever.search(text)
    if found.notice:
        terminal.warn(found.notice)
    lines = [f"{_hit_line(hit, found.threshold)}\n{hit['text']}" for hit in found.hits]
    result = {"question": text, "hits": found.hits, "threshold": found.threshold, "index": found.index}
    terminal.show(result, "\n\n".join(lines) or "No passage shares a word with the question.", json=json)


@app.command()
@takes(ANSWER)
def ask(flags: Flags, question: Words = None, json: Json = False) -> None:
    """Answer with citations, or refuse. Offline, the answer is an extract."""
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
            terminal.out(f"{terminal.said('Nearest: ')}{_hit_line(hit, state['threshold'])}")
    if used := [record["usage"] for record in state["step_records"] if "usage" in record]:
        terminal.note(f"Tokens: {sum(u['input_tokens'] for u in used)} in, {sum(u['output_tokens'] for u in used)} out")
    raise typer.Exit(0 if state["reason"] in (None, *REFUSALS) else 1)


@app.command("eval")
@takes(ANSWER)
def evaluate(
    flags: Flags,
    file: Annotated[Path | None, typer.Argument(help="JSON, JSON Lines or CSV. Default: the bundled set.")] = None,
    questions: Annotated[Path | None, typer.Option(metavar="FILE", help="The same, as a flag.")] = None,
    lang: Lang = None,
    json: Json = False,
) -> None:
    """Run a questions file, and exit with 1 on a miss.

    A record has `question`, and `source`, `keywords` or `must_refuse`.
    """
    from surefoot.evals import documents

    if not (file := file or questions) and "docs" in flags:
        raise InputError("The bundled questions are about the samples. Name a questions file for your documents.")
    asked = documents.read_questions(file, lang)
    rag, retriever = _rag(flags)
    with terminal.progress() as progress:
        result = documents.evaluate(rag, asked, progress)
    rows = [
        [
            terminal.label("pass" if row["passed"] else "MISS"),
            f"{row['score']:.2f}",
            one_line(row["question"], 60),
            _outcome(row),
        ]
        for row in result["results"]
    ]
    lines = ["{passed} of {total} passed.".format(**result)]
    if file and (threshold := documents.suggest_threshold(_rescored(result["results"], retriever))) is not None:
        result["suggested_threshold"] = threshold
        lines.append(f"Suggested: --threshold {threshold}")
        lines += [] if any(each.refuse for each in asked) else ["Add questions that must be refused, to make it sound."]
    table = terminal.table([["", "score", "question", "outcome"], *rows])
    terminal.show(result, "\n".join([table, *map(terminal.said, lines)]), json=json)
    raise typer.Exit(0 if result["passed"] == result["total"] else 1)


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

    below = f", below {threshold:g}" if hit["score"] < threshold else ""
    return f"{place(hit)}  " + terminal.said(f"score {hit['score']:.2f}{below}")


def _outcome(row: dict[str, Any]) -> str:
    return terminal.said(row["miss"] or ", ".join(row["sources"]) or "refused")
