"""`learn`: run tasks, distil from some, try each document on the others, and keep it only if it does no harm."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from datetime import date
from pathlib import Path
from typing import Any, NamedTuple

from surefoot.errors import InputError
from surefoot.evals.journal import Journal
from surefoot.evals.outages import is_an_outage
from surefoot.evals.progress import Progress, show_progress
from surefoot.evals.trials import judged
from surefoot.messages import say
from surefoot.nodes.distill.candidates import candidates
from surefoot.nodes.distill.extract import evidence_of
from surefoot.nodes.distill.merge import joined
from surefoot.nodes.distill.vet import document_of
from surefoot.stores.experience.evidence import ENOUGH, Document, Evidence
from surefoot.stores.experience.folder import ExperienceFolder
from surefoot.stores.experience.matching import Advisor, advice_in
from surefoot.stores.experience.names import family_name, spellings
from surefoot.stores.experience.scored import distinct_runs, grade, question_key
from surefoot.stores.runs import openai_messages
from surefoot.text.records import Record
from surefoot.types.limits import check_count
from surefoot.types.report import Experience

JOURNAL = ".learn.jsonl"
Run = Callable[[Any, Advisor | None], tuple[Mapping[str, Any], float]]


def learn(
    run: Run,
    tasks: Iterable[Any],
    out: str | Path = "experience",
    *,
    second_try: Run | None = None,
    workers: int = 1,
    label: str = "",
    progress: Progress | None = show_progress,
) -> dict[str, Any]:
    """Learn experience from your own tasks. Call it again to go on after an interruption, or as new tasks arrive.

    Args:
        run: A function `(task, experience)`. It passes `experience`, which may be None, to `build_agent`, runs the
            task, and returns the final state and a score from 0 to 1.
        tasks: Dicts or objects, each with a `task_id`, a `task_family` and a `question`.
        out: The folder for the documents.
        second_try: A function like `run`, for a task that failed and is to be learnt from: the same agent with
            `careful=True`, say, or a stronger model. What it solves becomes a lesson. Trials still use `run`.
        workers: How many tasks may run at once.
        label: Names your set-up, such as the model. Under a new label, the tasks are run anew.
        progress: Is told what is being done, how many runs have ended and how many there are. None is silent.

    Returns:
        The `documents` of these families, each with its `trial` and, if it is not in use, why it is `withdrawn`;
        and under `unscored`, the ids of the tasks that the provider failed, which the next call runs again.
    """
    check_count("workers", workers)
    for name, function in {"run": run, "second_try": second_try or run}.items():
        if not callable(function):
            raise InputError(f"{name} must be a function (task, experience) that returns the final state and a score.")
    folder = ExperienceFolder(out)
    families = _by_family(tasks, folder)
    for family in families:
        folder.stored(family)  # a folder that cannot be read is refused before a model is paid
    learner = _Learner(run, second_try, folder, workers, label, progress or (lambda *_: None))
    documents = [learner.learn(family, own) for family, own in families.items()]
    return {"documents": [document for document in documents if document], "unscored": sorted(learner.unscored)}


class _Task:
    """One of the user's tasks, checked."""

    def __init__(self, given: Any, number: int) -> None:
        fields = given
        if not isinstance(given, Mapping):
            fields = {name: getattr(given, name, None) for name in ("task_id", "task_family", "question")}
        record = Record.of(fields, f"Task {number}")
        self.given = given
        self.id = record.text("task_id", required=True)
        self.family = family_name(record.text("task_family", required=True))
        self.question = record.text("question", required=True)


def _by_family(given: Iterable[Any], folder: ExperienceFolder) -> dict[str, list[_Task]]:
    tasks = [_Task(each, number) for number, each in enumerate(given, 1)]
    names = [task.family for task in tasks]
    spelt = spellings(names, folder.sizes(set(names)))
    families: dict[str, dict[str, _Task]] = defaultdict(dict)
    for number, task in enumerate(tasks, 1):
        task.family = spelt[task.family]
        if families[task.family].setdefault(task.id, task) is not task:
            raise InputError(f"Task {number} ({task.id}): another task has this id; give each its own.")
    if not families:
        raise InputError("There are no tasks. Give some, each with a task_id, a task_family and a question.")
    return {family: list(own.values()) for family, own in families.items()}


class _OneDocument:
    """The advisor of a trial: it gives the document that is being tried, whatever the question."""

    def __init__(self, experience: Experience) -> None:
        self._experience = experience

    def advise(self, question: str, family: str | None = None) -> Experience:
        return self._experience


class _Condition(NamedTuple):
    """One way to run a task."""

    name: str
    run: Run
    advice: Experience | None = None


class _Learner:
    """The journal holds each run's score and scrubbed evidence, and each task's side. It holds no messages."""

    def __init__(
        self, run: Run, second_try: Run | None, folder: ExperienceFolder, workers: int, label: str, progress: Progress
    ) -> None:
        self._run, self._second_try = run, second_try
        self._folder, self._workers, self._label, self._progress = folder, workers, label, progress
        self._journal = Journal(folder.path / JOURNAL)
        self.unscored: set[str] = set()

    def learn(self, family: str, tasks: Sequence[_Task]) -> Document | None:
        """Nothing is written until the trial is over, so an agent never meets a document that is being tried."""
        plain = self._run_all(tasks, _Condition("none", self._run), say("evals.without_experience", family=family))
        known = self._folder.stored(family)
        learning, trying = self._sides(family, [task for task in tasks if task.id in plain], plain, known["evidence"])
        records = [plain[task.id] for task in learning] + self._solved_at_second_try(family, learning, plain)
        evidence = joined(known["evidence"], [record["evidence"] for record in records], verify=False)
        if not evidence:
            return None

        document = document_of(family, candidates(family, evidence), evidence)
        advice = advice_in(document)
        trial = _Condition("document", self._run, advice)
        advised = self._run_all(trying, trial, say("evals.with_document", family=family)) if advice else {}
        if advice and len(advised) < len(trying):
            return None
        scores = {task_id: [plain[task_id]["score"], record["score"]] for task_id, record in advised.items()}
        document = judged(document, scores, known["document"])
        asked = {each["evidence"]["question_key"]: each["evidence"]["words"] for each in plain.values()}
        document["asked"] = (known["document"] or {}).get("asked", {}) | asked
        with self._folder.writing():
            self._folder.write(document, joined(self._folder.stored(family)["evidence"], evidence, verify=False))
        return {**document, "path": str(self._folder.path_of(document))}

    def _solved_at_second_try(self, family: str, tasks: Sequence[_Task], plain: Mapping[str, Any]) -> list[Any]:
        """A model that fails every task of a kind has no success to learn from, unless it gets one this way."""
        if self._second_try is None:
            return []
        failed = [task for task in tasks if grade(plain[task.id]["score"]) != "success"]
        records = self._run_all(
            failed, _Condition("second try", self._second_try), say("evals.second_try", family=family)
        )
        return [record for record in records.values() if grade(record["score"]) == "success"]

    def _sides(
        self, family: str, tasks: Sequence[_Task], plain: Mapping[str, Any], known: Sequence[Evidence]
    ) -> tuple[list[_Task], list[_Task]]:
        """Share out successes and failures alike: a lesson needs the first, and only they can show harm.

        A task keeps its side for good, and so do tasks with the same question.
        """
        learnt = {run["question_key"] for run in known}
        counts: dict[tuple[bool, bool], int] = defaultdict(int)
        sides: dict[bool, list[_Task]] = {True: [], False: []}
        keys = {task.id: question_key(task.question) for task in tasks}
        is_new = {key: f"side {family} {key}" not in self._journal.records for key in keys.values()}
        # The user's order may have a pattern, so new tasks are taken in that of their keys.
        for task in sorted(tasks, key=lambda task: (is_new[keys[task.id]], keys[task.id])):
            key = keys[task.id]
            is_success = grade(plain[task.id]["score"]) == "success"
            name = f"side {family} {key}"
            if name not in self._journal.records:
                has_enough = counts[is_success, True] >= ENOUGH or not is_success
                is_for_learning = not has_enough or counts[is_success, True] < counts[is_success, False]
                self._journal.add({"id": name, "condition": "side", "learning": is_for_learning})
            is_for_learning = self._journal.records[name]["learning"] or key in learnt
            counts[is_success, is_for_learning] += 1
            sides[is_for_learning].append(task)
        return sides[True], sides[False]

    def _run_all(self, tasks: Sequence[_Task], condition: _Condition, what: str) -> dict[str, dict[str, Any]]:
        """By the task's id, the record of each run that has a score."""
        names = {task.id: self._name(task, condition) for task in tasks}
        pending = [task for task in tasks if names[task.id] not in self._journal.records]
        with ThreadPoolExecutor(self._workers) as pool:
            each = pool.map if self._workers > 1 else map  # one at a time stays in the caller's thread
            try:
                for done, _ in enumerate(each(lambda task: self._run_one(task, condition), pending), 1):
                    self._progress(what, done, len(pending))
            finally:
                pool.shutdown(cancel_futures=True)
        return {
            task_id: self._journal.records[name] for task_id, name in names.items() if name in self._journal.records
        }

    def _name(self, task: _Task, condition: _Condition) -> str:
        about = [self._label, task.family, task.question, condition.advice and condition.advice["text"]]
        if condition.name == "second try":
            about.append(condition.name)
        return f"{task.id}-{hashlib.sha256(json.dumps(about).encode()).hexdigest()[:8]}"

    def _run_one(self, task: _Task, condition: _Condition) -> None:
        advice = condition.advice
        match condition.run(task.given, _OneDocument(advice) if advice else None):
            case (Mapping() as state, int() | float() as score) if "messages" in state and 0 <= score <= 1:
                pass
            case _:
                raise InputError(f"For the task {task.id}, run must return the final state and a score from 0 to 1.")
        report = state.get("report") or {}
        if is_an_outage(report):
            self.unscored.add(task.id)
            return
        if advice and report.get("experience") == []:
            raise InputError("run must pass its second argument on: build_agent(..., experience=experience).")

        name = self._name(task, condition)
        record: dict[str, Any] = {"id": name, "condition": condition.name, "score": float(score)}
        if not advice:
            about = {"id": name, "task_id": task.id, "task_family": task.family, "question": task.question}
            fields = {**about, "environment_score": float(score), "messages": openai_messages(state["messages"])}
            (scored,) = distinct_runs([Record.of(fields, f"The run of {task.id}")])
            record["evidence"] = evidence_of(scored, date.today())
        self._journal.add(record)
