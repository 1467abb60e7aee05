"""Read what format 1 stored. It kept in step records, in positions and in wording what is now data of its own."""

from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import AnyMessage

from surefoot.types.calls import Stored
from surefoot.types.report import StepRecord


def upgrade_thread(state: Mapping[str, Any]) -> dict[str, Any]:
    """The changes that let a run of format 1 go on. For any other state there are none."""
    old = state.get("run")
    if not old or old["format"] != 1:
        return {}
    messages, records = state["messages"], state["step_records"]
    own = messages[old["start"] :]
    replies = [message for message in own if message.type == "ai"]
    usages = [record["usage"] for record in records if record["node"] == "plan" and "usage" in record]
    verdicts = [record for record in records if record["node"] == "guard"]

    run = {name: value for name, value in old.items() if name not in ("start", "window", "mends")}
    run |= {
        "format": 2,
        "upgraded": True,
        "question": next((message.id for message in messages[old["question"] :]), None),
        "reply": replies[-1].id if replies else None,
        "judged": (records[-1]["node"], records[-1]["edge"]) != ("plan", "guard"),
        "last_input_tokens": usages[-1]["input_tokens"] if usages else 0,
        "sent_back": ["fits_format", "cites_real_passages"] if old["mends"] else [],
    }
    correction = None
    if verdicts and "note" in verdicts[-1] and run["judged"]:
        correction = {"rejected": verdicts[-1]["rejected"], "note": verdicts[-1]["note"]}

    places = _places(replies, old["turns"])
    return {
        "run": run,
        "clock": max(record["clock"] for record in records),
        "recalled": {name: records[0][name] for name in ("facts", "passages", "experience") if name in records[0]},
        "correction": correction,
        "open_calls": {key: places.get(key, {}) | upgraded_call(call) for key, call in state["open_calls"].items()},
        "closed_calls": _closed_calls(own, places),
    }


def upgraded_call(call: Stored) -> Stored:
    """An open call in the current format."""
    call = dict(call)
    if "why" in call:
        call["reasons"] = [call.pop("why")]
    if isinstance(call.get("result"), dict):
        result = call["result"]
        call |= {"outcome": result["kind"], "result": result["text"], "artifact": result.get("artifact")}
    return call


def _places(replies: Sequence[Any], turns: int) -> dict[str, Stored]:
    """By each call's id: its arguments, its turn and its position in that turn."""
    places = {}
    for turn, reply in enumerate(replies, turns - len(replies) + 1):
        for position, call in enumerate(reply.tool_calls):
            places[call["id"]] = {"args": call["args"], "turn": turn, "position": position}
    return places


def _closed_calls(messages: Sequence[AnyMessage], places: dict[str, Stored]) -> list[Stored]:
    calls = []
    for message in messages:
        about = message.response_metadata.get("call")
        if message.type == "tool" and about and message.tool_call_id in places:
            call = {"id": message.tool_call_id, "stage": "back", **places[message.tool_call_id]}
            call |= {name: about[name] for name in ("tool", "outcome", "attempts", "earlier") if name in about}
            call["result"] = message.text[: about["length"]]
            if about.get("held"):
                call["cause"] = "repeated_action"
            calls.append(call)
    return calls


def upgrade_records(records: list[StepRecord], messages: Sequence[AnyMessage]) -> None:
    """Add to a saved run's records what format 1 left out. A run that went on after an upgrade has both kinds."""
    ran = {record["call"] for record in records if "call" in record}
    for position, record in enumerate(records):
        if record["node"] == "plan" and "kind" in record and "error" not in record:
            record["error"] = record["why"].partition(": ")[2]
        elif record["node"] == "plan" and "usage" in record and "reply" not in record and "seen" in record:
            record["reply"] = next((message.id or "" for message in messages[record["seen"] :]), "")
        elif record["node"] == "act" and record["kind"] == "transient" and "result" not in record:
            record["result"] = record["why"].partition(" -> transient: ")[2]
        elif record["node"] == "approve" and "decisions" not in record:
            later = {each["call"] for each in records[position:] if "call" in each}
            record["decisions"] = {"approve": False} | dict.fromkeys(ran & later, True)
