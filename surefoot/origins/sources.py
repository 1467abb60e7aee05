"""The texts that values may come from, and how far each is trusted."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal

from surefoot.origins.texts import Text

Kind = Literal[
    "user",  # the user's messages, the system prompt, a fact, or the tool's schema
    "tool",  # a trusted tool's result
    "model",  # free text, which the model is meant to write
    "outside",  # an untrusted tool's result
    "answer",  # an earlier answer of the model, which the user has replied to
    "attachment",  # perhaps a picture or a file, which cannot be searched
    "nowhere",
]
TRUSTED: Sequence[Kind] = ("user", "tool", "model")
TRUST: Sequence[Kind] = (*TRUSTED, "outside", "answer", "attachment", "nowhere")  # from most to least


@dataclass(frozen=True)
class Source:
    """A text that values may come from."""

    kind: Kind
    text: Text
    tool: str = ""
    echo: Text | None = None  # the arguments of the call that gave this result: repeating a value is no origin


NOWHERE = Source("nowhere", Text(""))


def most_trusted(sources: Sequence[Source], has_it: Callable[[Text], bool]) -> Source | None:
    """Of the sources that have a value, which are in the order in which they were read, the one that counts.

    A user who repeats a value from outside text has not vouched for it: they may be saying "do not pay that".
    """
    found: dict[Kind, Source] = {}
    for source in sources:
        if source.kind in found or not has_it(source.text):
            continue
        if source.kind == "user" and "outside" not in found:
            return source
        is_echo = source.kind == "tool" and source.echo is not None and has_it(source.echo)
        if source.kind != "user" and not is_echo:
            found[source.kind] = source
    return next((found[kind] for kind in TRUST if kind in found), None)


def least_trusted(sources: Iterable[Source]) -> Source:
    return max(sources, key=lambda source: TRUST.index(source.kind))
