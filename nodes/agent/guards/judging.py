"""Apply a list of rules: first the built-in ones, then the user's guards."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any, NamedTuple

from surefoot.config.agent import Guard
from surefoot.messages import Phrase, say
from surefoot.nodes.agent.guards.user_code import call_user_code, name_of, stop_for
from surefoot.nodes.agent.guards.view import RunView
from surefoot.runtime.copies import copied
from surefoot.types.calls import Call
from surefoot.types.report import StepDetails
from surefoot.types.verdicts import FAILED_CHECK, Ask, Reject, Stop, Verdict

Rule = Callable[[Any, RunView], Verdict | Awaitable[Verdict]]


class Objection(NamedTuple):
    """A verdict, and the id of the rule that gave it. A user's guard goes by its place, as in "call_guards[0]"."""

    rule: str
    verdict: Ask | Reject | Stop


async def judge(subject: object, run: RunView, rules: Sequence[Rule], guards: Sequence[Guard] = ()) -> list[Objection]:
    """The objections to a reply, a call or an answer. After an `Ask` the rules go on, as a later one may refuse."""
    objections: list[Objection] = []
    for rule in rules:
        given = rule(subject, run)
        verdict = await given if isinstance(given, Awaitable) else given
        if isinstance(verdict, Ask):
            assert isinstance(verdict.why, Phrase)
            objections.append(Objection(verdict.why.id, verdict))
        elif verdict:
            return [Objection(verdict.reason, verdict)]

    kind = "call_guards" if isinstance(subject, Call) else "answer_guards"
    for position, guard in enumerate(guards):
        verdict = await _ask_guard(guard, subject, run)
        if isinstance(verdict, Ask):
            objections.append(Objection(f"{kind}[{position}]", verdict))
        elif verdict:
            return [Objection(f"{kind}[{position}]", verdict)]
    return objections


async def _ask_guard(guard: Guard, subject: object, run: RunView) -> Verdict:
    """A guard that fails, or whose answer is no verdict, lets nothing through."""
    name = say("details.the_guard", name=name_of(guard))
    try:
        verdict = await call_user_code(guard, [copied(subject), run.fresh()], run.agent, run.step)
    except Exception as error:
        return stop_for(error, name, run.agent, run.step)
    match verdict:
        case None:
            return None
        case Reject(str(), reason=str(reason)) | Stop(str(), reason=str(reason)) if reason:
            return verdict
        case Ask(str()) if isinstance(subject, Call):
            return verdict
    allowed = "None, Ask(text), Reject(text) or Stop(text)" if isinstance(subject, Call) else "None, Reject or Stop"
    return Stop(say("details.no_verdict", guard=name, given=type(verdict).__name__, allowed=allowed))


def for_replay(objections: Sequence[Objection], subject: str, details: StepDetails) -> None:
    """Note in the step's record what a replay cannot work out, as it has neither the user's guards nor the ledger."""
    for rule, verdict in objections:
        if rule.startswith(("call_guards", "answer_guards", "asks.in_doubt", "asks.gap", FAILED_CHECK)):
            fields = {name: str(value) for name, value in vars(verdict).items()}
            noted = {"on": subject, "rule": rule, "type": type(verdict).__name__, "fields": fields}
            details.setdefault("verdicts", []).append(noted)
