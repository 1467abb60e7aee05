"""Really run the agent on tasks in GAIA's format, score it, and compare it with and without experience."""

import hashlib
import json
import shutil
import tempfile
import threading
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from surefoot.config.agent import SYSTEM_PROMPT
from surefoot.config.choosing import Wanted, choose_tools
from surefoot.evals.journal import Journal
from surefoot.evals.progress import Progress
from surefoot.evals.scoring import ANSWER_INSTRUCTION, final_answer, gain_interval, is_correct, rate_interval
from surefoot.evals.transfer import CONDITIONS, refuse_seen
from surefoot.graphs.agent import build_agent
from surefoot.graphs.compiled import AgentGraph
from surefoot.messages import say
from surefoot.messages.stops import reason_label
from surefoot.runs.save import save_run
from surefoot.runtime.waiting import until_interrupted
from surefoot.stores.documents.folder import Folder
from surefoot.stores.experience.matching import Advisor, Documents, SingleRun
from surefoot.stores.runs import Runs, openai_messages
from surefoot.text.records import Record, read_records
from surefoot.text.strings import checked_question
from surefoot.types.report import Report

CONTROL = "no_experience_again"
# These say nothing about the agent, so such a run gets no score and is done again.
UNSCORED = ("auth_error", "quota_exceeded", "model_error", "cancelled")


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
    """Runs tasks on the agent that `arguments` describe to `build_agent`. Setting `cancel` stops them all."""

    def __init__(self, arguments: Mapping[str, Any]) -> None:
        self._arguments = arguments
        self.cancel = threading.Event()
        self.problem: str | None = None  # why the first run that got no score got none

    def run(
        self, task: Task, advisor: Advisor | None, run_id: str, **changed: Any
    ) -> tuple[AgentGraph, dict[str, Any]]:
        """The agent, built with any `changed` arguments, and its final state."""
        arguments, question = {**self._arguments, **changed, "experience": advisor, "remember": False}, task.question
        arguments["system_prompt"] = f"{arguments.get('system_prompt') or SYSTEM_PROMPT}\n{ANSWER_INSTRUCTION}"
        config: Any = {"configurable": {"thread_id": run_id, "cancel": self.cancel, "task_family": task.task_family}}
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

        reason, next_step = state["report"]["stop_reason"], state["report"]["next_step"]
        if reason in UNSCORED:
            self.problem = self.problem or say("marks.about", subject=reason_label(reason), text=next_step)
            if reason != "model_error":  # the other tasks would fail alike
                self.cancel.set()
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

    def run(
        self, tasks: Sequence[Task], conditions: Mapping[str, Advisor | None], progress: Progress
    ) -> dict[str, Any]:
        cancel = self.runner.cancel
        wanted = {self._id(task, name, advisor): (task, name) for task in tasks for name, advisor in conditions.items()}
        pending = [run_id for run_id in wanted if run_id not in self.journal.records]

        def one(run_id: str) -> None:
            task, name = wanted[run_id]
            if not cancel.is_set():
                self._attempt(run_id, task, name, conditions[name])

        def everything() -> None:
            with ThreadPoolExecutor(self.workers) as pool:
                try:
                    for done, _ in enumerate(pool.map(one, pending), 1):
                        progress(say("evals.running"), done, len(pending))
                finally:
                    cancel.set()

        until_interrupted(everything, cancel)
        records = [self.journal.records[run_id] for run_id in wanted if run_id in self.journal.records]
        figures = summarise(records, list(conditions))
        control = {"control": figures.pop(CONTROL)} if CONTROL in figures else {}
        shown = ("task_id", "condition", "level", "answer", "environment_score", "stop_reason")
        return {
            "conditions": figures,
            **control,
            "results": [{name: record[name] for name in shown} for record in records],
            "resumed": len(wanted) - len(pending),
            "unscored": len(wanted) - len(records),
            "problem": self.runner.problem,
        }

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
        if report["stop_reason"] in UNSCORED:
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


def summarise(records: Sequence[Mapping[str, Any]], conditions: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Over the tasks that have a score in every condition. Help and harm are against the first condition."""
    by_condition = {name: {r["task_id"]: r for r in records if r["condition"] == name} for name in conditions}
    shared = sorted(set.intersection(*map(set, by_condition.values())))
    figures = {}
    for name, runs in by_condition.items() if shared else ():
        changes = [runs[t]["environment_score"] - by_condition[conditions[0]][t]["environment_score"] for t in shared]
        passed, helped, harmed = (
            sum(runs[t]["environment_score"] == 1 for t in shared),
            changes.count(1),
            changes.count(-1),
        )
        figures[name] = {
            "tasks": len(shared),
            "transfer_success_rate": passed / len(shared),
            "success_interval": rate_interval(passed, len(shared)),
            "negative_transfer_rate": harmed / len(shared),
            "helped": helped,
            "harmed": harmed,
            "gain_interval": gain_interval(helped, harmed, len(shared)) if name != conditions[0] else None,
            **{
                f"average_{field}": round(fmean(runs[t][field] for t in shared), 3)
                for field in ("retrieved_characters", "tokens", "seconds")
            },
        }
    return figures
