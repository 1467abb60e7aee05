"""What a run's entry holds so that the run can be found: how its calls ended, and the words to search."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from surefoot.messages import in_both, say
from surefoot.stores.items import DEFAULT_USER
from surefoot.text.strings import folded, printable

MAX_CHARS = 1000  # that are searched of each: the question, the answer, and what went wrong
BAD_OUTCOMES = ("error", "unknown", "skipped", "undo_failed")


def summary_of(body: Mapping[str, Any]) -> dict[str, Any]:
    """From a run's body, in any format."""
    report, records = body["report"], body["step_records"]
    is_flagged = any(map(_is_a_flag, report["unfinished"]))
    bad_calls = [call for call in report["calls"] if call["outcome"] in BAD_OUTCOMES]
    errors = [report.get("stop_detail", ""), *dict.fromkeys(call["result"][:200] for call in bad_calls)]
    texts = [_text(body["messages"][0]["content"]), report["answer"], "\n".join(errors)]
    has_failed = report["status"] == "stopped" or (report["status"] == "completed" and report["unfinished"])
    return {
        "user": records[0].get("user", DEFAULT_USER),
        "seconds": report["metrics"]["seconds"],
        "flagged": int(is_flagged),
        "failed": int(bool(has_failed or bad_calls)),
        "words": "\n".join(searchable(text[:MAX_CHARS]) for text in texts),
        "calls": _calls(report),
    }


def searchable(text: str) -> str:
    return folded(printable(text))


def _calls(report: Mapping[str, Any]) -> list[list[Any]]:
    """A tool, an outcome, and how many calls ended so. A tool's first row also has how many ran, and their seconds."""
    times = dict(report["metrics"]["tools"])
    rows = []
    for (tool, outcome), count in Counter((call["tool"], call["outcome"]) for call in report["calls"]).items():
        time = times.pop(tool, {"calls": 0, "seconds": 0})
        rows.append([printable(tool), outcome, count, time["calls"], time["seconds"]])
    return rows


def _is_a_flag(line: str) -> bool:
    """A report holds its flags only as these sentences, which have been the same in every format."""
    mark = "\0"
    flags = [say("report.unsupported_claim", claim=mark), say("report.unsupported_fact", fact=mark, marks=mark)]
    forms = [text.split(mark) for flag in flags for text in in_both(flag).values()]
    return any(line.startswith(form[0]) and form[1] in line for form in forms)


def _text(content: Any) -> str:
    if isinstance(content, str):
        return content
    return " ".join(block if isinstance(block, str) else str(block.get("text", "")) for block in content)
