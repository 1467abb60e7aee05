"""Give a column its type, from all its cells. Wherever that is a guess, the column gets a note that says so."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from surefoot.stores.documents.readers.headers import BLANKS
from surefoot.stores.tables.dates import Order, read_date
from surefoot.stores.tables.numbers import Mark, Shape, shape_of, value_of
from surefoot.stores.tables.totals import is_a_total
from surefoot.text.strings import one_line

Value = str | int | float | None
Kind = Literal["number", "date", "text"]
MOST = 0.6  # of a column's cells must be numbers, or dates
SURE_AFTER = 5000  # cells, of which hardly any was one
_IS_ISO = re.compile(r"[0-9]{4}-[01][0-9]-[0-3][0-9](?: [0-9:]{8})?")


@dataclass
class Column:
    """First it is shown every cell, then it `decide`s, and then it converts them."""

    name: str
    has_real_numbers: bool = False  # in a workbook. Those are always written with a point
    kind: Kind = "text"
    notes: list[str] = field(default_factory=list)
    keeps_the_text: bool = False  # in a second column, as the number does not say all
    has_fractions: bool = False

    _filled: int = 0
    _shapes: Counter[Shape] = field(default_factory=Counter)
    _dates: Counter[str] = field(default_factory=Counter)  # by the orders that fit, or "both" if that matters
    _odd: dict[str, str] = field(default_factory=dict)  # one example of each doubt
    _mark: Mark = "."
    _order: Order = "month"

    @property
    def is_blank(self) -> bool:
        return not (self.name or self._filled)

    def see(self, cells: Iterable[str]) -> None:
        if self._filled > SURE_AFTER and self._shapes.total() + self._dates.total() < self._filled * (1 - MOST) / 4:
            return
        for text, count in Counter(cells).items():
            shape = shape_of(text)
            if shape.marks:
                self._shapes[shape] += count
                if shape.depends_on_the_mark:
                    self._odd.setdefault("mark", text)
            elif text.lower() in BLANKS or is_a_total(text):
                continue
            else:
                self._see_a_date(text, count)
            self._filled += count

    def _see_a_date(self, text: str, count: int) -> None:
        if _IS_ISO.fullmatch(text):
            self._dates["either"] += count
            return
        day, month = read_date(text, "day"), read_date(text, "month")
        if day and month:
            fits = "either" if day == month else "both"
        else:
            fits = "day" if day else "month" if month else "none"
        self._dates[fits] += count * (fits != "none")
        self._odd.setdefault(fits, text)

    def cells_with(self, mark: Mark) -> int:
        """How many cells are numbers with this decimal mark only."""
        return sum(count for shape, count in self._shapes.items() if shape.marks == mark)

    def decide(self, usual_mark: Mark) -> None:
        """`usual_mark` is the table's, which counts where this column's own cells do not tell."""
        numbers, dates = self._shapes.total(), self._dates.total()
        if any(shape.is_code for shape in self._shapes) and not any(shape.marks != ".," for shape in self._shapes):
            return
        if numbers and numbers >= MOST * self._filled:
            self._decide_on_numbers(usual_mark, others=self._filled - numbers)
        elif dates and dates >= MOST * self._filled:
            self._decide_on_dates(usual_mark, others=self._filled - dates)

    def _decide_on_numbers(self, usual_mark: Mark, others: int) -> None:
        self.kind = "number"
        points, commas = self.cells_with("."), self.cells_with(",")
        self._mark = "." if self.has_real_numbers or points > commas else "," if commas > points else usual_mark
        is_certain = self.has_real_numbers or bool(points) != bool(commas)
        if "mark" in self._odd and not is_certain:
            example = self._odd["mark"]
            self.notes.append(
                f"is ambiguous: {example} was read as {self.converted([example])[0]}, "
                "but that separator could be either a decimal mark or a thousands separator."
            )
        if commas and (points or self.has_real_numbers):
            self.notes.append("mixes decimal points and decimal commas. Check the file.")

        units = sorted({shape.unit for shape in self._shapes} - {""})
        is_mixed = len(units) > 1 or (units == ["%"] and any(not shape.unit for shape in self._shapes))
        self.keeps_the_text = bool(others) or is_mixed
        if is_mixed:
            self.notes.append(f"mixes units ({', '.join(units)} or none), so its values cannot be added as they are.")
        elif units:
            self.notes.append(
                "holds percentages as fractions: 12% is 0.12." if units == ["%"] else f"is in {units[0]}."
            )
        if others:
            example = one_line(self._odd.get("none") or next(iter(self._odd.values())), 40)
            self.notes.append(f"has {others} cell(s) that are not numbers, such as {example!r}. They count as NULL.")

    def _decide_on_dates(self, usual_mark: Mark, others: int) -> None:
        self.kind = "date"
        days, months = self._dates["day"], self._dates["month"]
        is_european = usual_mark == "," or "." in self._odd.get("both", "")
        self._order = "day" if days > months or (days == months and is_european) else "month"
        if self._dates["both"] and bool(days) == bool(months):
            example = self._odd["both"]
            self.notes.append(
                f"is ambiguous: {example} was read as {self.converted([example])[0]}, "
                "but day and month could be the other way round."
            )
        if others:
            example = one_line(self._odd.get("none", "a number"), 40)
            self.notes.append(f"has {others} cell(s) that are not dates, such as {example!r}. They stay as written.")

    def converted(self, cells: Sequence[str]) -> list[Value]:
        if self.kind == "text":
            return [unicodedata.normalize("NFC", cell) or None for cell in cells]  # é has two spellings
        convert = self._number if self.kind == "number" else self._date
        values = {text: convert(text) for text in set(cells)}
        return [values[cell] for cell in cells]

    def _number(self, text: str) -> Value:
        value = value_of(text, self._mark)
        if value is None:
            return None
        if value.is_integer() and abs(value) < 2**53:
            return int(value)
        self.has_fractions = True
        return value

    def _date(self, text: str) -> Value:
        if _IS_ISO.fullmatch(text):
            return text.removesuffix(" 00:00:00")
        if text.lower() in BLANKS:
            return None
        return read_date(text, self._order) or read_date(text, "day" if self._order == "month" else "month") or text
