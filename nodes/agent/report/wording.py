"""The report's sentences, in the language of the question."""

from collections.abc import Sequence

from surefoot.effects.record import doubt_before, not_undone
from surefoot.messages import Language, joined, restored, say, shown
from surefoot.messages.stops import what_to_do, why_it_stopped
from surefoot.nodes.agent.state import AgentState, Stopping, text_of
from surefoot.text.strings import call_text, one_line, visible, was_cut, whole_call_text
from surefoot.types.calls import Call
from surefoot.types.report import STANDS, SUCCEEDED, CallRecord, Status

MAX_LISTED = 12


def unfinished(
    state: AgentState,
    calls: Sequence[CallRecord],
    failed: Sequence[CallRecord],
    status: Status,
    awaiting: Sequence[Call],
) -> list[str]:
    """One line for each thing that the run has not done. `failed` are the side effects that never succeeded."""
    language = state["run"]["language"]
    undone = [*_left_undone(calls, status), *failed]
    lines: list[str] = []
    lines += [say(f"report.outcome.{call['outcome']}", call=call_text(call["tool"], call["args"])) for call in undone]
    lines += filter(None, map(not_undone, calls))
    lines += _not_seen(state)
    lines += [visible(shown(_awaiting(call), language)) for call in awaiting]
    if status != "completed":
        lines.append(say("report.answering", question=one_line(text_of(state, state["run"]["question"]))))
    worded = [shown(line, language) for line in lines]
    return list(dict.fromkeys([*state["run"].get("unfinished", ()), *worded]))


def _not_seen(state: AgentState) -> list[str]:
    """The results that the model was shown less than the whole of, with no way to get the rest."""
    cut = [call for call in state["closed_calls"] if was_cut(call.get("result", ""))]
    lost = [call for call in cut if "kept" not in call and call["id"]]  # those of a sub-agent have no id
    lines: list[str] = [say("report.result_cut", call=call_text(call["tool"], call["args"])) for call in lost]
    leaving = state["run"].get("leaving")
    if leaving and leaving["results"]:
        lines.append(say("report.results_left", count=leaving["results"]))
    return lines


def _awaiting(call: Call) -> str:
    """That the tool's policy asks for approval goes without saying."""
    line = say("report.awaiting", call=whole_call_text(call.tool, call.args))
    reasons = [reason for reason in call.reasons if reason["rule"] != "asks.needs_approval"]
    whys = [say("marks.aside", text=restored(each["why"], each["said"])) for each in reasons]
    return joined([line, *whys], " ")


def _left_undone(calls: Sequence[CallRecord], status: Status) -> list[CallRecord]:
    """The calls without a good result. Unless the run stopped, only those that the model had no way to fix count."""
    outcomes = ["skipped"]
    if status == "stopped":
        outcomes += ["error", "rejected"]
    done = [(call["tool"], call["args"]) for call in calls if call["outcome"] in SUCCEEDED]

    def is_undone(call: CallRecord) -> bool:
        return call["outcome"] in outcomes and (call["tool"], call["args"]) not in done

    return [call for call in calls if call["outcome"] == "unknown" or is_undone(call)]


def next_step(stop: Stopping, in_doubt: Sequence[CallRecord], language: Language) -> str:
    """What the user can do about a stop. Checking a call with an unknown outcome comes first."""
    advice = stop.get("next_step") or shown(what_to_do(stop["reason"]), language)
    return doubt_before(advice, in_doubt, language)


def account(stop: Stopping | None, calls: Sequence[Call], undone: list[str], step: str, language: Language) -> str:
    """The answer of a run that has stopped, or that waits: why, what was done, what was not, and the next step."""
    lines = [*_opening(stop), ""]
    succeeded = [call for call in calls if call.outcome in STANDS]
    reversed_calls = [call_text(call.tool, call.args) for call in calls if call.outcome == "undone"]
    done = [f"{call_text(call.tool, call.args)} -> {one_line(call.gist or call.result, 200)}" for call in succeeded]
    if done:
        lines += [say("report.done"), *_listed(list(dict.fromkeys(done)), MAX_LISTED)]
    if reversed_calls:
        lines += [say("receipt.undone"), *_listed(reversed_calls, MAX_LISTED)]
    if not done and not reversed_calls:
        lines.append(say("report.nothing_done"))
    lines += [say("report.not_done"), *_listed(undone, MAX_LISTED if stop else len(undone))]  # all that waits is shown
    lines.append(say("report.next", step=step))
    return shown(joined(lines, "\n"), language)


def _opening(stop: Stopping | None) -> list[str]:
    if stop is None:
        return [say("report.waiting")]
    lines: list[str] = [say("report.stopped", why=why_it_stopped(stop["reason"]))]
    if stop.get("detail"):
        lines.append(restored(stop["detail"], stop.get("said")))
    if stop.get("partial"):
        lines += ["", say("report.partial"), stop["partial"]]
    if stop.get("best"):
        lines += ["", say("report.best"), stop["best"]]
    return lines


def _listed(items: Sequence[str], most: int) -> list[str]:
    kept = list(items[-most:])
    if len(items) > most:
        kept.append(say("report.more", count=len(items) - most))
    return [say("marks.item", text=item) for item in kept]
