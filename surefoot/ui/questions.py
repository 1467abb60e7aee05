"""Turn a client's message into a question, and find its place in the thread.

It may follow the last exchange, be one that was sent before, or ask again in the place of an earlier one.
"""

import base64
import hashlib
import mimetypes
import uuid
from collections.abc import Sequence
from typing import Any

from ag_ui.core import RunAgentInput
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, RemoveMessage

from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.models.pictures import SHOWN
from surefoot.nodes.agent.calls.handoffs import STEERED
from surefoot.session import AGAIN, Session
from surefoot.text.strings import checked_question, well_formed

UPLOADED = "attachment:"  # a part's URL, before the id that the upload gave
_DIGEST_MARK = "~said~"
_SENT_AS = "sent_as"  # in the `response_metadata` of a question: the client's ids of the message and of the run


def clients_id(message: BaseMessage) -> str:
    """The id by which a client knows a message."""
    return str(message.id).partition(_DIGEST_MARK)[0]


def starts_an_exchange(message: BaseMessage) -> bool:
    return message.type == "human" and STEERED not in message.response_metadata


def sent_before(request: RunAgentInput, said: Any, stored: Sequence[BaseMessage]) -> BaseMessage | None:
    """The stored question that is this message. One that came with this very request is preferred."""
    own_id = _stored_id(said)
    same = [
        each
        for each in stored
        if own_id in (each.id, each.response_metadata.get(_SENT_AS, [None])[0])
        or (each.type == "human" and (clients_id(each), each.text, str) == (said.id, said.content, type(each.content)))
    ]
    return next((each for each in same if came_with(request, each)), same[-1] if same else None)


def came_with(request: RunAgentInput, question: BaseMessage) -> bool:
    return bool(question.response_metadata.get(_SENT_AS, [None])[-1] == request.run_id)


def replaced_by(request: RunAgentInput, stored: Sequence[BaseMessage], twin: BaseMessage | None) -> list[BaseMessage]:
    """The messages that the client has cut off, in order to edit a question or to ask it again."""
    questions = [position for position, each in enumerate(stored) if starts_an_exchange(each)]
    named = request.forwarded_props.get("replaces") if isinstance(request.forwarded_props, dict) else None
    if named:
        starts = [position for position in questions if clients_id(stored[position]) == named]
        if not starts:
            raise InputError(say("server.no_such_question"))
        return list(stored[starts[-1] :])

    earlier = [each.id for each in request.messages if each.role == "user"][:-1]
    if not earlier:  # many clients send no history. So that says nothing, unless this is the first question again
        return list(stored[questions[0] :]) if questions and twin is stored[questions[0]] else []
    if earlier[-1] == request.messages[-1].id:  # it uses one id for all
        return []
    kept = [position for position, each in enumerate(stored) if clients_id(each) == earlier[-1]]
    starts = [position for position in questions if kept and position > kept[-1]]
    return list(stored[starts[0] :]) if starts else []


def question_for(request: RunAgentInput, said: Any, session: Session) -> HumanMessage:
    parts = [] if isinstance(said.content, str) else [part for part in said.content if part.type != "text"]
    text = checked_question(_text(said))
    message = HumanMessage(text, id=_stored_id(said), response_metadata={_SENT_AS: [_stored_id(said), request.run_id]})
    return session.with_attachments(message, [_attached(part, session) for part in parts])


def in_the_place_of(replaced: Sequence[BaseMessage], question: HumanMessage, session: Session) -> list[BaseMessage]:
    """The input that starts a new branch. An exchange that has changed something stays, and is not done again."""
    starts = [position for position, each in enumerate(replaced) if starts_an_exchange(each)]
    ledger = session.ledger()
    changes = [each.id for each in replaced if each.type == "human" and ledger.tries_of([each.id])]
    changes += [name for each in replaced for name in each.response_metadata.get(AGAIN, ())]
    last_change = max((position for position in starts if replaced[position].id in changes), default=-1)
    first_to_go = next((position for position in starts if position > last_change), len(replaced))
    if session.unfinished_run():  # its open calls are closed when the next run starts
        first_to_go = len(replaced)

    question.id = f"{clients_id(question)}{_DIGEST_MARK}{uuid.uuid4().hex[:16]}"
    question.response_metadata[AGAIN] = list(dict.fromkeys(changes))
    return [*(RemoveMessage(str(each.id)) for each in replaced[first_to_go:]), question]


def with_its_own_id(new: list[BaseMessage], stored: Sequence[BaseMessage]) -> list[BaseMessage]:
    """A client would take two questions of one id for one. The last of `new` is the question."""
    gone = {each.id for each in new if each.type == "remove"}
    if any(clients_id(each) == clients_id(new[-1]) and each.id not in gone for each in stored):
        new[-1].id = uuid.uuid4().hex
    return new


def earlier_words(said: Sequence[Any]) -> list[BaseMessage]:
    """A new thread takes the words of the client's history. Its calls, results and system messages are not believed."""
    kinds = {"user": HumanMessage, "assistant": AIMessage}
    return [kinds[each.role](_text(each), id=f"{_stored_id(each)}-{n}") for n, each in enumerate(said) if each.content]


def _stored_id(said: Any) -> str:
    """A hook may change a message's words, and some clients use one id for all. So this holds a digest of the words."""
    parts = [] if isinstance(said.content, str) else [part.source.value for part in said.content if part.type != "text"]
    whole = well_formed("".join([_text(said).strip(), *parts]))
    return f"{well_formed(said.id)}{_DIGEST_MARK}{hashlib.sha256(whole.encode()).hexdigest()[:16]}"


def _text(said: Any) -> str:
    if isinstance(said.content, str):
        return well_formed(said.content)
    text = "\n".join(part.text for part in said.content if part.type == "text")
    has_a_picture = any(part.type == "image" for part in said.content)
    return well_formed(text) if text.strip() or not has_a_picture else SHOWN


def _attached(part: Any, session: Session) -> str:
    """The attachment's id. The server fetches no URL."""
    source = part.source
    if source.type == "url" and source.value.startswith(UPLOADED):
        return str(source.value.removeprefix(UPLOADED))
    if source.type != "data" and not source.value.startswith("data:"):
        raise InputError(say("server.no_urls"))
    try:
        data = base64.b64decode(source.value.rpartition(",")[2])
    except ValueError:
        raise InputError(say("server.not_base64")) from None
    about = part.metadata if isinstance(part.metadata, dict) else {}
    ending = mimetypes.guess_extension(getattr(source, "mime_type", None) or "") or ""
    return session.attach(str(about.get("filename") or about.get("name") or part.type + ending), data)["id"]
