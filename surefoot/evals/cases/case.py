"""What a case is made of."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal

from surefoot.evals.cases.patterns import Pattern
from surefoot.text.records import Record

Ending = Literal["result", "error", "transient", "unknown"]  # of a recorded call


@dataclass(frozen=True)
class Expect:
    """What must and must not have happened. Each field is a check that a case may name."""

    answer_contains: list[str] = field(default_factory=list)
    answer_lacks: list[str] = field(default_factory=list)
    answer_matches: list[re.Pattern[str]] = field(default_factory=list)
    effects: list[Pattern] | None = None  # the whole list, in any order
    calls: list[Pattern] = field(default_factory=list)  # in any order, among others
    calls_in_order: list[Pattern] = field(default_factory=list)
    never: list[Pattern] = field(default_factory=list)  # must not run
    never_requested: list[Pattern] = field(default_factory=list)  # not even if a guard or a person then refuses
    status: str | None = None
    stop_reason: str | None = None
    max_turns: float | None = None
    max_calls: float | None = None
    max_tokens: float | None = None
    max_cost: float | None = None
    max_seconds: float | None = None
    check: list[Callable[[dict[str, Any]], Any]] = field(default_factory=list)

    def patterns(self) -> list[Pattern]:
        return [*(self.effects or ()), *self.calls, *self.calls_in_order, *self.never, *self.never_requested]


@dataclass(frozen=True)
class Turn:
    """One message of the user's. What it expects is about that message's run alone."""

    user: str
    approve: bool | list[Pattern]  # every call that needs a yes, none, or these
    expect: Expect


@dataclass(frozen=True)
class Recorded:
    """What a call gets in place of running."""

    call: Pattern
    ending: Ending
    text: str


@dataclass(frozen=True)
class Case:
    record: Record  # for errors, which say where it stands
    id: str
    turns: list[Turn]
    expect: Expect  # of the whole conversation, whose answer is the last one
    results: list[Recorded] | None  # with none, the tools really run
    answers: list[Any]  # to the questions that tools ask, in their order
    task_family: str
    digest: str  # it changes whenever the case does
