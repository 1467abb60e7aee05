"""Find the simple arithmetic by which a number follows from numbers that were stated.

Among many numbers some sum always fits. So the simplest sums are tried first, and the search ends once so many
results are possible that a match would prove nothing.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import combinations, permutations, product
from typing import NamedTuple

from surefoot.origins.sources import Source
from surefoot.origins.texts import Text

MAX_CHANCE = 0.1  # that an amount of the same size would match by accident
SMALLEST_RANGE = 100  # of the amounts that count as the same size
MAX_NUMBERS = 200  # the newest ones
MAX_IN_PAIRS = 40
MAX_IN_TRIPLES = 8
MAX_SHARES = 8
CENT = 0.01


class Sum(NamedTuple):
    """A stated number, or what follows from several."""

    value: float
    text: str  # such as "62.44 × 50%"
    operands: tuple[str, ...]  # such as ("62.44", "50%")


def states(text: Text, operand: str) -> bool:
    return operand in text.shares or any(operand == digits for _, digits in text.amounts)


def sum_for(number: Decimal, sources: Sequence[Source]) -> Sum | None:
    """How the number follows from the sources, to within a cent. None if it does not, or only by chance."""
    wanted = float(number)
    step = 1 if number % 1 == 0 else CENT
    size = max(2 * wanted, SMALLEST_RANGE)
    reached: set[int] = set()
    for rank, sums in enumerate(_simplest_first(sources)):
        near = [each for each in sums if 0 < each.value <= size]
        reached |= {round(each.value / step) for each in near if _is_close(each.value, round(each.value / step) * step)}
        if rank > 0 and len(reached) > MAX_CHANCE * size / step:
            return None
        for each in near:
            if _is_close(each.value, wanted):
                return each
    return None


def _is_close(one: float, other: float) -> bool:
    """Money may be rounded up or down."""
    return abs(one - other) < CENT * 0.99


def _simplest_first(sources: Sequence[Source]) -> Iterator[Iterator[Sum]]:
    numbers = _numbers(sources)
    said = _numbers([source for source in sources if source.kind == "user"])[:MAX_IN_TRIPLES]
    shares = _shares(sources)
    asked_for = _shares([source for source in sources if source.kind == "user"][-1:])
    yield _parts(numbers[:MAX_IN_PAIRS], asked_for)  # this much always counts
    yield _parts(numbers, shares)
    yield _totals(sources)
    yield _of_pairs(combinations(said, 2))
    yield _of_pairs(product(said, numbers))
    yield _of_pairs(combinations(numbers[:MAX_IN_PAIRS], 2))
    yield _of_triples(numbers[:MAX_IN_TRIPLES], shares)


def _stated(source: Source) -> Iterator[tuple[str, Sum]]:
    """A source's numbers, each with the word before it."""
    for label, digits in source.text.amounts[:MAX_NUMBERS]:
        is_echo = source.kind == "tool" and source.echo is not None and Decimal(digits) in source.echo.numbers
        if float(digits) and not is_echo:
            yield label, Sum(float(digits), digits, (digits,))


def _numbers(sources: Sequence[Source]) -> list[Sum]:
    """The different numbers, those of the newest source first."""
    numbers: dict[float, Sum] = {}
    for source in reversed(sources):
        for _, number in _stated(source):
            numbers.setdefault(number.value, number)
        if len(numbers) >= MAX_NUMBERS:
            break
    return list(numbers.values())[:MAX_NUMBERS]


def _shares(sources: Sequence[Source]) -> list[Sum]:
    """What was said as "half", "15%" or "八折", the user's before any other."""
    shares: dict[str, Sum] = {}
    newest_first = reversed(sources)
    for source in sorted(newest_first, key=lambda source: source.kind != "user"):
        for text, value in source.text.shares.items():
            shares.setdefault(text, Sum(value, text, (text,)))
    return list(shares.values())[:MAX_SHARES]


def _parts(numbers: Sequence[Sum], shares: Sequence[Sum]) -> Iterator[Sum]:
    """A share of a number, and the number with that share taken off or added."""
    for whole, share in product(numbers, shares):
        operands = whole.operands + share.operands
        yield Sum(whole.value * share.value, f"{whole.text} × {share.text}", operands)
        yield Sum(whole.value * (1 - share.value), f"{whole.text} × (1 − {share.text})", operands)
        if share.text.endswith("%"):
            yield Sum(whole.value * (1 + share.value), f"{whole.text} × (1 + {share.text})", operands)


def _totals(sources: Sequence[Source]) -> Iterator[Sum]:
    """The total of each field that a result repeats, such as the prices of an order's items."""
    for source in sources[-MAX_IN_PAIRS:]:
        fields = defaultdict(list)
        for label, number in _stated(source):
            fields[label].append(number)
        for numbers in fields.values():
            if len(numbers) > 1:
                yield _added(*numbers)


def _of_pairs(pairs: Iterator[tuple[Sum, Sum]]) -> Iterator[Sum]:
    for pair in pairs:
        small, large = sorted(pair, key=lambda number: number.value)
        if small.value == large.value:
            continue
        operands = large.operands + small.operands
        yield _added(large, small)
        yield Sum(large.value - small.value, f"{large.text} − {small.text}", operands)
        yield Sum(large.value * small.value, f"{large.text} × {small.text}", operands)
        yield Sum(large.value / small.value, f"{large.text} ÷ {small.text}", operands)


def _of_triples(numbers: Sequence[Sum], shares: Sequence[Sum]) -> Iterator[Sum]:
    for one, other, third in permutations(numbers, 3):
        operands = one.operands + other.operands + third.operands
        yield _added(one, other, third)
        yield Sum(one.value * other.value + third.value, f"{one.text} × {other.text} + {third.text}", operands)
    pairs = [_added(*pair) for pair in combinations(numbers, 2)]
    yield from _parts([pair._replace(text=f"({pair.text})") for pair in pairs], shares)


def _added(*numbers: Sum) -> Sum:
    operands = tuple(operand for number in numbers for operand in number.operands)
    return Sum(sum(number.value for number in numbers), " + ".join(number.text for number in numbers), operands)
