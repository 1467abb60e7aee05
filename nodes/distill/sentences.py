"""The sentences that lessons are written in. The catalogue has the Chinese."""

from surefoot.messages import Language
from surefoot.messages.catalogue import entry

_SENTENCES = {
    "kind": "Requests of the kind “{what}”.",
    "error": "{tool} failed with `{pattern}`",
    "if_it_fails": "If {tool} fails with `{pattern}`, {what}",
    "again": "call it again.",
    "change": "change its {what}.",
    "first": "call {what} first.",
    "instead": "use {what} instead.",
    "ask": "ask the user, as this is a check of identity or permission. Never guess.",
    "use": "Use {tool} where it applies: on the same task, runs with it did better.",
    "avoid": "Avoid {tool} unless it is needed: on the same task, runs with it did worse.",
    "before": "Call {what} before {tool}.",
    "with": "Call {tool} with {what}.",
    "for_goal": "For {tool}: {steps}",
    "only_reading": "Where nothing is to be changed: {steps}",
    "step": "({number}) Call {tool}.",
    "step_with": "({number}) Call {tool} with {what}.",
    "from": "{names} from {origin}",
    "and": ", and ",
    "the_user": "the user",
    "earlier_step": "step {number}",
    "gives": " gives `{what}`",
    "example": "`{request}` → {calls}",
}


def say(key: str, language: Language, **values: object) -> str:
    return entry("lessons", _SENTENCES[key], language).format(**values)
