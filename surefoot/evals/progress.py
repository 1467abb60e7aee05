"""How long work in Python says how far it is."""

import sys
from collections.abc import Callable

from surefoot.text.strings import printable

Progress = Callable[[str, int, int], None]  # what is being done, how much of it is done, and how much there is


def show_progress(what: str, done: int, total: int) -> None:
    """One line on standard error for each stage. At a terminal it counts up."""
    if sys.stderr.isatty():
        print(f"\r{printable(what)}, {done} of {total}", end="\n" if done == total else "", file=sys.stderr, flush=True)
    elif done == total:
        print(f"{printable(what)}, {done} of {total}", file=sys.stderr, flush=True)
