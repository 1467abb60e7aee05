"""What a person is asked about calls that need a yes."""

from collections.abc import Sequence
from typing import Any

from surefoot.messages import stored
from surefoot.types.calls import Call
from surefoot.types.decisions import DECISIONS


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
