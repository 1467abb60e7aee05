"""The Chinese for what the product says. All of it is in `zh.toml`, by sections, under its English.

Records, errors and JSON stay in English, so such a text is translated only where it is shown to a person, and nothing
is decided by it. In an entry, `{name}` is a value that is kept as it is, and `{Name}` is translated in turn.
"""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple

from surefoot.messages import Language, Phrase, shown

MAX_CHARS = 1000  # a longer line is shown as it is
WRITTEN_IN_ENGLISH = ("steps", "tool_errors", "terminal", "errors", "lint")  # the sections that `translated` reads
_VALUE = re.compile(r"\{(\w+)\}")


class _Pattern(NamedTuple):
    words: list[str]
    english: re.Pattern[str]
    chinese: str


@cache
def sections() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_name("zh.toml").read_text(encoding="utf-8"))


def entry(section: str, english: str, language: Language) -> str:
    """A text in that language, with its braces still to fill. One that the catalogue lacks stays as it is."""
    return sections()[section].get(english, english) if language == "zh" else english


def translated(text: str, language: Language) -> str:
    """What was written in English, such as a step's reason or an error, a line at a time."""
    if language == "en" or isinstance(text, Phrase):
        return shown(text, language)
    return "\n".join(_in_chinese(line, {}) if len(line) <= MAX_CHARS else line for line in text.split("\n"))


def in_both(text: str) -> dict[Language, str]:
    """For a page, whose reader may switch."""
    return {"en": text, "zh": translated(text, "zh")}


def _in_chinese(line: str, known: dict[str, str]) -> str:
    """A line of many clauses can be split in very many ways, so each part is translated once, and kept in `known`."""
    for pattern in _patterns():
        found = all(word in line for word in pattern.words) and pattern.english.fullmatch(line)
        if not found:
            continue
        given = found.groupdict()
        shown = dict(given)
        for name, value in given.items():
            if name[0].isupper():
                if value not in known:
                    known[value] = _in_chinese(value, known)
                shown[name] = known[value]
        if shown != given or not given or re.search("[a-z]", "".join(pattern.words)):  # else only its commas fit
            return pattern.chinese.format(**shown) if given else pattern.chinese
    return line


@cache
def _patterns() -> list[_Pattern]:
    """Those with the most words of their own come first."""
    patterns = []
    for section in WRITTEN_IN_ENGLISH:
        for english, chinese in sections()[section].items():
            parts = _VALUE.split(english)  # words, a name, words, ...
            pieces = [_any_value(part) if position % 2 else re.escape(part) for position, part in enumerate(parts)]
            patterns.append(_Pattern(parts[::2], re.compile("".join(pieces)), chinese))
    return sorted(patterns, key=lambda pattern: -sum(map(len, pattern.words)))


def _any_value(name: str) -> str:
    """`{n}` and `{m}` stand for numbers."""
    return rf"(?P<{name}>[\d.,~-]+)" if name in ("n", "m") else f"(?P<{name}>.*?)"
