"""The quick text check: does the text that each condition retrieves hold the right advice? No agent runs."""

from collections.abc import Iterable, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

from surefoot import trajectories
from surefoot.errors import InputError
from surefoot.graphs.distill import build_distiller
from surefoot.messages import say
from surefoot.stores.experience.matching import Documents, Family, SingleRun, summary, within_budget
from surefoot.stores.experience.scored import question_key, read_runs
from surefoot.text.records import Record, read_records
from surefoot.text.strings import folded

SAMPLE = Path(trajectories.__file__).with_name("sample.json")
CONDITIONS = ("no_experience", "single_trajectory_summary", "knowledge_document")


def refuse_seen(tasks: Iterable[tuple[Record, str, str]], documents: Documents) -> None:
    """Each is a record, its id and its question. A task that was learnt from measures memory, not transfer."""
    learnt = [run for family in documents.families for run in family.evidence]
    names = {name.casefold(): run["id"] for run in learnt for name in (run["id"], run["task"]) if name}
    questions = {run["question_key"]: run["id"] for run in learnt}
    for record, name, question in tasks:
        by_name = names.get(name.casefold()) or names.get(record.text("task_id").casefold())
        if known := by_name or questions.get(question_key(question)):
            record.fail(say("evals.seen_task", run=known))


def check_transfer(path: Path = SAMPLE, experience: Path | None = None) -> dict[str, Any]:
    """The documents are distilled from the file's own `learning_trajectories`, unless a folder of them is given."""
    cases, whole = read_records(path, "transfer_cases"), read_records(path)[0]
    if not experience and not (whole.get("learning_trajectories") and whole.get("transfer_cases")):
        raise InputError(say("evals.no_cases", path=path))
    documents = Documents(experience) if experience else _distilled(path)
    refuse_seen(
        [(case, case.text("id", required=True), case.text("query", required=True)) for case in cases], documents
    )
    results = [_check(case, documents) for case in cases]
    conditions = {
        name: {
            "transfer_success_rate": fmean(result[name]["success"] for result in results),
            "negative_transfer_rate": fmean(result[name]["negative"] for result in results),
            "average_retrieved_characters": round(fmean(result[name]["characters"] for result in results), 1),
        }
        for name in CONDITIONS
    }
    note = say("evals.no_agent_ran")
    return {"note": note, "documents": [f.name for f in documents.families], "conditions": conditions, "cases": results}


def _distilled(path: Path) -> Documents:
    state = build_distiller().invoke({"trajectories": read_runs([path])})
    return Documents(
        [
            Family.of(each["task_family"], each["markdown"], state["evidence"][each["task_family"]])
            for each in state["documents"]
        ]
    )


def _check(case: Record, documents: Documents) -> dict[str, Any]:
    query, family = case.text("query"), case.text("task_family")
    expected, harmful = case.texts("expected_guidance"), case.texts("harmful_guidance")
    if not expected and not harmful:
        case.fail(say("evals.no_guidance"))
    best, nearest = documents.best(query, family), SingleRun(documents).nearest(query, family)
    retrieved = [None, summary(nearest[1]) if nearest else None, best.lessons if best else None]

    def outcome(strategies: Sequence[str]) -> dict[str, Any]:
        text = folded("\n".join(strategies))
        return {
            "success": all(folded(phrase) in text for phrase in expected),
            "negative": any(folded(phrase) in text for phrase in harmful),
            "characters": len("\n".join(strategies)),
        }

    outcomes = [outcome(within_budget(lessons)["strategies"] if lessons else []) for lessons in retrieved]
    return {"id": case.text("id"), **dict(zip(CONDITIONS, outcomes, strict=True))}
