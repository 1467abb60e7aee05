"""The routes for running the agent, and for a user's runs and facts."""

from pathlib import Path
from typing import Annotated, Any

from ag_ui.core import RunAgentInput
from fastapi import Body, Query, Request, Response
from fastapi.responses import FileResponse
from langgraph.store.memory import InMemoryStore
from pydantic import BaseModel, ConfigDict, Field

from surefoot.attachments.keeping import MAX_BYTES
from surefoot.errors import InputError
from surefoot.finding.index import open_index
from surefoot.finding.search import Search, find
from surefoot.messages import in_both, phrase_of, say
from surefoot.messages.endings import ending_of
from surefoot.rules.wording import rules_of
from surefoot.server.filtering import refusal
from surefoot.stores.experience.matching import MAX_DOCUMENT_BYTES, Documents
from surefoot.stores.facts import Facts
from surefoot.teaching.page import run_data
from surefoot.teaching.picture import page_svg
from surefoot.teaching.views import edges_of
from surefoot.text.files import read_text
from surefoot.types.report import Outcome, Status
from surefoot.ui.common import A_FILE, EVENTS, EventStream, Served, User, new_router
from surefoot.ui.inputs import noting_late_answers, work_for
from surefoot.ui.service import NotFoundError
from surefoot.ui.transcript import plain

router = new_router()
_EXAMPLE = {"threadId": "demo", "runId": "1", "messages": [{"id": "1", "role": "user", "content": "What is 6 * 7?"}]}


class Trial(BaseModel):
    tool: str
    args: dict[str, Any]


@router.post("/agent", response_class=EventStream, responses=EVENTS)
def run_agent(
    request: Request, given: Annotated[RunAgentInput, Body(examples=[_EXAMPLE])], service: Served, user: User
) -> Response:
    """Run the agent by the AG-UI protocol. The last event's `result` is the report."""
    session = service.session(user, given.thread_id)
    work = work_for(given, session)
    run = service.live(user, given.thread_id) if work is None else None
    is_own = run is None
    work = noting_late_answers(given, session, work or session.go_on)
    run = run or service.start(session, work, given.thread_id, given.run_id)
    if run is None:
        return refusal(request, 429, say("server.too_many_runs"), {"Retry-After": "5"})
    asked = given.forwarded_props.get("onDisconnect") if isinstance(given.forwarded_props, dict) else None
    return EventStream(run.events(cancels=is_own and (asked or service.on_disconnect) == "cancel"))


@router.get("/about")
def about(service: Served, user: User) -> dict[str, Any]:
    """The model, the tools, the rules and the graph."""
    parts, options = service.agent.graph.parts, service.agent.options
    return {
        "user": service.user_id(user),
        "model": None if parts.main.offline else parts.main.name,
        "tools": list(parts.toolbox.allowed),
        "rules": [*map(in_both, rules_of(parts))],
        "saves": not isinstance(service.agent.runs, InMemoryStore),
        "exports": bool(options and options.save),  # `surefoot runs export` reads where its scores are kept
        "most_bytes": MAX_BYTES,
        "graph": page_svg(edges_of(service.agent.graph)),
    }


@router.get("/changes")
async def latest_change(service: Served, user: User) -> dict[str, str]:
    """A mark that differs once any of this user's threads has changed through this server."""
    return {"mark": service.latest_change(user)}


@router.post("/check")
def check_arguments(trial: Trial, service: Served) -> dict[str, str]:
    """What the guard would find wrong with these arguments. Nothing runs."""
    tool = service.agent.graph.parts.toolbox.reachable.get(trial.tool)
    return {"problems": plain(str(tool.checker.problems(trial.args) or "")) if tool else ""}


class Filters(BaseModel):
    """As `surefoot runs list` has them."""

    model_config = ConfigDict(extra="forbid")  # a misspelt filter would find every run

    failed: bool = False
    status: Status | None = None
    stop_reason: str | None = None
    tool: str | None = None
    outcome: Outcome | None = None
    flagged: bool = False
    min_score: float | None = Field(None, ge=0, le=1)
    max_score: float | None = Field(None, ge=0, le=1)
    since: str | None = None
    until: str | None = None
    text: str | None = None
    limit: int = Field(50, ge=1, le=1000)


@router.get("/runs")
def list_runs(filters: Annotated[Filters, Query()], service: Served, user: User) -> Any:
    """This user's saved runs, the newest first."""
    search = Search(user=service.user_id(user), **filters.model_dump(exclude={"limit"}))
    with open_index(service.agent.runs) as index:
        found = find(index, search, filters.limit)
    for run in found["runs"]:
        run |= {"thread_id": service.thread_name(user, run["thread_id"]), "ending": in_both(ending_of(run))}
    return plain(found)


@router.get("/runs/{run_id}")
def read_run(run_id: str, service: Served, user: User) -> Any:
    """Each step, with what the model was sent and what it replied."""
    try:
        return plain(run_data(service.runs(user).get(run_id)))
    except InputError as error:
        raise NotFoundError(phrase_of(error)) from None


@router.get("/runs/{run_id}/files/{number}", response_class=FileResponse, responses=A_FILE)
def download(run_id: str, number: int, service: Served, user: User) -> Response:
    """A file that one of this user's runs has written, by its place in the report's `files`, from 0."""
    try:
        files = service.runs(user).get(run_id).report.get("files", [])
    except InputError as error:
        raise NotFoundError(phrase_of(error)) from None
    folder = service.agent.graph.parts.files
    path = Path(files[number]).resolve() if 0 <= number < len(files) else None
    if not (folder and path and path.is_relative_to(folder) and path.is_file()):
        raise NotFoundError(say("server.no_file"))
    return FileResponse(path, filename=path.name)


@router.get("/facts")
def list_facts(service: Served, user: User) -> Any:
    store = service.agent.graph.store
    return Facts(store, service.user_id(user)).list() if store else []


@router.delete("/facts/{fact_id:path}", status_code=204)
def delete_fact(fact_id: str, service: Served, user: User) -> None:
    store = service.agent.graph.store
    if not store or not Facts(store, service.user_id(user)).delete(fact_id):
        raise NotFoundError(say("server.no_fact", fact=fact_id))


@router.get("/experience")
def list_experience(service: Served) -> list[dict[str, str]]:
    """The documents that the agent may recall. All users share them."""
    advisor = service.agent.graph.parts.advisor
    paths = advisor.files() if isinstance(advisor, Documents) else []
    return [{"name": path.stem, "markdown": read_text(path, MAX_DOCUMENT_BYTES)} for path in paths]
