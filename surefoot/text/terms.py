"""Cut text into sentences, and into the terms that are searched: CJK unigrams and bigrams, and stemmed words."""

import itertools
import re
import unicodedata
from collections.abc import Callable, Collection
from functools import cache, lru_cache
from typing import Any

from tantivy import Filter, TextAnalyzerBuilder, Tokenizer

from surefoot.text.strings import CJK

_LETTER = rf"[^\W_{CJK}]"
_RUNS = re.compile(rf"([{CJK}]+)|({_LETTER}+)")
_WRAPPED = re.compile(rf"(?<=[{CJK}])\n[ \t]*(?=[{CJK}])")
_IS_CJK = re.compile(f"[{CJK}]")
_INVISIBLE = re.compile(r"[\u00ad\u200b\u2060\ufeff]")
_RAISED_NUMBER = re.compile(r"[⁰¹²³⁴-⁹](?:(?<=[0-9].)|(?<=[A-Za-z]{3}.))")  # 10⁶ is not 106, but m² is m2
_STEMMER = TextAnalyzerBuilder(Tokenizer.raw()).filter(Filter.ascii_fold()).filter(Filter.stemmer("english")).build()
_SENTENCE_END = re.compile(
    r"[。！？；]+[”’」』）]*\s*|(?<![.!?])[.!?]+[\"'”’)\]]*\s+(?![a-z])|\n(?=\s*(?:\n|[-*+|>#]|\d+[.)] ))\s*"
)
_ABBREVIATION = re.compile(r"(?:\b(?:[A-Z]|\d{1,2}|Mr|Mrs|Ms|Dr|St|No|vs|Fig|al|e\.g|i\.e))\.\s+$")

_STOP_WORDS = (
    "a an the of to in on at by for from with as and or but if is are was were be been has have had it its this that "
    "these those not no s than then so there their they he she his her"
)
STOP_WORDS = frozenset(stem for word in _STOP_WORDS.split() for stem in _STEMMER.analyze(word))
# These say that something is asked, not what about. Documents rarely hold them, so BM25 would weigh them heavily.
_ASKING = re.compile(
    r"\b(?:what|which|who|whom|whose|when|where|why|how(?: many| much| long| often| soon| far)?"
    r"|do|does|did|can|could|should|would|please|tell"
    r"|i|me|my|you|your|we|our|is|are|was|were|be|the|a|an|of|to|in|it|s|there|am|if)\b|['’](?:m|ve|ll|d|re)\b"
    r"|多少钱|会怎么?样|有?几[点天个号次]"
    r"|请问|请|为什么|什么时候|是什么|什么|怎么样|怎么办|怎么|怎麼|怎样|如何|在哪里|哪里|哪儿|哪些|哪一?[个种年位]?"
    r"|是多少|多少|多久|是谁|谁|吗|呢|我们的?|我的?|应该|是否"
)


def terms(text: str) -> list[str]:
    found: list[str] = []
    for cjk, word in _RUNS.findall(_WRAPPED.sub("", in_one_form(text))):
        if word:
            found.append(_stem(word[:40]))
        else:
            found += cjk
            found += map(str.__add__, cjk, cjk[1:])
    return found


def query_terms(question: str) -> list[str]:
    """The distinct terms that say what a question is about."""
    return list(dict.fromkeys(terms(_ASKING.sub(" ", in_one_form(question)))))


def finder(wanted: Collection[str]) -> Callable[[str], set[str]]:
    """A function that says which of these terms a text holds. It is much quicker than making all the text's terms."""
    chinese = [term for term in wanted if is_cjk(term)]
    starts = "|".join(re.escape(term[:3]) for term in wanted if not is_cjk(term))
    candidates = re.compile(rf"(?<!{_LETTER})(?:{starts or '(?!)'}|[a-z]{{0,2}}[\u00c0-\u024f]){_LETTER}*")

    def found_in(text: str) -> set[str]:
        folded = in_one_form(text)
        stems = {_stem(word[:40]) for word in set(candidates.findall(folded))}
        return stems.intersection(wanted).union(term for term in chinese if term in folded)

    return found_in


def pairs(found: list[str]) -> list[str]:
    """Neighbouring words, which do for English what bigrams do for Chinese."""
    words = [term for term in found if term not in STOP_WORDS and term < "\u3040"]
    return [f"{one}_{other}" for one, other in itertools.pairwise(words)]


def query_pairs(question: str) -> list[str]:
    return list(dict.fromkeys(pairs(terms(_ASKING.sub(" ", in_one_form(question))))))


def is_cjk(term: str) -> bool:
    return bool(_IS_CJK.match(term))


def sentence_spans(text: str) -> list[tuple[int, int]]:
    """Where each sentence starts and ends. Together they cover the text."""
    ends = [
        end.end()
        for end in _SENTENCE_END.finditer(text)
        if not _ABBREVIATION.search(text, max(end.start() - 5, 0), end.end())
    ]
    if not ends or ends[-1] < len(text):
        ends.append(len(text))
    return list(zip([0, *ends], ends, strict=False))


def sentences(text: str) -> list[str]:
    return [text[start:end].strip() for start, end in sentence_spans(text)]


def best_of(sentences: list[str], about: str) -> str:
    """The sentence that shares the most with `about`, counting terms that few other sentences hold for more."""
    wanted = set(query_terms(about))
    shared = [wanted.intersection(terms(sentence)) for sentence in sentences]
    scores = [sum(1 / sum(term in other for other in shared) for term in sorted(mine)) for mine in shared]
    return sentences[scores.index(max(scores))]


def in_one_form(text: str) -> str:
    """One form for all the ways to write the same thing."""
    if text.isascii():
        return text.lower()
    text = _RAISED_NUMBER.sub(r" \g<0>", _INVISIBLE.sub("", text))
    folded = unicodedata.normalize("NFKC", text).casefold().replace("i\u0307", "i")  # the dot of Turkish İ
    return folded.translate(_SIMPLIFIED)


class _Simplified(dict[int, str]):
    """Each character is converted by itself, so that a word has the same form in every sentence."""

    def __missing__(self, code: int) -> str:
        character = chr(code)
        self[code] = _converter().convert(character) if "\u3400" <= character <= "\u9fff" else character
        return self[code]


_SIMPLIFIED = _Simplified({ord("著"): "着"})  # which OpenCC converts only inside words


@cache
def _converter() -> Any:
    import opencc

    return opencc.OpenCC("t2s")


@lru_cache(maxsize=100_000)
def _stem(word: str) -> str:
    return "".join(_STEMMER.analyze(word))
