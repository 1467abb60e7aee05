"""Weigh a question's terms, so that one threshold says "no match" for any corpus, from one file up.

The constants were chosen on the retrieval benchmark. Each sits on a plateau: a tenth more or less changes little.
"""

import math
from collections.abc import Callable

from surefoot.text.terms import STOP_WORDS, is_cjk, query_pairs, query_terms

THRESHOLD = 1.2
MAX_TERMS = 300
# A few files cannot tell a rare word from a common one, so their counts are added to those of an imagined corpus.
IMAGINED_CHUNKS = 100
STOP_WORD_SHARE, CJK_UNIGRAM_SHARE = 0.4, 0.03  # of the imagined chunks hold such a term
CJK_BIGRAM_WEIGHT, TITLE_WEIGHT, PAIR_WEIGHT = 0.6, 0.25, 0.25
CJK_TERM_WORTH = 0.5  # of a word: Chinese yields more terms for the same meaning
SMALL_CORPUS_BONUS = 0.2  # the fewer the chunks, the less likely a match by chance
FULL_MATCH = 1.4  # the least that a passage of usual length scores if it holds every term, however few those are

Term = tuple[str, str]  # the field, and the term in it


def boosts(question: str, chunks: int, count: Callable[[str, str], int]) -> dict[Term, float]:
    """What to multiply each term's plain BM25 score by. `count` says how many chunks hold a term in a field."""
    wanted = query_terms(question)[:MAX_TERMS]
    if not wanted:
        return {}
    found = {("terms", term): count("terms", term) for term in wanted}
    rarity = {term: _weight(term, found["terms", term], chunks) for term in wanted}
    weights = {("terms", term): weight for term, weight in rarity.items()}
    for term in wanted:
        found["title", term], weights["title", term] = count("title", term), TITLE_WEIGHT * rarity[term]
    for pair in query_pairs(question)[:MAX_TERMS]:
        found["pairs", pair] = count("pairs", pair)
        weights["pairs", pair] = PAIR_WEIGHT * _weight(pair, found["pairs", pair], chunks)

    # The geometric mean of two measures: the share of the question that is matched, and how many rare words that is.
    total, unseen = sum(rarity.values()), _idf(0, chunks + IMAGINED_CHUNKS)
    worth = sum(CJK_TERM_WORTH if is_cjk(term) else 1 for term in wanted) / len(wanted)
    scale = max(math.sqrt(worth / (total * unseen)), FULL_MATCH / total)
    scale *= 1 + SMALL_CORPUS_BONUS * IMAGINED_CHUNKS / (IMAGINED_CHUNKS + 10 * chunks)
    return {term: scale * weight / _idf(found[term], chunks) for term, weight in weights.items() if found[term]}


def _weight(term: str, holding: int, chunks: int) -> float:
    share = STOP_WORD_SHARE if term in STOP_WORDS else CJK_UNIGRAM_SHARE if is_cjk(term) and len(term) == 1 else 0
    idf = _idf(holding + share * IMAGINED_CHUNKS, chunks + IMAGINED_CHUNKS)
    return idf * CJK_BIGRAM_WEIGHT if is_cjk(term) and len(term) == 2 else idf


def _idf(holding: float, chunks: int) -> float:
    return math.log(1 + (max(chunks - holding, 0) + 0.5) / (holding + 0.5))
