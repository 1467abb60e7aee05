"""Turn an AG-UI request into work for a session. The server's own record of a thread counts, not the client's."""

import hashlib
from functools import partial
from typing import Any

from ag_ui.core import ResumeEntry, RunAgentInput
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage

from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.session import Session, Work
from surefoot.text.strings import checked_question, well_formed

_DIGEST_MARK = "~said~"


def work_for(request: RunAgentInput, session: Session) -> Work | None:
    """To answer pauses, or a new question. None if there is neither, as when a request is sent twice.

    A request that cannot be taken is refused here, while the response can still have a status that says so.
    """
    if request.resume:
        answers = {entry.interrupt_id: _answer(entry) for entry in request.resume}
        session.still_waiting(answers)
        return partial(session.decide, answers)
    stored: list[BaseMessage] = session.snapshot().values.get("messages", [])
    said = [each for each in request.messages if each.role in ("user", "assistant") and each.content is not None]
    if not said or said[-1].role != "user":
        if not stored:
            raise InputError(say("server.no_question"))
        return None
    text = checked_question(_text(said[-1]))
    message_id = _stored_id(well_formed(said[-1].id), text)
    if any(each.id == message_id or (clients_id(each), each.text) == (said[-1].id, text) for each in stored):
        return None
    # A new thread takes the words of the client's history. Its calls, results and system messages are not believed.
    history = [] if stored else [each for each in said[:-1] if each.content]
    earlier = [(HumanMessage if each.role == "user" else AIMessage)(_text(each)) for each in history]
    return partial(session.ask, text, message_id=message_id, earlier=earlier)


def _answer(entry: ResumeEntry) -> object:
    if entry.status == "cancelled":
        return False
    if entry.payload is None:
        raise InputError(say("server.no_payload"))
    return entry.payload


def _stored_id(given: str, text: str) -> str:
    """A hook may change a message's words, and some clients use one id for all. So this holds a digest of the words."""
    return f"{given}{_DIGEST_MARK}{hashlib.sha256(text.encode()).hexdigest()[:16]}"


def clients_id(message: BaseMessage) -> str:
    """The id by which a client knows a message."""
    return str(message.id).partition(_DIGEST_MARK)[0]


def _text(message: Any) -> str:
    if isinstance(message.content, str):
        return well_formed(message.content)
    if any(part.type != "text" for part in message.content):
        raise InputError(say("server.only_text"))
    return well_formed("\n".join(part.text for part in message.content))
