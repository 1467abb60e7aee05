"""Which earlier messages the model sees. The stored history stays whole."""

from collections.abc import Sequence

from langchain_core.messages import AnyMessage

from surefoot.models.client import message_tokens
from surefoot.nodes.agent.state import AgentState, Summary, leading_system, position_of, summary_of

MAX_MESSAGES = 200  # however short they are: each costs time in every request


def visible_messages(state: AgentState, question: int, budget: int) -> list[AnyMessage]:
    """The system messages that open the thread, the window of history, and this run's own messages."""
    messages = state["messages"]
    start = window_start(messages, question, budget, first_unsummarised(messages, summary_of(state)))
    return [*leading_system(messages), *messages[start:]]


def first_unsummarised(messages: Sequence[AnyMessage], summary: Summary | None) -> int:
    """The position of the oldest message that the window could hold."""
    last = position_of(messages, summary["last"]) if summary else None
    if last is None:
        return len(leading_system(messages))
    return last + 1


def window_start(messages: Sequence[AnyMessage], question: int, budget: int, floor: int, share: float = 1) -> int:
    """The oldest position from which whole exchanges fit a `share` of the budget. No call is parted from its result.

    The newest exchange is always in, because a follow-up needs it. If it is too large, it is cut when it is sent.
    """
    start, tokens = question, 0
    for position in reversed(range(floor, question)):
        tokens += max(message_tokens(messages[position]), budget // MAX_MESSAGES)
        if tokens > budget * share and start < question:
            break
        if messages[position].type == "human" or position == floor:
            start = position
    return start
