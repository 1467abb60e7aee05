"""Really run the agent on tasks in GAIA's format, score it, and compare it with and without experience."""

import hashlib
import json
import shutil
import tempfile
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from statistics import fmean
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from surefoot.config.agent import SYSTEM_PROMPT
from surefoot.config.choosing import Wanted, choose_tools
from surefoot.evals.journal import Journal
from surefoot.evals.outages import Outages, is_an_outage
from surefoot.evals.pool import run_each
from surefoot.evals.progress import Progress
from surefoot.evals.scoring import (
    ANSWER_INSTRUCTION,
    final_answer,
    gain_interval,
    is_correct,
    pass_figures,
    rate_interval,
)
from surefoot.evals.transfer import CONDITIONS, refuse_seen
from surefoot.graphs.agent import build_agent
from surefoot.graphs.compiled import AgentGraph
from surefoot.messages import say
from surefoot.runs.save import save_run
from surefoot.stores.documents.folder import Folder
from surefoot.stores.experience.matching import Advisor, Documents, SingleRun
from surefoot.stores.runs import Runs, openai_messages
from surefoot.text.records import Record, read_records
from surefoot.text.strings import checked_question
from surefoot.types.report import Report

CONTROL = "no_experience_again"


@dataclass(frozen=True)
class Task:
    record: Record
    task_id: str
    question: str
    truth: str
    task_family: str
    attachment: Path | None


def read_tasks(path: Path, family: str | None = None) -> list[Task]:
    tasks: dict[str, Task] = {}
    for record in read_records(path, "tasks"):
        name, attachment = record.text("file_name"), None
        try:
            attachment = Folder(path.parent).locate(name) if name else None
        except PermissionError:
            record.fail(say("evals.hidden_attachment", name=name))
        if attachment and (not attachment.is_file() or attachment == path.resolve()):
            record.fail(say("evals.no_attachment", name=name))
        task_id, question = record.text("task_id", "id", required=True), record.text("question", required=True)
        if (truth := record.text("final_answer", required=True)) == "?":
            record.fail(say("evals.hidden_answer"))
        task = Task(
            record, task_id, checked_question(question), truth, record.text("task_family") or family or "", attachment
        )
        if tasks.setdefault(task_id, task) is not task:
            record.fail(say("evals.same_id"))
    return list(tasks.values())


def conditions_for(tasks: Sequence[Task], experience: Documents | None, *, compare: bool) -> dict[str, Advisor | None]:
    if experience is None:
        return {CONDITIONS[0]: None}
    refuse_seen([(task.record, task.task_id, task.question) for task in tasks], experience)
    advisors: list[Advisor | None] = [None, SingleRun(experience), experience, None]
    every = dict(zip((*CONDITIONS, CONTROL), advisors, strict=True))
    return every if compare else {CONDITIONS[2]: experience}


class Runner:
    """Runs tasks on the agent that `arguments` describe to `build_agent`."""

    def __init__(self, arguments: Mapping[str, Any]) -> None:
        self._arguments = arguments
        self.outages = Outages()

    def run(
        self, task: Task, advisor: Advisor | None, run_id: str, **changed: Any
    ) -> tuple[AgentGraph, dict[str, Any]]:
        """The agent, built with any `changed` arguments, and its final state."""
        arguments, question = {**self._arguments, **changed, "experience": advisor, "remember": False}, task.question
        arguments["system_prompt"] = f"{arguments.get('system_prompt') or SYSTEM_PROMPT}\n{ANSWER_INSTRUCTION}"
        options = {"thread_id": run_id, "cancel": self.outages.cancel, "task_family": task.task_family}
        config: Any = {"configurable": options}
        with tempfile.TemporaryDirectory() as folder:
            if task.attachment:  # a copy, so that the file tools cannot reach the answers beside it
                shutil.copy(task.attachment, folder)
                arguments["tools"] = choose_tools(arguments.get("tools") or (), Wanted(files=Folder(folder)))
                question += f"\nRead the attached file: {task.attachment.name}"
            agent = build_agent(**arguments, checkpointer=InMemorySaver())
            state = agent.invoke({"messages": [("user", question)]}, config)
            for _ in range(agent.parts.limits.max_calls):  # nobody is there to say yes
                if pauses := state.get("__interrupt__"):
                    state = agent.invoke(Command(resume={pause.id: False for pause in pauses}), config)
        self.outages.note(state["report"])
        return agent, state


def answer_and_score(task: Task, report: Report) -> tuple[str, float]:
    answer = final_answer(report["answer"]) if report["status"] == "completed" else ""
    return answer, float(bool(answer) and is_correct(answer, task.truth))


@dataclass
class Trial:
    """What `journal` holds already under the same `label` is not run again."""

    runner: Runner
    journal: Journal
    label: str
    family: str  # of tasks that name none
    runs: Runs | None
    workers: int
    repeat: int = 1
    is_a_test: bool = False  # it then goes on with an interrupted round, but never reuses one that has ended

    def run(
        self, tasks: Sequence[Task], conditions: Mapping[str, Advisor | None], progress: Progress
    ) -> dict[str, Any]:
        jobs = {self._id(task, name, advisor): (task, name) for task in tasks for name, advisor in conditions.items()}
        wanted = self._round(jobs)
        pending = [run_id for run_id in wanted if run_id not in self.journal.records]

        def one(run_id: str) -> None:
            task, name = wanted[run_id]
            self._attempt(run_id, task, name, conditions[name])

        run_each(one, pending, self.workers, self.runner.outages.cancel, progress)
        records = [self.journal.records[run_id] for run_id in wanted if run_id in self.journal.records]
        tested = _by_task(records, CONDITIONS[2] if CONDITIONS[2] in conditions else CONDITIONS[0])
        counts = [(sum(run["environment_score"] == 1 for run in runs), len(runs)) for runs in tested.values()]
        figures = summarise(records, list(conditions))
        control = {"control": figures.pop(CONTROL)} if CONTROL in figures else {}
        shown = ("task_id", "condition", "level", "answer", "environment_score", "stop_reason")
        return {
            "conditions": figures,
            **control,
            **pass_figures(counts, self.repeat),
            "repeat": self.repeat,
            "results": [{name: record[name] for name in shown} for record in records],
            "resumed": len(wanted) - len(pending),
            "unscored": len(wanted) - len(records),
            "problem": self.runner.outages.problem,
        }

    def _round(self, jobs: Mapping[str, tuple[Task, str]]) -> dict[str, tuple[Task, str]]:
        """Each run, under its id. A test goes on with its latest round if that was cut short, or starts another."""
        if not self.is_a_test:
            return dict(jobs)
        digest = hashlib.sha256(json.dumps([list(jobs), self.repeat]).encode()).hexdigest()[:4]
        for first in count(1, self.repeat):
            numbers = range(first, first + self.repeat)
            wanted = {f"{name}-{digest}-{number}": job for name, job in jobs.items() for number in numbers}
            if not self.journal.records.keys() >= wanted.keys():
                break
        return wanted

    def _id(self, task: Task, condition: str, advisor: Advisor | None) -> str:
        advice = advisor and advisor.advise(task.question, task.task_family)
        attached = task.attachment and hashlib.sha256(task.attachment.read_bytes()).hexdigest()
        digest = hashlib.sha256(
            json.dumps([self.label, task.question, task.truth, attached, condition, advice]).encode()
        )
        return f"{task.task_id}-{digest.hexdigest()[:8]}"

    def _attempt(self, run_id: str, task: Task, condition: str, advisor: Advisor | None) -> None:
        agent, state = self.runner.run(task, advisor, run_id)
        report = state["report"]
        if is_an_outage(report):
            return
        answer, score = answer_and_score(task, report)
        family = task.task_family or self.family
        self.journal.add(
            {
                "id": run_id,
                "task_id": task.task_id,
                "task_family": family,
                "question": task.question,
                "environment_score": score,
                "condition": condition,
                "level": task.record.text("level"),
                "answer": answer,
                "stop_reason": report["stop_reason"],
                "retrieved_characters": len(state["step_records"][0].get("experience", {}).get("text", "")),
                "tokens": report["metrics"]["input_tokens"] + report["metrics"]["output_tokens"],
                "seconds": report["metrics"]["seconds"],
                "messages": openai_messages(state["messages"]),
            }
        )
        if self.runs:
            self.runs.score(save_run(agent, state, self.runs), score, family, task.task_id)


def _by_task(records: Sequence[Mapping[str, Any]], condition: str) -> dict[str, list[Mapping[str, Any]]]:
    runs = defaultdict(list)
    for record in records:
        if record["condition"] == condition:
            runs[record["task_id"]].append(record)
    return runs


def summarise(records: Sequence[Mapping[str, Any]], conditions: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Over the tasks that have a score in every condition. A task counts once, with the mean of its repeats.

    Help and harm are against the first condition.
    """
    by_condition = {name: _by_task(records, name) for name in conditions}
    shared = sorted(set.intersection(*map(set, by_condition.values())))

    def means(condition: str, field: str) -> list[float]:
        return [fmean(run[field] for run in by_condition[condition][task]) for task in shared]

    figures = {}
    for name in conditions if shared else ():
        scores = means(name, "environment_score")
        pairs = list(zip(scores, means(conditions[0], "environment_score"), strict=True))
        helped, harmed = sum(now > before for now, before in pairs), sum(now < before for now, before in pairs)
        figures[name] = {
            "tasks": len(shared),
            "transfer_success_rate": fmean(scores),
            "success_interval": rate_interval(sum(scores), len(shared)),
            "negative_transfer_rate": harmed / len(shared),
            "helped": helped,
            "harmed": harmed,
            "gain_interval": gain_interval(helped, harmed, len(shared)) if name != conditions[0] else None,
            **{
                f"average_{field}": round(fmean(means(name, field)), 3)
                for field in ("retrieved_characters", "tokens", "seconds")
            },
        }
    return figures
