"""Flags that several commands share. Each stands for a field of `Options`."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, Literal

import typer

from surefoot.cli import terminal

Json = Annotated[bool, typer.Option("--json", help="Print one JSON object, and nothing else, on standard output.")]
Words = Annotated[list[str] | None, typer.Argument(help="Left out, it is read from standard input.")]
_LANG_HELP = "English or Chinese. Default: SUREFOOT_LANG, or else the locale."
Lang = Annotated[
    Literal["en", "zh"] | None,
    typer.Option(case_sensitive=False, is_eager=True, callback=terminal.choose_language, help=_LANG_HELP),
]
User = Annotated[str, typer.Option(metavar="ID", help="Whose facts and runs.")]
Flags = dict[str, Any]
Flag = tuple[Any, str, str]  # its type, what stands for its value in the help, and the help

LIVE: dict[str, Flag] = {
    "live": (
        bool,
        "--live/--offline",
        "Use a real model. This sends questions, tool results and documents to its provider, and costs money.",
    ),
    "model": (str, "NAME", "The live model, in place of OPENAI_MODEL."),
    "base_url": (str, "URL", "Any OpenAI-compatible endpoint, in place of SUREFOOT_BASE_URL."),
    "provider": (str, "openai|deepseek", "Whose settings to read."),
    "api": (str, "responses|chat", "By default, Responses for OpenAI itself and Chat Completions elsewhere."),
}
DOCS: dict[str, Flag] = {
    "docs": (str, "DIR", "Your documents, in place of the samples: text, PDF, Office, tables and code."),
    "embeddings": (str, "local[:MODEL]", "Search by meaning too, with a model in this process. It is downloaded once."),
    "top": (int, "N", "Passages that a search returns. Default: 2."),
    "threshold": (float, "SCORE", "The least score that counts as a match. `docs eval` suggests one."),
    "chunk_size": (int, "CHARS", "The longest passage. Default: about 250 Chinese or 1000 Latin characters."),
    "chunk_overlap": (int, "CHARS", "What neighbouring passages of one paragraph share. Default: 0."),
}
LIMITS: dict[str, Flag] = {
    "limits": (str, "default|classroom", "The set of limits. Neither limits money: --max-cost does."),
    "max_turns": (int, "N", "Model replies for one question. Default: 30."),
    "max_calls": (int, "N", "Tool calls for one question. Default: 40."),
    "max_tokens": (int, "N", "Input plus output tokens for one question. Default: no limit."),
    "max_cost": (float, "DOLLARS", "What the model calls for one question may cost. Default: no limit."),
    "price": (
        list[str],
        "[MODEL=]IN,OUT[,CACHED]",
        "Dollars for a million tokens, for a model whose price is not known. May be repeated.",
    ),
    "max_seconds": (float, "SECONDS", "Working time for one question. Default: no limit."),
    "max_output_tokens": (int, "N", "The length of one reply, thinking included. 0 sends no cap. Default: 32768."),
    "max_history_tokens": (int, "N", "How much of the thread the model is sent. Default: 16000."),
    "timeout": (float, "SECONDS", "For one model call. Default: 120."),
    "tool_timeout": (float, "SECONDS", "For one tool call. Default: 60."),
}
SAVE: dict[str, Flag] = {"save": (bool, "--save/--no-save", "With --no-save, nothing is stored.")}
VERBOSE: dict[str, Flag] = {"verbose": (bool, "--verbose", "Log each step, and a tool's traceback, on standard error.")}
AGENT: dict[str, Flag] = {
    **LIVE,
    "backup_model": (str, "NAME", "A model at the same endpoint, for when the first stays down."),
    "system": (str, "TEXT", "The system prompt."),
    **DOCS,
    "experience": (str, "DIR", "Documents that `distill` wrote. The one that fits the question is recalled."),
    "tools": (
        str,
        "FILE.py",
        "Your TOOLS, in place of the samples, and any POLICIES, CALL_GUARDS, ANSWER_GUARDS and MIDDLEWARE. It is run.",
    ),
    "mcp": (str, "FILE", "MCP servers, as `mcpServers` JSON. They are started, and their tools offered."),
    "trust_mcp": (bool, "--trust-mcp", "Let every MCP tool run without approval."),
    "web": (bool, "--web", "With --live, search the real web. Queries go to public search engines."),
    "allow": (list[str], "NAME", "Allow only this tool. May be repeated."),
    "careful": (
        bool,
        "--careful",
        "Send invented values back, and give a model that gives up, loops or claims too much a second chance.",
    ),
    "untrusted": (
        list[str],
        "TOOL",
        "Its results are outside text, which may hold a prompt injection. May be repeated.",
    ),
    **LIMITS,
    "user": (str, "ID", "Whose facts and runs. Default: default."),
    **SAVE,
    **VERBOSE,
}


class _Group(typer.Typer):
    """Each of its commands takes --lang."""

    def command(self, *args: Any, **options: Any) -> Any:
        register = super().command(*args, **options)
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


def group(about: str | None = None) -> typer.Typer:
    """Plain help loads fast, and reads the same in every console."""
    return _Group(
        help=about,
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
