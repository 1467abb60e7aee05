"""Turn an AG-UI request into the graph's input. The server's own record of a thread counts, not the client's."""

import hashlib
from collections.abc import Mapping, Sequence
from typing import Any

from ag_ui.core import RunAgentInput
from langchain_core.messages import AIMessage, BaseMessage, HumanMessage
from langgraph.types import Command, Interrupt, StateSnapshot

from surefoot.errors import InputError
from surefoot.text.strings import checked_question, well_formed
from surefoot.types.approvals import actions_in, answer_with

_DIGEST_MARK = "~said~"


def input_of(request: RunAgentInput, snapshot: StateSnapshot) -> Any:
    """Answers to pauses, or a new question. None if there is neither, as when a request is sent twice."""
    if request.resume:
        return Command(resume=_answers(request, snapshot.interrupts))
    stored: list[BaseMessage] = snapshot.values.get("messages", [])
    said = [each for each in request.messages if each.role in ("user", "assistant") and each.content is not None]
    if not said or said[-1].role != "user":
        if not stored:
            raise InputError("There is no question. End the messages with one of the user's.")
        return None
    text = checked_question(_text(said[-1]))
    question = HumanMessage(text, id=_stored_id(well_formed(said[-1].id), text))
    if any(each.id == question.id or (clients_id(each), each.text) == (said[-1].id, text) for each in stored):
        return None
    if stored:
        return {"messages": [question]}
    # A new thread takes the words of the client's history. Its calls, results and system messages are not believed.
    earlier = [(HumanMessage if each.role == "user" else AIMessage)(_text(each)) for each in said[:-1] if each.content]
    return {"messages": [*earlier, question]}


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
        raise InputError("Only text can be sent. Put files in the documents folder.")
    return well_formed("\n".join(part.text for part in message.content))


def _answers(request: RunAgentInput, pauses: Sequence[Interrupt]) -> dict[str, Any]:
    """They go by id, so none can land on a later pause that nobody has seen."""
    waiting = {pause.id: pause.value for pause in pauses}
    answers = {}
    for entry in request.resume or ():
        if entry.interrupt_id not in waiting:
            raise InputError("That question is not waiting any more. Open the thread again to see where it stands.")
        payload = False if entry.status == "cancelled" else entry.payload
        answers[entry.interrupt_id] = _answer(payload, waiting[entry.interrupt_id])
    return answers


def _answer(payload: Any, pause: Any) -> Any:
    """AG-UI's usual `{"approved": ...}`, or whatever `Command(resume=...)` takes."""
    actions = actions_in(pause)
    if payload is None:
        raise InputError('An answer needs a payload, such as {"approved": true}.')
    if isinstance(payload, bool) and actions:
        payload = {"approved": payload}
    if not actions or not isinstance(payload, Mapping):
        return payload
    if isinstance(payload.get("decisions"), list) and payload["decisions"]:
        return answer_with(pause, payload["decisions"])
    if not isinstance(payload.get("approved"), bool):
        return payload
    decision: dict[str, Any] = {"type": "approve" if payload["approved"] else "reject"}
    if not payload["approved"] and payload.get("reason"):
        decision["message"] = payload["reason"]
    if payload["approved"] and "editedArgs" in payload:
        if len(actions) > 1:
            raise InputError('editedArgs changes one call, but several wait. Send {"decisions": [...]}.')
        decision = {"type": "edit", "edited_action": {"name": actions[0]["name"], "args": payload["editedArgs"]}}
    return answer_with(pause, [decision] * len(actions))
