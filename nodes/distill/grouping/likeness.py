"""How alike two sets of runs are, by the words of their questions and the tools that they used."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from surefoot.nodes.distill.procedures import only_reads
from surefoot.stores.experience.evidence import Evidence
from surefoot.stores.experience.scored import grade

SHARES = {"words": 0.6, "changes": 0.25, "tools": 0.15}  # of the likeness
OTHER_PURPOSE = 0.35  # what is left of it where they make different changes, or one does well without any
ONE_OFF = 0.5  # of its weight, for a word that only one run has. It is often a detail, and not the subject
Matrix = NDArray[np.float64]


def features_of(run: Evidence) -> dict[str, list[str]]:
    """Of its changes only the first counts: later ones are often the same for every task, as a note or a mail is."""
    changes = [tool for tool in run["tools"] if not only_reads(tool)]
    return {"words": run["words"], "changes": changes[:1], "tools": run["tools"]}


def purposes_of(runs: Sequence[Evidence]) -> set[str]:
    """Their first changes, and "" for a success with lookups alone. Any other run does not show what it was for."""
    changes = {tool for run in runs for tool in features_of(run)["changes"]}
    has_only_read = any(
        run["tools"] and not features_of(run)["changes"] and grade(run["score"]) == "success" for run in runs
    )
    return changes | {""} if has_only_read else changes


class Likeness:
    """The mean cosine between the runs of two sets. A word or a tool weighs more the fewer runs have it (IDF)."""

    def __init__(self, runs: Sequence[Evidence]) -> None:
        counts = Counter((kind, name) for run in runs for kind, names in features_of(run).items() for name in names)
        self.weights = {feature: math.log(1 + len(runs) / count) for feature, count in counts.items()}
        for kind, name in counts:
            if kind == "words" and counts[kind, name] == 1:
                self.weights[kind, name] *= ONE_OFF

    def between(self, groups: Sequence[Sequence[Evidence]]) -> Matrix:
        """For each pair of them, from 0 to 1."""
        means = {kind: [self._mean(group, kind) for group in groups] for kind in SHARES}
        cosines = {kind: _products(vectors) for kind, vectors in means.items()}
        likeness: Matrix = sum((share * cosines[kind] for kind, share in SHARES.items()), np.zeros(()))
        purposes = [dict.fromkeys(purposes_of(group), 1.0) for group in groups]
        has_one = np.array([bool(purpose) for purpose in purposes])
        likeness[np.outer(has_one, has_one) & (_products(purposes) == 0)] *= OTHER_PURPOSE
        return likeness.round(9)  # so that no machine's rounding decides a tie

    def _mean(self, runs: Sequence[Evidence], kind: str) -> dict[str, float]:
        mean: dict[str, float] = {}
        for run in runs:
            weights = {name: self.weights[kind, name] for name in features_of(run)[kind]}
            length = math.hypot(*weights.values())
            for name, weight in weights.items():
                mean[name] = mean.get(name, 0) + weight / length / len(runs)
        return mean


def _products(vectors: Sequence[dict[str, float]]) -> Matrix:
    """The dot product of each with each other one. What only one of them has adds nothing to those."""
    counts = Counter(name for vector in vectors for name in vector)
    columns = {name: column for column, name in enumerate(name for name in counts if counts[name] > 1)}
    matrix = np.zeros((len(vectors), len(columns)))
    for row, vector in enumerate(vectors):
        for name in vector.keys() & columns.keys():
            matrix[row, columns[name]] = vector[name]
    return matrix @ matrix.T
