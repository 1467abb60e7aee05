"""A rule that a developer declares: what must have happened before a tool may run."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from surefoot.errors import InputError
from surefoot.messages import say


@dataclass(frozen=True)
class Requires:
    """Another tool must have succeeded earlier on the thread. If that is a lookup, Surefoot makes it where it can."""

    tool: str
    """The tool that must come first."""
    same: Sequence[str] = ()
    """The arguments that must have the same values in both calls."""
    check: Callable[[Any, dict[str, Any]], Any] | None = None
    """Gets that tool's newest result, parsed if it is JSON, and this call's arguments. It must return a true value."""
    message: str | None = None
    """What the model is told when the rule is broken. Say what to do instead."""

    def __post_init__(self) -> None:
        same = (self.same,) if isinstance(self.same, str) else self.same
        is_right = {
            "tool": isinstance(self.tool, str) and self.tool,
            "same": isinstance(same, list | tuple) and all(isinstance(name, str) for name in same),
            "check": self.check is None or takes_two(self.check),
            "message": isinstance(self.message, str | None),
        }
        for name, right in is_right.items():
            if not right:
                raise InputError(say(f"rules.bad.{name}", value=repr(getattr(self, name))[:80]))
        object.__setattr__(self, "same", tuple(same))


def takes_two(function: Any) -> bool:
    """Can it be called with two arguments? Else the slip would show only when something has already gone wrong."""
    try:
        inspect.signature(function).bind(None, None)
    except TypeError:
        return False
    except ValueError:  # a built-in function may have no signature
        pass
    return True
