"""Close a call: give the model its result as a tool message, and add it to the run's history."""

import uuid
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from surefoot.config.toolbox import Toolbox
from surefoot.messages import say
from surefoot.models.replies import legal_name
from surefoot.nodes.agent.calls.history import open_calls, unjudged_calls
from surefoot.nodes.agent.state import AgentState
from surefoot.tools.documents import PASSAGES_KEY
from surefoot.types.calls import Call

UNKNOWN = "The outcome is unknown: the call may or may not have taken effect. Do not repeat it; tell the user so."
HIDES = "hides"  # in the `response_metadata` of a result: it stands for the calls whose ids start with this
_ABOUT = ("key", "cause", "said", "earlier", "inner", "via", "undoes", "kept")


def how_to_read(call_id: str) -> str:
    """For the model, after a result that it sees only a part of."""
    return f'All of it: read_result(id="{call_id}")'


def close_call(call: Call, why: str) -> Call:
    """Give an outcome to a call that nothing more will be done for."""
    if call.stage == "back":
        return call
    if call.stage == "sent":
        return call.ended("unknown", say("calls.in_flight", when=why), attempts=call.attempts + 1)
    return call.ended("rejected", say("calls.not_run", why=why))


def closing(closed: Sequence[Call], still_open: Sequence[Call] = ()) -> dict[str, Any]:
    """The state update that closes some calls, and keeps others open."""
    changes = {call.id: None for call in closed} | {call.id: call.stored() for call in still_open}
    if not closed:
        return {"open_calls": changes}
    return {
        "open_calls": changes,
        "messages": [tool_message(call) for call in closed],
        "closed_calls": [stored for call in closed for stored in (*call.inner, call.for_the_history())],
    }


def closing_all(state: AgentState, toolbox: Toolbox, reason: str) -> dict[str, Any]:
    """The update that closes every call that is left, as the run stops for this reason."""
    calls = [*open_calls(state), *unjudged_calls(state, toolbox)]
    return closing([close_call(call, say("calls.when.stopped_for", reason=reason)) for call in calls])


def as_a_turn(call: Call, toolbox: Toolbox) -> list[BaseMessage]:
    """The messages that tell the model of a call which the conversation lacks."""
    name = toolbox.model_names.get(call.tool) or legal_name(call.tool)
    return [AIMessage("", tool_calls=[{"name": name, "args": call.args, "id": call.id}]), tool_message(call)]


def tool_message(call: Call) -> ToolMessage:
    """The result for the model. Its metadata says the same as data, for replay and the offline model."""
    outcome = call.record()["outcome"]
    about: dict[str, Any] = {"tool": call.tool, "outcome": outcome, "attempts": call.attempts}
    about["length"] = len(call.result)  # of the text before the notes
    about |= {name: call[name] for name in _ABOUT if call[name]}
    if call.original or call.decided:  # the reply may hold others
        about["args"] = call.args
    if call.original:
        about["original"] = call.original
    artifact = call.artifact
    if isinstance(artifact, dict) and PASSAGES_KEY in artifact:
        about["passages"] = artifact[PASSAGES_KEY]
        artifact = None

    notes = [f"{record['tool']} was unavailable, so its fallback was tried." for record in call.earlier]
    notes += call.notes
    if call.kept:
        notes.append(how_to_read(call.id))
    if outcome == "unknown":
        notes.append(UNKNOWN)
    text = call.result + "".join(f"\n[{note}]" for note in notes)
    return ToolMessage(
        [{"type": "text", "text": text}, *call.pictures] if call.pictures else text,
        id=str(uuid.uuid4()),
        tool_call_id=call.id,
        name=call.tool,
        status="success" if outcome == "ok" or call.cause == "respond" else "error",
        artifact=artifact,
        additional_kwargs=call.message_fields if isinstance(call.message_fields, dict) else {},
        response_metadata={"call": about},
    )
