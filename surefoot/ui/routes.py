"""The routes that need a token. Each acts for the user whose token it is."""

from pathlib import Path
from typing import Annotated, Any

from ag_ui.core import RunAgentInput
from fastapi import APIRouter, Depends, Request, Response
from fastapi.responses import FileResponse, StreamingResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel, Field, StrictBool

from surefoot.errors import InputError
from surefoot.graphs.undoing import last_changes, still_to_undo
from surefoot.messages import in_both, phrase_of, say
from surefoot.rules.wording import rules_of
from surefoot.runs import storage
from surefoot.runs.scoring import keep_score
from surefoot.server.filtering import refusal
from surefoot.session import is_unfinished
from surefoot.stores.effects import unknown_calls
from surefoot.stores.experience.matching import MAX_DOCUMENT_BYTES, Documents
from surefoot.stores.facts import Facts
from surefoot.teaching.page import run_data
from surefoot.teaching.picture import page_svg
from surefoot.teaching.views import edges_of
from surefoot.text.files import read_text
from surefoot.ui.inputs import work_for
from surefoot.ui.live import LiveRun
from surefoot.ui.service import NotFoundError, Service
from surefoot.ui.transcript import exchanges, pause_shown, plain

# The door has checked the token already. This only tells the OpenAPI page to ask for one.
router = APIRouter(dependencies=[Depends(HTTPBearer(auto_error=False))])
THREAD = "/threads/{thread_id:path}"


async def _service(request: Request) -> Any:
    return request.app.state.service


async def _user(request: Request) -> Any:
    return request.state.user


Served = Annotated[Service, Depends(_service)]
User = Annotated[str, Depends(_user)]


class Settlement(BaseModel):
    call_id: str
    done: StrictBool = Field(description="Whether the call took effect.")


class Undoing(BaseModel):
    run: str = Field(description="The exchange's `undo`. It is an error if a later run has changed something since.")


class Steering(BaseModel):
    text: str


class Score(BaseModel):
    score: float = Field(ge=0, le=1)
    family: str = Field(description="The kind of task, such as refunds.")


@router.post("/agent", response_class=StreamingResponse)
def run_agent(request: Request, given: RunAgentInput, service: Served, user: User) -> Response:
    """Run the agent by the AG-UI protocol. The last event's `result` is the report."""
    session = service.session(user, given.thread_id)
    work = work_for(given, session)
    run = service.live(user, given.thread_id) if work is None else None
    run = run or service.start(session, work or session.go_on, given.thread_id, given.run_id)
    if run is None:
        return refusal(request, 429, say("server.too_many_runs"), {"Retry-After": "5"})
    return _stream(run)


@router.get("/about")
def about(service: Served, user: User) -> dict[str, Any]:
    """The model, the tools, the rules and the graph."""
    parts, options = service.agent.graph.parts, service.agent.options
    return {
        "user": service.user_id(user),
        "model": None if parts.main.offline else parts.main.name,
        "tools": list(parts.toolbox.allowed),
        "rules": [*map(in_both, rules_of(parts))],
        "saves": options is None or options.save,
        "graph": page_svg(edges_of(service.agent.graph)),
    }


@router.get("/threads")
def list_threads(service: Served, user: User) -> list[dict[str, Any]]:
    return service.threads(user)


@router.get(f"{THREAD}/events", response_class=StreamingResponse)
def follow(thread_id: str, service: Served, user: User) -> Response:
    """The events of the run that is under way, from its start. 204 if none is."""
    run = service.live(user, thread_id)
    return _stream(run) if run else Response(status_code=204)


@router.post(f"{THREAD}/stop", status_code=204)
def stop(thread_id: str, service: Served, user: User) -> None:
    """Cancel the run that is under way. It still ends with a report."""
    run = service.live(user, thread_id)
    if run:
        run.cancel.set()


@router.post(f"{THREAD}/steer")
def steer_run(thread_id: str, steering: Steering, service: Served, user: User) -> dict[str, bool]:
    """Send a message to the run that is under way. Unless it is `in_time`, nothing is kept: ask it as a question."""
    return {"in_time": service.session(user, thread_id).steer(steering.text)}


@router.post(f"{THREAD}/settle", status_code=204)
def settle_call(thread_id: str, settlement: Settlement, service: Served, user: User) -> None:
    """Say whether a call whose outcome is unknown took effect."""
    service.snapshot(user, thread_id)
    key = service.key(user, thread_id)
    storage.settle_call(
        service.agent.ledgers(), key, settlement.call_id, done=settlement.done, by=service.name_of(user)
    )


@router.post(f"{THREAD}/undo")
def undo_run(thread_id: str, undoing: Undoing, service: Served, user: User) -> Any:
    """Reverse the last run that changed something. Gives its effects, as they stand afterwards."""
    service.snapshot(user, thread_id)
    return plain(service.session(user, thread_id).undo(undoing.run))


@router.post(f"{THREAD}/score", status_code=204)
def score_thread(thread_id: str, given: Score, service: Served, user: User) -> None:
    """Score the conversation, for `surefoot runs export`."""
    messages, key = service.snapshot(user, thread_id).values["messages"], service.key(user, thread_id)
    keep_score(service.agent.runs, service.user_id(user), key, messages[-1].id, given.score, given.family)


@router.get(THREAD)
def read_thread(thread_id: str, service: Served, user: User) -> Any:
    """Its questions and answers, what waits for a person, and the calls whose outcome is unknown."""
    is_running = service.live(user, thread_id) is not None
    snapshot = service.snapshot(user, thread_id)
    ledger = service.session(user, thread_id).ledger()
    may_change = service.agent.graph.parts.may_change_things()
    undoable = [] if is_running else still_to_undo(last_changes(ledger), service.agent.graph)
    thread = {
        "id": thread_id,
        "running": is_running,
        "unfinished": not is_running and is_unfinished(snapshot),
        "exchanges": exchanges(snapshot, service.runs(user), ledger, undoable, may_change=may_change),
        "pauses": [] if is_running else [*map(pause_shown, snapshot.interrupts)],
        "unknown": [] if is_running else unknown_calls(service.agent.ledgers(), service.key(user, thread_id)),
    }
    return plain(thread)


@router.delete(THREAD, status_code=204)
def delete_thread(thread_id: str, service: Served, user: User) -> None:
    """Delete it, and its saved runs."""
    service.snapshot(user, thread_id)
    key, runs = service.key(user, thread_id), service.runs(user)
    storage.delete_thread(service.checkpointer, key)
    if service.agent.graph.ledger:
        service.agent.graph.ledger.delete_thread(key)
    for entry in runs.of_thread(key):
        runs.delete(entry["id"])


@router.get("/runs/{run_id}")
def read_run(run_id: str, service: Served, user: User) -> Any:
    """Each step, with what the model was sent and what it replied."""
    try:
        return plain(run_data(service.runs(user).get(run_id)))
    except InputError as error:
        raise NotFoundError(phrase_of(error)) from None


@router.get("/runs/{run_id}/files/{number}", response_class=FileResponse)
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


def _stream(run: LiveRun) -> StreamingResponse:
    return StreamingResponse(run.events(), media_type="text/event-stream", headers={"X-Accel-Buffering": "no"})
