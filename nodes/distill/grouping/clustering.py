"""Sort runs into families: join the two sets that are most alike, again and again (average linkage)."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from surefoot.nodes.distill.grouping.likeness import Likeness
from surefoot.stores.experience.evidence import ENOUGH, Evidence, tasks

LEAST_LIKENESS = 0.18
AT_ONCE = 1000  # runs. Later ones meet the families that the earlier ones have formed
MOST_COMPARED = 100  # of a family's runs


@dataclass(eq=False)
class Group:
    runs: list[Evidence]  # those that are being sorted
    name: str = ""  # empty, if the family is new
    known: list[Evidence] = field(default_factory=list)  # those that it had already

    @property
    def everyone(self) -> list[Evidence]:
        return self.known + self.runs


def sort_into(
    families: Mapping[str, Sequence[Evidence]], runs: Sequence[Evidence], likeness: Likeness
) -> tuple[list[Group], list[Evidence]]:
    """The families with their new runs, and the runs that are like no other task. Two known families never join."""
    groups = [Group([], name, _shuffled(known)) for name, known in sorted(families.items()) if known]
    alone: list[Evidence] = []
    waiting = _shuffled(runs)
    for start in range(0, len(waiting), AT_ONCE):
        for found in _joined(groups, waiting[start : start + AT_ONCE], likeness):
            if tasks(found.runs) >= ENOUGH:
                groups.append(found)
            else:
                alone += found.runs
    return groups, _by_their_tools(alone, groups)


def _by_their_tools(runs: Sequence[Evidence], groups: list[Group]) -> list[Evidence]:
    """Place runs whose words are like no others' with those that used just the same tools. Returns what is left."""
    by_tools: dict[frozenset[str], list[Evidence]] = defaultdict(list)
    for run in runs:
        by_tools[frozenset(run["tools"])].append(run)
    homes: dict[frozenset[str], list[Group]] = defaultdict(list)
    for group in groups:
        ((usual, _),) = Counter(frozenset(run["tools"]) for run in group.everyone).most_common(1)
        homes[usual].append(group)

    left = by_tools.pop(frozenset(), [])
    for tools, own in by_tools.items():
        if len(homes[tools]) == 1:
            homes[tools][0].runs += own
        elif not homes[tools] and tasks(own) >= ENOUGH:
            groups.append(Group(own))
        else:  # where several families use these tools, they say nothing
            left += own
    return left


def _shuffled(runs: Sequence[Evidence]) -> list[Evidence]:
    """In an order that does not depend on the one that they came in."""
    return sorted(runs, key=lambda run: hashlib.sha256(run["id"].encode()).digest())


def _joined(families: Sequence[Group], runs: Sequence[Evidence], likeness: Likeness) -> list[Group]:
    """Add to the families the runs that belong there. Returns the groups that the others form."""
    groups = [*families, *(Group([run]) for run in runs)]
    alike = likeness.between([group.everyone[:MOST_COMPARED] for group in groups])
    alike[: len(families), : len(families)] = -np.inf
    np.fill_diagonal(alike, -np.inf)
    sizes = [len(group.everyone) for group in groups]
    while alike.max() >= LEAST_LIKENESS:
        kept, added = sorted(divmod(int(alike.argmax()), len(groups)))  # a family comes first, so it is the one kept
        mean = (sizes[kept] * alike[kept] + sizes[added] * alike[added]) / (sizes[kept] + sizes[added])
        alike[kept] = alike[:, kept] = mean
        alike[added] = alike[:, added] = -np.inf
        groups[kept].runs += groups[added].runs
        groups[added].runs = []
        sizes[kept] += sizes[added]
    return [group for group in groups[len(families) :] if group.runs]
