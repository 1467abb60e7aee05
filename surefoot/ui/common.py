"""What the routes that need a token share. Each acts for the user whose token it is."""

from collections.abc import AsyncIterator
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request
from fastapi.responses import StreamingResponse
from fastapi.security import HTTPBearer
from pydantic import BaseModel

from surefoot.ui.service import Service

A_FILE: dict[int | str, dict[str, Any]] = {200: {"content": {"*/*": {}}}}
_EVENT = {"type": "object", "properties": {"data": {"type": "string", "contentMediaType": "application/json"}}}
EVENTS: dict[int | str, dict[str, Any]] = {
    200: {"description": "Each event's data is one of AG-UI's.", "content": {"text/event-stream": {"schema": _EVENT}}}
}
_REFUSALS = {
    400: "The body is no JSON.",
    401: "The token is missing or wrong.",
    403: "The host or the origin is not allowed.",
    404: "This user has no such thing.",
    409: "A run is using the thread.",
    413: "The request is too large.",
    422: "The request cannot be taken as it is.",
    429: "Too many runs are under way.",
    503: "The database cannot be used.",
}


class Refusal(BaseModel):
    detail: str


class EventStream(StreamingResponse):
    media_type = "text/event-stream"

    def __init__(self, events: AsyncIterator[str], status_code: int = 200) -> None:
        super().__init__(events, status_code, {"X-Accel-Buffering": "no"})


async def _service(request: Request) -> Any:
    return request.app.state.service


async def _user(request: Request) -> Any:
    return request.state.user


Served = Annotated[Service, Depends(_service)]
User = Annotated[str, Depends(_user)]


async def _noting_a_change(request: Request, service: Served, user: User) -> AsyncIterator[None]:
    yield
    if request.method != "GET":
        service.note_a_change(service.user_id(user))


def new_router() -> APIRouter:
    """The door has checked the token already. `HTTPBearer` only tells the OpenAPI page to ask for one."""
    body = {"application/json": {"schema": Refusal.model_json_schema()}}
    return APIRouter(
        dependencies=[Depends(HTTPBearer(auto_error=False)), Depends(_noting_a_change, scope="function")],
        responses={status: {"description": why, "content": body} for status, why in _REFUSALS.items()},
    )
