"""Apply a list of rules: first the built-in ones, then the user's."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import Any, NamedTuple

from surefoot.config.agent import Guard
from surefoot.nodes.agent.guards.calls import IN_DOUBT
from surefoot.nodes.agent.guards.user_code import call_user_code, name_of, stop_for
from surefoot.nodes.agent.guards.view import RunView, copied
from surefoot.types.calls import Call
from surefoot.types.report import StepDetails
from surefoot.types.verdicts import Ask, Reject, Stop, Verdict

Rule = Callable[[Any, RunView], Verdict]


class Objection(NamedTuple):
    rule: str  # its name
    verdict: Ask | Reject | Stop
    is_built_in: bool


async def judge(subject: object, run: RunView, rules: Sequence[Rule], guards: Sequence[Guard] = ()) -> list[Objection]:
    """The objections to a reply, a call or an answer. After an `Ask` the rules go on, as a later one may refuse."""
    objections: list[Objection] = []
    for position, rule in enumerate([*rules, *guards]):
        is_built_in = position < len(rules)
        verdict = rule(subject, run) if is_built_in else await _ask_guard(rule, subject, run)
        if verdict is None:
            continue
        objection = Objection(name_of(rule), verdict, is_built_in)
        if not isinstance(verdict, Ask):
            return [objection]
        objections.append(objection)
    return objections


async def _ask_guard(guard: Guard, subject: object, run: RunView) -> Verdict:
    """A guard that fails, or whose answer is no verdict, lets nothing through."""
    name = f"The guard {name_of(guard)}"
    try:
        verdict = await call_user_code(guard, [copied(subject), run.fresh()], run.agent, run.step)
    except Exception as error:
        return stop_for(error, name, run.agent, run.step)

    match verdict:
        case None | Reject(str()) | Stop(str()):
            return verdict
        case Ask(str()) if isinstance(subject, Call):
            return verdict
    allowed = "None, Ask(text), Reject(text) or Stop(text)" if isinstance(subject, Call) else "None, Reject or Stop"
    return Stop(f"{name} returned a {type(verdict).__name__} that cannot be used. It must return {allowed}.")


def for_replay(objections: Sequence[Objection], subject: str, details: StepDetails) -> None:
    """Note the verdicts of the user's guards in the step's record, since a replay has neither them nor the ledger."""
    for rule, verdict, is_built_in in objections:
        if not is_built_in or verdict == Ask(IN_DOUBT):
            noted = {"on": subject, "guard": rule, "type": type(verdict).__name__, "fields": asdict(verdict)}
            details.setdefault("verdicts", []).append(noted)
