"""Measure what a cosine is worth in this index, so that one setting serves any embedding model.

Unrelated texts score near 0 with one model and 0.7 with another. So the index is asked some questions on scattered
subjects, and what they score by chance is the floor. A real match must be a good part of the way from there to 1.
"""

import numpy as np

from surefoot.messages import Language

PROBES: dict[Language, tuple[str, ...]] = {
    "en": (
        "How deep should tulip bulbs be planted?",
        "Why does my violin go out of tune in winter?",
        "What do barn owls feed their chicks?",
        "Who first climbed the north face of the Eiger?",
        "How long does a sourdough loaf need to rise?",
        "When is a pawn allowed to capture en passant?",
        "What causes the rings of Saturn to shine?",
        "Can a wool sweater be stretched back after it shrank?",
        "Which glaze is best for stoneware bowls?",
        "How do I fix a slipping bicycle chain?",
        "Where did the Vikings trade amber?",
        "Is it safe to surf at low tide?",
    ),
    "zh": (
        "郁金香的种球应该埋多深？",
        "为什么二胡到了冬天容易跑调？",
        "猫头鹰用什么喂养幼鸟？",
        "最早登上珠穆朗玛峰的是谁？",
        "蒸馒头之前面团要发多久？",
        "围棋里打劫的规则是什么？",
        "土星的光环为什么会发亮？",
        "羊毛衫缩水以后还能恢复吗？",
        "烧制青瓷用哪种釉最好？",
        "自行车链条总是打滑怎么修？",
        "唐朝的商队在哪里买卖香料？",
        "退潮的时候去冲浪安全吗？",
    ),
}
# How far from the floor to 1 a match must be, by the number of passages: among more, the near misses are nearer.
# The last and the weight were chosen on half of the benchmark's own-words questions, and the middle one on this manual.
SHARES = {1: 0.25, 100: 0.3, 330: 0.57}
BIGRAM_WEIGHT = 0.3  # adding the two scores measured better than fusing their ranks
BIGRAM_CHANCE = 0.8  # what unrelated passages often score; only the excess counts


def threshold_for(floor: float, passages: int) -> float:
    share = np.interp(np.log(max(passages, 1)), np.log(list(SHARES)), list(SHARES.values()))
    return round(float(floor + share * (1 - floor)), 4)


def combined(cosine: float, bigram_score: float, floor: float) -> float:
    """The cosine, plus a share of the bigram score. The less room a model's cosines have, the smaller that share."""
    return cosine + (1 - floor) * BIGRAM_WEIGHT * max(bigram_score - BIGRAM_CHANCE, 0)
