"""What `surefoot ui` does: build the agent, listen, and say where."""

import socket
from collections.abc import Callable
from contextlib import ExitStack

import uvicorn
from langgraph.store.memory import InMemoryStore

from surefoot.assembly import agent_arguments
from surefoot.errors import InputError
from surefoot.graphs.agent import build_agent
from surefoot.options import Options
from surefoot.runs.storage import existing_store
from surefoot.stores.documents.retriever import Retriever
from surefoot.stores.opening import open_store, open_threads
from surefoot.text.secrets import protect
from surefoot.text.strings import check_name
from surefoot.ui.app import app_for
from surefoot.ui.service import Service

DEFAULT_PORT = 2027
_EVERYWHERE = ("0.0.0.0", "::")


def service_for(options: Options, resources: ExitStack, prepare: Callable[[Retriever], object]) -> Service:
    """It keeps its threads, facts and runs where the command line does."""
    check_name("A user's id", options.user)
    arguments = agent_arguments(options, resources)
    if arguments["docs"]:
        prepare(arguments["docs"])
    if not options.save:
        return Service(build_agent(**arguments, store=existing_store("facts")), InMemoryStore(), options.stored())
    agent = build_agent(**arguments, checkpointer=open_threads(), store=open_store())
    return Service(agent, open_store(name="runs"), options.stored())


def serve(service: Service, host: str, port: int | None, announce: Callable[[str], object]) -> None:
    """`announce` gets the page's link, once the port takes connections."""
    name = f"[{host}]" if ":" in host else host
    if host in _EVERYWHERE:
        name = "127.0.0.1"
    app = app_for(service, [name])
    with _listening(host, port) as listener:
        link = f"http://{name}:{listener.getsockname()[1]}/"
        announce(f"{link}#token={app.state.token}" if app.state.token else link)
        protect(app.state.token)  # from now on it is shown and stored nowhere
        config = uvicorn.Config(app, log_level="warning", timeout_graceful_shutdown=1, proxy_headers=False)
        uvicorn.Server(config).run([listener])


def _listening(host: str, port: int | None) -> socket.socket:
    """With no port given, the usual one, or else any that is free."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, DEFAULT_PORT if port is None else port), family=family, backlog=512)
    except OSError as error:
        if port is None:
            return _listening(host, 0)
        raise InputError(f"Cannot listen on {host}, port {port} ({error.strerror}). Choose another --port.") from None
