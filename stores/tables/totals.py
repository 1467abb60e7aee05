"""Find the rows that only add up other rows. Left in, they would be counted twice."""

import math
import re
from collections import deque
from collections.abc import Collection, Iterator, Sequence
from itertools import accumulate, groupby
from typing import Any

MAX_LEVELS = 200  # earlier totals, from each of which a further one may reach
MAX_NAMED = 5
LEAST_ROWS = 3  # with fewer, a row may equal the sum of the others by chance
_LABEL = re.compile(
    r"\b(?:(?:grand|sub)[- ]?)?totals?\b|^(?:sum|summe|gesamt\w*|insgesamt|zwischensumme|totale|totaal|average|mean)\b"
    r"|^(?:итого|всего|razem|suma|summa|yhteensä|celkem|(?:genel |ara )?toplam|jumlah|subtotaal)\b|합 *계|[소총] *계"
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

    def finish(self, rows: Sequence[Any], last_line: int, last: Sequence[Any], *, last_is_bare: bool) -> list[str]:
        """Gives the notes. `rows` are the first ones, each a line and its numbers. A bare row holds no words."""
        for line, numbers in list(self.suspects.items()):
            if _agrees(numbers, self._sums):  # it stands above its rows
                self.left_out.append(line)
                del self.suspects[line]
        equal = set(_like_totals(rows, boundaries=self.left_out, skipped=self.suspects))
        notes = []
        others = [total - (number or 0) for total, number in zip(self._sums, last, strict=True)]
        is_ordinary = last_line not in self.suspects and last_line not in self.left_out
        if is_ordinary and self._count > LEAST_ROWS and _agrees(last, others):
            if last_is_bare:
                self.left_out.append(last_line)
            else:
                equal.add(last_line)
        first_line, *first = rows[0]
        rest = [total - (number or 0) for total, number in zip(self._sums, first, strict=True)]
        if first_line not in self.suspects and self._count > LEAST_ROWS and _mostly_agrees(first, rest):
            equal.add(first_line)
        if equal := equal - set(self.left_out):
            notes.append(_suspect(list(equal), "equals the sum of the rows above or below it"))
        if self.left_out:
            notes.append(f"Total rows were left out, so that nothing is counted twice: line {lines(self.left_out)}.")
        if self.suspects:
            notes.append(_suspect(list(self.suspects), "is labelled as a total, but does not match the other rows"))
        return notes


def _like_totals(rows: Sequence[Any], boundaries: Collection[int], skipped: Collection[int]) -> Iterator[int]:
    """The lines that equal the sum of a group of rows, whatever they are called. Each group starts after the last."""
    kept = (row for row in rows if row[0] not in skipped)
    for is_a_boundary, group in groupby(kept, lambda row: row[0] in boundaries):
        left = [] if is_a_boundary else list(group)
        while found := _first_total(left):
            yield found[0]
            left = left[found[1] :]


def _first_total(rows: Sequence[Any]) -> tuple[int, int] | None:
    """Its line, and how many rows its group takes up. It may stand above them or below."""
    for count, below in enumerate(accumulate((row[1:] for row in rows[1:]), _added), 2):
        line, *numbers = rows[count - 1]
        above = [total - (number or 0) for total, number in zip(_added(rows[0][1:], below), numbers, strict=True)]
        if count > 2 and _mostly_agrees(rows[0][1:], below):
            return rows[0][0], count
        if count > 2 and _mostly_agrees(numbers, above) and not _counts_on(rows[:4]):
            return line, count
    return None


def _added(one: Sequence[Any], other: Sequence[Any]) -> list[float]:
    return [(a or 0) + (b or 0) for a, b in zip(one, other, strict=True)]


def _counts_on(rows: Sequence[Any]) -> bool:
    """In 10, 20, 30, 40 the third is no total."""
    columns = list(zip(*rows, strict=True))[1:] if len(rows) == 4 else []
    return any(each[0] and each == tuple(each[0] * n for n in (1, 2, 3, 4)) for each in columns)


def _mostly_agrees(numbers: Sequence[Any], sums: Sequence[Any]) -> bool:
    """With no label to go by, more must agree. Small whole numbers do so by chance."""
    pairs = [(number, total or 0) for number, total in zip(numbers, sums, strict=True) if number]
    agreeing = sum(_agrees([number], [total]) for number, total in pairs if abs(number) >= 10 or number % 1)
    return agreeing > 0 and 2 * agreeing >= len(pairs)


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
