"""What a person is asked about calls that need a yes, and how their answer is read."""

from collections.abc import Mapping, Sequence
from typing import Any

from surefoot.messages import stored
from surefoot.models.arguments import parse_arguments
from surefoot.text.strings import one_line, well_formed
from surefoot.types.approvals import NO, YES
from surefoot.types.calls import Call

Decision = dict[str, Any]  # in LangChain's form, such as {"type": "reject", "message": "Too much."}

DECISIONS = ["approve", "edit", "reject", "respond"]
HOW_TO_ANSWER = (
    'The run still waits. Resume it with True, False or {"decisions": [...]}, with one decision for each call: '
    '{"type": "approve"}, {"type": "reject", "message": "..."}, {"type": "respond", "message": "..."} or '
    '{"type": "edit", "edited_action": {"name": "...", "args": {...}}}.'
)


def approval_request(calls: Sequence[Call]) -> dict[str, Any]:
    """The value of the interrupt. Two of its keys are those of LangChain's `HumanInTheLoopMiddleware`."""
    asked = [{"id": call.id, "tool": call.tool, "args": call.args, "why": str(call.why_it_asks)} for call in calls]
    return {
        "approve": asked,
        "said": [stored(call.why_it_asks) for call in calls],
        "origins": [list(call.origins) for call in calls],
        "action_requests": [{"name": one["tool"], "args": one["args"], "description": one["why"]} for one in asked],
        "review_configs": [{"action_name": call.tool, "allowed_decisions": list(DECISIONS)} for call in calls],
    }


def read_decisions(answer: object, calls: Sequence[Call]) -> list[Decision]:
    """One decision for each call. Raises `ValueError` if the answer cannot be understood."""
    answers = _one_for_each(answer, calls)
    return [_decision(each, call) for each, call in zip(answers, calls, strict=True)]


def _one_for_each(answer: object, calls: Sequence[Call]) -> list[object]:
    ids = [call.id for call in calls]
    if isinstance(answer, Mapping) and "decisions" in answer:
        answer = answer["decisions"]
    if isinstance(answer, list | tuple):
        if len(answer) != len(calls):
            raise ValueError(f"it has {len(answer)} decision(s) for {len(calls)} call(s)")
        return list(answer)
    if not isinstance(answer, Mapping) or "type" in answer:
        return [answer] * len(calls)

    # A mapping by id. Under "approved" or "approve" stands the answer for the calls that it does not name.
    others = answer.get("approved", answer.get("approve"))
    if others is None and not any(call_id in answer for call_id in ids):
        raise ValueError(f"it names none of the waiting calls, which are {', '.join(ids)}")
    return [answer.get(call_id, False if others is None else others) for call_id in ids]


def _decision(answer: object, call: Call) -> Decision:
    word = answer.strip().lower() if isinstance(answer, str) else None
    if answer is True or word in YES:
        return {"type": "approve"}
    if answer is False or word in NO:
        return {"type": "reject"}

    match answer:
        case {"type": "approve"}:
            return {"type": "approve"}
        case {"type": "reject" | "respond" as kind, "message": str(message)} if message.strip():
            return {"type": kind, "message": well_formed(message)}
        case {"type": "reject", **rest} if isinstance(rest.get("message"), str | None):
            return {"type": "reject"}
        case {"type": "edit", "edited_action": {"args": dict(args), **rest}} if isinstance(rest.get("name", ""), str):
            action = {"name": rest.get("name") or call.tool, "args": parse_arguments(args)}
            return {"type": "edit", "edited_action": action}
    raise ValueError(f"{one_line(repr(answer), 120)} is no decision")
