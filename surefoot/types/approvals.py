"""Read a pause: which calls it asks about, why, and where their values came from."""

import json
from collections.abc import Sequence
from typing import Any

from surefoot.messages import Phrase, restored, say
from surefoot.origins.tracing import Origin
from surefoot.text.strings import one_line, visible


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


def origins_in(pause: Any) -> list[list[Origin]]:
    """For each call that a pause asks about, where its values came from. Only Surefoot's own pauses say."""
    origins: list[list[Origin]] = pause.get("origins") or [[] for _ in actions_in(pause)]
    return origins


def reasons_in(pause: Any) -> list[str]:
    """For each call that a pause asks about, why it asks. Surefoot's own reasons are phrases."""
    whys = [str(action.get("description", "")) for action in actions_in(pause)]
    return list(map(restored, whys, pause.get("said") or [None] * len(whys)))


def origin_lines(origins: Sequence[Origin]) -> list[Phrase]:
    """One line for a person on each value."""
    lines = []
    for origin in origins:
        value = one_line(json.dumps(origin["value"], ensure_ascii=False, default=str), 80)
        if "sum" in origin:
            value += f" ({origin['sum']})"
        where = say(f"origins.{origin['origin']}", tool=visible(origin.get("tool", "")))
        lines.append(say("marks.about", subject=visible(f"  {origin['argument']}={value}"), text=where))
    return lines
