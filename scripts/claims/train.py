"""Train the detector of claims: python -m scripts.claims.train RUNS. It needs the extra `benchmarks`.

RUNS is a folder of recorded conversations, whose calls label their turns. The tasks that `benchmarks.claims` holds out
are left out. The sentences in the text files beside this script were written and labelled by a language model.
"""

import argparse
import json
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression

from benchmarks.recordings import Conversation, recorded
from surefoot.nodes.agent.careful import detector
from surefoot.nodes.agent.careful.detector import Detector

CREDIT = (
    "Made by scripts/claims/train.py. Trained on runs of tau-bench (MIT, Copyright (c) 2024 Sierra) and tau2-bench "
    "(MIT, Copyright (c) 2025 Sierra Research), with runs by NVIDIA, Raviphol Sukhajoti, Serhat Hakki Akdag and "
    "Shivani Bokadia; and on model-labelled sentences in English and Chinese."
)
ROUNDS = 2
COMMON = 300  # words and characters
LOOSENESS = 10  # the inverse of the penalty on large weights
RECORDED_OTHER = 0.3  # how much such a sentence counts: there are many, and they are much alike
SMALLEST_WEIGHT = 0.2


class Example(NamedTuple):
    text: str
    label: bool
    importance: float = 1


class Exchange(NamedTuple):
    kind: str  # "done", "pending" if a change was asked for and not made, or "info" if none was asked for
    question: str
    answer: str


def _lines(pattern: str) -> list[str]:
    files = sorted(Path(__file__).parent.glob(pattern))
    return [line for file in files for line in file.read_text(encoding="utf-8").splitlines() if line]


def train(conversations: Sequence[Conversation]) -> dict[str, Detector]:
    exchanges = [Exchange(*line.split("\t")) for line in _lines("exchanges.*.tsv")]
    requests = [Example(each.question, each.kind != "info") for each in exchanges]
    requests += [Example(line, False) for line in _lines("no-requests.txt")]
    return {"claims": _train_on_claims(conversations, exchanges), "requests": _fit(requests, _commonest(requests))}


def _train_on_claims(conversations: Sequence[Conversation], exchanges: Sequence[Exchange]) -> Detector:
    """An answer after a change holds a claim, but the label does not say where. Each round picks the likely ones."""
    after_a_change, before_any = _answers(conversations)
    times_after = Counter(sentence for answer in after_a_change for sentence in answer)
    others = {sentence for sentence, times in before_any.items() if times >= times_after[sentence]}

    written = [Example(line, True) for line in _lines("claims.*.txt")]
    written += [Example(line, False) for line in _lines("others.*.txt")]
    for kind, _, answer in exchanges:
        sentences = detector.own_sentences(answer)
        if kind != "done":
            written += [Example(sentence, False) for sentence in sentences]
        elif sentences:
            after_a_change.append(sentences)

    known = [*written, *(Example(sentence, False, RECORDED_OTHER) for sentence in sorted(others))]
    common = _commonest(written)
    model = _fit(known, common)
    for _ in range(ROUNDS):
        picked = Counter(max(answer, key=model.score) for answer in after_a_change)
        picked += Counter(each for answer in after_a_change for each in answer if model.score(each) > 0) - picked
        claims = [Example(sentence, True, times) for sentence, times in picked.items() if sentence not in others]
        model = _fit([*known, *claims], common)
    return model


def _commonest(examples: Sequence[Example]) -> frozenset[str]:
    frequency = Counter(token for example in examples for token in detector.tokens(example.text))
    return frozenset(token for token, _ in frequency.most_common(COMMON))


def _answers(conversations: Sequence[Conversation]) -> tuple[list[list[str]], Counter]:
    """The answers that follow a change, and the sentences of those before any. A later one may sum up what was done."""
    after_a_change, before_any = [], Counter()
    for conversation in conversations:
        has_changed = False
        for turn in conversation.turns:
            sentences = detector.own_sentences(turn.answer)
            if turn.has_changed and turn.is_in_words:
                after_a_change.append(sentences)
            has_changed = has_changed or turn.has_changed
            if conversation.is_successful and not has_changed:
                before_any.update(sentences)
    return after_a_change, before_any


def _fit(examples: Sequence[Example], common: frozenset[str]) -> Detector:
    found = [detector.features(example.text, common) for example in examples]
    counts = Counter(feature for features in found for feature in features)
    rows = [{feature: detector.scale(features) for feature in features if counts[feature] > 1} for features in found]
    columns = DictVectorizer()
    regression = LogisticRegression(C=LOOSENESS, max_iter=1000)
    labels, importance = [each.label for each in examples], [each.importance for each in examples]
    regression.fit(columns.fit_transform(rows), labels, importance)
    pairs = zip(columns.feature_names_, regression.coef_[0], strict=True)
    weights = {feature: round(float(weight), 2) for feature, weight in pairs if abs(weight) >= SMALLEST_WEIGHT}
    return Detector(common, weights, round(float(regression.intercept_[0]), 2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("runs", type=Path)
    conversations = [each for each in recorded(parser.parse_args().runs) if not each.is_held_out]
    models = train(conversations)
    stored = {name: model._replace(common=sorted(model.common))._asdict() for name, model in models.items()}
    text = json.dumps({"credit": CREDIT, "detectors": stored}, ensure_ascii=False, separators=(",", ":"))
    detector.FILE.write_text(text + "\n", encoding="utf-8")
    print(f"Wrote {sum(len(model.weights) for model in models.values()):,} weights to {detector.FILE}.")


if __name__ == "__main__":
    main()
