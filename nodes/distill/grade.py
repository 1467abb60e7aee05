"""grade: check each run's score, and count each run once."""

from collections import Counter
from typing import Any

from langgraph.types import Command

from surefoot.errors import InputError
from surefoot.nodes.distill.extract import next_wave
from surefoot.nodes.distill.state import Distiller, DistillState
from surefoot.nodes.step import Step
from surefoot.stores.experience import scored
from surefoot.text.records import Record


async def grade(state: DistillState, distiller: Distiller, step: Step) -> Command[Any]:
    given: list[Any] = state.get("trajectories") or []
    if not given or not isinstance(given, list):
        raise InputError('There are no runs. Pass {"trajectories": [...]}.')
    records = [run if isinstance(run, Record) else Record.of(run, f"Trajectory {n}") for n, run in enumerate(given, 1)]
    runs = scored.distinct_runs(records)
    if folder := distiller.folder:  # a store that cannot be read is refused before a model is paid
        await step.wait.call(None, lambda: [*map(folder.stored, {run["family"] for run in runs})])
    grades = Counter(scored.grade(run["score"]) for run in runs)
    why = ", ".join(f"{count} {name}" for name, count in sorted(grades.items()))
    return step.go("extract", why, {"runs": runs, "extractions": {}}, next_wave(runs, {}, step))
