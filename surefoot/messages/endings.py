"""How a run that was found has ended, in a few words. The command line and the page both show this."""

from collections.abc import Mapping
from typing import Any

from surefoot.messages import SEMICOLON, joined, say
from surefoot.messages.labels import label
from surefoot.messages.stops import reason_label

MAX_CALLS = 2


def ending_of(run: Mapping[str, Any]) -> str:
    parts = [reason_label(run["stop_reason"]) if run["stop_reason"] else label("runs.status", run["status"])]
    parts += map(failed_call, run["failed_calls"][:MAX_CALLS])
    if run["flagged"]:
        parts.append(say("finding.flagged"))
    return joined(parts, SEMICOLON)


def failed_call(call: Mapping[str, Any]) -> str:
    return say(f"finding.outcome.{call['outcome']}", tool=call["tool"])
