"""Decide what leaves a request that is too long.

A provider caches only the start of a request. So much leaves at once, and the start then stands still for many turns.
"""

from bisect import bisect_left
from collections.abc import Sequence

from langchain_core.messages import AnyMessage, BaseMessage

from surefoot.config.agent import Agent
from surefoot.models.client import message_tokens
from surefoot.nodes.agent.prompt.compose import compose, visible
from surefoot.nodes.agent.prompt.leaving import is_part_of_a_turn, is_too_long_to_stay, without_what_has_left
from surefoot.nodes.agent.prompt.shrink import size
from surefoot.nodes.agent.prompt.size import likely_tokens
from surefoot.nodes.agent.state import AgentState, position_of, question_position
from surefoot.types.report import Leaving

NEWEST_SHARE = 1 / 8  # of a request: the newest results that fit in this much stay whole, and the last turn's always
MAX_CUTS = 8


class Fitting:
    """Tries out the next request with more and more left out. `leaving` and `room` are what it has settled on."""

    def __init__(self, state: AgentState, agent: Agent) -> None:
        self._run, self._agent = state["run"], agent
        question = question_position(state["messages"], self._run["question"])
        self._messages, self._background = visible(state, question, agent, state.get("facts") or {}, whole=True)
        self._question = question_position(self._messages, self._run["question"])
        self.leaving = self._run.get("leaving")
        self.room = self._run["room"]
        self._added = 0
        if "too_long" in self._run:
            self._added = self._run["too_long"] - self.tokens()  # by hooks, or by an option

    def tokens(self) -> int:
        return self._tokens_of(self._request(self._messages))

    def characters(self) -> int:
        return size(self._request(self._messages))

    def let_old_results_leave(self, most: int) -> None:
        """Free at least half of the room that calls and results can have, if that is possible."""
        replies = [n for n, message in enumerate(self._messages) if message.type == "ai" and message.tool_calls]
        if not replies:
            return
        first = self._first_to_stay_whole(replies, most)
        self._leave(results_from=self._messages[first].id, results=self._results_before(first))

        talk = [message for message in self._messages if not is_part_of_a_turn(message)]
        goal = (self._tokens_of(self._request(talk)) + most) // 2
        if self.tokens() <= goal or first <= replies[0]:
            return
        self._leave(turns_from=self._messages[first].id)

        def is_enough(position: int) -> bool:
            self._leave(listed_from=self._messages[position].id)
            return self.tokens() <= goal

        listed = position_of(self._messages, self.leaving["listed_from"] if self.leaving else None) or 0
        is_enough(min(bisect_left(range(first), True, lo=min(listed, first), key=is_enough), first))

    def cut_to(self, most: int) -> None:
        """The last resort: cut the largest texts, which may be the newest results."""
        for _ in range(MAX_CUTS):
            tokens = self.tokens()
            if tokens <= most:
                return
            self.room = min(self.characters(), self.room or self.characters()) * most * 9 // (tokens * 10)

    def cuts_a_new_result(self) -> bool:
        """Is any result of the last turn shown in part?"""
        shown = {each.id: each.text for each in self._request(self._messages)}
        last = max((n for n, message in enumerate(self._messages) if message.type == "ai"), default=0)
        results = [each for each in self._messages[max(last, self._question) :] if each.type == "tool"]
        return any(not shown.get(each.id, each.text).startswith(each.text) for each in results)

    def _first_to_stay_whole(self, replies: list[int], most: int) -> int:
        first = max(replies[-1], self._question)
        gone = position_of(self._messages, self.leaving["results_from"] if self.leaving else None) or 0
        for reply in reversed(replies):
            if reply < gone or sum(map(message_tokens, self._messages[reply:])) > most * NEWEST_SHARE:
                break
            first = min(first, reply)
        return first

    def _results_before(self, position: int) -> int:
        """How many of this run's own results leave for good. A picture cannot be read again."""
        own = [message for message in self._messages[self._question : position] if message.type == "tool"]
        if self._agent.limits.keep_results:
            return sum(not isinstance(result.content, str) for result in own)
        return sum(map(is_too_long_to_stay, own))

    def _leave(self, **changes: str | int | None) -> None:
        toolbox = self._agent.toolbox
        names = sorted({message.name or "" for message in self._messages if message.type == "tool"})
        self.leaving = {  # type: ignore[assignment]
            **(self.leaving or _NOTHING),
            "lookups": [name for name in names if not toolbox.has_effects(name)],
            "untrusted": [name for name in names if toolbox.may_give_outside_text(name)],
            "can_be_read": self._agent.limits.keep_results,
            **changes,
        }

    def _request(self, messages: Sequence[AnyMessage]) -> list[BaseMessage]:
        background = self._background.with_room(self.room)
        return compose(self._agent.system, without_what_has_left(messages, self.leaving), background)

    def _tokens_of(self, request: list[BaseMessage]) -> int:
        return self._added + likely_tokens(request, self._agent.model(backup=self._run["backup"]), self._run)


_NOTHING = Leaving(
    results_from=None, turns_from=None, listed_from=None, results=0, lookups=[], untrusted=[], can_be_read=False
)
