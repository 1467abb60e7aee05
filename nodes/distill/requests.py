"""Say what the requests of some runs have in common, in the users' own words."""

import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from difflib import SequenceMatcher
from itertools import islice

from surefoot.messages import Language, joined, say, shown
from surefoot.stores.experience.evidence import ENOUGH, Evidence, request_of, tasks
from surefoot.text.strings import CJK, one_line
from surefoot.text.terms import is_cjk, terms

USUAL = 0.3  # of the different questions, the share that must hold a word
MAX_WORDS = 6
MAX_EXAMPLE_CHARS = 140
# They help to recall a document, but tell a reader nothing.
_VAGUE = frozenset(
    terms(
        "really very actually few most more much many first second next last now right sure know think thing something "
        "able unable since because before after been being still again going looking hoping wondering trying see let"
    )
)
_WORD = re.compile(rf"<\w+>|[{CJK}]+|[^\W_{CJK}]+")


def applies_when(runs: Sequence[Evidence], language: Language) -> str:
    """The line of that section. It is empty if the runs hold no request, as the failed ones of older releases."""
    shares = word_shares(runs)
    typical = most_typical(runs, shares)
    if not typical:
        return ""
    usual = sorted((word for word in shares if shares[word] >= USUAL), key=lambda word: (-shares[word], word))
    words = as_written(usual, shares, typical)[:MAX_WORDS]
    others = (text for text in typical[1:200] if SequenceMatcher(None, typical[0], text).ratio() < 0.7)
    quoted = [f"`{one_line(text, MAX_EXAMPLE_CHARS)}`" for text in (typical[0], *islice(others, 1))]
    examples = joined(quoted, say("lessons.or"))
    if not words:
        return shown(say("lessons.requests_like", examples=examples), language)
    return shown(say("lessons.requests_about", words=joined(words, say("lessons.list")), examples=examples), language)


def word_shares(runs: Sequence[Evidence]) -> dict[str, float]:
    """For each word that several different questions hold, their share. Any other word may be one person's."""
    questions = {run["question_key"]: run["words"] for run in runs}
    counts = Counter(word for words in questions.values() for word in words)
    least = 1 if len(questions) == 1 and tasks(runs) >= ENOUGH else ENOUGH  # a question that is asked again and again
    return {word: count / len(questions) for word, count in counts.items() if count >= least}


def most_typical(runs: Sequence[Evidence], shares: dict[str, float]) -> list[str]:
    """The requests, those first that have many of the usual words and few others."""

    def oddness(run: Evidence) -> tuple[float, str]:
        return -sum(shares.get(word, 0) for word in run["words"]) / (len(run["words"]) + 3), request_of(run)

    return list(dict.fromkeys(filter(None, map(request_of, sorted(runs, key=oddness)))))


def as_written(words: Sequence[str], shares: Mapping[str, float], requests: Sequence[str]) -> list[str]:
    """Search terms as people wrote them, in the same order: "reserv" as "reservation", 开发 and 发票 as 开发票."""
    found: list[str] = []
    for word in [word for word in words if word not in _VAGUE][: 3 * MAX_WORDS]:
        as_usual = {other for other in words if shares[other] >= shares[word]}
        pieces = [piece for request in requests[:50] for piece in _pieces(request, as_usual) if word in terms(piece)]
        for written, _ in Counter(pieces).most_common(1):
            if not any(
                other == written or (is_cjk(other) and (other in written or written in other)) for other in found
            ):
                found.append(written)
    return found


def _pieces(request: str, wanted: Collection[str]) -> list[str]:
    """Its words. Chinese has no spaces, so there they are the stretches that wanted pairs of characters cover."""
    pieces = []
    for word in _WORD.findall(request.lower()):
        if is_cjk(word):
            starts = {
                position for position in range(len(word) - 1) if terms(word[position : position + 2])[-1] in wanted
            }
            marked = [char if {position - 1, position} & starts else " " for position, char in enumerate(word)]
            pieces += "".join(marked).split()
        elif not word.startswith("<"):
            pieces.append(word)
    return pieces
