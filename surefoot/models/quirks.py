"""What a server has refused, so that later requests do without it."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field

from langchain_core.messages import BaseMessage

from surefoot.models import extra_fields
from surefoot.models.extra_fields import THINKING
from surefoot.models.failures import ModelError
from surefoot.models.pictures import not_needed_now

USUAL_CAP = 8192  # most models can write this much, so it is the first lower cap to try
LOWEST_CAP = 256

_CAP = re.compile(
    r"(?i)max_?(?:new_|output_?|completion_)?tokens"
    r"|(?:output|completion) tokens|in the (?:completion|output)"
)
_TOO_HIGH = re.compile(
    r"too (?:large|high|big)|(?<!must be )greater than|exceed|at most"
    r"|range|maximum|less than|<=| > |afford|范围|超|不能大于",
    re.IGNORECASE,
)
_WINDOW = re.compile(r"context|max_model_len|max_total_tokens|max_seq_len", re.IGNORECASE)
_REQUESTED = re.compile(r"Requested (\d{1,9})")
_DEMANDED = re.compile(r"passed back|missing|required", re.IGNORECASE)
_PICTURE = re.compile(r"image|vision|multi-?modal", re.IGNORECASE)


@dataclass
class Quirks:
    """Those of one model at one address. They last as long as the agent. Each is learnt once, so this ends."""

    caps: dict[int, int] = field(default_factory=dict)  # by the least size of a request that it holds for
    takes_pictures: bool = True
    takes_extra_fields: bool = True
    needs_thinking: bool = False  # it demands `reasoning_content` on every reply

    def cap_for(self, size: int, usual: int | None) -> int | None:
        """The output cap for a request of this many tokens."""
        lowered = [cap for least, cap in list(self.caps.items()) if size >= least]
        return min(lowered, default=usual)

    def learn(self, failure: ModelError, request: Sequence[BaseMessage], size: int, cap: int | None) -> str:
        """Say how the next request will differ, or "" if the failure has nothing to teach."""
        if cap and cap > LOWEST_CAP and _is_cap_too_high(failure, size, cap):
            return self._lower_cap(failure, size, cap)
        is_refused = failure.kind == "invalid" and failure.status is not None
        has_pictures = bool(not_needed_now(request))
        if has_pictures and (is_refused or _PICTURE.search(failure.complaint)) and self.takes_pictures:
            self.takes_pictures = False
            return "pictures are left out"
        if not is_refused:
            return ""
        if THINKING in failure.complaint and _DEMANDED.search(failure.complaint) and not self.needs_thinking:
            self.needs_thinking = True
            return f"{THINKING} is sent with every reply"
        if self.takes_extra_fields and not _DEMANDED.search(failure.complaint):
            named = sorted(name for name in _extra_fields(request) if name in failure.complaint)
            self.takes_extra_fields = not named
            if named:
                return f"{named[0]} is left out"
        return ""

    def _lower_cap(self, failure: ModelError, size: int, cap: int) -> str:
        is_about_window = bool(_WINDOW.search(failure.complaint))
        lower = min(cap // 2, USUAL_CAP)
        if is_about_window and str(lower) in failure.complaint:  # that is the whole window, which must hold the prompt
            lower //= 2
        # What had to make room for a long prompt does not bind a short one.
        least = size // 2 if failure.kind == "overflow" and lower < USUAL_CAP // 2 else 0
        lower = max(lower, LOWEST_CAP)
        self.caps[least] = min(lower, self.caps.get(least, lower))
        return f"the output cap is lowered to {lower:,}"


def _is_cap_too_high(failure: ModelError, size: int, cap: int) -> bool:
    is_named = bool(_CAP.search(failure.complaint))
    if failure.kind in ("invalid", "quota"):
        return is_named and bool(_TOO_HIGH.search(failure.complaint))
    if failure.kind != "overflow" or size >= cap:  # where prompt and cap must fit together, the larger gives way
        return False
    requested = _REQUESTED.search(failure.complaint)
    if requested:  # a rate limit: did it count the cap?
        return cap <= int(requested[1]) <= cap + 3 * size + 100
    return is_named or bool(re.search(rf"requested {cap}\b|\+ {cap}\b", failure.complaint))


def _extra_fields(request: Sequence[BaseMessage]) -> set[str]:
    names = set()
    for message in request:
        names |= extra_fields.names_in(message.additional_kwargs.get(extra_fields.KEY, ()))
        names |= {THINKING} & message.additional_kwargs.keys()
    return names
