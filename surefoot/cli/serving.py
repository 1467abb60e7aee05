"""`ui` and `serve`."""

import threading
from contextlib import suppress
from typing import Annotated

import typer

from surefoot.cli import terminal
from surefoot.cli.documents import refresh
from surefoot.cli.flags import AGENT, Flags, group, options_from, takes
from surefoot.messages import say
from surefoot.options import with_settings

app = group()


@app.command(help=say("server.help.ui"))
@takes(AGENT)
def ui(
    flags: Flags,
    port: Annotated[int | None, typer.Option(min=0, max=65535, metavar="N", help=say("server.help.any_port"))] = None,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help=say("server.help.host"))] = "127.0.0.1",
    browser: Annotated[bool, typer.Option("--browser/--no-browser", help=say("server.help.browser"))] = True,
) -> None:
    import webbrowser

    from surefoot.session import open_agent
    from surefoot.ui import launch
    from surefoot.ui.service import Service

    def announce(link: str) -> None:
        terminal.out(say("server.is_at", link=link))
        terminal.note(say("server.how_to_stop"))
        if browser:
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()

    options = options_from(flags)
    with terminal.reserved_stdout() as resources, suppress(KeyboardInterrupt):
        agent = open_agent(options, resources)
        if agent.docs:
            refresh(agent.docs, quiet=options.docs is None)
        if agent.unwritable:
            terminal.warn(say("server.in_memory", why=agent.unwritable))
        launch.serve(Service(agent, terminal.chosen_language), host, port, announce)


@app.command(help=say("server.help.serve"))
@takes(AGENT)
def serve(
    flags: Flags,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help=say("server.help.host"))] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, metavar="N", help=say("server.help.port"))] = 2026,
) -> None:
    from surefoot.server.serving import serve

    values = with_settings(flags)
    if values.pop("user", None) is not None:
        terminal.warn(say("server.user_is_ignored"))
    if not options_from(values).save:
        terminal.warn(say("server.threads_are_kept"))
    serve(host, port, values)
