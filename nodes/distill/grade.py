"""grade: check each run's score, and count each run once."""

from collections import Counter
from typing import Any

from langgraph.types import Command

from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.nodes.distill.extract import next_wave
from surefoot.nodes.distill.state import Distiller, DistillState
from surefoot.nodes.step import Step
from surefoot.stores.experience import scored
from surefoot.stores.experience.names import family_name, spellings
from surefoot.text.records import Record


async def grade(state: DistillState, distiller: Distiller, step: Step) -> Command[Any]:
    given: list[Any] = state.get("trajectories") or []
    if not given or not isinstance(given, list):
        raise InputError('There are no runs. Pass {"trajectories": [...]}.')
    records = [run if isinstance(run, Record) else Record.of(run, f"Trajectory {n}") for n, run in enumerate(given, 1)]
    runs = await step.wait.call(None, lambda: _read(records, distiller))
    grades = Counter(scored.grade(run["score"]) for run in runs)
    why = ", ".join(f"{count} {name}" for name, count in sorted(grades.items()))
    if not all(run["family"] for run in runs):
        return step.go("group", why, {"runs": runs})
    return step.go("extract", why, {"runs": runs, "extractions": {}}, next_wave(runs, {}, step))


def _read(records: list[Record], distiller: Distiller) -> list[scored.ScoredRun]:
    """Each run has its family's name in one spelling. A store that cannot be read is refused before a model is paid."""
    names = [family_name(record.text("task_family")) for record in records]
    folder = distiller.folder
    spelt = spellings(filter(None, names), folder.sizes(set(names)) if folder else {})
    if folder:
        for name in set(spelt.values()):
            folder.stored(name)
    respelt = [
        Record(each.where, each.fields | {"task_family": spelt.get(name)})
        for each, name in zip(records, names, strict=True)
    ]
    found = scored.distinct_records(respelt)
    for run, record in found:
        if not run["family"] and not distiller.groups:
            record.fail(say("experience.no_family"))
    return [run for run, _ in found]
