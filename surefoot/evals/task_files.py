"""Score the agent that the options describe on a file of tasks, or learn from that file: `eval tasks` and `learn`."""

import json
import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any

from surefoot import settings
from surefoot.assembly import agent_arguments
from surefoot.errors import InputError
from surefoot.evals.journal import Journal
from surefoot.evals.learning import learn
from surefoot.evals.progress import Progress
from surefoot.evals.tasks import UNSCORED, Trial, answer_and_score, conditions_for, read_tasks, run_task, why_unscored
from surefoot.messages import say
from surefoot.options import Options
from surefoot.runs.save import open_runs
from surefoot.runtime.waiting import until_interrupted
from surefoot.stores.experience.folder import file_stem
from surefoot.stores.experience.matching import Advisor, Documents


def run_tasks(
    path: Path,
    options: Options,
    resources: ExitStack,
    *,
    compare: bool,
    out: Path | None,
    family: str | None,
    workers: int,
    progress: Callable[[str, int, int], None],
) -> dict[str, Any]:
    if compare and options.experience is None:
        raise InputError(say("evals.nothing_to_compare"))
    _keep_the_answers_hidden(path, options)
    tasks = read_tasks(path, family)
    conditions = conditions_for(
        tasks, None if options.experience is None else Documents(options.experience), compare=compare
    )
    arguments = agent_arguments(options, resources)
    runs = open_runs(user=options.user) if options.save else None
    out = out or (settings.home() / "evals" / f"{file_stem(path.stem)}.jsonl" if options.save else None)
    trial = Trial(arguments, Journal(out), _label(options), path.stem, runs, workers)
    return trial.run(tasks, conditions, progress) | {"out": out and str(out)}


def learn_tasks(
    path: Path,
    options: Options,
    resources: ExitStack,
    *,
    out: Path,
    family: str | None,
    second_try: bool,
    workers: int,
    progress: Progress,
) -> dict[str, Any]:
    """Tasks that name no family belong to the one that is given, or else to one named after the file."""
    if options.experience is not None:
        raise InputError(say("evals.learn_takes_out"))
    _keep_the_answers_hidden(path, options)
    tasks = {task.id: task for task in read_tasks(path, family or path.stem)}
    arguments, cancel = agent_arguments(options, resources), threading.Event()
    result: dict[str, Any] = {"problem": None}

    def run(given: dict[str, str], experience: Advisor | None, **changed: Any) -> tuple[dict[str, Any], float]:
        task = tasks[given["task_id"]]
        _, state = run_task(task, {**arguments, **changed}, experience, cancel, task.id)
        report = state["report"]
        if report["stop_reason"] in UNSCORED:
            result["problem"] = result["problem"] or why_unscored(report)
        if report["stop_reason"] in ("auth_error", "quota_exceeded"):  # the other tasks would fail alike
            cancel.set()
        return state, answer_and_score(task, report)[1]

    plain = [{"task_id": task.id, "task_family": task.family, "question": task.question} for task in tasks.values()]
    more: dict[str, Any] = {"workers": workers, "label": _label(options), "progress": progress}
    if second_try:
        more["second_try"] = partial(run, careful=True)
    until_interrupted(lambda: result.update(learn(run, plain, out, **more)), cancel)
    return result


def _keep_the_answers_hidden(path: Path, options: Options) -> None:
    if options.docs is not None and path.resolve().is_relative_to(Path(options.docs).resolve()):
        raise InputError(say("evals.answers_in_docs", path=path))


def _label(options: Options) -> str:
    """Whatever may change an answer: with any of it changed, the tasks are run anew."""
    chosen = {name: value for name, value in options.stored().items() if name not in ("experience", "save")}
    code = options.tools and Path(options.tools).expanduser().read_bytes().hex()
    return json.dumps([chosen, code, options.live and options.endpoint().model], sort_keys=True)
