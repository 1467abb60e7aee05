"""Put into words what a run has changed. The command line and the page show these same lines."""

from collections.abc import Sequence

from surefoot.effects.claims import RECONCILE
from surefoot.effects.record import not_undone
from surefoot.messages import SEMICOLON, joined, reworded, say, with_each_text
from surefoot.text.strings import call_text, visible
from surefoot.types.report import CallRecord, Effect, Outcome, Report, Signature

MAX_ARGUMENT_CHARS = 400


def receipt_lines(report: Report, *, may_change: bool) -> list[str]:
    """Headings, each with its items. Only an agent that `may_change` things says that it has changed nothing."""
    lines = effect_lines(report.get("effects", ()), may_change=may_change)
    if report["status"] == "completed":  # any other run's answer lists these already
        lines += _under(say("report.not_done"), report["unfinished"])
    earlier = report.get("earlier_effects", ())
    lines += _under(say("receipt.changed_earlier"), _items(earlier, "ok"))
    lines += _under(say("receipt.undone_earlier"), _items(earlier, "undone"))
    lines += _under(say("receipt.not_undone"), _items(earlier, "undo_failed"))
    return lines + _under(say("receipt.may_have_changed_earlier"), _items(earlier, "unknown"))


def effect_lines(effects: Sequence[Effect], *, may_change: bool) -> list[str]:
    lines = _under(say("receipt.changed"), _items(effects, "ok"))
    lines += _under(say("receipt.may_have_changed"), _items(effects, "unknown"))
    lines += _under(say("receipt.undone"), _items(effects, "undone"))
    lines += _under(say("receipt.not_undone"), _items(effects, "undo_failed"))
    if may_change and not lines:
        lines.append(say("receipt.nothing_changed"))
    settled_as_failed = [effect for effect in effects if "settled" in effect]
    return lines + _under(say("receipt.had_no_effect"), _items(settled_as_failed, "error"))


def signed(call: Effect | CallRecord) -> str:
    """Who approved the call and who settled it, in brackets. It is empty if nobody is known to have."""
    notes = []
    if "decided" in call:
        notes.append(say("receipt.approved", who=_who(call["decided"]), when=_when(call["decided"])))
    if "settled" in call:
        notes.append(say("receipt.settled", who=_who(call["settled"]), when=_when(call["settled"])))
    if "undo" in call and "decided" in call["undo"]:
        notes.append(say("receipt.undo_by", who=_who(call["undo"]["decided"]), when=_when(call["undo"]["decided"])))
    return say("marks.aside", text=joined(notes, SEMICOLON)) if notes else ""


def _who(signature: Signature) -> str:
    if signature["by"] == RECONCILE:
        return say("calls.the_service")
    return visible(signature["by"] or "") or say("calls.a_person")


def _when(signature: Signature) -> str:
    return f", {signature['at'][:16].replace('T', ' ')} UTC" if signature["at"] else ""


def _items(effects: Sequence[Effect], outcome: Outcome) -> list[str]:
    items = []
    for effect in (effect for effect in effects if effect["outcome"] == outcome):
        text = visible(call_text(effect["tool"], effect["args"], MAX_ARGUMENT_CHARS))
        if outcome == "undo_failed":
            text = reworded(visible(not_undone(effect)), like=with_each_text(not_undone(effect), visible))
        items.append(joined([text, signed(effect)], " ") if signed(effect) else text)
    return items


def _under(heading: str, items: Sequence[str]) -> list[str]:
    return [heading, *(say("marks.item", text=item) for item in items)] if items else []
