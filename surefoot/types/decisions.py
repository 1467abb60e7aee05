"""Read a person's answer to an approval, whether it came from Python, the command line or a page."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from surefoot.messages import Phrase, joined, say
from surefoot.text.arguments import parse_arguments
from surefoot.text.strings import check_name, one_line, well_formed
from surefoot.types.approvals import actions_in
from surefoot.types.calls import Call

Decision = dict[str, Any]  # in LangChain's form, such as {"type": "reject", "message": "Too much."}

DECIDED_BY = "__surefoot_decided_by"  # a key of `configurable`: whose token an answer has come with
DECISIONS = ["approve", "edit", "reject", "respond"]
HOW_TO_ANSWER = say("decisions.how_to_answer")
YES = ("y", "yes", "approve", "approved", "是", "同意", "批准")
NO = ("n", "no", "deny", "denied", "reject", "rejected", "否", "不", "不同意", "拒绝")


def calls_in(pause: Any) -> list[Call]:
    """The calls that a pause asks about. There are none if it is a tool's own question. An id may be empty."""
    actions = actions_in(pause)
    if not actions:
        return []
    ids = [call.get("id", "") for call in pause.get("approve", ())] or [pause.get("tool_call_id", "")] * len(actions)
    return [Call(call_id, each["name"], each["args"]) for call_id, each in zip(ids, actions, strict=True)]


def resume_value(answer: object, pause: Any) -> object:
    """An answer in the form that this pause takes. Raises `ValueError` if it cannot be understood."""
    calls = calls_in(pause)
    if not calls:
        return answer
    decisions = read_line(answer, calls) if isinstance(answer, str) else read_decisions(answer, calls)
    for decision, review in zip(decisions, pause.get("review_configs", ()), strict=False):
        allowed = review.get("allowed_decisions", DECISIONS)
        if decision["type"] not in allowed:
            raise ValueError(say("decisions.not_allowed", kind=decision["type"], allowed=joined(allowed, ", ")))
    if pause.get("type") == "tool_approval":
        return decisions[0]
    return {"decisions": decisions}


def unclear(problem: BaseException, how: str = HOW_TO_ANSWER) -> Phrase:
    """What to tell whoever gave an answer that cannot be understood. By default that is a Python program."""
    return say("decisions.unclear", problem=problem, how=how)


def read_line(line: str, calls: Sequence[Call]) -> list[Decision]:
    """What a person has typed at a prompt that offers the short forms. A program's free text is not read so."""
    return read_decisions(_typed(line, calls[0]) or line, calls)


def read_decisions(answer: object, calls: Sequence[Call]) -> list[Decision]:
    """One decision for each call. Raises `ValueError` if the answer cannot be understood.

    The answer is a list with one decision for each call, a mapping by the calls' ids, or one decision for them all.
    Any of these may come as JSON text. Under "by", the answer or a decision may name who has decided.
    """
    if isinstance(answer, str) and answer.lstrip().startswith("{"):
        answer = _json_object(answer)
    return [_who(answer) | decision for decision in _one_for_each(answer, calls)]


def _who(answer: object) -> dict[str, str]:
    if not isinstance(answer, Mapping) or answer.get("by") is None:
        return {}
    return {"by": checked_person(answer["by"])}


def checked_person(by: object) -> str:
    return check_name(say("decisions.by"), by if isinstance(by, str) else "")


def _one_for_each(answer: object, calls: Sequence[Call]) -> list[Decision]:
    if isinstance(answer, Mapping) and "decisions" in answer:
        answer = answer["decisions"]
    if isinstance(answer, list | tuple):
        if len(answer) != len(calls):
            raise ValueError(say("decisions.wrong_count", decisions=len(answer), calls=len(calls)))
        return [_decision(each, call) for each, call in zip(answer, calls, strict=True)]

    by_id: Mapping[str, object] = {}
    if isinstance(answer, Mapping) and "type" not in answer:
        by_id, answer = answer, _for_the_others(answer, calls)
    others = [call for call in calls if call.id not in by_id]
    if len(others) > 1 and _decision(answer, others[0])["type"] == "edit":
        raise ValueError(say("decisions.one_edit", calls=len(others)))
    return [_decision(by_id.get(call.id, answer), call) for call in calls]


def _for_the_others(answer: Mapping[str, Any], calls: Sequence[Call]) -> object:
    """What a mapping says of the calls that it does not name: AG-UI's `approved`, or else no."""
    approved = answer.get("approved", answer.get("approve"))
    if approved is None:
        if not any(call.id in answer for call in calls):
            raise ValueError(say("decisions.names_none", ids=", ".join(call.id or call.tool for call in calls)))
        return False
    kind = _decision(approved, calls[0])["type"]
    if kind == "approve" and "editedArgs" in answer:
        return {"type": "edit", "edited_action": {"args": answer["editedArgs"]}}
    if kind == "reject" and answer.get("reason"):
        return {"type": "reject", "message": answer["reason"]}
    return approved


def _decision(answer: object, call: Call) -> Decision:
    return _choice(answer, call) | _who(answer)


def _choice(answer: object, call: Call) -> Decision:
    if isinstance(answer, str) and answer.strip().lower() in (*YES, *NO):
        answer = answer.strip().lower() in YES
    match answer:
        case True | {"type": "approve"}:
            return {"type": "approve"}
        case False:
            return {"type": "reject"}
        case {"type": "reject" | "respond" as kind, "message": str(message)} if message.strip():
            return {"type": kind, "message": well_formed(message)}
        case {"type": "reject", **rest} if isinstance(rest.get("message"), str | None):
            return {"type": "reject"}
        case {"type": "edit", "edited_action": {"args": dict(args), **rest}} if isinstance(rest.get("name", ""), str):
            action = {"name": rest.get("name") or call.tool, "args": parse_arguments(args)}
            return {"type": "edit", "edited_action": action}
        case {"type": "respond", "message": str()}:
            raise ValueError(say("decisions.empty_response"))
    raise ValueError(say("decisions.no_decision", answer=one_line(repr(answer), 120)))


def _typed(line: str, call: Call) -> Decision | None:
    """`y`, `n REASON`, `e JSON` or `r TEXT`. A yes with more words, as in "yes, but not that account", is none."""
    word, _, rest = line.strip().partition(" ")
    word, rest = word.lower().rstrip(",，:："), rest.strip()
    if word in YES and not rest:
        return {"type": "approve"}
    if word in NO:
        return {"type": "reject", "message": rest}
    if word in ("e", "edit"):  # the arguments that the person does not name stay as they are
        return {"type": "edit", "edited_action": {"args": call.args | _json_object(rest)}}
    if word in ("r", "respond"):
        return {"type": "respond", "message": rest}
    return None


def _json_object(text: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise ValueError(say("decisions.no_object", text=one_line(repr(text), 120)))
    return value
