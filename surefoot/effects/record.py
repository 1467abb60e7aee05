"""Make a report agree with the ledger, which alone knows what ran and how it was settled.

A report is written once, but a call may be settled long after. So each view passes its report through here.
"""

from collections.abc import Sequence
from typing import Any, TypeVar, cast

from surefoot.effects.claims import as_recorded
from surefoot.effects.ledger import Ledger, Row
from surefoot.effects.receipt import effect_of
from surefoot.messages import LANGUAGES, Language, say, shown
from surefoot.text.strings import call_name, call_text, one_line
from surefoot.text.strings import language as language_of
from surefoot.types.calls import Call
from surefoot.types.report import SUCCEEDED, CallRecord, Effect, Report

MAX_DOUBTS = 3  # that a next step names
Entry = TypeVar("Entry", CallRecord, Effect)


def call_of(row: Row) -> Call:
    """A try as it stands now: perhaps settled, or undone."""
    call = as_recorded(Call("", row.call["tool"], row.call["args"], attempts=1, decided=row.decided), row)
    return call.after(call_of(row.undo)) if row.undo else call


def record_of(row: Row) -> CallRecord:
    """A try, as a report shows it."""
    return call_of(row).record()


def not_undone(call: CallRecord | Effect) -> str:
    """The line on an undo that has failed, or whose outcome is unknown. Else it is empty."""
    if call["outcome"] != "undo_failed":
        return ""
    text, undo = call_text(call["tool"], call["args"]), call["undo"]
    if undo["outcome"] == "unknown":
        return say("report.undo_unknown", call=text)
    return say("report.undo_failed", call=text, why=one_line(undo["result"].removeprefix("Error: "), 200))


def receipt_of(tries: Sequence[Row]) -> list[Effect]:
    return [effect_of(record_of(row)) for row in tries if row.outcome]


def with_tries(calls: Sequence[CallRecord], tries: Sequence[Row]) -> list[CallRecord]:
    """A run's calls as their tries say, and then the tries that its state has lost, as after a rewind."""
    known, unmatched = _matched(calls, tries)
    return known + [record_of(row) for row in unmatched]


def may_be_outdated(report: Report) -> bool:
    """Could a settlement or an undo have changed this report, or a resume that was then killed?"""
    if report["status"] == "waiting" or report.get("effects") or report.get("earlier_effects"):
        return True
    return any(call["outcome"] == "unknown" for call in report["calls"])


def as_of_now(report: Report, ledger: Ledger, runs: Sequence[str | None]) -> Report:
    """The report, with what has been settled since. `runs` are the ids of its messages, from the question on."""
    tries = ledger.tries_of(set(runs))
    now = report | {"calls": _matched(report["calls"], tries)[0]}
    if "effects" in report:
        now["effects"], later = _matched(report["effects"], tries)
        if later and report["status"] == "waiting":
            return _gone_on(now, later)
    if "earlier_effects" in report:
        others = [row for row in reversed(ledger.tries) if (row.settled or row.undo) and row not in tries]
        now["earlier_effects"] = _matched(report["earlier_effects"], others)[0]
    return _reworded(now, report)


def _gone_on(waiting: Report, later: Sequence[Row]) -> Report:
    """A report from a pause, with the tries of a resume that never wrote one."""
    report = waiting.copy()
    report["answer"] = shown(say("report.went_on"), language_of(waiting["answer"]))
    report["next_step"], report["unfinished"] = None, []
    report["calls"] = [*waiting["calls"], *map(record_of, later)]
    report["effects"] = [*waiting["effects"], *receipt_of(later)]
    return report


def doubt_before(step: str, calls: Sequence[CallRecord], language: Language) -> str:
    """A next step, with the advice to check these calls first."""
    texts = dict.fromkeys(call_text(call["tool"], call["args"]) for call in calls[:MAX_DOUBTS])
    return shown(say("report.check_unknown", call=", ".join(texts)), language) + step if texts else step


def _matched(calls: Sequence[Entry], tries: Sequence[Row]) -> tuple[list[Entry], list[Row]]:
    """Give each call that ran the oldest free try of the same tool and arguments. Returns the free ones too."""
    free: dict[str, list[Row]] = {}
    for row in tries:
        if row.outcome:
            free.setdefault(_name(row.call), []).append(row)

    result = list(calls)
    known_first = sorted(enumerate(calls), key=lambda each: each[1]["outcome"] == "unknown")
    for position, call in known_first:
        rows = free.get(_name(call), []) if call.get("attempts", 1) or call["outcome"] == "unknown" else []
        own = next((row for row in rows if _may_be(row, call)), None)
        if own:
            rows.remove(own)
            result[position] = _as_the_row_says(call, own)
    left = {row.claim for rows in free.values() for row in rows}
    return result, [row for row in tries if row.claim in left]


def _name(call: Any) -> str:
    return call_name(call["tool"], call["args"])


def _may_be(row: Row, call: CallRecord | Effect) -> bool:
    if call["outcome"] == "unknown":
        return True
    outcome = "ok" if call["outcome"] in SUCCEEDED else call["outcome"]
    return row.outcome == outcome and bool(row.settled) == ("settled" in call)


def _as_the_row_says(call: Entry, row: Row) -> Entry:
    recorded = record_of(row)
    names = ["decided", *(["outcome", "undo"] if row.undo else [])]
    if call["outcome"] == "unknown" and row.outcome != "unknown":
        names += ["outcome", "settled", *(["result"] if "result" in call else [])]
    return cast(Entry, {**call, **{name: value for name, value in recorded.items() if name in names}})


def _reworded(now: Report, before: Report) -> Report:
    """Take back the doubts that Surefoot's own sentences had about calls that are settled now."""
    was_open = [call for call in before["calls"] if call["outcome"] == "unknown"]
    still_open = [call for call in now["calls"] if call["outcome"] == "unknown"]
    pairs = list(zip(before["calls"], now["calls"], strict=True))
    settled = [new for old, new in pairs if old["outcome"] == "unknown" != new["outcome"]]
    open_names = {_name(call) for call in still_open}
    for language in LANGUAGES:  # the report is in one of them
        for call in (call for call in settled if _name(call) not in open_names):
            text = call_text(call["tool"], call["args"])
            failure = say("report.outcome.error", call=text) if call["outcome"] == "error" else ""
            _replace_line(now, shown(say("report.outcome.unknown", call=text), language), shown(failure, language))
        for old, new in pairs:
            if not_undone(old):
                _replace_line(now, shown(not_undone(old), language), shown(not_undone(new), language))
        if any(call["outcome"] == "ok" for call in settled):
            now["answer"] = now["answer"].replace(shown(say("report.nothing_done"), language) + "\n", "")
        advice, step = doubt_before("", was_open, language), now["next_step"]
        if settled and step and step.startswith(advice):
            new_step = doubt_before(step.removeprefix(advice), still_open, language)
            now |= {"next_step": new_step, "answer": now["answer"].replace(step, new_step)}
    return now


def _replace_line(report: Report, old: str, new: str) -> None:
    """In what the report lists as not done. With no `new` line, the old one is dropped."""
    report["unfinished"] = [new if line == old else line for line in report["unfinished"] if new or line != old]
    report["answer"] = report["answer"].replace(f"- {old}\n", f"- {new}\n" if new else "")
