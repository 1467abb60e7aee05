"""Which earlier messages the model sees. The stored history stays whole.

A provider caches only the start of a request. So the window stands still until it is full, and then moves a long way.
"""

from collections.abc import Sequence
from typing import NamedTuple

from langchain_core.messages import AnyMessage

from surefoot.models.client import message_tokens
from surefoot.nodes.agent.calls.history import recalled_with
from surefoot.nodes.agent.state import Summary, leading_system, position_of
from surefoot.runtime.memo import read_on
from surefoot.text.strings import estimate_tokens
from surefoot.types.calls import IN_CODE

MAX_MESSAGES = 200  # however short they are: each costs time in every request
PASSAGE_MARKUP_TOKENS = 40


class Window(NamedTuple):
    """Two positions in the thread."""

    start: int  # of the oldest message that is sent
    passages_from: int  # questions before this are sent without their passages


class _Exchange(NamedTuple):
    """A question and all that follows it, with the tokens that it takes."""

    start: int
    talk: int = 0
    passages: int = 0


class _Followed(NamedTuple):
    """The window, after it has been followed through so many messages."""

    length: int = 0
    exchanges: tuple[_Exchange, ...] = ()  # those in the window, but for the newest
    passages_from: int = 0
    talk: int = 0
    passages: int = 0
    newest: _Exchange | None = None  # which may yet grow


def window_of(messages: Sequence[AnyMessage], question: int, budget: int, summary: Summary | None) -> Window:
    """Follow the window from the thread's start, so that the same thread always gives the same window.

    Old passages go first, as they can be found again. No call is parted from its result. The newest exchange is
    always in, because a follow-up needs it; if it is too large, it is cut when it is sent.
    """
    window = _moved(read_on(_follow, _Followed(), messages[:question], budget), question, budget)
    oldest = window.exchanges[0].start if window.exchanges else question
    start = min(max(oldest, first_unsummarised(messages, summary)), question)
    return Window(start, max(start, window.passages_from))


def _follow(window: _Followed, messages: Sequence[AnyMessage], budget: int) -> _Followed:
    newest = window.newest
    for position, message in enumerate(messages, window.length):
        if message.type == "system" and newest is None:
            continue
        if message.type == "human" or newest is None:
            window = _moved(window._replace(newest=newest), position, budget)
            newest = _Exchange(position)
        talk = 0 if _is_from_code(message) else max(message_tokens(message), budget // MAX_MESSAGES)
        passages = sum(PASSAGE_MARKUP_TOKENS + estimate_tokens(each["text"]) for each in recalled_with(message))
        newest = _Exchange(newest.start, newest.talk + talk, newest.passages + passages)
    return window._replace(length=window.length + len(messages), newest=newest)


def _is_from_code(message: AnyMessage) -> bool:
    """Such calls and their results are not sent."""
    calls = vars(message).get("tool_calls")
    return str(calls[0]["id"] if calls else vars(message).get("tool_call_id")).startswith(IN_CODE)


def _moved(window: _Followed, end: int, budget: int) -> _Followed:
    """The window, once its newest exchange has ended at this position."""
    if window.newest is None:
        return window
    exchanges = (*window.exchanges, window.newest)
    talk, passages = window.talk + window.newest.talk, window.passages + window.newest.passages
    if talk + passages <= budget:
        return _Followed(window.length, exchanges, window.passages_from, talk, passages)
    if talk > budget / 2:
        while talk > budget / 3 and len(exchanges) > 1:
            talk -= exchanges[0].talk
            exchanges = exchanges[1:]
    return _Followed(window.length, exchanges, end, talk)


def first_unsummarised(messages: Sequence[AnyMessage], summary: Summary | None) -> int:
    """The position of the oldest message that the window could hold."""
    last = position_of(messages, summary["last"]) if summary else None
    if last is None:
        return len(leading_system(messages))
    return last + 1
