"""The FastAPI app: the page, `POST /agent` for AG-UI, and plain JSON for the rest."""

import asyncio
import secrets
import sys
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, Literal

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.middleware.cors import CORSMiddleware
from fastapi.responses import FileResponse, JSONResponse
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from langgraph.checkpoint.base import BaseCheckpointSaver
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore

from surefoot import __version__, teaching
from surefoot.errors import InputError, StorageError
from surefoot.graphs.compiled import AgentGraph
from surefoot.runtime.locks import ThreadBusyError
from surefoot.server.filtering import refusal
from surefoot.server.tokens import read_tokens
from surefoot.session import StoredAgent
from surefoot.settings import environment
from surefoot.teaching.page import texts_of
from surefoot.text.secrets import protect
from surefoot.ui import routes, thread_routes
from surefoot.ui.door import Door
from surefoot.ui.service import LOCAL_USER, NotFoundError, Service

STATIC = Path(__file__).with_name("static")
_STATUS = {NotFoundError: 404, ThreadBusyError: 409, StorageError: 503, InputError: 422}


def create_app(
    agent: AgentGraph,
    *,
    runs: BaseStore | None = None,
    hosts: Collection[str] = (),
    origins: Collection[str] = (),
    on_disconnect: Literal["continue", "cancel"] | None = None,
) -> FastAPI:
    """Make the chat page and its API for your agent. Run it with uvicorn, or mount it in your own FastAPI app.

    Each request needs a bearer token: one of `SUREFOOT_TOKENS`, or else one that is made now, printed on standard
    error and kept as `app.state.token`.

    Args:
        agent: What `build_agent` gave. Without a checkpointer, its threads last as long as the process.
        runs: A store for the saved runs and the scores. By default the agent's own, or else memory.
        hosts: The names that the app is reached by, beside loopback's and those of `SUREFOOT_HOSTS`.
        origins: Other sites whose pages may call it, such as "http://localhost:3000", beside `SUREFOOT_ORIGINS`.
        on_disconnect: What a run does when its client drops. By default `SUREFOOT_ON_DISCONNECT`, else it continues.
    """
    if not isinstance(agent, AgentGraph):
        raise InputError("create_app takes what build_agent returned.")
    if isinstance(hosts, str) or isinstance(origins, str):
        raise InputError('hosts and origins must be lists, such as hosts=["chat.example.com"].')
    if not isinstance(agent.checkpointer, BaseCheckpointSaver):
        agent = agent.compiled_on(InMemorySaver()).copy({"config": agent.config, "store": agent.store})
    stored = StoredAgent(agent, runs or agent.store or InMemoryStore())
    app = app_for(Service(stored, on_disconnect=on_disconnect), hosts, origins)
    if app.state.token:
        print(f"Open Surefoot's page with this at the end of its address: #token={app.state.token}", file=sys.stderr)
        protect(app.state.token)
    return app


def app_for(service: Service, hosts: Collection[str] = (), origins: Collection[str] = ()) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        await asyncio.to_thread(service.close)

    app = FastAPIOffline(
        title="Surefoot", version=__version__, redoc_url=None, static_url="/docs/static", lifespan=lifespan
    )
    app.state.service = service
    app.state.token = None if "SUREFOOT_TOKENS" in environment() else secrets.token_urlsafe(24)
    users = {app.state.token.encode(): LOCAL_USER} if app.state.token else read_tokens()
    origins = [origin.rstrip("/") for origin in [*origins, *_listed("SUREFOOT_ORIGINS")]]
    app.add_middleware(Door, users=users, hosts=[*hosts, *_listed("SUREFOOT_HOSTS")], origins=origins)
    if origins:
        app.add_middleware(CORSMiddleware, allow_origins=origins, allow_methods=["*"], allow_headers=["*"])
    app.add_exception_handler(InputError, _explain)
    app.add_exception_handler(RequestValidationError, _explain_invalid)
    app.include_router(routes.router)
    app.include_router(thread_routes.router)
    _add_the_page(app)
    return app


def _add_the_page(app: FastAPI) -> None:
    """None of this holds anything of a user's, so none of it needs a token."""

    @app.get("/health")
    async def health() -> dict[str, str]:
        """Says that the process answers. It needs no token."""
        return {"status": "ok"}

    @app.get("/", include_in_schema=False)
    async def page() -> FileResponse:
        return FileResponse(STATIC / "index.html")

    @app.get("/static/words.json", include_in_schema=False)
    def words() -> dict[str, Any]:
        return {"texts": texts_of("page", "stepper", "origins"), "chosen": app.state.service.language}

    @app.get("/static/stepper.{ending}", include_in_schema=False)
    async def stepper(ending: str) -> FileResponse:
        return FileResponse(Path(teaching.__file__).with_name("stepper.js" if ending == "js" else "stepper.css"))

    app.mount("/static", StaticFiles(directory=STATIC))


def _listed(setting: str) -> list[str]:
    return environment().get(setting, "").replace(",", " ").split()


async def _explain(request: Request, error: Exception) -> JSONResponse:
    status = next(status for kind, status in _STATUS.items() if isinstance(error, kind))
    return refusal(request, status, error)


async def _explain_invalid(_: Request, error: Any) -> JSONResponse:
    """FastAPI's own answer repeats the request, and fails on one that JSON cannot hold."""
    problems = [f"{'.'.join(map(str, each['loc']))}: {each['msg']}" for each in error.errors()[:5]]
    return JSONResponse({"detail": ascii("; ".join(problems))[1:-1]}, 422)
