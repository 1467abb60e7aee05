"""Fill the parts of the docs that are made from the product: python scripts/make_docs.py

Such a part follows a line `<!-- made by: surefoot ARGUMENTS -->`, and is one fenced block.
The table of stop reasons follows `<!-- stop reasons: LANGUAGE -->`. A test keeps them all current.
"""

import io
import os
import re
import shlex
import tempfile
from collections.abc import Iterator
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from typing import Any, get_args
from unittest.mock import patch

import typer

from surefoot.cli.main import app, run
from surefoot.messages import shown
from surefoot.messages.stops import what_to_do, why_it_stopped
from surefoot.types.report import StopReason

ROOT = Path(__file__).resolve().parent.parent
PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
MADE = re.compile(r"(<!-- made by: surefoot (.*?) -->\n```\w*\n).*?(^```$)", re.DOTALL | re.MULTILINE)
STOPS = re.compile(r"(<!-- stop reasons: (\w+) -->\n\|.*\n\|.*\n)(?:\|.*\n)*")


def output(arguments: list[str]) -> str:
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        chdir(folder),
        patch.dict(os.environ, COLUMNS="112", SUREFOOT_LANG="en"),
        redirect_stdout(io.StringIO()) as out,
        redirect_stderr(io.StringIO()) as err,
    ):
        status = run(arguments)
    assert status == 0, f"{arguments}: {out.getvalue()}{err.getvalue()}"
    return out.getvalue().rstrip() + "\n"


def commands(command: Any, path: str = "") -> Iterator[str]:
    if not hasattr(command, "commands"):
        yield path
    for name, inner in getattr(command, "commands", {}).items():
        yield from commands(inner, f"{path} {name}".strip())


def reference() -> str:
    """An option that `ask` explains is only named elsewhere."""
    shared = re.findall(r"^  --.*\n(?: {6,}.*\n)*", output(["ask", "--help"]), re.MULTILINE)
    known = {" ".join(option.split()) for option in shared}
    parts = ["# Commands\n\nThis page is made from `--help`.\n", f"```text\n{output(['--help'])}```\n"]
    for name in commands(typer.main.get_command(app)):
        text, named = re.sub(r"  -h, --help.*\n", "", output([*name.split(), "--help"])), []
        for option in re.findall(r"^  --.*\n(?: {6,}.*\n)*", text, re.MULTILINE):
            if name != "ask" and " ".join(option.split()) in known:
                text = text.replace(option, "")
                named.append(f"`{option.split()[0]}`")
        text = text.removesuffix("\nOptions:\n")
        parts.append(f"## {name}\n\n```text\n{text}```\n" + (f"\nAs for `ask`: {', '.join(named)}.\n" if named else ""))
    return "\n".join(parts)


def stop_reasons(language: Any) -> str:
    return "".join(
        f"| `{reason}` | {shown(why_it_stopped(reason), language)} | {shown(what_to_do(reason), language)} |\n"
        for reason in get_args(StopReason)
    )


def current(page: Path) -> str:
    if page.name == "commands.md":
        return reference()
    text = STOPS.sub(lambda found: found[1] + stop_reasons(found[2]), page.read_text(encoding="utf-8"))
    return MADE.sub(lambda found: found[1] + output(shlex.split(found[2])) + found[3], text)


if __name__ == "__main__":
    for each in PAGES:
        each.write_text(current(each), encoding="utf-8", newline="\n")
