"""One self-contained page that steps through a saved run."""

import json
from pathlib import Path
from typing import Any

from langchain_core.messages import BaseMessage

from surefoot.core.passages import place
from surefoot.core.text import call_text, language, message_text
from surefoot.runs.read import arguments_of, reply_at, reply_before, request_at, result_at
from surefoot.stores.runs import SavedRun
from surefoot.teaching.picture import agent_svg

WHOLE = 10**9


def run_page(run: SavedRun) -> str:
    """Each text is in the page once, however many requests held it."""
    texts: dict[tuple[str, str], int] = {}
    arguments = arguments_of(run)
    steps = [
        {
            **{name: record.get(name) for name in ("node", "edge", "why", "seconds", "clock", "usage", "notice")},
            "panels": [
                [title, [texts.setdefault(entry, len(texts)) for entry in entries]]
                for title, entries in _panels(run, position, arguments).items()
                if entries
            ],
        }
        for position, record in enumerate(run.step_records)
    ]
    question, report = str(run.messages[0].text), run.report
    about = {
        "id": report["run_id"],
        "status": report["stop_reason"] or report["status"],
        "language": language(question),
    }
    data = json.dumps({**about, "question": question, "steps": steps, "texts": list(texts)}, ensure_ascii=False)
    template = Path(__file__).with_name("page.html").read_text(encoding="utf-8")
    return template.replace("{{graph}}", agent_svg()).replace("{{data}}", data.replace("<", "\\u003c"))


def _panels(run: SavedRun, position: int, arguments: dict[str | None, Any]) -> dict[str, list[tuple[str, str]]]:
    record = run.step_records[position]
    panels: dict[str, list[tuple[str, str]]] = {}
    if record["node"] == "recall":
        panels["recalled"] = [
            *((f"fact {name}", text) for name, text in run.facts.items()),
            *((f"[{passage['n']}] {place(passage)}", passage["text"]) for passage in record.get("passages", ())),
            *([(record["experience"]["source"], record["experience"]["text"])] if "experience" in record else []),
        ]
    if record["node"] == "compact" and "history" in record:
        panels["replied"] = [("summary", run.summary)]
    reply = reply_before(run, position) if record["node"] == "guard" else reply_at(run, position)
    if reply:
        panels["replied"] = [_entry(reply)]
    if "seen" in record:
        panels["sent"] = [("tools", ", ".join(run.setup["allowed"]) or "-"), *map(_entry, request_at(run, position))]
    if "note" in record:
        panels["told"] = [("guard", record["note"])]
    if "call" in record:
        panels["call"] = [("call", call_text(record["tool"], arguments.get(record["call"], {}), WHOLE))]
        panels["result"] = [(record["kind"], result_at(run, position)[0])]
    if position == len(run.step_records) - 1:
        quotes = [(f"[{each['n']}] {place(each)}", each["quote"]) for each in run.report["citations"]]
        panels["answer"] = [(run.report["status"], run.report["answer"]), *quotes]
    return panels


def _entry(message: BaseMessage) -> tuple[str, str]:
    return message.type, message_text(message, WHOLE)
