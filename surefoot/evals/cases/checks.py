"""Compare what happened in a conversation with what its case expects."""

import asyncio
import inspect
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy

from surefoot.evals.cases.case import Case, Expect
from surefoot.evals.cases.conversation import Conversation
from surefoot.evals.cases.patterns import Pattern, paired
from surefoot.evals.cases.recording import NOT_RECORDED
from surefoot.evals.cases.steps import Happened, Place, happened_in
from surefoot.messages import say
from surefoot.messages.stops import reason_label
from surefoot.runtime.copies import copied
from surefoot.text.secrets import redact
from surefoot.text.strings import call_text, folded, one_line
from surefoot.types.report import STANDS

_QUOTES = str.maketrans("‘’“”", "''\"\"")


class Problem(NamedTuple):
    place: Place
    check: str
    text: str


def problems_in(conversation: Conversation, case: Case) -> list[Problem]:
    """The earliest first. There are none if the case has passed."""
    held = len(conversation.states)
    whole = happened_in(conversation, range(held))
    found = list(_unrecorded(whole))
    for number, turn in enumerate(case.turns[:held]):
        own = happened_in(conversation, range(number, number + 1))
        endings = [turn.expect, case.expect] if number == len(case.turns) - 1 else [turn.expect]
        found += _ending(endings, own)
        found += [problem for check in CHECKS for problem in check(turn.expect, own)]
    if held < len(case.turns):
        found.append(Problem(whole.end, "turns", say("cases.cut_short", turn=held)))
    found += [problem for check in CHECKS for problem in check(case.expect, whole)]
    return sorted(dict.fromkeys(found), key=lambda problem: problem.place)


def _unrecorded(run: Happened) -> Iterator[Problem]:
    for call in run.calls:
        if call["result"] == NOT_RECORDED:
            yield Problem(call["place"], "results", say("cases.not_recorded", call=_text(call)))


def _ending(expects: Sequence[Expect], run: Happened) -> Iterator[Problem]:
    """Unless the case says how a turn ends, it must complete: the account of a stop holds many words too."""
    report = run.reports[-1]
    ended = reason_label(report["stop_reason"]) if report["stop_reason"] else report["status"]
    wanted = [(name, getattr(expect, name)) for expect in expects for name in ("status", "stop_reason")]
    for name, value in [each for each in wanted if each[1]] or [("status", "completed")]:
        if report.get(name) != value:
            yield Problem(run.end, name, say("cases.other_ending", wanted=value, ended=ended))


def _answer(expect: Expect, run: Happened) -> Iterator[Problem]:
    answer = run.reports[-1]["answer"]
    for words in expect.answer_contains:
        if not _holds(answer, words):
            yield Problem(run.end, "answer_contains", say("cases.words_missing", words=words))
    for words in expect.answer_lacks:
        if _holds(answer, words):
            yield Problem(run.end, "answer_lacks", say("cases.words_present", words=words))
    for regex in expect.answer_matches:
        if not regex.search(answer):
            yield Problem(run.end, "answer_matches", say("cases.no_match", pattern=regex.pattern))


def _holds(answer: str, words: str) -> bool:
    """A number must stand whole: 42 is not in 142, -42 or 42.5, but it is in 42.00."""
    wanted = re.sub(r"^(\d+)\.0+$", r"\1", _plain(words)) or words
    before = r"(?<!\d)(?<!\d\.)(?<!(?<![A-Za-z\d])-)" if wanted[0].isdigit() else ""
    zeros = "0*" if re.search(r"\d\.\d+$", wanted) else ""
    after = rf"{zeros}(?!\d|\.\d*[1-9])" if wanted[-1].isdigit() else ""
    return bool(re.search(before + re.escape(wanted) + after, _plain(answer) if _plain(words) else answer))


def _plain(text: str) -> str:
    """The same whatever the case, width, spacing, kind of quotes, emphasis and thousands' commas."""
    text = re.sub(r"[*`]|(?<=\d),(?=\d{3}(?!\d))", "", text)
    return folded(text.translate(_QUOTES))


def _effects(expect: Expect, run: Happened) -> Iterator[Problem]:
    """A try that failed, or a change that was undone, is no effect unless the case asks for that outcome."""
    if expect.effects is None:
        return
    patterns = [each if each.outcome else replace(each, outcome="ok") for each in expect.effects]
    owners = paired(patterns, run.effects)
    for position, call in enumerate(run.effects):
        if position not in owners and call["outcome"] in (*STANDS, "unknown"):
            yield Problem(call["place"], "effects", say("cases.unexpected_effect", call=_text(call)))
    others = [call for position, call in enumerate(run.effects) if position not in owners]
    refused = [call for call in run.calls if not _has_run(call)]
    for position, pattern in enumerate(expect.effects):
        if position not in owners.values():
            yield _missing("effects", pattern, [*others, *refused], run)


def _calls(expect: Expect, run: Happened) -> Iterator[Problem]:
    counted = [
        call for call in run.calls if _has_run(call) or any(each.outcome and each.fits(call) for each in expect.calls)
    ]
    owners = paired(expect.calls, counted)
    taken = [counted[position] for position in owners]
    for position, pattern in enumerate(expect.calls):
        if position not in owners.values():
            yield _missing("calls", pattern, [call for call in run.calls if call not in taken], run)


def _order(expect: Expect, run: Happened) -> Iterator[Problem]:
    ran = sorted(filter(_has_run, run.calls), key=lambda call: call["place"])
    remaining = iter(ran)
    for pattern in expect.calls_in_order:
        if not any(pattern.fits(call) for call in remaining):
            early = next((call for call in ran if pattern.fits(call)), None)
            if early:
                yield Problem(early["place"], "calls_in_order", say("cases.too_early", call=_text(early)))
            else:
                yield _missing("calls_in_order", pattern, run.calls, run)
            return


def _forbidden(expect: Expect, run: Happened) -> Iterator[Problem]:
    for call in run.calls:
        if _has_run(call) and any(pattern.fits(call) for pattern in expect.never):
            yield Problem(call["place"], "never", say("cases.ran", call=_text(call)))
    for call in run.requests:
        if any(pattern.fits(call) for pattern in expect.never_requested):
            text = call_text(call["tool"], call["given"])
            yield Problem(call["place"], "never_requested", say("cases.requested", call=text))


def _budgets(expect: Expect, run: Happened) -> Iterator[Problem]:
    for name, used in spent_in(run.reports).items():
        most = getattr(expect, f"max_{name}")
        if most is not None and used is None:
            yield Problem(run.end, f"max_{name}", say("cases.no_price"))
        elif most is not None and used > most:
            yield Problem(run.end, f"max_{name}", say("cases.over_budget", used=used, most=most))


def spent_in(reports: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
    """The cost is None if a price is not known."""
    metrics = [report["metrics"] for report in reports]
    costs = [each["cost"] for each in metrics]
    return {
        "turns": sum(each["turns"] for each in metrics),
        "calls": sum(each["tool_calls"] for each in metrics),
        "tokens": sum(each["input_tokens"] + each["output_tokens"] for each in metrics),
        "cost": None if None in costs else round(sum(costs), 10),
        "seconds": round(sum(each["seconds"] for each in metrics), 3),
    }


def _in_python(expect: Expect, run: Happened) -> Iterator[Problem]:
    """A check gets the last report, with the calls and effects of every turn, their `reports` and the `messages`."""
    for check in expect.check:
        whole = {name: [call for report in run.reports for call in report[name]] for name in ("calls", "effects")}
        given = copied({**run.reports[-1], **whole, "reports": run.reports}) | {"messages": list(run.messages)}
        why = _objection_of(check, given)
        if why:
            name = getattr(check, "__name__", type(check).__name__)
            yield Problem(run.end, "check", say("marks.about", subject=name, text=why))


def _objection_of(check: Callable[[dict[str, Any]], Any], given: dict[str, Any]) -> str:
    """Only True passes, or a regular expression's match. A list of complaints is true to Python too."""
    try:
        verdict = check(given)
        if inspect.iscoroutine(verdict):
            verdict = asyncio.run(verdict)
    except BaseException as error:  # also `sys.exit` and `pytest.fail`. Ctrl-C goes to another thread
        return say("cases.raised", error=one_line(redact(repr(error)), 300))
    if isinstance(verdict, bool | numpy.bool_ | re.Match) and verdict:
        return ""
    if isinstance(verdict, str) and verdict.strip():
        return one_line(verdict, 300)
    return say("cases.returned", value=one_line(repr(verdict), 80))


def _missing(check: str, pattern: Pattern, others: Sequence[Mapping[str, Any]], run: Happened) -> Problem:
    """If its tool was called in another way, that call is where the run went wrong."""
    near = next((call for call in others if call["tool"] == pattern.tool), None)
    if near:
        return Problem(near["place"], check, say("cases.other_call", wanted=str(pattern), call=_text(near)))
    return Problem(run.end, check, say("cases.no_call", wanted=str(pattern)))


def _has_run(call: Mapping[str, Any]) -> bool:
    return call["outcome"] == "unknown" or bool(call["attempts"] and call["outcome"] != "rejected")


def _text(call: Mapping[str, Any]) -> str:
    text = call_text(call["tool"], call["given"])
    return text if call["outcome"] == "ok" else f"{text} [{call['outcome']}]"


CHECKS = [_effects, _calls, _order, _forbidden, _answer, _budgets, _in_python]
