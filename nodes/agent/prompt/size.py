"""How large a request is, and how large it may be."""

from collections.abc import Sequence

from langchain_core.messages import BaseMessage

from surefoot.models.client import Model
from surefoot.nodes.agent.state import Run
from surefoot.types.limits import Limits

MARGIN = 1.1  # as the tokens are estimated
TOKENS_FOR_IDS = 25  # of a call and its result, with the markup around them
MAX_SCALE = 4


def most_tokens(model: Model, limits: Limits, run: Run) -> int | None:
    """The most that the run's next request may hold. None if nothing says so."""
    return run.get("most_tokens") or limits.context_for(model.context_tokens)


def likely_tokens(request: Sequence[BaseMessage], model: Model, run: Run) -> int:
    """A cautious estimate."""
    return round(_estimate(request, model) * run.get("scale", 1) * MARGIN)


def scale_after(request: Sequence[BaseMessage], model: Model, counted: int) -> float:
    """By how much the provider's count exceeds our estimate. Digits and code can take twice the tokens of prose."""
    return round(min(max(counted / max(_estimate(request, model), 1), 1), MAX_SCALE), 2)


def _estimate(request: Sequence[BaseMessage], model: Model) -> int:
    if model.offline:
        return 0
    return model.input_tokens(request) + TOKENS_FOR_IDS * sum(message.type == "tool" for message in request)
