"""approve: pause until a person decides on the calls that need a yes."""

from collections.abc import Sequence
from typing import Annotated, Any

from langgraph.types import Command, interrupt
from pydantic import AfterValidator, ValidationError

from surefoot.config.agent import Agent
from surefoot.effects.keys import scope_of, with_key
from surefoot.messages import say, stored
from surefoot.nodes.agent.calls.closing import closing
from surefoot.nodes.agent.calls.history import open_calls
from surefoot.nodes.agent.calls.recovery import needing
from surefoot.nodes.agent.guard import route_calls
from surefoot.nodes.agent.state import AgentState
from surefoot.nodes.step import Step
from surefoot.runtime.pauses import UnclearAnswerError
from surefoot.text.strings import call_text
from surefoot.types.calls import Call
from surefoot.types.decisions import DECIDED_BY, DECISIONS, Decision, read_decisions, unclear
from surefoot.types.report import StepDetails, signature

MAX_SHOWN_CHARS = 2000


async def approve(state: AgentState, agent: Agent, step: Step) -> Command[Any]:
    """Ask about all waiting calls at once. A call that the person edits goes back to the guard."""
    asking = open_calls(state, "asking")
    await _note_the_question(asking, state, step)
    decisions = _ask_person(asking)

    # A server knows whose token it was given, and that counts over a name in the answer.
    signatures = [signature(step.options.get(DECIDED_BY) or decision.get("by")) for decision in decisions]
    signed = [call.but(decided=each) for call, each in zip(asking, signatures, strict=True)]
    calls = [_decided(call, decision) for call, decision in zip(signed, decisions, strict=True)]
    for asked, call in zip(asking, calls, strict=True):
        if call.stage == "new" and not call.unedited_key:
            call.unedited_key = with_key(asked, state, agent.toolbox, step.owner).key
    await _note_the_answer(calls, step)
    details: StepDetails = {"decisions": decisions, "decided": signatures[0]}

    edited = [call.tool for call in calls if call.stage == "new"]
    if not edited:
        return route_calls(calls, {}, state, agent, step, details)
    denied = needing(None, calls, agent)
    update = closing(denied, [call for call in calls if call not in denied]) | {"report": None}
    return step.go("guard", say("steps.edited", tools=", ".join(edited)), update, **details)


async def _note_the_question(calls: list[Call], state: AgentState, step: Step) -> None:
    """This node runs again when the answer comes, and the ledger has the question by then."""
    if step.ledger and any(call.id not in step.ledger.waiting for call in calls):
        where = step.owner.where(scope_of(state))
        asked = [{"id": call.id, "tool": call.tool, "args": call.args, **where} for call in calls]
        await step.owner.note({"type": "ask", "calls": asked}, blocking=step.wait.blocking)


async def _note_the_answer(calls: list[Call], step: Step) -> None:
    decided = [{"id": call.id, "has_a_yes": call.stage != "back", "decided": call.decided} for call in calls]
    await step.owner.note({"type": "decide", "calls": decided}, blocking=step.wait.blocking)


def _ask_person(calls: list[Call]) -> list[Decision]:
    """LangGraph checks the answer before it stores it, so after a bad one the run can be resumed again."""
    schema: Any = Annotated[Any, AfterValidator(lambda answer: read_decisions(answer, calls))]
    try:
        decisions: list[Decision] = interrupt(_approval_request(calls), response_schema=schema)
    except ValidationError as error:
        problem = error.errors()[0]["ctx"]["error"]
        raise UnclearAnswerError(unclear(problem)) from None
    return decisions


def _approval_request(calls: Sequence[Call]) -> dict[str, Any]:
    """The value of the interrupt. Two of its keys are those of LangChain's `HumanInTheLoopMiddleware`."""
    asked = [{"id": call.id, "tool": call.tool, "args": call.args, "why": str(call.why_it_asks)} for call in calls]
    return {
        "approve": asked,
        "said": [stored(call.why_it_asks) for call in calls],
        "origins": [list(call.origins) for call in calls],
        "action_requests": [{"name": one["tool"], "args": one["args"], "description": one["why"]} for one in asked],
        "review_configs": [{"action_name": call.tool, "allowed_decisions": list(DECISIONS)} for call in calls],
    }


def _decided(call: Call, decision: Decision) -> Call:
    match decision:
        case {"type": "approve"}:
            return call.but(stage="ready", approved=call.reasons)
        case {"type": "edit", "edited_action": {"name": tool, "args": args}}:
            note = (
                f"The user changed this call to {call_text(tool, args, MAX_SHOWN_CHARS)}. Do not ask for yours again."
            )
            return call.but(stage="new", tool=tool, args=args, original=None, approved=call.reasons, notes=[note])
        case {"type": "respond", "message": message}:
            return call.ended("rejected", message, cause="respond")
        case {"type": "reject", "message": reason}:
            return call.ended("rejected", say("calls.denied_because", reason=reason), cause="reject")
    return call.ended("rejected", say("calls.denied"), cause="reject")
