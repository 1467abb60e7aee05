"""Who may use the server: `SUREFOOT_TOKENS` is `user:token`, separated by commas."""

import hmac
from collections.abc import Mapping
from functools import cache
from typing import Any

from langgraph_sdk import Auth

from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.settings import environment
from surefoot.stores.items import DEFAULT_USER
from surefoot.text.secrets import protect

MIN_TOKEN_CHARS = 16
auth = Auth()


@cache
def users_by_token() -> dict[bytes, str]:
    """Not read on import: Aegra would take the error as a wish for no authentication."""
    return read_tokens()


def read_tokens() -> dict[bytes, str]:
    entries = [entry.rpartition(":") for entry in environment().get("SUREFOOT_TOKENS", "").split(",") if entry.strip()]
    users = {token.strip().encode(): user.strip() for user, _, token in entries}
    if not entries or len(users) < len(entries) or not all(users.values()) or min(map(len, users)) < MIN_TOKEN_CHARS:
        raise InputError(say("server.bad_tokens", least=MIN_TOKEN_CHARS))
    if DEFAULT_USER in users.values():
        raise InputError(say("server.default_user", user=DEFAULT_USER))
    for token in users:
        protect(token.decode())
    return users


def user_in(headers: Mapping[Any, Any], users: Mapping[bytes, str]) -> str | None:
    """Whose token the request bears, if anyone's. LangGraph's clients send theirs as X-Api-Key."""
    scheme, _, given = str(headers.get("authorization", "")).partition(" ")
    if scheme.lower() != "bearer":
        given = str(headers.get("x-api-key", ""))
    found = [user for token, user in users.items() if hmac.compare_digest(token, given.strip().encode())]
    return found[0] if found else None


@auth.authenticate
async def authenticate(headers: Mapping[Any, Any]) -> dict[str, Any]:
    user = user_in(headers, users_by_token())
    if user is None:
        raise Auth.exceptions.HTTPException(
            status_code=401, detail="Send the header Authorization: Bearer TOKEN, or X-Api-Key."
        )
    return {"identity": user, "is_authenticated": True}
