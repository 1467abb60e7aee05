"""The receipt: what a run has really changed."""

from collections.abc import Sequence
from typing import cast

from surefoot.effects.keys import Tools
from surefoot.origins.texts import Text
from surefoot.text.strings import folded
from surefoot.types.calls import Call
from surefoot.types.report import SUCCEEDED, CallRecord, Effect
from surefoot.types.verdicts import AMBIGUOUS, INVENTED, UNCONFIRMED


def effects(calls: Sequence[CallRecord], toolbox: Tools) -> list[Effect]:
    """The calls with side effects that ran, or may have. For a sub-agent, its own calls stand here."""
    ran = [
        call for call in calls if call["outcome"] == "unknown" or (call["attempts"] and call["outcome"] != "rejected")
    ]
    changes = [call for call in ran if toolbox.has_effects(call["tool"])]
    own = [call for call in changes if call["outcome"] == "unknown" or not toolbox.is_agent(call["tool"])]
    return [effect_of(call) for call in own]


def effect_of(call: CallRecord) -> Effect:
    return cast(Effect, {name: value for name, value in call.items() if name in Effect.__annotations__})


def never_succeeded(calls: Sequence[Call], toolbox: Tools, question: str) -> list[CallRecord]:
    """The side effects that failed, or were sent back, and that no later call has made up for."""
    undone = []
    for position, call in enumerate(calls):
        has_failed = call.outcome == "error" or call.cause in (INVENTED, AMBIGUOUS, UNCONFIRMED)
        if not has_failed or not toolbox.has_effects(call.tool) or toolbox.is_agent(call.tool):
            continue
        ways = {call.tool, toolbox.policy(call.tool).fallback}
        later = [other for other in calls[position + 1 :] if other.outcome in SUCCEEDED and ways & set(other.tools)]
        if not any(_makes_up_for(other, call, Text(question)) for other in later):
            undone.append(call.record())
    return undone


def _makes_up_for(later: Call, failed: Call, question: Text) -> bool:
    """Is it the same job with better arguments? Not if both were asked for at once, or the user named both."""
    if later.args == failed.args:
        return True
    if later.turn == failed.turn and not later.via:
        return False
    for name, value in failed.args.items():
        old, new = folded(str(value)), folded(str(later.args.get(name, value)))
        is_respelt = Text(old).holds(new) or Text(new).holds(old)
        if not is_respelt and question.holds(old) and question.holds(new):
            return False
    return True
