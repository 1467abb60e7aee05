"""The `surefoot` command."""

import gc
import os
import signal
import sys
import threading
import warnings
from collections.abc import Callable, Sequence
from functools import cache
from importlib import import_module
from itertools import pairwise, takewhile
from typing import Annotated

import typer

from surefoot import __version__
from surefoot.cli import (
    agent,
    cases,
    doctor,
    documents,
    evaluation,
    experience,
    memory,
    pruning,
    rules,
    runs,
    schemas,
    serving,
    teaching,
    terminal,
)
from surefoot.cli.flags import Lang, group
from surefoot.errors import InputError, Notice
from surefoot.messages import LANGUAGES, Language, say
from surefoot.settings import chosen_language

app = group(say("help.surefoot"))
for commands in (agent.app, doctor.app, experience.app, pruning.app, teaching.app, serving.app):
    app.add_typer(commands)
evaluation.app.add_typer(cases.of_eval)
memory.threads.add_typer(cases.of_threads)
for name, commands in {
    "docs": documents.app,
    "memory": memory.memory,
    "threads": memory.threads,
    "runs": runs.app,
    "rules": rules.app,
    "experience": experience.experience,
    "eval": evaluation.app,
    "schema": schemas.app,
}.items():
    app.add_typer(commands, name=name)


def _version(wanted: bool) -> None:
    if wanted:
        terminal.out(f"surefoot {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[bool, typer.Option("--version", callback=_version, help=say("help.version"))] = False,
    verbose: Annotated[bool, typer.Option("--verbose", help=say("help.verbose_everywhere"))] = False,
    lang: Lang = None,
) -> None:
    if not terminal.chosen_language:
        chosen_language()  # raises for a bad setting, which must not keep --help from showing
    if verbose:
        terminal.show_logs()


def _language_for(arguments: Sequence[str]) -> Language | None:
    """Found before the command line is parsed, since help and a usage error need it too."""
    words = [*takewhile(lambda word: word != "--", arguments), ""]
    for word, following in reversed(list(pairwise(words))):
        for language in LANGUAGES:
            if f"--lang={language}" in (word.lower(), f"{word}={following.lower()}"):
                return language
    try:
        return chosen_language()
    except InputError:
        return None


@cache
def _parser() -> Callable[..., object]:
    """Built once, since a lab runs many commands in one process. It gets `run` for that as the context's `obj`."""
    return typer.main.get_command(app)


def run(arguments: Sequence[str]) -> int:
    """Run a command, and return its exit status."""
    terminal.prepare(_language_for(arguments))
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("always", Notice)
            warnings.showwarning = lambda message, *_, **__: terminal.warn(message)
            _parser()(args=list(arguments), prog_name="surefoot", windows_expand_args=False, obj=run)
    except SystemExit as end:
        return 1 if end.code == 130 else int(end.code or 0)
    except InputError as error:
        terminal.error(error)
        return 2
    return 0


def main() -> None:
    if "--live" not in sys.argv:  # an offline run sends nothing, whatever the shell has set for other LangChain work
        os.environ["LANGSMITH_TRACING_V2"] = "false"
    if sys.argv[1:2] != ["serve"]:  # as Ctrl-C does, this cancels a run, which then still reports
        signal.signal(signal.SIGTERM, signal.default_int_handler)
    gc.set_threshold(100_000)  # most of a short run is importing, which makes many objects and little garbage
    if sys.argv[1:2] == ["ask"] and not {"-h", "--help"} & set(sys.argv):
        try:
            import_module("surefoot.cli.dialogue")
        except KeyboardInterrupt:
            sys.exit(1)
        gc.freeze()  # nor need those be searched for garbage on the way out
    status = run(sys.argv[1:])
    # An abandoned tool may have started threads that Python would wait for.
    if (waiting := sys.modules.get("surefoot.runtime.waiting")) and waiting.has_abandoned_work():
        timer = threading.Timer(0.5, os._exit, [status])
        timer.daemon = True
        timer.start()
    sys.exit(status)
