"""`doctor`."""

import platform
from contextlib import ExitStack
from dataclasses import replace

import typer

from surefoot import __version__
from surefoot.cli import terminal
from surefoot.cli.flags import LIMITS, LIVE, Flags, Json, group, takes

app = group()


@app.command()
@takes({**LIVE, "timeout": LIMITS["timeout"], "max_output_tokens": LIMITS["max_output_tokens"]})
def doctor(flags: Flags, json: Json = False) -> None:
    """Check the set-up and, with --live, the model: a small run with one tool call."""
    from surefoot import settings
    from surefoot.assembly import agent_arguments
    from surefoot.cli.setup import options_from
    from surefoot.evals.doctor import check

    options = options_from(flags)
    facts = {"surefoot": __version__, "python": platform.python_version(), "home": str(settings.home())}
    if options.live:
        endpoint = options.endpoint()
        key = f"{endpoint.key_setting} is {'set' if endpoint.key else 'not set'}"
        facts |= {"endpoint": endpoint.base_url, "api": endpoint.api, "key": key}
    with ExitStack() as resources:
        arguments = agent_arguments(replace(options, save=False), resources)
        result = check(arguments, streams=not json and terminal.stdout().isatty())
    if json:
        terminal.out_json(facts | result)
    else:
        rows = [
            (terminal.label(name), terminal.said(value)) for name, value in {**facts, "model": result["model"]}.items()
        ]
        terminal.out(terminal.table(rows, has_header=False))
        if not result["ok"]:
            terminal.out(terminal.said(f"The request failed: {result['error']}\n{result['cure']}"))
        elif result["fixed"]:
            terminal.out(
                terminal.said(f"{result['reply']} (a fixed reply: no model was asked; --live asks a real one)")
            )
        else:
            tokens = f"{result['input_tokens']} tokens in, {result['output_tokens']} out"
            terminal.out(
                terminal.said(f"{result['reply'] or '(no text)'} (a real reply in {result['seconds']:.2f} s; {tokens})")
            )
            if not result["called_a_tool"]:
                terminal.out(
                    terminal.said(
                        "The model made no tool call. Check that it can, and that its server has tools turned on."
                    )
                )
    raise typer.Exit(0 if result["ok"] else 1)
