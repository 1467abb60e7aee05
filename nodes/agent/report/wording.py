"""The report's sentences, in the language of the question."""

from collections.abc import Sequence

from surefoot.messages import Language, say, shown
from surefoot.messages.catalogue import translated
from surefoot.messages.stops import what_to_do, why_it_stopped
from surefoot.nodes.agent.guards.calls import NEEDS_APPROVAL
from surefoot.nodes.agent.state import AgentState, Stopping, text_of
from surefoot.text.strings import call_text, one_line, visible, whole_call_text
from surefoot.types.calls import Call
from surefoot.types.report import CallRecord, Status

MAX_LISTED = 12
MAX_DOUBTS = 3


def unfinished(
    state: AgentState,
    calls: Sequence[CallRecord],
    failed: Sequence[CallRecord],
    status: Status,
    awaiting: Sequence[Call],
) -> list[str]:
    """One line for each thing that the run has not done. `failed` are the side effects that never succeeded."""
    language = state["run"]["language"]
    lines = list(state["run"].get("unfinished", ()))
    for call in [*_left_undone(calls, status), *failed]:
        lines.append(
            shown(say(f"report.outcome.{call['outcome']}", call=call_text(call["tool"], call["args"])), language)
        )
    for waiting in awaiting:
        line = shown(say("report.awaiting", call=whole_call_text(waiting.tool, waiting.args)), language)
        reasons = [f"({visible(reason)})" for reason in waiting.reasons if reason != NEEDS_APPROVAL]
        lines.append(" ".join([line, *reasons]))
    if status != "completed":
        lines.append(
            shown(say("report.answering", question=one_line(text_of(state, state["run"]["question"]))), language)
        )
    return list(dict.fromkeys(lines))


def _left_undone(calls: Sequence[CallRecord], status: Status) -> list[CallRecord]:
    """The calls without a good result. Unless the run stopped, only those that the model had no way to fix count."""
    outcomes = ["skipped"]
    if status == "stopped":
        outcomes += ["error", "rejected"]
    done = [(call["tool"], call["args"]) for call in calls if call["outcome"] == "ok"]

    def is_undone(call: CallRecord) -> bool:
        return call["outcome"] in outcomes and (call["tool"], call["args"]) not in done

    return [call for call in calls if call["outcome"] == "unknown" or is_undone(call)]


def next_step(stop: Stopping, calls: Sequence[CallRecord], language: Language) -> str:
    """What the user can do about a stop. Checking a call with an unknown outcome comes first."""
    advice = stop.get("next_step") or shown(what_to_do(stop["reason"]), language)
    doubts = [call_text(call["tool"], call["args"]) for call in calls if call["outcome"] == "unknown"]
    if not doubts:
        return advice
    return shown(say("report.check_unknown", call=", ".join(dict.fromkeys(doubts[:MAX_DOUBTS]))), language) + advice


def account(stop: Stopping | None, calls: Sequence[Call], undone: list[str], step: str, language: Language) -> str:
    """The answer of a run that has stopped, or that waits: why, what was done, what was not, and the next step."""
    lines = [*_opening(stop, language), ""]
    succeeded = [call for call in calls if call.outcome == "ok"]
    done = [f"{call_text(call.tool, call.args)} -> {one_line(call.gist or call.result, 200)}" for call in succeeded]
    if done:
        lines += _listed(say("report.done"), list(dict.fromkeys(done)), language, MAX_LISTED)
    else:
        lines.append(shown(say("report.nothing_done"), language))
    lines += _listed(
        say("report.not_done"), undone, language, MAX_LISTED if stop else len(undone)
    )  # all that waits is shown
    lines.append(shown(say("report.next", step=step), language))
    return "\n".join(lines)


def _opening(stop: Stopping | None, language: Language) -> list[str]:
    if stop is None:
        return [shown(say("report.waiting"), language)]
    lines = [shown(say("report.stopped", why=why_it_stopped(stop["reason"])), language)]
    if stop.get("detail"):
        lines.append(translated(stop["detail"], language))
    if stop.get("partial"):
        lines += ["", shown(say("report.partial"), language), stop["partial"]]
    if stop.get("best"):
        lines += ["", shown(say("report.best"), language), stop["best"]]
    return lines


def _listed(heading: str, items: Sequence[str], language: Language, most: int) -> list[str]:
    kept = list(items[-most:])
    if len(items) > most:
        kept.append(shown(say("report.more", count=len(items) - most), language))
    return [shown(heading, language), *(f"- {item}" for item in kept)]
