"""The Chinese for what the product says. All of it is in `zh.toml`, under its English.

Records, errors and JSON stay in English, so a text is translated only where it is shown to a person, and nothing is
decided by it. In an entry, `{name}` is a value that is kept as it is, and `{Name}` is translated in turn.
"""

import re
import tomllib
from functools import cache
from pathlib import Path
from typing import NamedTuple

from surefoot.core.text import Language

MAX_CHARS = 1500  # a longer line is shown as it is
_VALUE = re.compile(r"\{(\w+)\}")


class _Pattern(NamedTuple):
    words: list[str]
    english: re.Pattern[str]
    chinese: str


@cache
def sections() -> dict[str, dict[str, str]]:
    return tomllib.loads(Path(__file__).with_name("zh.toml").read_text(encoding="utf-8"))


@cache
def _entries() -> dict[str, str]:
    return {english: chinese for section in sections().values() for english, chinese in section.items()}


def say(english: str, language: Language, /, **values: object) -> str:
    """An entry of the catalogue, filled in."""
    template = _entries()[english] if language == "zh" else english
    return _VALUE.sub(lambda found: str(values.get(found[1], found[0])), template)


def translated(text: str, language: Language) -> str:
    """A text that was written in English, such as a step's reason. One that the catalogue lacks stays as it is."""
    if language == "en" or len(text) > MAX_CHARS:
        return text
    if text in _entries():
        return _entries()[text]
    for pattern in _patterns():
        found = all(word in text for word in pattern.words) and pattern.english.fullmatch(text)
        if found:
            return _filled(pattern.chinese, found.groupdict())
    return text


def in_both(text: str) -> dict[Language, str]:
    """For a page, whose reader may switch."""
    return {"en": text, "zh": translated(text, "zh")}


def _filled(template: str, values: dict[str, str]) -> str:
    shown = {name: translated(value, "zh") if name[0].isupper() else value for name, value in values.items()}
    return _VALUE.sub(lambda found: shown[found[1]], template)


@cache
def _patterns() -> list[_Pattern]:
    """The entries that have values in them. Those with the most words of their own come first."""
    patterns = []
    for english, chinese in _entries().items():
        parts = _VALUE.split(english)  # words, a name, words, ...
        if len(parts) > 1:
            pieces = [f"(?P<{part}>.*?)" if position % 2 else re.escape(part) for position, part in enumerate(parts)]
            patterns.append(_Pattern(parts[::2], re.compile("".join(pieces), re.DOTALL), chinese))
    return sorted(patterns, key=lambda pattern: -sum(map(len, pattern.words)))
