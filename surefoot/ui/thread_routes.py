"""The routes for a user's threads."""

import asyncio
from typing import Any

from fastapi import Request, Response
from pydantic import BaseModel, Field, StrictBool

from surefoot.attachments.keeping import Attachment, fetch, picture_type
from surefoot.errors import InputError
from surefoot.graphs.undoing import last_changes, still_to_undo
from surefoot.messages import phrase_of
from surefoot.runs import storage
from surefoot.runs.scoring import keep_score, score_of
from surefoot.session import is_unfinished
from surefoot.stores.effects import unknown_calls
from surefoot.stores.facts import Facts
from surefoot.ui import titles
from surefoot.ui.common import A_FILE, EVENTS, EventStream, Served, User, new_router
from surefoot.ui.service import NotFoundError
from surefoot.ui.transcript import exchanges, pause_shown, plain

router = new_router()
THREAD = "/threads/{thread_id:path}"
_BYTES = {"content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}}


class Settlement(BaseModel):
    call_id: str
    done: StrictBool = Field(description="Whether the call took effect.")


class Undoing(BaseModel):
    run: str = Field(description="The exchange's `undo`. It is an error if a later run has changed something since.")


class Steering(BaseModel):
    text: str


class Score(BaseModel):
    score: float = Field(
        ge=0,
        le=1,
        description="From 0 to 1. True counts as 1 and false as 0, and a number may come as text.",
        json_schema_extra={"type": ["number", "boolean", "string"]},
    )
    family: str | None = Field(None, description="The kind of task, such as refunds. `distill --group` can find it.")


class Title(BaseModel):
    title: str


@router.get("/threads")
def list_threads(service: Served, user: User, q: str = "") -> Any:
    """With `q`, only those whose name, questions and answers hold all its words."""
    return plain(service.threads(user, q))


@router.get(
    f"{THREAD}/events", response_class=EventStream, responses=EVENTS | {204: {"description": "No run is under way."}}
)
def follow(thread_id: str, service: Served, user: User) -> Response:
    """The events of the run that is under way, from its start. 204 if none is."""
    run = service.live(user, thread_id)
    return EventStream(run.events()) if run else Response(status_code=204)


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


@router.post(f"{THREAD}/title", status_code=204)
def rename_thread(thread_id: str, given: Title, service: Served, user: User) -> None:
    """With an empty title, it goes by its first question again."""
    service.snapshot(user, thread_id)
    titles.rename(service.agent.runs, service.user_id(user), service.key(user, thread_id), given.title)


@router.post(f"{THREAD}/attachments", openapi_extra={"requestBody": {"required": True, **_BYTES}})
async def upload(request: Request, thread_id: str, name: str, service: Served, user: User) -> Attachment:
    """Store a file. A message brings it with a part whose source is the URL `attachment:ID`."""
    return await asyncio.to_thread(service.session(user, thread_id).attach, name, await request.body())


@router.get(f"{THREAD}/attachments/{{attachment_id}}", response_class=Response, responses=A_FILE)
def read_attachment(thread_id: str, attachment_id: str, service: Served, user: User) -> Response:
    try:
        _, data = fetch(service.agent.ledgers(), service.key(user, thread_id), attachment_id)
    except InputError as error:
        raise NotFoundError(phrase_of(error)) from None
    return Response(data, media_type=picture_type(data) or "application/octet-stream")


@router.get(THREAD)
def read_thread(thread_id: str, service: Served, user: User) -> Any:
    """Its questions and answers, what waits for a person, and the calls whose outcome is unknown."""
    is_running = service.live(user, thread_id) is not None
    snapshot = service.snapshot(user, thread_id)
    ledger = service.session(user, thread_id).ledger()
    may_change = service.agent.graph.parts.may_change_things()
    undoable = [] if is_running else still_to_undo(last_changes(ledger), service.agent.graph)
    graph, key = service.agent.graph, service.key(user, thread_id)
    facts = Facts(graph.store, service.user_id(user)) if graph.store else None
    thread = {
        "score": score_of(service.agent.runs, service.user_id(user), key),
        "id": thread_id,
        "running": is_running,
        "unfinished": not is_running and is_unfinished(snapshot),
        "exchanges": exchanges(snapshot, service.runs(user), ledger, undoable, may_change=may_change),
        "pauses": [] if is_running else [pause_shown(each, graph.parts.toolbox, facts) for each in snapshot.interrupts],
        "unknown": [] if is_running else unknown_calls(service.agent.ledgers(), key),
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
    titles.rename(service.agent.runs, service.user_id(user), key, "")
    service.agent.by_thread.forget(key)
    for entry in runs.of_thread(key):
        runs.delete(entry["id"])
