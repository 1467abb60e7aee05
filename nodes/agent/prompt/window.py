"""Which earlier messages the model sees. The stored history stays whole.

A provider caches only the start of a request. So the window stands still until it is full, and then moves a long way.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from langchain_core.messages import AnyMessage

from surefoot.models.client import message_tokens
from surefoot.nodes.agent.calls.history import recalled_with
from surefoot.nodes.agent.state import Summary, leading_system, position_of
from surefoot.text.strings import estimate_tokens

MAX_MESSAGES = 200  # however short they are: each costs time in every request
PASSAGE_MARKUP_TOKENS = 40


class Window(NamedTuple):
    """Two positions in the thread."""

    start: int  # of the oldest message that is sent
    passages_from: int  # questions before this are sent without their passages


@dataclass(slots=True)
class _Exchange:
    """A question and all that follows it, with the tokens that it takes."""

    start: int
    talk: int = 0
    passages: int = 0


def window_of(messages: Sequence[AnyMessage], question: int, budget: int, summary: Summary | None) -> Window:
    """Follow the window from the thread's start, so that the same thread always gives the same window.

    Old passages go first, as they can be found again. No call is parted from its result. The newest exchange is
    always in, because a follow-up needs it; if it is too large, it is cut when it is sent.
    """
    exchanges = _exchanges(messages, question, budget)
    oldest = with_passages = talk = passages = 0
    for newest, exchange in enumerate(exchanges):
        talk += exchange.talk
        passages += exchange.passages
        if talk + passages <= budget:
            continue
        with_passages, passages = newest + 1, 0
        if talk <= budget / 2:
            continue
        while talk > budget / 3 and oldest < newest:
            talk -= exchanges[oldest].talk
            oldest += 1

    starts = [*(exchange.start for exchange in exchanges), question]
    start = min(max(starts[oldest], first_unsummarised(messages, summary)), question)
    return Window(start, max(start, starts[with_passages]))


def _exchanges(messages: Sequence[AnyMessage], question: int, budget: int) -> list[_Exchange]:
    exchanges: list[_Exchange] = []
    for position in range(len(leading_system(messages)), question):
        message = messages[position]
        if message.type == "human" or not exchanges:
            exchanges.append(_Exchange(position))
        exchanges[-1].talk += max(message_tokens(message), budget // MAX_MESSAGES)
        for passage in recalled_with(message):
            exchanges[-1].passages += PASSAGE_MARKUP_TOKENS + estimate_tokens(passage["text"])
    return exchanges


def first_unsummarised(messages: Sequence[AnyMessage], summary: Summary | None) -> int:
    """The position of the oldest message that the window could hold."""
    last = position_of(messages, summary["last"]) if summary else None
    if last is None:
        return len(leading_system(messages))
    return last + 1
