"""`doctor`."""

import platform
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import typer

from surefoot import __version__
from surefoot.cli import terminal
from surefoot.cli.flags import LIMITS, LIVE, Flags, Json, group, options_from, takes
from surefoot.messages import SEMICOLON, joined, say
from surefoot.messages.labels import label

app = group()


@app.command(help=say("help.command.doctor"))
@takes({**LIVE, "timeout": LIMITS["timeout"], "max_output_tokens": LIMITS["max_output_tokens"]})
def doctor(flags: Flags, json: Json = False) -> None:
    from surefoot import settings
    from surefoot.assembly import agent_arguments
    from surefoot.evals.doctor import check, check_ledger

    options = options_from(flags)
    facts = {"surefoot": __version__, "python": platform.python_version(), "home": str(settings.home())}
    if options.live:
        endpoint = options.endpoint()
        key = say("evals.key_set" if endpoint.key else "evals.key_not_set", setting=endpoint.key_setting)
        facts |= {"endpoint": endpoint.base_url, "api": endpoint.api, "key": key}
    with ExitStack() as resources:
        arguments = agent_arguments(replace(options, save=False), resources)
        result = check(
            arguments, streams=not json and terminal.stdout().isatty(), language="en" if json else terminal.language()
        )
    model = say("evals.offline_rules") if result["fixed"] else result["model"]
    ledger = check_ledger()
    lines = {**facts, "ledger": _fitness(ledger), "model": model}
    rows = [(label("evals.fact", name), value) for name, value in lines.items()]
    terminal.show(facts | result | {"ledger": ledger}, terminal.table(rows), *_verdict(result), json=json)
    raise typer.Exit(0 if result["ok"] else 1)


def _fitness(ledger: dict[str, Any]) -> str:
    if ledger["fit"]:
        return say("ledger.store_is_fit", store=ledger["store"])
    return say("ledger.store_is_unfit", store=ledger["store"], reasons=joined(ledger["shortcomings"], SEMICOLON))


def _verdict(result: dict[str, Any]) -> list[str]:
    if not result["ok"]:
        return [say("evals.request_failed", error=result["error"]), result["cure"]]
    if result["fixed"]:
        return [say("evals.fixed_reply", reply=result["reply"])]
    reply, sent, written = result["reply"] or say("evals.no_text"), result["input_tokens"], result["output_tokens"]
    lines: list[str] = [say("evals.real_reply", reply=reply, seconds=result["seconds"], sent=sent, written=written)]
    if not result["called_a_tool"]:
        lines.append(say("evals.no_tool_call"))
    return lines
