"""group: give a family to each run that names none. A run that is in the folder stays where it is, and so do names."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from typing import Any

from langgraph.types import Command

from surefoot.messages import joined, phrase_of, say
from surefoot.models.client import Model
from surefoot.models.failures import ModelError, hint
from surefoot.nodes.distill.extract import evidence_of, next_wave
from surefoot.nodes.distill.grouping.advice import proposed_families, with_advice
from surefoot.nodes.distill.grouping.clustering import Group, sort_into
from surefoot.nodes.distill.grouping.likeness import Likeness
from surefoot.nodes.distill.grouping.naming import name_for
from surefoot.nodes.distill.state import Distiller, DistillState
from surefoot.nodes.step import Step
from surefoot.stores.experience.evidence import Evidence, identity
from surefoot.stores.experience.scored import ScoredRun, question_key
from surefoot.types.report import StepDetails


async def group(state: DistillState, distiller: Distiller, step: Step, model: Model | None = None) -> Command[Any]:
    """Runs that are like no other task are set aside, and are sorted again when more arrive."""
    given, families, unsorted, homes = await step.wait.call(None, lambda: _gathered(state["runs"], distiller))
    likeness = Likeness([*unsorted, *(run for runs in families.values() for run in runs)])
    groups, alone = await step.wait.call(None, lambda: sort_into(families, unsorted, likeness))

    details: StepDetails = {}
    new = sorted((each for each in groups if not each.name), key=lambda each: -len(each.runs))
    if model and new:
        try:
            new = with_advice(new, await proposed_families(new, model, distiller, step, details), families, likeness)
        except ModelError as failure:
            cause = joined([phrase_of(failure), hint(failure, model.endpoint)], " ")
            details["notice"] = say("experience.grouped_offline", cause=cause)
    for each in new:
        each.name = each.name or name_for(each.runs, [*families, *(other.name for other in new)], likeness)

    homes |= {run["id"]: each.name for each in groups for run in each.runs}
    placed: list[ScoredRun] = [run for run in given if run["family"]]
    placed += [
        {**run, "family": homes[run["id"]], "grouped": True}
        for run in given
        if not run["family"] and run["id"] in homes
    ]
    runs = list({(run["family"], run["id"]): run for run in reversed(placed)}.values())[::-1]
    update = {"runs": runs, "extractions": {}, "ungrouped": alone, "regrouped": _from_before(groups, given)}
    why = f"{len(new)} new families, {len(alone)} run(s) set aside"
    if not runs:
        return step.go("merge", why, update, **details)
    return step.go("extract", why, update, next_wave(runs, {}, step), **details)


def _gathered(
    runs: Sequence[ScoredRun], distiller: Distiller
) -> tuple[list[ScoredRun], dict[str, list[Evidence]], list[Evidence], dict[str, str]]:
    """The runs; those of each known family; those that are to be sorted; and by its id, each known one's family."""
    folder, today = distiller.folder, distiller.today()
    families: dict[str, list[Evidence]] = defaultdict(list)
    for stored in folder.families() if folder else ():
        families[stored["document"]["task_family"]] += stored["evidence"]
    for run in runs:
        if run["family"]:
            families[run["family"]].append(evidence_of(run, today))
    known = {identity(run): name for name, own in families.items() for run in own}
    unnamed = {run["id"]: run for run in (folder.ungrouped() if folder else ())}

    runs = _with_free_ids(runs, {*known, *map(identity, unnamed.values())})
    unnamed |= {run["id"]: evidence_of(run, today) for run in runs if not run["family"]}
    homes = {name: known[identity(run)] for name, run in unnamed.items() if identity(run) in known}
    return runs, families, [run for name, run in unnamed.items() if name not in homes], homes


def _with_free_ids(runs: Sequence[ScoredRun], known: Collection[tuple[str, str]]) -> list[ScoredRun]:
    """Where each file numbers its runs from 1, a new run must not replace another that has its id."""
    taken = {run_id for run_id, _ in known}
    renamed: list[ScoredRun] = []
    for run in runs:
        key = question_key(run["question"])
        clashes = not run["family"] and run["id"] in taken and (run["id"], key) not in known
        renamed.append({**run, "id": f"{run['id']}~{key[:6]}"} if clashes else run)
    return renamed


def _from_before(groups: Sequence[Group], given: Sequence[ScoredRun]) -> dict[str, list[Evidence]]:
    """By family, the runs that were set aside earlier and have now found it."""
    ids = {run["id"] for run in given if not run["family"]}
    found: dict[str, Any] = {
        each.name: [run | {"grouped": True} for run in each.runs if run["id"] not in ids] for each in groups
    }
    return {name: runs for name, runs in found.items() if runs}
