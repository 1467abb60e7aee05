"""One self-contained page that steps through a saved run."""

import json
from pathlib import Path
from typing import Any

from langchain_core.messages import BaseMessage

from surefoot.messages import LANGUAGES, Language, Phrase, entries, in_both, say, shown
from surefoot.messages.labels import label
from surefoot.messages.stops import reason_label
from surefoot.runs.read import arguments_of, reply_at, reply_before, request_at, result_at, settled_as, tools_at
from surefoot.runs.receipt import signed
from surefoot.stores.runs import SavedRun
from surefoot.teaching.diagrams import run_edges
from surefoot.teaching.picture import page_svg
from surefoot.teaching.views import edge_label
from surefoot.text.strings import call_text, language, message_text
from surefoot.types.passages import place
from surefoot.types.report import notice_of, why_of

WHOLE = 10**9


def texts_of(*topics: str) -> dict[str, dict[Language, str]]:
    """For a page's script: these topics' texts by their ids, in both languages, with their braces still to fill."""
    return {
        f"{topic}.{name}": dict(zip(LANGUAGES, both, strict=True))
        for topic in topics
        for name, both in entries(topic).items()
    }


def run_page(run: SavedRun, shown_in: Language | None = None) -> str:
    """By default it is in the language of the run's question."""
    shown_in = shown_in or language(str(run.messages[0].text))
    reason = run.report["stop_reason"]
    status = shown(reason_label(reason) if reason else _word(run.report["status"]), shown_in)
    content = {"run": run_data(run), "status": status, "language": shown_in, "texts": texts_of("stepper")}
    data = json.dumps(content, ensure_ascii=False, separators=(",", ":"))
    page = _file("page.html")
    for name in ("stepper.css", "stepper.js"):
        page = page.replace("{{" + name + "}}", _file(name))
    return page.replace("{{data}}", data.replace("<", "\\u003c"))


def run_data(run: SavedRun) -> dict[str, Any]:
    """What the stepper shows. Each text is in it once, however many requests held it.

    A panel and a text each start with their title, and end with its id if the title is Surefoot's own.
    """
    texts: dict[tuple[str, str, str | None], int] = {}

    def number(title: str, text: str) -> int:
        return texts.setdefault((title, text, _id(title)), len(texts))

    arguments, edges = arguments_of(run), run_edges(run)
    steps = [
        {
            **{name: record.get(name) for name in ("node", "edge", "seconds", "clock", "usage")},
            "label": {each: edge_label(edges[record["node"], record["edge"]], each) for each in LANGUAGES},
            "why": in_both(why_of(record)),
            "notice": in_both(notice_of(record)),
            "panels": [
                [title, [number(*each) for each in content], _id(title)]
                for title, content in _panels(run, position, arguments).items()
                if content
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


def _word(name: str) -> str:
    """A role, a status or an outcome."""
    return label("stepper.word", name)


def _id(title: str) -> str | None:
    return title.id if isinstance(title, Phrase) else None


def _file(name: str) -> str:
    return Path(__file__).with_name(name).read_text(encoding="utf-8")


def _panels(run: SavedRun, position: int, arguments: dict[str | None, Any]) -> dict[str, list[tuple[str, str]]]:
    record = run.step_records[position]
    panels: dict[str, list[tuple[str, str]]] = {}
    if record["node"] == "recall":
        panels[say("stepper.recalled")] = [
            *((f"fact {name}", text) for name, text in run.facts.items()),
            *((f"[{passage['n']}] {place(passage)}", passage["text"]) for passage in record.get("passages", ())),
            *([(record["experience"]["source"], record["experience"]["text"])] if "experience" in record else []),
        ]
    if record["node"] == "compact" and "history" in record:
        panels[say("stepper.replied")] = [(_word("summary"), run.summary)]
    reply = reply_before(run, position) if record["node"] == "guard" else reply_at(run, position)
    if reply:
        panels[say("stepper.replied")] = [_entry(reply)]
    if "seen" in record:
        panels[say("stepper.sent")] = [
            (
                _word("tools"),
                "\n".join(json.dumps(each, ensure_ascii=False) for each in tools_at(run, position)) or "-",
            ),
            *map(_entry, request_at(run, position)),
        ]
    if "note" in record:
        panels[say("stepper.returned")] = [("guard", record["note"])]
    if "call" in record:
        args = record.get("args", arguments.get(record["call"], {}))
        panels[say("stepper.call")] = [(_word("call"), call_text(record["tool"], args, WHOLE))]
        panels[say("stepper.result")] = [(_word(record["kind"]), result_at(run, position)[0])]
        if settled := settled_as(run, position, args):
            panels[say("stepper.result")].append((_word(settled["outcome"]), f"{settled['result']} {signed(settled)}"))
    if position == len(run.step_records) - 1:
        quotes = [(f"[{each['n']}] {place(each)}", each["quote"]) for each in run.report["citations"]]
        panels[say("stepper.answer")] = [(_word(run.report["status"]), run.report["answer"]), *quotes]
    return panels


def _entry(message: BaseMessage) -> tuple[str, str]:
    return _word(message.type), message_text(message, WHOLE)
