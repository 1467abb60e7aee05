"""Write the exercises into a folder, and judge what a learner has made of them."""

import io
import re
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from typing_extensions import TypedDict

from surefoot.errors import InputError, cause_of
from surefoot.messages import Language, phrase_of, say, shown
from surefoot.runtime.waiting import DeadlineError, Waiter, run_blocking
from surefoot.stores.files import write_named
from surefoot.teaching.exercises.judges import ADDED_LATER, JUDGES
from surefoot.tools.loading import run_file, where_it_failed

TEMPLATES = Path(__file__).with_name("templates")
MAX_SECONDS = 30  # for one exercise
_PROSE = re.compile(r"«(.*?)»")  # in a template: the id of a text


class Verdict(TypedDict):
    exercise: str
    passed: bool
    hint: str


def write_project(folder: Path, language: Language) -> list[str]:
    """Nothing is written if any of its files is there already."""
    files = {folder / template.stem: template for template in sorted(TEMPLATES.glob("*.txt"))}
    for path in files:
        if path.exists():
            raise InputError(say("exercises.exists", path=path))
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(say("exercises.cannot_make", folder=folder, cause=cause_of(error))) from None
    for path, template in files.items():
        text = template.read_text(encoding="utf-8")
        write_named(path, _PROSE.sub(lambda prose: shown(say(prose[1]), language), text))
    return [path.name for path in files]


def check_project(folder: Path, language: Language) -> list[Verdict]:
    """This runs the learner's files."""
    if not any((folder / name).is_file() for name in JUDGES):
        raise InputError(say("exercises.none_here", folder=folder))
    verdicts = []
    is_older = not any((folder / name).exists() for name in ADDED_LATER)
    for name, judge in JUDGES.items():
        if is_older and name in ADDED_LATER:
            continue
        hint = shown(_hint_for((folder / name).absolute(), judge), language)
        verdicts.append(Verdict(exercise=name, passed=not hint, hint=hint))
    return verdicts


def _hint_for(path: Path, judge: Callable[[Any], None]) -> str:
    """Empty if the exercise is solved. What the learner's code prints counts for nothing."""

    def work() -> str:
        try:
            judge(run_file(path))
        except InputError as error:
            return phrase_of(error)
        except (Exception, SystemExit) as error:
            return say("exercises.failed", where=where_it_failed(error, path))
        return ""

    try:
        with redirect_stdout(io.StringIO()):
            return run_blocking(Waiter(blocking=True).call(MAX_SECONDS, work))
    except DeadlineError:
        return say("exercises.endless", seconds=MAX_SECONDS)
