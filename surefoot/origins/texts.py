"""A text that values are looked for in, whatever their letter case, spacing and spelling of numbers."""

import itertools
import re
from decimal import Decimal
from functools import cached_property

from surefoot.origins import quantities
from surefoot.text.numerals import in_digits
from surefoot.text.strings import CJK, folded
from surefoot.text.terms import terms

LONG_VALUE = 300  # characters; so long a value is no part of another by accident

_TOKEN = re.compile(rf"[{CJK}]|[^\W_{CJK}]+")
_ESCAPE = re.compile(r"\\[nrt]|\\u([0-9a-fA-F]{4})")
_ADDRESS = re.compile(r"[^\s@]+@[^\s@]+|(?>\S*?://)\S+|www\.\S+")
_SCHEME = re.compile(r"^https?://(?:www\.)?|^www\.|/$")


class Text:
    """Each way of reading it is worked out once, when it is first needed."""

    def __init__(self, text: str) -> None:
        self.given = text

    @cached_property
    def plain(self) -> str:
        """In lower case. A result in JSON has its escapes undone."""
        return folded(_ESCAPE.sub(lambda found: chr(int(found[1] or "20", 16)), self.given))

    @cached_property
    def in_digits(self) -> str:
        return in_digits(self.plain)

    @cached_property
    def numbers(self) -> set[Decimal]:
        return self.stated_numbers | quantities.implied_by(self.in_digits) | quantities.implied_by(self.plain)

    @cached_property
    def stated_numbers(self) -> set[Decimal]:
        numbers = quantities.numbers_in(self.in_digits) | {
            Decimal(part) for date in self.dates for part in date if part
        }
        if self.in_digits != self.plain:  # "298K" may be no thousands, and "[100,200]" is a list
            numbers |= quantities.numbers_in(self.plain)
        return numbers

    @cached_property
    def amounts(self) -> list[tuple[str, str]]:
        """The numbers that one can calculate with, each with the word before it."""
        return quantities.amounts_in(self.in_digits)

    @cached_property
    def shares(self) -> dict[str, float]:
        return quantities.shares_in(self.in_digits)

    @cached_property
    def dates(self) -> set[quantities.Date]:
        return set(quantities.dates_in(self.in_digits))

    @cached_property
    def times(self) -> set[tuple[int, int]]:
        return quantities.times_in(self.in_digits)

    @cached_property
    def terms(self) -> set[str]:
        return set(terms(self.plain))

    @cached_property
    def _run_together(self) -> tuple[str, set[int]]:
        """Its words with nothing between them, and the positions where one ends."""
        tokens = _TOKEN.findall(self.plain)
        return "".join(tokens), {0, *itertools.accumulate(map(len, tokens))}

    def holds(self, value: str) -> bool:
        """Is the value here as whole words? "A-12" is not in "A-123". In an address, each dot and dash counts."""
        value = folded(value)
        if len(value) > LONG_VALUE:
            return value in self.plain
        if _ADDRESS.fullmatch(value):
            address = re.escape(_SCHEME.sub("", value))
            return bool(re.search(rf"(?:(?<![a-z\d._+@-])|(?<=www\.)){address}(?![a-z\d_@-]|[./][a-z\d])", self.plain))
        wanted = "".join(_TOKEN.findall(value))
        if not wanted:
            return value in self.plain
        text, ends = self._run_together
        position = text.find(wanted)
        while position >= 0:
            if position in ends and position + len(wanted) in ends:
                return True
            position = text.find(wanted, position + 1)
        return False

    def holds_date(self, date: quantities.Date) -> bool:
        year, month, day = date
        return not self.dates.isdisjoint([(year, month, day), (None, month, day), (None, None, day)])
