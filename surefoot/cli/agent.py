"""`ask`, `chat` and `resume`."""

from typing import Annotated

import typer

from surefoot.cli import terminal
from surefoot.cli.approval import Given
from surefoot.cli.flags import AGENT, By, Flags, Json, Words, group, takes
from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.text.strings import checked_question

app = group()
Thread = Annotated[str | None, typer.Option(metavar="ID", help=say("dialogue.help.keep_thread"))]


@app.command(help=say("dialogue.help.ask"))
@takes(AGENT)
def ask(
    flags: Flags,
    question: Words = None,
    thread: Thread = None,
    attach: Annotated[list[str] | None, typer.Option(metavar="FILE", help=say("attachments.help"))] = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help=say("dialogue.help.dry_run"))] = False,
    json: Json = False,
) -> None:
    text = checked_question(terminal.question_from(question))
    from surefoot.cli import dialogue

    with terminal.reserved_stdout() as resources:
        if dry_run:
            dialogue.show_dry_run(text, flags, json=json)
        else:
            raise typer.Exit(dialogue.Dialogue.start(flags, thread, resources, json=json).ask(text, attach or ()))


@app.command(help=say("dialogue.help.chat"))
@takes(AGENT)
def chat(
    flags: Flags,
    thread: Thread = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help=say("dialogue.help.dry_chat"))] = False,
    json: Annotated[bool, typer.Option("--json", help=say("dialogue.help.json_lines"))] = False,
) -> None:
    from surefoot.cli import dialogue

    with terminal.reserved_stdout() as resources:
        if dry_run:
            dialogue.show_dry_run(say("dialogue.a_chat"), flags, json=json)
        else:
            raise typer.Exit(dialogue.Dialogue.start(flags, thread, resources, json=json, chatting=True).chat())


@app.command(help=say("dialogue.help.resume"))
@takes(AGENT)
def resume(
    flags: Flags,
    thread: Annotated[str, typer.Argument(help=say("dialogue.help.thread"))],
    approve: Annotated[bool, typer.Option("--approve", help=say("dialogue.help.approve"))] = False,
    deny: Annotated[bool, typer.Option("--deny", help=say("dialogue.help.deny"))] = False,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help=say("dialogue.help.reason"))] = None,
    edit: Annotated[str | None, typer.Option(metavar="JSON", help=say("dialogue.help.edit"))] = None,
    respond: Annotated[str | None, typer.Option(metavar="TEXT", help=say("dialogue.help.respond"))] = None,
    answer: Annotated[str | None, typer.Option(metavar="TEXT", help=say("dialogue.help.answer"))] = None,
    by: By = None,
    json: Json = False,
) -> None:
    given = Given(approve, deny, reason, edit, respond, answer)
    if flags.get("save") is False:
        raise InputError(say("dialogue.resume_must_save"))
    from surefoot.cli import dialogue

    with terminal.reserved_stdout() as resources:
        raise typer.Exit(dialogue.Dialogue.reopen(flags, thread, resources, json=json, by=by).resume(given))
