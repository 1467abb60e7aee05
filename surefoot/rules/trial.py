"""Try rules and guards on scored runs, before they are enforced. No model and no tool runs."""

import asyncio
import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, Literal

from typing_extensions import TypedDict

from surefoot.config.agent import Guard, checked_guards
from surefoot.config.toolbox import Toolbox
from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.rules.recorded import PastView, Recording, recordings
from surefoot.rules.rulebook import Rulebook
from surefoot.rules.soundness import check_order, check_rules
from surefoot.rules.wording import in_words, what_has_failed, what_is_missing
from surefoot.runtime.copies import copied
from surefoot.runtime.waiting import daemons
from surefoot.stores.experience.scored import grade
from surefoot.tools.results import error_text
from surefoot.tools.tool import ToolLike
from surefoot.types.policies import ToolPolicy
from surefoot.types.rules import Requires
from surefoot.types.verdicts import Ask, Reject, Stop

# "untested": Surefoot would have made the lookup itself, and nobody knows its result. "asked": a person would decide.
Finding = Literal["blocked", "untested", "asked"]
Judge = Callable[[Recording, int], tuple[Finding, str] | None]  # of the call at this position


class FoundCall(TypedDict):
    run: str
    score: float
    where: str  # the run's file and its place there, or the command that shows it
    call: int  # its number in the run, from 1
    tool: str
    args: dict[str, Any]
    finding: Finding
    why: str


class Counts(TypedDict):
    blocked_successful: list[str]  # the ids of the runs
    caught_failed: list[str]
    untested: int  # calls
    asked: int  # calls


class RuleTrial(Counts):
    rule: str
    judged: int  # how many calls it applied to. If none, the trial says nothing about it
    calls: list[FoundCall]


class Trial(Counts):
    runs: int
    successful: int  # with a score of 0.9 or more
    failed: int  # with one below 0.4. Those in between count on neither side
    rules: list[RuleTrial]


def try_rules(
    runs: Any,
    policies: Mapping[str, ToolPolicy] | None = None,
    call_guards: Iterable[Guard] = (),
    *,
    tools: Iterable[ToolLike] | None = None,
) -> Trial:
    """Say which successful runs each rule and guard would have blocked, and which failed runs it would have caught.

    Each call that succeeded is judged by what came before it in its recording.

    Args:
        runs: Scored runs as `distill` takes them, files or folders of them, or what `open_runs` gives.
        policies: As for `build_agent`. Mark the lookups `idempotent`, or they count as side effects here too.
        call_guards: As for `build_agent`.
        tools: As for `build_agent`, to check the rules' names. None is called. Without them, what each tool needs is
            read from its recorded calls.
    """
    guards = checked_guards("call_guards", call_guards or ())
    recorded = recordings(runs)
    return trial_on(recorded, _rulebook(recorded, policies or {}, tools), guards)


def trial_on(recorded: Sequence[Recording], book: Rulebook, guards: Sequence[Guard] = ()) -> Trial:
    """The same, for runs and rules that have been read."""
    tried = []
    for tool, rules in book.rules.items():
        tried += [_tried(in_words(tool, rule), partial(_by_rule, book, rule), recorded, tool) for rule in rules]
    for guard in guards:
        name = say("details.the_guard", name=getattr(guard, "__name__", type(guard).__name__))
        tried.append(_tried(name, partial(_by_guard, guard), recorded))
    if not tried:
        raise InputError(say("rules.nothing_to_try"))
    grades = [grade(each.run["score"]) for each in recorded]
    return {
        "runs": len(recorded),
        "successful": grades.count("success"),
        "failed": grades.count("failure"),
        **_counts([call for each in tried for call in each["calls"]]),
        "rules": tried,
    }


def rulebook_for(recorded: Sequence[Recording], policies: Mapping[str, ToolPolicy]) -> Rulebook:
    """Without the tools at hand, each is taken to need the arguments that all its successful calls had."""
    needs: dict[str, set[str]] = {}
    for call in (call for each in recorded for call in each.calls if call.outcome == "ok"):
        needs[call.tool] = needs.get(call.tool, set(call.args)) & set(call.args)
    rules = {tool: policy.requires for tool, policy in policies.items() if policy.requires}
    parameters = {tool: {"required": names} for tool, names in needs.items()}
    lookups = {tool for tool, policy in policies.items() if not policy.has_effects}
    return Rulebook(rules, policies, parameters, policies, has_effects=lambda tool: tool not in lookups)


def _rulebook(recorded: Sequence[Recording], policies: Any, tools: Iterable[ToolLike] | None) -> Rulebook:
    if not isinstance(policies, Mapping) or not all(isinstance(each, ToolPolicy) for each in policies.values()):
        raise InputError(say("rules.bad.policies"))
    if tools is not None:
        book = Rulebook.of(Toolbox(tools, policies))
        check_rules(book)
        return book
    book = rulebook_for(recorded, policies)
    check_order(book)
    _check_arguments(book, recorded)
    return book


def _check_arguments(book: Rulebook, recorded: Sequence[Recording]) -> None:
    """A misspelt argument would match every call, and its rule would look harmless."""
    seen: dict[str, set[str]] = {}
    for call in (call for each in recorded for call in each.calls):
        seen.setdefault(call.tool, set()).update(call.args)
    for tool, rules in book.rules.items():
        for rule in rules:
            unseen = [name for name in rule.same if tool in seen and name not in seen[tool]]
            if unseen:
                names = ", ".join(sorted(seen[tool]))
                raise InputError(say("rules.no_such_argument", name=unseen[0], tool=tool, names=names))


def _tried(name: str, judge: Judge, recorded: Sequence[Recording], tool: str | None = None) -> RuleTrial:
    judged = 0
    found: list[FoundCall] = []
    for recording in recorded:
        for position, call in recording.own_calls():
            if call.outcome != "ok" or tool not in (None, call.tool):
                continue
            judged += 1
            verdict = judge(recording, position)
            if verdict:
                found.append(_found(recording, position, *verdict))
    return {"rule": name, "judged": judged, **_counts(found), "calls": found}


def _found(recording: Recording, position: int, finding: Finding, why: str) -> FoundCall:
    run, call = recording.run, recording.calls[position]
    return {
        "run": run["id"],
        "score": run["score"],
        "where": recording.where,
        "call": position - len(recording.earlier) + 1,
        "tool": call.tool,
        "args": call.args,
        "finding": finding,
        "why": why,
    }


def _counts(found: Sequence[FoundCall]) -> Counts:
    blocked = {call["run"]: grade(call["score"]) for call in found if call["finding"] == "blocked"}
    calls = {(call["finding"], call["run"], call["call"]) for call in found}
    return {
        "blocked_successful": sorted(run for run, kind in blocked.items() if kind == "success"),
        "caught_failed": sorted(run for run, kind in blocked.items() if kind == "failure"),
        "untested": sum(finding == "untested" for finding, _, _ in calls),
        "asked": sum(finding == "asked" for finding, _, _ in calls),
    }


def _by_rule(book: Rulebook, rule: Requires, recording: Recording, position: int) -> tuple[Finding, str] | None:
    call = recording.calls[position]
    values = book.values_for(rule, call)
    standing = book.standing(rule, values, recording.calls[:position])
    if standing.found is None or standing.outdated_by:
        if book.can_look_up(rule, values):
            return "untested", say("rules.would_look_up", tool=rule.tool)
        return "blocked", what_is_missing(rule, values, standing)
    try:
        if rule.check is None or _awaited(rule.check(*book.given_to_the_check(standing.found, call))):
            return None
    except Exception as error:
        return "blocked", say("calls.check_has_raised", tool=rule.tool, error=error_text(error))
    return "blocked", what_has_failed(rule, values)


def _by_guard(guard: Guard, recording: Recording, position: int) -> tuple[Finding, str] | None:
    """One that raises, or gives no verdict, would have stopped the run."""
    call = copied(recording.calls[position].but(stage="new", outcome=None, result="", attempts=0))
    try:
        verdict = _awaited(guard(call, PastView(recording, position)))
    except Exception as error:
        return "blocked", say("rules.guard_has_raised", error=error_text(error))
    match verdict:
        case None:
            return None
        case Ask(why):
            return "asked", why
        case Reject(why) | Stop(why):
            return "blocked", why
    return "blocked", say("rules.guard_has_raised", error=repr(verdict)[:80])


def _awaited(result: Any) -> Any:
    """In another thread, since this one may be running an event loop, as in a notebook."""
    return daemons.submit(asyncio.run, result).result() if inspect.iscoroutine(result) else result
