"""`eval tasks`, from its options."""

import json
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from surefoot.app.assembly import agent_arguments
from surefoot.app.options import Options
from surefoot.core import settings
from surefoot.core.errors import InputError
from surefoot.evals.journal import Journal
from surefoot.evals.tasks import Trial, conditions_for, read_tasks
from surefoot.runs.save import open_runs
from surefoot.stores.experience.folder import file_stem
from surefoot.stores.experience.matching import Documents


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
        raise InputError("--compare needs documents to compare. Add --experience DIR.")
    if options.docs is not None and path.resolve().is_relative_to(Path(options.docs).resolve()):
        raise InputError(f"{path} is inside --docs, where the agent could read the answers. Move it out.")
    tasks = read_tasks(path, family)
    conditions = conditions_for(
        tasks, None if options.experience is None else Documents(options.experience), compare=compare
    )
    arguments = agent_arguments(options, resources)
    runs = open_runs(user=options.user) if options.save else None
    out = out or (settings.home() / "evals" / f"{file_stem(path.stem)}.jsonl" if options.save else None)
    # Whatever may change an answer: with any of it changed, the tasks are run anew.
    chosen = {name: value for name, value in options.stored().items() if name not in ("experience", "save")}
    code = options.tools and Path(options.tools).expanduser().read_bytes().hex()
    label = json.dumps([chosen, code, options.live and options.endpoint().model], sort_keys=True)
    trial = Trial(arguments, Journal(out), label, path.stem, runs, workers)
    return trial.run(tasks, conditions, progress) | {"out": out and str(out)}
