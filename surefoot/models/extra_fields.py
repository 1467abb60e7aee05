"""The fields that a Chat Completions server adds to its reply, such as a signature. It needs them back."""

from collections.abc import Mapping, Sequence
from typing import Any

KEY = "provider_fields"  # in `additional_kwargs`: a list of pieces, one for each chunk that had any
THINKING = "reasoning_content"  # LangChain has a place of its own for this field
_KNOWN = {"role", "content", "name", "tool_calls", "function_call", "refusal", "audio", "annotations", "parsed"}
_KNOWN_IN_A_CALL = {"id", "type", "function", "index"}
_WRITTEN_IN_PIECES = {"reasoning", "text", "summary"}

# The message's own fields, and under "tool_calls" those of its calls.
Piece = dict[str, Any]


def piece_of(message: Mapping[str, Any]) -> Piece:
    """What LangChain would drop from a message, or from a chunk of one."""
    piece = _unknown(message, {*_KNOWN, THINKING, "index"})
    calls = []
    for call in message.get("tool_calls") or ():
        fields = _unknown(call, _KNOWN_IN_A_CALL)
        inner = _unknown(call.get("function") or {}, {"name", "arguments", "parsed_arguments"})
        if inner:
            fields["function"] = inner
        if fields or call.get("id"):
            calls.append({"id": call.get("id"), "index": call.get("index"), **fields})
    if calls:
        piece["tool_calls"] = calls
    return piece


def _unknown(fields: Mapping[str, Any], known: set[str]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if name not in known and value not in (None, "", [], {})}


def joined(pieces: Sequence[Piece]) -> Piece:
    """One piece for the whole message. It is empty if the server added nothing."""
    whole: Piece = {}
    for piece in pieces:
        whole = _add(whole, piece)
    if not any(call.keys() - {"id", "index"} for call in whole.get("tool_calls", ())):
        whole.pop("tool_calls", None)
    return whole


def _add(old: Any, new: Any, name: str = "") -> Any:
    match old, new:
        case str(), str() if name in _WRITTEN_IN_PIECES:
            return old + new
        case dict(), dict():
            return old | {key: _add(old.get(key), value, key) for key, value in new.items()}
        case list(), list():
            items = list(old)
            for item in new:
                place = next((n for n in reversed(range(len(items))) if _continues(items[n], item)), None)
                if place is None:
                    items.append(item)
                else:
                    items[place] = _add(items[place], item)
            return items
    if new in (None, "") and old is not None:
        return old
    return new


def _continues(old: Any, new: Any) -> bool:
    """Is the new item of a list a further part of the old one?"""
    if not isinstance(old, dict) or not isinstance(new, dict) or new.get("index") is None:
        return False
    is_same_kind = (old.get("index"), old.get("type")) == (new["index"], new.get("type"))
    return is_same_kind and (not old.get("id") or new.get("id") in (None, "", old["id"]))


def names_in(pieces: Sequence[Piece]) -> set[str]:
    """The names of the added fields."""
    whole = joined(pieces)
    of_calls = {name for call in whole.pop("tool_calls", ()) for name in call}
    return {*whole, *of_calls} - _KNOWN_IN_A_CALL


def put_back(pieces: Sequence[Piece], sent: dict[str, Any]) -> None:
    """Add the fields to the message as it goes on the wire. Calls go by position, as an id may have been replaced."""
    whole = joined(pieces)
    calls = whole.pop("tool_calls", [])
    sent.update(whole)
    by_id = {call["id"]: call for call in calls}
    for sent_call, in_its_place in zip(sent.get("tool_calls", ()), calls, strict=False):
        call = by_id.get(sent_call["id"], in_its_place)
        sent_call.update(_unknown(call, _KNOWN_IN_A_CALL))
        sent_call["function"].update(call.get("function", {}))
