"""Habits that part successes from failures by more than chance and the difficulty of tasks explain.

Runs are compared only with runs that are like them. "Uses this tool" is compared within one task: across tasks it
would only say that some tasks are hard. "X before Y" and "Y with this choice" are compared among runs that call Y:
within a task where its runs differ, and otherwise with each task counted once.
"""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from statistics import NormalDist
from typing import Literal, NamedTuple

from surefoot.stores.experience.evidence import Evidence
from surefoot.stores.experience.scored import grade

CHANCE = 0.025  # that a family whose scores are noise yields any habit
LEAST_GAP = 0.3  # between the shares of successes with and without the habit
MAX_TOOLS = 40  # the most used
EXACT_UP_TO = 400  # runs; beyond that the normal curve is as good


class Habit(NamedTuple):
    kind: Literal["use", "avoid", "before", "with"]
    tool: str
    detail: str = ""  # the earlier tool, or the choice

    def followed(self, run: Evidence) -> bool | None:
        """None if the run had no occasion to."""
        tools = run["tools"]
        if self.kind in ("use", "avoid"):
            return (self.tool in tools) == (self.kind == "use") if tools else None
        if self.tool not in tools:
            return None
        return self.detail in (run["choices"][self.tool] if self.kind == "with" else tools[: tools.index(self.tool)])


class Table(NamedTuple):
    runs: int
    followed: int
    succeeded: int
    both: int


def real_habits(runs: Sequence[Evidence]) -> list[Habit]:
    runs = [run for run in runs if grade(run["score"]) != "partial"]
    tests = {habit: tables for habit in _possible(runs) if (tables := _tables(habit, runs))}
    # Tarone's correction: a habit too rare to ever look real is not counted among those that were tried.
    best_cases = sorted(_chance(tables, best=True) for tables in set(tests.values()))
    tried = next(k for k in range(1, len(best_cases) + 2) if k >= len(best_cases) or best_cases[k] > CHANCE / k)
    real = [habit for habit, tables in tests.items() if _gap(tables) >= LEAST_GAP and _chance(tables) <= CHANCE / tried]
    placed = {habit.detail for habit in real if habit.kind == "before"}
    return [habit for habit in real if not (habit.kind == "use" and habit.tool in placed)]


def _possible(runs: Sequence[Evidence]) -> Iterator[Habit]:
    users: dict[str, list[Evidence]] = defaultdict(list)
    for run in runs:
        for tool in run["tools"]:
            users[tool].append(run)
    common = sorted(users, key=lambda tool: (-len(users[tool]), tool))[:MAX_TOOLS]
    for tool in common:
        yield from (Habit("use", tool), Habit("avoid", tool))
        earlier = {other for run in users[tool] for other in run["tools"][: run["tools"].index(tool)]}
        yield from (Habit("before", tool, other) for other in common if other in earlier)
        seen = Counter(choice for run in users[tool] for choice in run["choices"][tool])
        yield from (Habit("with", tool, choice) for choice in sorted(seen, key=lambda c: (-seen[c], c))[:10])


def _tables(habit: Habit, runs: Sequence[Evidence]) -> tuple[Table, ...]:
    tasks: dict[str, list[tuple[bool, bool]]] = defaultdict(list)
    for run in runs:
        if (followed := habit.followed(run)) is not None:
            tasks[run["task"] or f"run {run['id']}"].append((followed, grade(run["score"]) == "success"))
    groups = list(tasks.values())
    if habit.kind in ("before", "with"):
        groups.append([group[0] for group in tasks.values() if len(set(group)) == 1])
    tables = (Table(len(g), sum(f for f, _ in g), sum(s for _, s in g), g.count((True, True))) for g in groups)
    return tuple(sorted(t for t in tables if 0 < t.followed < t.runs and 0 < t.succeeded < t.runs))


def _gap(tables: Sequence[Table]) -> float:
    """Mantel and Haenszel's pooled difference."""
    excess = sum(t.both - t.followed * t.succeeded / t.runs for t in tables)
    return excess / sum(t.followed * (t.runs - t.followed) / t.runs for t in tables)


def _chance(tables: Sequence[Table], *, best: bool = False) -> float:
    """How often scores shuffled within each table would side with the habit at least as much."""
    seen = sum(min(t.followed, t.succeeded) if best else t.both for t in tables)
    if sum(t.runs for t in tables) > EXACT_UP_TO:
        mean = sum(t.followed * t.succeeded / t.runs for t in tables)
        spread = sum(f * s * (n - f) * (n - s) / (n * n * (n - 1)) for n, f, s, _ in tables)
        return NormalDist().cdf((mean - seen + 0.5) / math.sqrt(spread))
    odds = {0: 1.0}
    for n, f, s, _ in tables:
        ways = {k: math.comb(s, k) * math.comb(n - s, f - k) / math.comb(n, f) for k in range(min(f, s) + 1)}
        added: dict[int, float] = defaultdict(float)
        for total, chance in odds.items():
            for k, share in ways.items():
                added[total + k] += chance * share
        odds = added
    return sum(chance for total, chance in odds.items() if total >= seen)
