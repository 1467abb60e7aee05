"""In a chat at a terminal, a line that is typed while the agent works goes to that run."""

import select
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from surefoot.cli import terminal
from surefoot.errors import InputError
from surefoot.messages import phrase_of, say
from surefoot.runtime.waiting import POLL_SECONDS


@contextmanager
def listening(steer: Callable[[str], bool], for_later: list[str]) -> Iterator[None]:
    """Hand each line to `steer`. One that it does not take is left in `for_later`, as the next question."""
    done = threading.Event()

    def listen() -> None:
        while not done.wait(POLL_SECONDS):
            if _has_typed():
                line = sys.stdin.readline()
                if not line:  # the end of the input
                    return
                _pass_on(line.strip(), steer, for_later)

    thread = threading.Thread(target=listen, daemon=True, name="surefoot-listen")
    if sys.stdin is sys.__stdin__ and terminal.is_interactive():  # piped lines are separate questions
        thread.start()
    try:
        yield
    finally:
        done.set()
        if thread.is_alive():
            thread.join()


def _pass_on(line: str, steer: Callable[[str], bool], for_later: list[str]) -> None:
    try:
        if line and steer(line):
            terminal.note(say("runs.steered"))
        elif line:
            for_later.append(line)
    except InputError as error:
        terminal.error(phrase_of(error))
        for_later.append(line)


def _has_typed() -> bool:
    """A whole line; on Windows, the start of one."""
    if sys.platform == "win32":
        import msvcrt

        return msvcrt.kbhit()
    return bool(select.select([sys.stdin], [], [], 0)[0])
