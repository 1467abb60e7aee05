"""The common form that every reader gives, and the only one that is cut into passages."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from surefoot.messages import say

Part = tuple[Literal["page", "sheet", "slide", "cell"], int | str]
MAX_BLOCKS = 250_000  # paragraphs and rows of one file
MAX_NAMED = 12  # runs of pages in a notice
_PLAIN = "0123456789+-−=()"
_RAISED = str.maketrans(_PLAIN, "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁼⁽⁾")
_LOWERED = str.maketrans(_PLAIN, "₀₁₂₃₄₅₆₇₈₉₊₋₋₌₍₎")
_ROMAN = (("c", 100), ("xc", 90), ("l", 50), ("xl", 40), ("x", 10), ("ix", 9), ("v", 5), ("iv", 4), ("i", 1))
_READS_THE_SAME = re.compile(r"st|nd|rd|th|\W*|\[.*\]")  # as in 1st, ® and [3]


@dataclass(frozen=True, slots=True)
class Block:
    """A paragraph, a heading or a table's row."""

    text: str
    line: int = 1  # in a sheet, its row
    last_line: int | None = None  # where the text's own line breaks do not tell
    level: int | None = None  # of a heading; 0 is the document's own title
    header: str = ""  # of a row: its table's header
    part: Part | None = None  # such as ("slide", 3)
    caption: str = ""  # of a row: its table's title

    @property
    def is_under_a_header(self) -> bool:
        """False for the header's own rows."""
        return bool(self.header) and self.text not in self.header.split("\n")


class Gap(NamedTuple):
    """Something in a file that could not be read, while the rest could."""

    notice: str


Found = Iterator[Block | Gap]


class UnreadableError(ValueError):
    """The message says why, and what to do."""


def raised(text: str) -> str:
    """Superscript in plain text, so that 10⁶ does not become 106."""
    return _shifted(text, _RAISED, "^")


def lowered(text: str) -> str:
    return _shifted(text, _LOWERED, "_")


def struck(text: str) -> str:
    return f"~~{text}~~"


def list_marker(style: str, number: int) -> str:
    """`style` is how the list's first item is numbered: 1, a, A, i or I."""
    label = str(number)
    if style in ("a", "A") and 0 < number <= 26:
        label = chr(ord("a") + number - 1)
    elif style in ("i", "I") and 0 < number < 400:
        label = ""
        for letters, value in _ROMAN:
            count, number = divmod(number, value)
            label += letters * count
    return f"{label.upper() if style.isupper() else label}."


def _shifted(text: str, characters: dict[int, int], mark: str) -> str:
    word = text.strip()
    if all(character in _PLAIN for character in word):
        return text.translate(characters)
    if _READS_THE_SAME.fullmatch(word):
        return text
    return text.replace(word, f"{mark}{word}" if len(word) == 1 else f"{mark}({word})")


def named(what: Literal["page", "slide"], numbers: list[int]) -> str:
    """`page 2`, or `pages 2-10, 14`."""
    runs: list[list[int]] = []
    for number in numbers:
        if runs and runs[-1][1] == number - 1:
            runs[-1][1] = number
        else:
            runs.append([number, number])
    texts = [str(first) if first == last else f"{first}-{last}" for first, last in runs[:MAX_NAMED]]
    plural = "s" if len(numbers) > 1 else ""
    some = say(f"documents.part.{what}{plural}", numbers=", ".join(texts))
    return say("documents.and_more", some=some, count=len(numbers)) if len(runs) > MAX_NAMED else some
