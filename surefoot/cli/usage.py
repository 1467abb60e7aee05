"""Help and usage errors in Chinese. Typer words the English ones, and has no other language.

This is the only module that reads the attributes of Typer's parameters and errors. `test_help.py` meets each of them.
"""

import inspect
import re
import unicodedata
from collections.abc import Iterator, Sequence
from difflib import get_close_matches
from typing import Any, Self

import typer
from typer.core import TyperCommand, TyperGroup

from surefoot.cli import terminal
from surefoot.errors import InputError
from surefoot.messages import COMMA, SEMICOLON, joined, say

MAX_NAME_WIDTH = 30  # a longer flag has a line of its own
# What stays on one line: a Latin word or a Chinese character, with the marks before and after it.
_UNBROKEN = re.compile(r"[（“]*(?:[!-~]+|\S)[，。、；：？）”\]]* *")


class _Bilingual:
    """Typer keeps only the English of a help text, so the phrases are read from where they were declared."""

    phrase: str | None = None
    help: str | None

    @property
    def about(self) -> str:
        return terminal.said(self.phrase or self.help or "")

    @classmethod
    def with_help(cls, phrase: str | None) -> type[Self]:
        return type(cls.__name__, (cls,), {"phrase": phrase})

    def get_help(self, ctx: Any) -> str:
        return super().get_help(ctx) if terminal.language() == "en" else _help(ctx)  # type: ignore[misc]

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)  # type: ignore[misc, no-any-return]
        except typer.TyperException as error:
            if terminal.language() == "en" or not (problem := _problem(error, ctx)):
                raise
            raise _mistake(ctx, problem) from None


class Command(_Bilingual, TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.allow_extra_args = terminal.language() != "en"  # Typer's own error has them only in its sentence
        if extra := super().parse_args(ctx, args):
            raise _mistake(ctx, say("help.mistake.extra", words=" ".join(extra)))
        return []


class Group(_Bilingual, TyperGroup):
    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if terminal.language() != "en" and args[0] not in self.commands:
            near = _suggestion(get_close_matches(args[0], self.commands))
            raise _mistake(ctx, say("help.mistake.no_such_command", name=args[0], suggestion=near))
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: Any) -> Any:
        try:
            return super().invoke(ctx)
        except typer.TyperException:
            if terminal.language() == "en" or ctx.invoked_subcommand:
                raise
            raise _mistake(ctx, say("help.mistake.no_command")) from None


def _problem(error: Any, ctx: Any) -> str | None:
    """Read from the error's attributes, never from its English."""
    if hasattr(error, "possibilities"):
        near = _suggestion(error.possibilities or ())
        return say("help.mistake.no_such_option", name=error.option_name, suggestion=near)
    if hasattr(error, "option_name"):
        name = error.option_name
        is_flag = any(each.is_flag for each in ctx.command.get_params(ctx) if name in each.opts + each.secondary_opts)
        return say("help.mistake.takes_no_value" if is_flag else "help.mistake.needs_a_value", name=name)
    if not isinstance(error, typer.BadParameter) or not error.param:
        return None
    name = error.param.get_error_hint()
    if hasattr(error, "param_type"):
        return say("help.mistake.missing", name=name)
    return say("help.mistake.bad_value", name=name, wanted=_wanted(error.param) or error.message)


def _wanted(param: Any) -> str:
    """What a value must be, if it is a number or a choice."""
    kind = param.type_descriptor
    if kind.choices:
        return say("help.wanted.choice", choices=", ".join(kind.choices))
    if kind.annotation not in (int, float):
        return ""
    number = say("help.wanted.int" if kind.annotation is int else "help.wanted.float")
    return joined([number, *_range(param)], COMMA)


def _range(param: Any) -> list[str]:
    return [] if param.max is None else [say("help.range", least=param.min, most=param.max)]


def _suggestion(names: Sequence[str]) -> str:
    return say("help.mistake.did_you_mean", names=", ".join(names)) if names else ""


def _mistake(ctx: Any, problem: str) -> InputError:
    return InputError(say("help.mistake.see_help", problem=problem, command=ctx.command_path))


def _help(ctx: Any) -> str:
    command, width = ctx.command, ctx.make_formatter().width
    usage = say("help.usage", usage=" ".join([ctx.command_path, *command.collect_usage_pieces(ctx)]))
    sections: dict[str, list[tuple[str, str]]] = {"argument": [], "option": [], "command": []}
    for param in command.get_params(ctx):
        if not param.hidden:
            sections[param.param_type_name].append((param.get_help_record(ctx)[0], _explanation(param, command)))
    for name, inner in getattr(command, "commands", {}).items():
        sections["command"].append((name, "".join(inner.about.partition("。")[:2])))

    parts = [terminal.said(usage)]
    parts += [_wrapped(paragraph, "  ", 2, width) for paragraph in command.about.split("\n\n")]
    for kind, rows in sections.items():
        if rows:
            parts.append("\n".join([terminal.said(say(f"help.heading.{kind}")), *_listed(rows, width)]))
    return "\n\n".join(parts)


def _explanation(param: Any, command: Any) -> str:
    declared = inspect.signature(command.callback).parameters.get(param.name) if command.callback else None
    if declared is None:
        return say("help.help")
    (info,) = getattr(declared.annotation, "__metadata__", [declared.default])
    notes = _range(param)
    if param.show_default and param.default not in (None, False):
        notes.insert(0, say("help.default", value=param.opts[0] if param.default is True else param.default))
    if param.required:
        notes.append(say("help.required"))
    return say("help.with_notes", text=info.help, notes=joined(notes, SEMICOLON)) if notes else info.help


def _listed(rows: Sequence[tuple[str, str]], width: int) -> Iterator[str]:
    indent = min(max(len(name) for name, _ in rows), MAX_NAME_WIDTH) + 4
    for name, text in rows:
        if len(name) > MAX_NAME_WIDTH:
            yield f"  {name}"
            name = ""
        yield _wrapped(terminal.said(text), f"  {name}", indent, width)


def _wrapped(text: str, start: str, indent: int, width: int) -> str:
    """Chinese has no spaces to break at, and each of its characters fills two columns."""
    lines = [start.ljust(indent)]
    for piece in _UNBROKEN.findall(text):
        columns = sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in lines[-1] + piece.rstrip())
        if columns > width and len(lines[-1]) > indent:
            lines.append(" " * indent)
        lines[-1] += piece
    return "\n".join(line.rstrip() for line in lines)
