"""`ask`, `chat` and `resume`."""

from typing import Annotated

import typer

from surefoot.cli import terminal
from surefoot.cli.approval import Given
from surefoot.cli.flags import AGENT, Flags, Json, Words, group, takes
from surefoot.errors import InputError
from surefoot.text.strings import checked_question

app = group()
Thread = Annotated[
    str | None, typer.Option(metavar="ID", help="Keep the conversation under this name, or go on with it.")
]


@app.command()
@takes(AGENT)
def ask(
    flags: Flags,
    question: Words = None,
    thread: Thread = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the task, tools and limits.")] = False,
    json: Json = False,
) -> None:
    """Answer one question."""
    text = checked_question(terminal.question_from(question))
    from surefoot.cli import dialogue

    with terminal.reserved_stdout() as resources:
        if dry_run:
            dialogue.show_dry_run(text, flags, json=json)
        else:
            raise typer.Exit(dialogue.Dialogue.start(flags, thread, resources, json=json).ask(text))


@app.command()
@takes(AGENT)
def chat(
    flags: Flags,
    thread: Thread = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the tools and limits.")] = False,
    json: Annotated[bool, typer.Option("--json", help="Print each report as one line of JSON.")] = False,
) -> None:
    """Hold a conversation, a question a line. End it with `exit`."""
    from surefoot.cli import dialogue

    with terminal.reserved_stdout() as resources:
        if dry_run:
            dialogue.show_dry_run("(a chat)", flags, json=json)
        else:
            raise typer.Exit(dialogue.Dialogue.start(flags, thread, resources, json=json, chatting=True).chat())


@app.command()
@takes(AGENT)
def resume(
    flags: Flags,
    thread: Annotated[str, typer.Argument(help="The thread's name.")],
    approve: Annotated[bool, typer.Option("--approve", help="Say yes to the calls that wait.")] = False,
    deny: Annotated[bool, typer.Option("--deny", help="Say no to them.")] = False,
    reason: Annotated[str | None, typer.Option(metavar="TEXT", help="With --deny: tell the model why.")] = None,
    edit: Annotated[
        str | None, typer.Option(metavar="JSON", help="Change these arguments, and run the call if the guards allow.")
    ] = None,
    respond: Annotated[
        str | None, typer.Option(metavar="TEXT", help="Do not run the calls, and give the model this as their result.")
    ] = None,
    answer: Annotated[str | None, typer.Option(metavar="TEXT", help="Answer a tool's own question.")] = None,
    json: Json = False,
) -> None:
    """Go on after a crash or a wait for approval.

    Flags default to those of the thread's last run, --live included.
    """
    given = Given(approve, deny, reason, edit, respond, answer)
    if flags.get("save") is False:
        raise InputError("resume must record what it does, or a call could run twice. Leave out --no-save.")
    from surefoot.cli import dialogue

    with terminal.reserved_stdout() as resources:
        raise typer.Exit(dialogue.Dialogue.reopen(flags, thread, resources, json=json).resume(given))
