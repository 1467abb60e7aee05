"""Find the hooks of LangChain's `AgentMiddleware`. LangChain is imported only if there is any middleware."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from surefoot.errors import InputError
from surefoot.types.report import StopReason

KINDS = ("before_agent", "before_model", "wrap_model_call", "after_model", "wrap_tool_call", "after_agent")
# LangChain's own limits end a run with a message like any answer. The report calls that a stop.
_LIMITS: dict[str, StopReason] = {"ModelCallLimitMiddleware": "turn_limit", "ToolCallLimitMiddleware": "tool_limit"}


@dataclass(frozen=True)
class Hook:
    """One hook of one middleware. It has a sync form, an async form, or both."""

    name: str  # such as "PIIMiddleware[email].before_model"
    kind: str
    work: Callable[..., Any] | None
    awork: Callable[..., Any] | None
    jumps: tuple[str, ...]  # where it may jump: "model", "tools" or "end"
    limit: StopReason | None
    trace_policy: Any


class Middleware:
    """All the middleware of one agent."""

    def __init__(self, given: Iterable[Any] | None) -> None:
        self.given = _checked(given or ())
        self.tools = [tool for each in self.given for tool in getattr(each, "tools", ())]
        self.schemas = [each.state_schema for each in self.given]
        self.transformers = list({id(made): made for each in self.given for made in each.transformers}.values())
        # In the order in which they run. A wrapping hook that comes earlier is further outside.
        self.hooks: dict[str, list[Hook]] = {}
        for kind in KINDS:
            owners = reversed(self.given) if kind.startswith("after") else self.given
            self.hooks[kind] = [_hook(owner, kind) for owner in owners if _own(owner, kind) or _own(owner, f"a{kind}")]


def _checked(given: object) -> list[Any]:
    if not given:
        return []
    from langchain.agents.middleware import AgentMiddleware

    listed = list(given) if isinstance(given, Iterable) else [None]
    if not all(isinstance(each, AgentMiddleware) for each in listed):
        raise InputError("middleware must be a list of LangChain's AgentMiddleware objects, such as [MyMiddleware()].")
    names = [each.name for each in listed if each]
    for name in names:
        if names.count(name) > 1:
            raise InputError(f"Two middleware objects are named {name!r}. Remove one, or give it another name.")
    return listed


def _own(owner: Any, method: str) -> Callable[..., Any] | None:
    """The method, if the middleware has its own."""
    from langchain.agents.middleware import AgentMiddleware

    if getattr(type(owner), method) is getattr(AgentMiddleware, method):
        return None
    own: Callable[..., Any] = getattr(owner, method)
    return own


def _hook(owner: Any, kind: str) -> Hook:
    work, awork = _own(owner, kind), _own(owner, f"a{kind}")
    jumps = getattr(work, "__can_jump_to__", None) or getattr(awork, "__can_jump_to__", ())  # `hook_config` sets it
    classes = [each.__name__ for each in type(owner).__mro__ if each.__module__.startswith("langchain.")]
    limit = next((_LIMITS[name] for name in classes if name in _LIMITS), None)
    name = f"{owner.name}.{kind}".replace(":", "_").replace("|", "_")  # LangGraph reserves these two
    return Hook(name, kind, work, awork, tuple(jumps), limit, owner.trace_policy)
