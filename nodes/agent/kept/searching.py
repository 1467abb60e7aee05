"""Find the places in long texts that a query is about."""

import math
import re
from collections import Counter
from collections.abc import Mapping
from typing import NamedTuple

from surefoot.text.terms import finder, query_terms

AROUND = 250  # characters on either side of a match


class Place(NamedTuple):
    name: str  # of the text
    start: int
    end: int


def places_of(query: str, texts: Mapping[str, str], start: int = 0) -> list[Place]:
    """Where the query stands as it is, in order. If it stands nowhere, the places with most of its words come first."""
    return _exact(query, texts, start) or _by_words(query, texts, start)


def _exact(query: str, texts: Mapping[str, str], start: int) -> list[Place]:
    pattern = re.compile(r"\s+".join(map(re.escape, query.split())), re.IGNORECASE)
    places = []
    for name, text in texts.items():
        position = start
        while match := pattern.search(text, position):
            places.append(Place(name, max(match.start() - AROUND, position), min(match.end() + AROUND, len(text))))
            position = max(match.end(), places[-1].end - len(query))  # a match that the edge cuts is found again
    return places


def _by_words(query: str, texts: Mapping[str, str], start: int) -> list[Place]:
    """A rare word counts for more than a common one."""
    words_in = finder(query_terms(query))
    found: dict[Place, set[str]] = {}
    for name, text in texts.items():
        for position in range(start, len(text), 2 * AROUND):
            if words := words_in(text[position : position + 3 * AROUND]):
                found[Place(name, max(position - AROUND, 0), min(position + 4 * AROUND, len(text)))] = words
    counts = Counter(word for words in found.values() for word in words)
    weights = {word: math.log(1 + len(found) / count) for word, count in counts.items()}
    return sorted(found, key=lambda place: -sum(weights[word] for word in found[place]))
