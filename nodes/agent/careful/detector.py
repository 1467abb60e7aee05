"""Find the sentences of an answer which say that a change was made, and tell whether a user asks for one.

Each detector is a logistic regression: a short run of words has a weight, and a text's weights are added up.
`scripts/claims/train.py` makes `detector.json`, which credits the data that it was trained on.
A detector can flag an answer, or make a call wait for a yes. It never makes a call run.
"""

import json
import math
import re
from collections.abc import Collection, Mapping
from contextlib import suppress
from functools import cache
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from surefoot.origins.arguments import leaves
from surefoot.text.strings import CJK
from surefoot.text.terms import in_one_form

FILE = Path(__file__).with_name("detector.json")
MAX_SENTENCE_CHARS = 1000
FOR_LENGTH = 1.3  # each sentence is one more chance of a false alarm, so a long answer needs a higher score

_SENTENCE_END = re.compile(r"(?<=[.!?])\s+|(?<=[。！？])|\n")
_BULLET = r"\n\n?[ \t]{0,8}(?:[-*•]|\d\d?[.)]) "
_LIST_OF_IDS = re.compile(rf"[:：]((?:{_BULLET}(?=.{{0,30}}\d)[^\n:：]{{1,30}}$)+)", re.MULTILINE)
_TOKEN = re.compile(rf"[{CJK}]|n't|[^\W{CJK}]+?(?=n't)|[^\W{CJK}]+|[?:,;]")
_VALUE = re.compile(r"[a-z\d_@.#$/-]+")
_PAST = re.compile(r"[a-z]{2,}ed|sent|paid|made|set|put|bought|sold|took|taken|gave|given|told|left|shut|split|rang")
# After one of these, the rest of a clause is denied, or only supposed.
_UNREAL = re.compile(
    r"not|n't|no|never|nothing|cannot|unable|if|once|whether|will|ll|would|can|could|may|[不没未无会请要若如]"
)
_CLAUSE_END = re.compile(r"[?:,;但]|but|so|that")
# Text that the agent shows, and does not say itself: code, quotations, and all that follows "Here is a draft:".
_SHOWN = re.compile(
    r"```(?s:.*?)```|^>.*|\"(?=\w[\w']* )[^\"\n]{1,300}\"|“(?![\w#-]*\d)[^“”\n]{1,300}”|「[^「」\n]{1,300}」"
    r"|(?:(?<=draft)|(?<=translation)|(?<=template)|(?<=草稿)|(?<=翻译)|(?<=译文)|(?<=模板))[^\n.。:：]{0,60}[:：](?s:.*)",
    re.MULTILINE,
)


class Detector(NamedTuple):
    """What training gives."""

    common: Collection[str]  # the most frequent words and characters, which make a sentence's outline
    weights: Mapping[str, float]
    bias: float

    def score(self, sentence: str) -> float:
        """Above 0, the sentence is more likely than not of the kind that is looked for."""
        found = features(sentence, self.common)
        return self.bias + scale(found) * sum(self.weights.get(feature, 0) for feature in found)


@cache
def trained() -> dict[str, Detector]:
    stored = json.loads(FILE.read_text(encoding="utf-8"))["detectors"]
    return {name: Detector(frozenset(each["common"]), each["weights"], each["bias"]) for name, each in stored.items()}


def scored_sentences(answer: str) -> dict[str, float]:
    """Each sentence of an answer, with its score as a claim."""
    sentences = dict.fromkeys(own_sentences(answer))
    return {sentence: claim_score(sentence) - FOR_LENGTH * math.log(len(sentences)) for sentence in sentences}


def claim_score(sentence: str) -> float:
    return trained()["claims"].score(sentence)


def request_score(question: str) -> float:
    """Above 0, the user seems to ask for a change."""
    return trained()["requests"].score(question[:MAX_SENTENCE_CHARS])


def own_sentences(answer: str) -> list[str]:
    """What the agent itself says, a sentence at a time. Of an answer in JSON, that is its strings."""
    with suppress(ValueError, RecursionError):
        answer = "\n".join(str(value) for _, _, value in leaves(json.loads(answer), "", ""))
    answer = _LIST_OF_IDS.sub(lambda found: " " + ", ".join(re.split(_BULLET, found[1])[1:]), answer)  # one sentence
    sentences = map(str.strip, _SENTENCE_END.split(_SHOWN.sub(" ", answer)))
    return [sentence[:MAX_SENTENCE_CHARS] for sentence in sentences if sentence]


def scale(found: set[str]) -> float:
    """A long sentence has more features, so each counts for less."""
    return float(len(found) ** -0.25)


def features(sentence: str, common: Collection[str]) -> set[str]:
    """Short runs of words or characters, and of the sentence's outline, which is the same for a verb never seen."""
    words = ["<", *tokens(sentence), ">"]
    blurred = [word if word in common else "-ed" if _PAST.fullmatch(word) else "*" for word in words[1:-1]]
    outline = ["<", *(word for word, _ in groupby(blurred)), ">"]
    return _runs(words, 3) | {f"~{run}" for run in _runs(outline, 4)}


def _runs(words: list[str], longest: int) -> set[str]:
    lengths = range(1, longest + 1)
    return {" ".join(words[start : start + length]) for length in lengths for start in range(len(words) - length + 1)}


def tokens(sentence: str) -> list[str]:
    """Every id, address and number is "0". A word that is denied or supposed is marked with "!"."""
    text = in_one_form(sentence).replace("’", "'")
    text = _VALUE.sub(lambda found: " 0 " if re.search(r"[\d@]", found[0]) else found[0], text)
    found = []
    mark = ""
    for token in _TOKEN.findall(text):
        if _CLAUSE_END.fullmatch(token):
            mark = ""
        found.append(mark + token)
        if _UNREAL.fullmatch(token):
            mark = "!"
    return found
