"""Put into words what a run has changed. The command line and the page show these same lines."""

from surefoot.messages import say
from surefoot.text.strings import call_text, visible
from surefoot.types.report import Outcome, Report

MAX_ARGUMENT_CHARS = 400


def receipt_lines(report: Report, *, may_change: bool) -> list[str]:
    """Headings, each with its items. Only an agent that `may_change` things says that it has changed nothing."""
    changed, in_doubt = _effects(report, "ok"), _effects(report, "unknown")
    lines = _under(say("receipt.changed"), changed) + _under(say("receipt.may_have_changed"), in_doubt)
    if may_change and not lines:
        lines.append(say("receipt.nothing_changed"))
    if report["status"] == "completed":  # any other run's answer lists these already
        lines += _under(say("report.not_done"), report["unfinished"])
    return lines


def _effects(report: Report, outcome: Outcome) -> list[str]:
    effects = [effect for effect in report.get("effects", ()) if effect["outcome"] == outcome]
    return [visible(call_text(effect["tool"], effect["args"], MAX_ARGUMENT_CHARS)) for effect in effects]


def _under(heading: str, items: list[str]) -> list[str]:
    return [heading, *(f"- {item}" for item in items)] if items else []
