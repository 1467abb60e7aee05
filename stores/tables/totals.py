"""Find the rows that only add up other rows. Left in, they would be counted twice."""

import math
import re
from collections import deque
from collections.abc import Sequence
from typing import Any

MAX_LEVELS = 200  # earlier totals, from each of which a further one may reach
MAX_NAMED = 5
LEAST_ROWS = 3  # with fewer, a row may equal the sum of the others by chance
_LABEL = re.compile(
    r"\b(?:(?:grand|sub)[- ]?)?totals?\b|^(?:sum|summe|gesamt\w*|insgesamt|zwischensumme|totale|totaal|average|mean)\b"
    r"|[合总總小共] *[计計]|^[总總][和额額数數]|^汇总|^平均值?$",
    re.IGNORECASE,
)


def is_a_total(text: str) -> bool:
    """By its words alone. Total is also a company."""
    return len(text) <= 60 and bool(_LABEL.search(text))


class Totals:
    """Is shown a table's numbers in order. A row is left out only if its words and its numbers both say so."""

    def __init__(self, columns: int) -> None:
        self.left_out: list[int] = []  # their lines
        self.suspects: dict[int, Sequence[Any]] = {}  # by line, the numbers of those that stay in for now
        self._sums = [0.0] * columns
        self._count = 0
        self._starts = deque([self._sums], maxlen=MAX_LEVELS)

    def add(self, columns: Sequence[Sequence[Any]], count: int) -> None:
        """So many ordinary rows."""
        self._sums = [total + math.fsum(filter(None, each)) for total, each in zip(self._sums, columns, strict=True)]
        self._count += count

    def add_labelled(self, line: int, numbers: Sequence[Any]) -> None:
        """A row that calls itself a total."""
        parts = [[now - then for now, then in zip(self._sums, start, strict=True)] for start in self._starts]
        means = [total / max(self._count, 1) for total in self._sums]
        if any(_agrees(numbers, sums) for sums in [*parts, self._sums, means]) or not any(map(_is_given, numbers)):
            self.left_out.append(line)
            self._starts.append(self._sums)
        else:
            self.suspects[line] = numbers

    def finish(self, last_line: int, last: Sequence[Any], *, last_is_bare: bool) -> list[str]:
        """Gives the notes. `last` is the table's last row, which is bare if it holds no words."""
        for line, numbers in list(self.suspects.items()):
            if _agrees(numbers, self._sums):  # it stands above its rows
                self.left_out.append(line)
                del self.suspects[line]
        notes = []
        others = [total - (number or 0) for total, number in zip(self._sums, last, strict=True)]
        is_ordinary = last_line not in self.suspects and last_line not in self.left_out
        if is_ordinary and self._count > LEAST_ROWS and _agrees(last, others):
            if last_is_bare:
                self.left_out.append(last_line)
            else:
                notes.append(_suspect([last_line], "equals the sum of the rows above it"))
        if self.left_out:
            notes.append(f"Total rows were left out, so that nothing is counted twice: line {lines(self.left_out)}.")
        if self.suspects:
            notes.append(_suspect(list(self.suspects), "is labelled as a total, but does not match the other rows"))
        return notes


def lines(numbers: Sequence[int]) -> str:
    more = f" and {len(numbers) - MAX_NAMED} more" if len(numbers) > MAX_NAMED else ""
    return ", ".join(map(str, sorted(numbers)[:MAX_NAMED])) + more


def _suspect(numbers: Sequence[int], why: str) -> str:
    return f"Line {lines(numbers)} {why}. It is included: if it is a total, a sum counts it twice. rowid is the line."


def _is_given(number: Any) -> bool:
    return number is not None


def _agrees(numbers: Sequence[Any], sums: Sequence[float]) -> bool:
    """In any one column, since a total of prices or shares is no sum. It may have been rounded."""
    pairs = zip(numbers, sums, strict=True)
    return any(number and math.isclose(number, total, rel_tol=1e-6, abs_tol=0.0051) for number, total in pairs)
