"""What every side of an approval agrees on: the words for yes and no, and which calls a pause asks about."""

import json
from collections.abc import Sequence
from typing import Any

from surefoot.messages import Language, restored, say, shown
from surefoot.origins.tracing import Origin
from surefoot.text.strings import one_line, visible

YES = ("y", "yes", "approve", "approved", "是", "同意", "批准")
NO = ("n", "no", "deny", "denied", "reject", "rejected", "否", "不", "不同意", "拒绝")


def actions_in(pause: Any) -> list[dict[str, Any]]:
    """The calls that a pause asks about, whether Surefoot or LangChain's middleware asks. Else it is a question."""
    match pause:
        case {"action_requests": [{"name": _, "args": _}, *_] as actions}:
            return list(actions)
        case {"approve": [{"tool": _, "args": _, "why": _}, *_] as calls}:  # as threads of format 1 ask
            return [{"name": call["tool"], "args": call["args"], "description": call["why"]} for call in calls]
        case {"type": "tool_approval", "name": _, "args": _}:
            return [pause]
    return []


def answer_with(pause: Any, decisions: list[dict[str, Any]]) -> dict[str, Any]:
    """The decisions on those calls, in the form that the pause takes."""
    if pause.get("type") == "tool_approval":
        return decisions[0]
    return {"decisions": decisions}


def origins_in(pause: Any) -> list[list[Origin]]:
    """For each call that a pause asks about, where its values came from. Only Surefoot's own pauses say."""
    origins: list[list[Origin]] = pause.get("origins") or [[] for _ in actions_in(pause)]
    return origins


def reasons_in(pause: Any) -> list[str]:
    """For each call that a pause asks about, why it asks. Surefoot's own reasons are phrases."""
    whys = [str(action.get("description", "")) for action in actions_in(pause)]
    return list(map(restored, whys, pause.get("said") or [None] * len(whys)))


def origin_lines(origins: Sequence[Origin], language: Language = "en") -> list[str]:
    """One line for a person on each value."""
    lines = []
    for origin in origins:
        value = one_line(json.dumps(origin["value"], ensure_ascii=False, default=str), 80)
        where = shown(say(f"origins.{origin['origin']}", tool=origin.get("tool")), language)
        if "sum" in origin:
            value += f" ({origin['sum']})"
        lines.append(visible(f"  {origin['argument']}={value}: {where}"))
    return lines
