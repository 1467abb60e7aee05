"""Flags that several commands share. Each stands for a field of `Options`."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, Literal

import typer

from surefoot.cli import terminal
from surefoot.cli.usage import Command, Group
from surefoot.messages import say
from surefoot.options import Options
from surefoot.text.strings import check_name

Json = Annotated[bool, typer.Option("--json", help=say("help.json"))]
Words = Annotated[list[str] | None, typer.Argument(help=say("help.question"))]
Lang = Annotated[Literal["en", "zh"] | None, typer.Option(case_sensitive=False, help=say("help.lang"))]
By = Annotated[
    str | None,
    typer.Option(metavar="NAME", help=say("help.by"), callback=lambda by: by and check_name("--by", by)),
]
User = Annotated[str, typer.Option(metavar="ID", help=say("help.whose"))]
Flags = dict[str, Any]
Flag = tuple[Any, str, str]  # its type, what stands for its value in the help, and the help

LIVE: dict[str, Flag] = {
    "live": (bool, "--live/--offline", say("help.live")),
    "model": (str, "NAME", say("help.model")),
    "base_url": (str, "URL", say("help.base_url")),
    "provider": (str, "openai|deepseek", say("help.provider")),
    "api": (str, "responses|chat", say("help.api")),
}
DOCS: dict[str, Flag] = {
    "docs": (str, "DIR", say("help.docs")),
    "embeddings": (str, "local[:MODEL]", say("help.embeddings")),
    "top": (int, "N", say("help.top")),
    "threshold": (float, "SCORE", say("help.threshold")),
    "chunk_size": (int, "CHARS", say("help.chunk_size")),
    "chunk_overlap": (int, "CHARS", say("help.chunk_overlap")),
}
LIMITS: dict[str, Flag] = {
    "limits": (str, "default|classroom|long", say("help.limits")),
    "max_turns": (int, "N", say("help.max_turns")),
    "max_calls": (int, "N", say("help.max_calls")),
    "max_tokens": (int, "N", say("help.max_tokens")),
    "max_cost": (float, "DOLLARS", say("help.max_cost")),
    "price": (list[str], "[MODEL=]IN,OUT[,CACHED]", say("help.price")),
    "max_seconds": (float, "SECONDS", say("help.max_seconds")),
    "max_output_tokens": (int, "N", say("help.max_output_tokens")),
    "max_history_tokens": (int, "N", say("help.max_history_tokens")),
    "max_context_tokens": (int, "N", say("help.max_context_tokens")),
    "timeout": (float, "SECONDS", say("help.timeout")),
    "tool_timeout": (float, "SECONDS", say("help.tool_timeout")),
}
SAVE: dict[str, Flag] = {"save": (bool, "--save/--no-save", say("help.save"))}
VERBOSE: dict[str, Flag] = {"verbose": (bool, "--verbose", say("help.verbose"))}
AGENT: dict[str, Flag] = {
    **LIVE,
    "backup_model": (str, "NAME", say("help.backup_model")),
    "system": (str, "TEXT", say("help.system")),
    **DOCS,
    "experience": (str, "DIR", say("help.experience")),
    "tools": (str, "FILE.py", say("help.tools")),
    "mcp": (str, "FILE", say("help.mcp")),
    "trust_mcp": (bool, "--trust-mcp", say("help.trust_mcp")),
    "web": (bool, "--web", say("help.web")),
    "allow": (list[str], "NAME", say("help.allow")),
    "careful": (bool, "--careful", say("help.careful")),
    "untrusted": (list[str], "TOOL", say("help.untrusted")),
    "require": (list[str], "TOOL", say("help.require")),
    "rollback": (bool, "--rollback", say("help.rollback")),
    "tool_search": (bool, "--tool-search", say("help.tool_search")),
    "skills": (str, "DIR", say("help.skills")),
    "tables": (str, "DIR", say("help.tables")),
    "files": (str, "DIR", say("help.files")),
    "code": (bool, "--code", say("help.code")),
    **LIMITS,
    "user": (str, "ID", say("help.user")),
    **SAVE,
    **VERBOSE,
}


def options_from(flags: Flags) -> Options:
    options = Options.of(flags)
    if idle := options.idle_flags():
        terminal.warn(say("terminal.idle_flags", flags=", ".join(idle)))
    return options


class _Group(typer.Typer):
    """Each of its commands takes --lang, and has its help in that language."""

    def command(self, *args: Any, **options: Any) -> Any:
        register = super().command(*args, cls=Command.with_help(options.get("help")), **options)
        return lambda command: register(_with_lang(command))


def _with_lang(command: Callable[..., None]) -> Callable[..., None]:
    parameters = inspect.signature(command).parameters
    if "lang" in parameters:
        return command

    @functools.wraps(command)
    def without_it(lang: object = None, **values: Any) -> None:
        command(**values)

    lang = inspect.Parameter("lang", inspect.Parameter.KEYWORD_ONLY, default=None, annotation=Lang)
    return _signed(without_it, [*parameters.values(), lang])


def _signed(command: Callable[..., None], parameters: list[inspect.Parameter]) -> Callable[..., None]:
    """Typer reads a command's flags from these."""
    command.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def _between_commands(
    lang: Annotated[Literal["en", "zh"] | None, typer.Option(case_sensitive=False, hidden=True)] = None,
) -> None:
    """Lets --lang stand after a group's name too, as in `surefoot docs --lang zh --help`."""


def group(about: str | None = None) -> typer.Typer:
    """Plain help loads fast, and reads the same in every console."""
    return _Group(
        help=about,
        callback=_between_commands if about else None,
        cls=Group.with_help(about),
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
    )


def takes(shared: dict[str, Flag]) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Add flags to a command. Its parameter `flags` gets those that were given."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def gathered(**values: Any) -> None:
            given = {name: value for name in shared if (value := values.pop(name)) not in (None, [])}
            if given.pop("verbose", False):
                terminal.show_logs()
            command(flags=given, **values)

        own = [parameter for parameter in inspect.signature(command).parameters.values() if parameter.name != "flags"]
        return _signed(gathered, [*own, *(_parameter(name, *flag) for name, flag in shared.items())])

    return decorate


def _parameter(name: str, kind: Any, value: str, about: str) -> inspect.Parameter:
    if kind is bool:
        option = typer.Option(None, value, help=about, show_default=False)
    else:
        option = typer.Option(None, f"--{name.replace('_', '-')}", metavar=value, help=about)
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=option, annotation=kind | None)
