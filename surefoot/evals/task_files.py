"""Score the agent that the options describe on a file of tasks, or learn from that file: `eval tasks` and `learn`."""

import json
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
from surefoot.evals.tasks import Runner, Task, Trial, answer_and_score, conditions_for, read_tasks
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
    repeat: int,
    is_a_test: bool,
    progress: Progress,
) -> dict[str, Any]:
    if compare and options.experience is None:
        raise InputError(say("evals.nothing_to_compare"))
    keep_the_answers_hidden(path, options)
    tasks = read_tasks(path, family)
    conditions = conditions_for(
        tasks, None if options.experience is None else Documents(options.experience), compare=compare
    )
    runner = Runner(agent_arguments(options, resources))
    runs = open_runs(user=options.user) if options.save else None
    out = out or (settings.home() / "evals" / f"{file_stem(path.stem)}.jsonl" if options.save else None)
    trial = Trial(runner, Journal(out), label_of(options), path.stem, runs, workers, repeat, is_a_test)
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
    keep_the_answers_hidden(path, options)
    tasks = read_tasks(path, family or path.stem)
    runner = Runner(agent_arguments(options, resources))

    def run(task: Task, experience: Advisor | None, **changed: Any) -> tuple[dict[str, Any], float]:
        _, state = runner.run(task, experience, task.task_id, **changed)
        return state, answer_and_score(task, state["report"])[1]

    careful = partial(run, careful=True) if second_try else None
    label = label_of(options)
    work = partial(learn, run, tasks, out, second_try=careful, workers=workers, label=label, progress=progress)
    result = until_interrupted(work, runner.outages.cancel)
    return {"problem": runner.outages.problem, **result}


def keep_the_answers_hidden(path: Path, options: Options) -> None:
    if options.docs is not None and path.resolve().is_relative_to(Path(options.docs).resolve()):
        raise InputError(say("evals.answers_in_docs", path=path))


def label_of(options: Options) -> str:
    """Whatever may change an answer: with any of it changed, the tasks are run anew."""
    chosen = {name: value for name, value in options.stored().items() if name not in ("experience", "save")}
    code = options.tools and Path(options.tools).expanduser().read_bytes().hex()
    return json.dumps([chosen, code, options.live and options.endpoint().model], sort_keys=True)
