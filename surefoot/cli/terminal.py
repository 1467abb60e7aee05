"""All input and output. Whatever is printed is plain text: no markup, no escape sequence and no key gets through."""

import codecs
import io
import json
import logging
import os
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, redirect_stdout, suppress
from datetime import datetime
from typing import IO, Any

from surefoot.errors import InputError
from surefoot.messages import Language, joined, say, shown
from surefoot.text.files import decode
from surefoot.text.secrets import redact
from surefoot.text.strings import MAX_QUESTION_CHARS, printable

PROGRESS_AFTER = 0.5  # seconds; quick work shows no bar
_reserved: list[IO[str]] = []
_warned: set[str] = set()
chosen_language: Language | None = None  # by --lang, the settings or the locale


def prepare(wanted: Language | None) -> None:
    """Start a command. A console that lacks a character, as GBK lacks emoji, shows its code instead of failing."""
    global chosen_language
    chosen_language = wanted
    _warned.clear()
    logging.getLogger("surefoot").removeHandler(_LOG)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


def language() -> Language:
    return chosen_language or "en"


def said(text: object) -> str:
    """A phrase in the reader's language, to build a line with. Anybody else's words stay as they are."""
    return shown(text, language())


def stdout() -> IO[str]:
    return _reserved[-1] if _reserved else sys.stdout


@contextmanager
def reserved_stdout() -> Iterator[ExitStack]:
    """Send what tools print, and their child processes, to standard error. Gives a stack that closes with it."""
    with ExitStack() as stack:
        own: IO[str] = sys.stdout
        if own is sys.__stdout__:
            own.flush()
            own = stack.enter_context(open(os.dup(1), "w", encoding=sys.stdout.encoding, errors="backslashreplace"))
            os.dup2(2, 1)  # for good: an abandoned tool may go on printing
        else:
            stack.enter_context(redirect_stdout(sys.stderr))
        _reserved.append(own)
        stack.callback(_reserved.pop)
        yield stack


def out(text: str = "", *, end: str = "\n", style: str = "") -> None:
    _write(stdout(), said(text), end, style)


def note(text: str = "", *, end: str = "\n", style: str = "dim") -> None:
    _write(sys.stderr, said(text), end, style)


def show_logs() -> None:
    """Print Surefoot's log on standard error."""
    logger = logging.getLogger("surefoot")
    logger.setLevel(logging.DEBUG)
    logger.addHandler(_LOG)


class _Log(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        _write(sys.stderr, f"{time.strftime('%H:%M:%S')} {record.levelname} {self.format(record)}", "\n", "dim")


_LOG = _Log()


def warn(text: str | Warning) -> None:
    """Each note once, though the index and every search of it may bring the same."""
    for line in said(text).split("\n"):
        if line not in _warned:
            _warned.add(line)
            note(say("terminal.note", text=line), style="yellow")


def error(text: str | Exception) -> None:
    note(say("terminal.error", text=text), style="red")


def out_json(value: Any, *, indent: int | None = 2) -> None:
    is_utf = codecs.lookup(getattr(stdout(), "encoding", None) or "utf-8").name == "utf-8"
    text = json.dumps(value, ensure_ascii=False, indent=indent, default=str)
    if not is_utf or printable(text) != text:
        text = json.dumps(value, indent=indent, default=str)
    out(text)


def show(value: Any, *lines: str, json: bool) -> None:
    """A command's result: the value as JSON, or else the lines."""
    if json:
        out_json(value)
    else:
        out(joined(lines, "\n"))


def headings(text: str) -> list[str]:
    """A table's first row, from one text with a `|` between its columns."""
    return said(text).split("|")


def table(rows: Sequence[Sequence[object]]) -> str:
    """Columns of numbers align right."""
    from rich.cells import cell_len

    cells = [[" ".join(printable("" if cell is None else said(cell)).split()) for cell in row] for row in rows]
    columns = []
    for column in zip(*cells, strict=True):
        width = max(map(cell_len, column))
        numeric = all(cell.strip("~%+-$").replace(",", "").replace(".", "").isdigit() for cell in column[1:] if cell)
        gaps = [" " * (width - cell_len(cell)) for cell in column]
        columns.append([gap + cell if numeric else cell + gap for gap, cell in zip(gaps, column, strict=True)])
    return "\n".join("  ".join(row).rstrip() for row in zip(*columns, strict=True))


def local_time(stamp: str) -> str:
    return f"{datetime.fromisoformat(stamp).astimezone():%Y-%m-%d %H:%M}"


def is_interactive() -> bool:
    return bool(sys.stdin) and sys.stdin.isatty()


def prompt(text: str) -> str | None:
    """None at the end of the input."""
    if sys.stdin is sys.__stdin__ and is_interactive() and sys.stdout.isatty():
        with suppress(ImportError):  # Windows edits lines by itself
            import readline  # noqa: F401
        try:
            return input(printable(redact(said(text)))).strip()
        except EOFError:
            note()
            return None
    note(text, end="", style="bold")
    line = sys.stdin.readline() if is_interactive() else _piped(sys.stdin.buffer.readline(4 * MAX_QUESTION_CHARS))
    if not line or not is_interactive():
        note()
    return line.strip() if line else None


def prompt_or_leave(text: str) -> str | None:
    """None on Ctrl-C too."""
    try:
        return prompt(text)
    except KeyboardInterrupt:
        note()
        return None


def confirm(question: str) -> bool:
    """Only a person at a terminal can say yes."""
    answer = prompt(f"{said(question)} [y/N] ") if is_interactive() else None
    return (answer or "").lower() in ("y", "yes", "是", "同意")


def question_from(words: Sequence[str] | None) -> str:
    """The arguments, or else standard input."""
    if words and list(words) != ["-"]:
        return " ".join(words)
    if not sys.stdin or (is_interactive() and not words):
        raise InputError(say("terminal.no_question"))
    return _piped(sys.stdin.buffer.read(4 * MAX_QUESTION_CHARS + 4)).strip()


@contextmanager
def progress() -> Iterator[Callable[[str, int, int], None]]:
    """A bar on a terminal, and a line now and then elsewhere."""
    due = time.monotonic() + PROGRESS_AFTER
    bars: list[Any] = []
    with ExitStack() as stack:

        def show(doing: str, done: int, total: int) -> None:
            nonlocal due
            if time.monotonic() < due:
                return
            if not sys.stderr.isatty():
                note(f"{said(doing)} {done:,}/{total:,}")
                due = time.monotonic() + 5
                return
            if not bars:
                from rich.progress import MofNCompleteColumn, Progress

                columns = (*Progress.get_default_columns(), MofNCompleteColumn())
                bar = Progress(*columns, console=_console(sys.stderr), transient=True, redirect_stdout=False)
                bars.extend([stack.enter_context(bar), bar.add_task("")])
            bars[0].update(bars[1], description=said(doing), completed=done, total=total)

        yield show


def _piped(data: bytes) -> str:
    try:
        return decode(data)
    except ValueError:
        raise InputError(say("terminal.not_text")) from None


def _write(stream: IO[str], text: str, end: str, style: str) -> None:
    text = printable(redact(text))
    if style and stream.isatty():
        _console(stream).out(text, end=end, style=style)
    else:
        stream.write(text + end)
    stream.flush()


def _console(stream: IO[str]) -> Any:
    from rich.console import Console

    return Console(file=stream, highlight=False)
