"""Rules on where the values of a side effect came from: against prompt injection, and copying from experience."""

import json
import re

from surefoot.messages import say
from surefoot.nodes.agent.guards.view import RunView
from surefoot.origins.sources import TRUSTED
from surefoot.origins.texts import Text
from surefoot.origins.tracing import Origin
from surefoot.text.strings import one_line
from surefoot.types.calls import Call
from surefoot.types.verdicts import INVENTED, Ask, BadValue, Verdict

MAX_NAMED = 3
_PLACEHOLDER = re.compile(r"<\w+>")


def no_prompt_injection(call: Call, run: RunView) -> Verdict:
    """Once the thread holds outside text, a side effect needs a yes unless all its values are trusted."""
    if not is_unseen_side_effect(call, run):
        return None
    if not any(source.kind == "outside" for source in run.sources):
        return None
    doubtful = [origin for origin in run.origins(call) if origin["origin"] not in TRUSTED]
    if not doubtful:
        return None
    names = ", ".join(origin["argument"] for origin in doubtful[:MAX_NAMED])
    return Ask(say("asks.outside_text", names=names))


def no_value_from_experience(call: Call, run: RunView) -> Verdict:
    """What stands in a lesson or an example belongs to another task. This holds in a run that is not careful, too."""
    experience = run.graph_state["recalled"].get("experience")
    if not experience or not is_unseen_side_effect(call, run):
        return None
    text, placeholders = Text(experience["text"]), _PLACEHOLDER.findall(experience["text"])
    for origin in run.origins(call):
        value = str(origin["value"])
        is_copied = origin["origin"] == "nowhere" and text.holds(value.removesuffix(".0"))
        if is_copied or any(placeholder in value and placeholder not in run.question for placeholder in placeholders):
            message = say("calls.from_experience", value=in_words(origin))
            return BadValue(message, cause=INVENTED)
    return None


def is_unseen_side_effect(call: Call, run: RunView) -> bool:
    """A call that a person has seen, and perhaps edited, is theirs."""
    return run.toolbox.has_effects(call.tool) and not call.approved


def in_words(origin: Origin) -> str:
    return f"{origin['argument']}={one_line(json.dumps(origin['value'], ensure_ascii=False, default=str), 80)}"
