"""The rule on a call whose tool `requires` an earlier step."""

from collections.abc import Sequence

from surefoot.messages import say
from surefoot.nodes.agent.calls.history import calls_in, open_calls
from surefoot.nodes.agent.guards.user_code import call_user_code, stop_for
from surefoot.nodes.agent.guards.view import RunView
from surefoot.rules.rulebook import Rulebook, Values
from surefoot.rules.wording import what_has_failed, what_is_missing
from surefoot.runtime.logs import log_failure
from surefoot.stores.results import with_whole_result
from surefoot.text.strings import call_text
from surefoot.tools.results import error_text
from surefoot.types.calls import Call
from surefoot.types.rules import Requires
from surefoot.types.verdicts import FAILED_CHECK, STEP_MISSING, Hold, Reject, Stop, Verdict

LOOKS_AGAIN = "steps.looks_again"


async def meets_its_rules(book: Rulebook, call: Call, run: RunView) -> Verdict:
    """A call is held while another of its turn could change the verdict, or while Surefoot makes its lookup."""
    other = _must_follow(book, call, run)
    if other:
        return Hold(say("steps.waits_for", tool=other.tool))
    rules = book.rules.get(call.tool, ())
    verdicts = [_has_its_step(book, rule, call, run) for rule in rules]
    objections = sorted(filter(None, verdicts), key=lambda verdict: isinstance(verdict, Hold))
    if objections:
        return objections[0]
    for rule in rules:
        verdict = await _passes_the_check(book, rule, call, run)
        if verdict:
            return verdict
    return None


async def meets_its_callers_rules(book: Rulebook, call: Call, run: RunView) -> Verdict:
    """Handing a task to a sub-agent is no way around a rule. It has no node to look up with, so its model is told."""
    if all(rule in run.toolbox.rules.get(tool, ()) for tool, rules in book.rules.items() for rule in rules):
        return None  # it has applied them itself
    verdict = await meets_its_rules(book, call, run)
    if isinstance(verdict, Hold):
        return Reject(say("calls.too_early", why=verdict.message), reason=STEP_MISSING)
    return verdict


def lookups_for(book: Rulebook, call: Call, run: RunView) -> list[tuple[Requires, Values]]:
    """The lookups that this call lacks, and that Surefoot can make."""
    wanted = [(rule, book.values_for(rule, call)) for rule in book.rules.get(call.tool, ())]
    looks_again = any(reason["rule"] == LOOKS_AGAIN for reason in call.reasons)
    return [
        (rule, values)
        for rule, values in wanted
        if book.can_look_up(rule, values)
        and (not book.standing(rule, values, _ended(run)).is_met or (looks_again and _is_old(book, rule, values, run)))
        and not _failed_just_now(book, rule, values, call, run)
    ]


def _has_its_step(book: Rulebook, rule: Requires, call: Call, run: RunView) -> Reject | None:
    values = book.values_for(rule, call)
    standing = book.standing(rule, values, _ended(run))
    if standing.is_met:
        return None
    if _failed_just_now(book, rule, values, call, run):
        return Reject(say("calls.step_has_failed", step=call_text(rule.tool, values)), reason=STEP_MISSING)
    later = calls_in(run.reply, call.turn, run.toolbox)[call.position + 1 :] if not run.control["judged"] else []
    comes_later = not book.has_effects(rule.tool) and any(book.is_step(other, rule, values) for other in later)
    if comes_later or book.can_look_up(rule, values):
        return Hold(say("steps.waits_for", tool=rule.tool))
    return Reject(what_is_missing(rule, values, standing), reason=STEP_MISSING)


async def _passes_the_check(book: Rulebook, rule: Requires, call: Call, run: RunView) -> Verdict:
    """A check that raises lets nothing through."""
    if rule.check is None:
        return None
    values = book.values_for(rule, call)
    found = book.standing(rule, values, _ended(run)).found
    assert found is not None
    try:
        found = await with_whole_result(found, run.step.owner, blocking=run.step.wait.blocking)
        given = book.given_to_the_check(found, call)
        has_passed = bool(await call_user_code(rule.check, given, run.agent, run.step))
    except Exception as error:
        stop = stop_for(error, call.tool, run.agent, run.step)
        if stop.reason != Stop().reason:  # the run was cancelled, or its time is up
            return stop
        log_failure(f"The check on {rule.tool} for {call.tool}", error)
        return Reject(say("calls.check_has_raised", tool=rule.tool, error=error_text(error)), reason=FAILED_CHECK)
    if has_passed:
        return None
    if _is_old(book, rule, values, run) and not _failed_just_now(book, rule, values, call, run):
        return Hold(say(LOOKS_AGAIN, tool=rule.tool))
    return Reject(what_has_failed(rule, values), reason=FAILED_CHECK)


def _is_old(book: Rulebook, rule: Requires, values: Values, run: RunView) -> bool:
    """Is the result from an earlier question? No call is refused on that, if Surefoot can look again."""
    found = book.standing(rule, values, _ended(run)).found
    return found is not None and found.turn < 0 and found.via != "caller" and book.can_look_up(rule, values)


def _must_follow(book: Rulebook, call: Call, run: RunView) -> Call | None:
    """A call of this turn that has passed or is held, and that this one may not run beside or overtake."""
    started = [other for other in open_calls(run.graph_state) if other.stage in ("queued", "sent")]
    for other in (*run.admitted, *started):
        is_held = other.stage == "held"
        if other.id == call.id or other.outcome or (is_held and call.via):  # the held one may wait for this lookup
            continue
        if _bears_on(book, other, call):
            return other
        if is_held and book.has_effects(call.tool) and book.has_effects(other.tool):  # changes keep their order
            return other
        if not is_held and _bears_on(book, call, other):  # its verdict must stay true until it has run
            return other
    return None


def _bears_on(book: Rulebook, call: Call, ruled: Call) -> bool:
    """Could what comes of `call` change the verdict on `ruled`? A sub-agent may call any tool that has a rule."""
    if book.is_agent(ruled.tool) and book.has_effects(ruled.tool) and book.has_effects(call.tool):
        return True
    for rule in book.rules.get(ruled.tool, ()):
        values = book.values_for(rule, ruled)
        if book.is_step(call, rule, values) or book.outdates(call, rule, values):
            return True
    return False


def _failed_just_now(book: Rulebook, rule: Requires, values: Values, call: Call, run: RunView) -> bool:
    tries = [other for other in _ended(run) if other.turn == call.turn and book.is_step(other, rule, values)]
    return bool(tries) and tries[-1].outcome != "ok"


def _ended(run: RunView) -> Sequence[Call]:
    """With those that a hook has made within this very call."""
    return [*run.ended_on_the_thread, *(call for call in run.admitted if call.outcome)]
