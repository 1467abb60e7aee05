"""Write the exercises into a folder, and judge what a learner has made of them."""

import io
import re
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

from typing_extensions import TypedDict

from surefoot.errors import InputError
from surefoot.messages import Language
from surefoot.messages.catalogue import entry, translated
from surefoot.runtime.waiting import DeadlineError, Waiter, run_blocking
from surefoot.stores.files import write_named
from surefoot.teaching.exercises.judges import JUDGES, MissError
from surefoot.tools.loading import run_file, where_it_failed

TEMPLATES = Path(__file__).with_name("templates")
MAX_SECONDS = 30  # for one exercise
_PROSE = re.compile(r"«(.*?)»", re.DOTALL)  # in a template: what the catalogue translates


class Verdict(TypedDict):
    exercise: str
    passed: bool
    hint: str


def write_project(folder: Path, language: Language) -> list[str]:
    """Nothing is written if any of its files is there already."""
    files = {folder / template.stem: template for template in sorted(TEMPLATES.glob("*.txt"))}
    for path in files:
        if path.exists():
            raise InputError(f"{path} exists already, and was left as it is. Name a new folder.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"Cannot make the folder {folder} ({error.strerror}). Name a new folder.") from None
    for path, template in files.items():
        text = template.read_text(encoding="utf-8")
        write_named(path, _PROSE.sub(lambda prose: entry("exercises", prose[1], language), text))
    return [path.name for path in files]


def check_project(folder: Path, language: Language) -> list[Verdict]:
    """This runs the learner's files."""
    if not any((folder / name).is_file() for name in JUDGES):
        raise InputError(f"{folder} holds no exercises. Make them with: surefoot lab new DIR")
    verdicts = []
    for name, judge in JUDGES.items():
        hint = _hint_for((folder / name).absolute(), judge, language)
        verdicts.append(Verdict(exercise=name, passed=not hint, hint=hint))
    return verdicts


def _hint_for(path: Path, judge: Callable[[Any], None], language: Language) -> str:
    """Empty if the exercise is solved. What the learner's code prints counts for nothing."""

    def work() -> None:
        try:
            judge(run_file(path))
        except (MissError, InputError):
            raise
        except (Exception, SystemExit) as error:
            raise InputError(f"Your code failed at {where_it_failed(error, path)}") from None

    try:
        with redirect_stdout(io.StringIO()):
            run_blocking(Waiter(blocking=True).call(MAX_SECONDS, work))
    except MissError as miss:
        return entry("exercises", str(miss), language)
    except DeadlineError:
        return translated(f"It did not end within {MAX_SECONDS} s. Look for an endless loop, or for input().", language)
    except InputError as error:
        return translated(str(error), language)
    return ""
