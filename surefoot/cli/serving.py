"""`ui` and `serve`."""

import threading
from contextlib import suppress
from typing import Annotated

import typer

from surefoot.cli import terminal
from surefoot.cli.flags import AGENT, VERBOSE, Flags, group, takes
from surefoot.cli.setup import options_from, refresh

app = group()


@app.command()
@takes(AGENT)
def ui(
    flags: Flags,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, metavar="N", help="Default: 2027, or any that is free.")
    ] = None,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    browser: Annotated[bool, typer.Option("--browser/--no-browser", help="Open the page.")] = True,
) -> None:
    """Chat in a browser, and watch the graph. It needs the extra `ui`."""
    import webbrowser

    from surefoot.ui import launch

    def announce(link: str) -> None:
        terminal.out(terminal.said(f"Surefoot is at {link}"))
        terminal.note("Press Ctrl-C to stop it.")
        if browser:
            threading.Thread(target=webbrowser.open, args=(link,), daemon=True).start()

    options = options_from(flags)
    with terminal.reserved_stdout() as resources, suppress(KeyboardInterrupt):
        service = launch.service_for(options, resources, lambda docs: refresh(docs, quiet=options.docs is None))
        service.language = terminal.chosen_language
        launch.serve(service, host, port, announce)


@app.command()
@takes(VERBOSE)
def serve(
    flags: Flags,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Where to listen.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535, metavar="N", help="The port.")] = 2026,
) -> None:
    """Serve the three graphs to many users.

    It needs Python 3.12, the extra `server`, SUREFOOT_DATABASE_URL and SUREFOOT_TOKENS.
    """
    from surefoot.server.serving import serve

    serve(host, port)
