"""How much one run may spend."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

from surefoot.errors import InputError
from surefoot.messages import say

DEFAULT_CAP = 32_768  # output tokens, which a model's thinking counts towards
LONG_CONTEXT = 100_000  # tokens
MAX_BACKOFF = 30
MAX_RETRY_AFTER = 600  # a provider that asks for a longer wait is treated as down


def check_count(name: str, value: object, least: int = 1) -> None:
    if isinstance(value, bool) or not isinstance(value, int) or value < least:
        raise InputError(say("errors.bad_count", name=name, least=least, value=repr(value)))


def check_seconds(name: str, value: object, *, zero: bool = False) -> None:
    if isinstance(value, bool) or not isinstance(value, int | float) or not math.isfinite(value):
        raise InputError(say("errors.not_seconds", name=name, value=repr(value)))
    if value < 0 or (value == 0 and not zero):
        raise InputError(say("errors.too_few_seconds", name=name, value=repr(value)))


@dataclass(frozen=True, kw_only=True)
class Limits:
    """The budgets of one run, which is one user message."""

    max_turns: int = 30
    """Replies from the model."""
    max_calls: int = 40
    """Tool calls that really run. A retry is the same call."""
    loop: Literal["same_results", "same_call"] = "same_results"
    """A loop is three calls in a row that each repeat an earlier call and its result, or the same call twice."""
    timeout: float = 120
    """Seconds for one model call, by the clock."""
    retries: int = 2
    """Further tries after a model call fails for a transient reason."""
    max_output_tokens: int | None = DEFAULT_CAP
    """The length of one reply. The default yields to a cap that is set on the model. `None` sends no cap."""
    tool_timeout: float = 60
    tool_retries: int = 2
    """Further tries of a tool call, where that is safe."""
    retry_delay: float = 0.5
    """Seconds before the first retry. Each further one waits twice as long."""
    max_tokens: int | None = None
    """Input plus output tokens of the whole run."""
    max_cost: float | None = None
    """US dollars for the model calls of the whole run."""
    max_seconds: float | None = None
    """Working time of the whole run. Waiting for a person does not count."""
    max_history_tokens: int = 16_000
    """How much of a thread's earlier messages the model is sent."""
    max_result_chars: int = 20_000
    """What the model is shown of one tool result."""
    max_context_tokens: int | None = None
    """The most that one request may hold. By default it is what the model's profile says, if that is known."""
    keep_results: bool = False
    """Keep each result whole, and offer `read_result`. Where no limit on a request is known, it is then 100,000."""

    def __post_init__(self) -> None:
        for name in ("max_turns", "max_calls", "max_history_tokens", "max_result_chars"):
            check_count(name, getattr(self, name))
        for name in ("retries", "tool_retries"):
            check_count(name, getattr(self, name), least=0)
        for name in ("max_output_tokens", "max_tokens", "max_context_tokens"):
            if getattr(self, name) is not None:
                check_count(name, getattr(self, name))
        check_seconds("timeout", self.timeout)
        check_seconds("tool_timeout", self.tool_timeout)
        check_seconds("retry_delay", self.retry_delay, zero=True)
        if self.max_seconds is not None:
            check_seconds("max_seconds", self.max_seconds)
        if self.max_cost is not None and not (type(self.max_cost) in (int, float) and 0 < self.max_cost < math.inf):
            raise InputError(say("errors.bad_cost", value=repr(self.max_cost)))
        if not isinstance(self.keep_results, bool):
            wanted = say("errors.true_or_false")
            raise InputError(say("errors.bad_type", name="keep_results", wanted=wanted, value=repr(self.keep_results)))
        if self.loop not in ("same_results", "same_call"):
            raise InputError(say("errors.bad_loop", value=repr(self.loop)))

    def context_for(self, profile_tokens: int | None) -> int | None:
        """The most tokens of a request to a model whose profile says this. None is no limit."""
        return self.max_context_tokens or profile_tokens or (LONG_CONTEXT if self.keep_results else None)

    def may_retry(self, failures: int, retry_after: float) -> bool:
        """May a model be asked again, after this many transient failures in a row?"""
        return failures <= self.retries and retry_after <= MAX_RETRY_AFTER

    def backoff(self, failures: int, retry_after: float = 0) -> float:
        doubled = self.retry_delay * 2.0 ** min(failures - 1, 20)
        return max(retry_after, min(doubled, max(MAX_BACKOFF, self.retry_delay)))

    @classmethod
    def classroom(cls) -> "Limits":
        """Tight limits, under which every guard fires within a few steps. They also stop much good work."""
        return cls(max_turns=6, max_calls=8, loop="same_call", timeout=30, retries=0, max_output_tokens=2048)

    @classmethod
    def long(cls, **changes: Any) -> "Limits":
        """For jobs of hundreds of calls. `changes` are further fields, such as `max_cost`."""
        return replace(cls(max_turns=1000, max_calls=2000, max_result_chars=10_000, keep_results=True), **changes)
