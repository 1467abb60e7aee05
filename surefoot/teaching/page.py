"""One self-contained page that steps through a saved run."""

import json
from pathlib import Path
from typing import Any

from langchain_core.messages import BaseMessage

from surefoot.messages import Language
from surefoot.messages.catalogue import entry, in_both, sections
from surefoot.runs.read import arguments_of, reply_at, reply_before, request_at, result_at
from surefoot.stores.runs import SavedRun
from surefoot.teaching.diagrams import run_edges
from surefoot.teaching.picture import page_svg
from surefoot.text.strings import call_text, language, message_text
from surefoot.types.passages import place

WHOLE = 10**9


def run_page(run: SavedRun, shown_in: Language | None = None) -> str:
    """By default it is in the language of the run's question."""
    shown_in = shown_in or language(str(run.messages[0].text))
    words = sections()["page"] if shown_in == "zh" else {}
    data = json.dumps({"run": run_data(run), "language": shown_in, "words": words}, ensure_ascii=False)
    page = _file("page.html")
    for name in ("stepper.css", "stepper.js"):
        page = page.replace("{{" + name + "}}", _file(name))
    return page.replace("{{data}}", data.replace("<", "\\u003c"))


def run_data(run: SavedRun) -> dict[str, Any]:
    """What the stepper shows. Each text is in it once, however many requests held it."""
    texts: dict[tuple[str, str], int] = {}
    arguments, edges = arguments_of(run), run_edges(run)
    steps = [
        {
            **{name: record.get(name) for name in ("node", "edge", "seconds", "clock", "usage")},
            "label": {each: entry("diagram", edges[record["node"], record["edge"]], each) for each in ("en", "zh")},
            "why": in_both(record["why"]),
            "notice": in_both(record.get("notice", "")),
            "panels": [
                [title, [texts.setdefault(each, len(texts)) for each in entries]]
                for title, entries in _panels(run, position, arguments).items()
                if entries
            ],
        }
        for position, record in enumerate(run.step_records)
    ]
    return {
        "id": run.report["run_id"],
        "status": run.report["stop_reason"] or run.report["status"],
        "question": str(run.messages[0].text),
        "graph": page_svg(edges),
        "steps": steps,
        "texts": list(texts),
    }


def _file(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _panels(run: SavedRun, position: int, arguments: dict[str | None, Any]) -> dict[str, list[tuple[str, str]]]:
    record = run.step_records[position]
    panels: dict[str, list[tuple[str, str]]] = {}
    if record["node"] == "recall":
        panels["Recalled"] = [
            *((f"fact {name}", text) for name, text in run.facts.items()),
            *((f"[{passage['n']}] {place(passage)}", passage["text"]) for passage in record.get("passages", ())),
            *([(record["experience"]["source"], record["experience"]["text"])] if "experience" in record else []),
        ]
    if record["node"] == "compact" and "history" in record:
        panels["The model replied"] = [("summary", run.summary)]
    reply = reply_before(run, position) if record["node"] == "guard" else reply_at(run, position)
    if reply:
        panels["The model replied"] = [_entry(reply)]
    if "seen" in record:
        panels["The model was sent"] = [
            ("tools", ", ".join(run.setup["allowed"]) or "-"),
            *map(_entry, request_at(run, position)),
        ]
    if "note" in record:
        panels["Returned to the model"] = [("guard", record["note"])]
    if "call" in record:
        panels["The call"] = [("call", call_text(record["tool"], arguments.get(record["call"], {}), WHOLE))]
        panels["Its result"] = [(record["kind"], result_at(run, position)[0])]
    if position == len(run.step_records) - 1:
        quotes = [(f"[{each['n']}] {place(each)}", each["quote"]) for each in run.report["citations"]]
        panels["The answer"] = [(run.report["status"], run.report["answer"]), *quotes]
    return panels


def _entry(message: BaseMessage) -> tuple[str, str]:
    return message.type, message_text(message, WHOLE)
