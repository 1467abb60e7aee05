"""A call as a case describes it: a tool, and perhaps some of its arguments."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal, InvalidOperation
from typing import Any

from surefoot.text.strings import call_text


@dataclass(frozen=True)
class Pattern:
    """Only the arguments that it gives are compared."""

    tool: str
    args: dict[str, Any] = field(default_factory=dict)
    outcome: str | None = None

    def fits(self, call: Mapping[str, Any]) -> bool:
        if call["tool"] != self.tool or self.outcome not in (None, call.get("outcome")):
            return False
        return is_same(self.args, call["args"])

    def __str__(self) -> str:
        text = call_text(self.tool, self.args) if self.args else self.tool
        return f"{text} [{self.outcome}]" if self.outcome else text


def paired(patterns: Sequence[Pattern], calls: Sequence[Mapping[str, Any]]) -> dict[int, int]:
    """Give as many patterns as can be a call of their own. By the call's position, that of its pattern.

    A loose pattern gives up its call to a strict one, if it can have another (Kuhn's matching).
    """
    fitting = [[position for position, call in enumerate(calls) if pattern.fits(call)] for pattern in patterns]
    owners: dict[int, int] = {}

    def find_a_call(pattern: int, tried: set[int]) -> bool:
        for call in sorted(fitting[pattern], key=lambda call: call in owners):
            if call not in tried:
                tried.add(call)
                if call not in owners or find_a_call(owners[call], tried):
                    owners[call] = pattern
                    return True
        return False

    for pattern in range(len(patterns)):
        find_a_call(pattern, set())
    return owners


def is_same(wanted: Any, given: Any) -> bool:
    """7, 7.0 and "7" are the same, as a tool would take them. 1 and true are not, nor "007" and "7".

    Of an object, only the keys that are `wanted` are compared.
    """
    if isinstance(wanted, dict) and isinstance(given, dict):
        return all(is_same(value, given.get(name)) for name, value in wanted.items())
    if isinstance(wanted, list) and isinstance(given, list):
        return len(wanted) == len(given) and all(map(is_same, wanted, given))
    if isinstance(wanted, bool) or isinstance(given, bool):
        return wanted is given
    if isinstance(wanted, int | float) or isinstance(given, int | float):
        return as_number(wanted) == as_number(given)
    return bool(wanted == given)


def as_number(value: object) -> Decimal | None:
    try:
        number = Decimal(str(value))
    except InvalidOperation:
        return None
    return number if number.is_finite() else None
