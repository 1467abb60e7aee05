"""`rules`."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from surefoot.cli import terminal
from surefoot.cli.flags import Json, User, group
from surefoot.cli.runs import saved_runs
from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.text.strings import call_text, one_line, visible

if TYPE_CHECKING:
    from surefoot.rules.trial import FoundCall, RuleTrial, Trial

app = group(say("help.group.rules"))


@app.command("try", help=say("help.command.rules.try"))
def try_them(
    tools: Annotated[Path, typer.Option(metavar="FILE.py", help=say("help.rules_file"))],
    runs: Annotated[list[str] | None, typer.Argument(metavar="[RUNS]...", help=say("help.runs_to_try"))] = None,
    show: Annotated[int, typer.Option(min=0, metavar="N", help=say("help.calls_to_show"))] = 5,
    user: User = "default",
    json: Json = False,
) -> None:
    from surefoot.rules.trial import try_rules
    from surefoot.tools.loading import load_tools

    with terminal.reserved_stdout():
        file = load_tools(tools, needs_tools=False)
        given = [_named(each, user) for each in runs] if runs else _all_saved(user)
        trial = try_rules(given, file.policies, file.call_guards, tools=file.tools or None)
        details = [line for rule in trial["rules"] for line in _details(rule, show)]
        terminal.show(trial, _table(trial), *details, "", *_summary(trial), json=json)


def _named(name: str, user: str) -> Any:
    """A file or a folder, or else the id of a saved run."""
    runs = saved_runs(user)
    if not Path(name).expanduser().exists():
        with suppress(InputError):
            return runs.get(name)
    return Path(name).expanduser()


def _all_saved(user: str) -> list[Any]:
    from surefoot.runs.scoring import scored_threads
    from surefoot.text.records import Record

    threads = [Record.of(each, f"surefoot threads show {each['thread_id']}") for each in scored_threads(user)]
    return [saved_runs(user), *threads]


def _table(trial: "Trial") -> str:
    rows: list[list[object]] = [[*terminal.headings(say("rules.columns"))]]
    for number, rule in enumerate(trial["rules"], 1):
        counts = [len(rule["blocked_successful"]), len(rule["caught_failed"]), rule["untested"], rule["asked"]]
        rows.append([f"{number}. {one_line(terminal.said(rule['rule']), 60)}", rule["judged"], *counts])
    return terminal.table(rows)


def _details(rule: "RuleTrial", most: int) -> list[str]:
    """The calls that it would have blocked: those of successful runs first, as they need a look."""
    lines: list[str] = [] if rule["judged"] else [say("rules.never_applied")]
    kinds = {say("rules.blocked"): set(rule["blocked_successful"]), say("rules.caught"): set(rule["caught_failed"])}
    for heading, runs in kinds.items():
        calls = [call for call in rule["calls"] if call["finding"] == "blocked" and call["run"] in runs]
        if calls and most:
            lines += [heading, *map(_link, calls[:most])]
            lines += [say("rules.more", count=len(calls) - most)] * (len(calls) > most)
    return ["", rule["rule"], *lines] if lines else []


def _link(call: "FoundCall") -> str:
    text = visible(call_text(call["tool"], call["args"], 80))
    return say("rules.link", run=call["run"], number=call["call"], call=text, why=call["why"], where=call["where"])


def _summary(trial: "Trial") -> list[str]:
    of_good = {"blocked": len(trial["blocked_successful"]), "good": trial["successful"]}
    of_bad = {"caught": len(trial["caught_failed"]), "bad": trial["failed"]}
    lines: list[str] = [say("rules.summary", runs=trial["runs"], **of_good, **of_bad)]
    return lines + [say("rules.untested", count=trial["untested"])] * bool(trial["untested"])
