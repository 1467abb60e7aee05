"""The names of task families. Two spellings of one name are one family."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any


def family_name(text: str) -> str:
    """As it is stored."""
    return " ".join(unicodedata.normalize("NFKC", text).lower().split())


def family_key(name: str) -> str:
    """The same for `Order refunds`, `order_refund` and `OrderRefund`, but not for `level 1-2` and `level 12`."""
    singular = re.sub(r"[a-z]{4,}", lambda word: _singular(word[0]), family_name(name))
    between_digits = re.sub(r"(?<=\d)[\s_./-]+(?=\d)", ":", singular)
    return re.sub(r"[\s_./-]+", "", between_digits) or name


def _singular(word: str) -> str:
    if word in ("news", "https") or word.endswith(("ss", "us", "is")):
        return word
    return re.sub(r"(?:(?<=ss|ch|sh)|(?<=x))es$|s$", "", re.sub("ies$", "y", word))


def is_of_family(scored: Mapping[str, Any], family: str | None) -> bool:
    """Every scored run is, if no family is asked for."""
    return family is None or family_key(scored["task_family"] or "") == family_key(family)


def spellings(names: Iterable[str], stored: Mapping[str, int]) -> dict[str, str]:
    """The one to use for each name: that of a stored family, given with its number of runs, or else the most used."""
    counts = Counter(names)
    chosen: dict[str, str] = {}
    for uses in (stored, counts):
        for _, name in sorted((-count, name) for name, count in uses.items()):
            chosen.setdefault(family_key(name), name)
    return {name: chosen[family_key(name)] for name in counts}
