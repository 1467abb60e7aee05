"""What every side of an approval agrees on: the words for yes and no, and which calls a pause asks about."""

from typing import Any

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
