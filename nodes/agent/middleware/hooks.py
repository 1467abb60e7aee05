"""Find the hooks of LangChain's `AgentMiddleware`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, TypedDict, Unpack

from langchain.agents.middleware import AgentMiddleware, ModelCallLimitMiddleware, ToolCallLimitMiddleware

from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.nodes.agent.state import Run, keeping
from surefoot.runtime.private_langchain import declared_jumps
from surefoot.tools.tool import POLICY_KEY, as_tool, with_policy
from surefoot.types.policies import ToolPolicy
from surefoot.types.report import StopReason

KINDS = ("before_agent", "before_model", "wrap_model_call", "after_model", "wrap_tool_call", "after_agent")
# LangChain's own limits end a run with a message like any answer. The report calls that a stop.
_LIMITS: dict[type, StopReason] = {ModelCallLimitMiddleware: "turn_limit", ToolCallLimitMiddleware: "tool_limit"}
# Tools of LangChain's and deepagents' middleware that change nothing outside the agent. `policies` can say otherwise.
_READ_ONLY = ("ls", "read_file", "glob", "grep", "glob_search", "grep_search", "write_todos")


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


class Notes(TypedDict, total=False):
    """What this option keeps for itself during a run."""

    offered: list[str] | None  # the tools of the latest request, if hooks may have changed them
    jumps: int
    ended_hooks: list[str]  # the `after_agent` hooks that have run


def notes_of(run: Run) -> Notes:
    notes: Notes = run["options"].get("middleware", {})
    return notes


def noting(run: Run, **notes: Unpack[Notes]) -> Run:
    return keeping(run, "middleware", **notes)


class Middleware:
    """All the middleware of one agent."""

    def __init__(self, given: Iterable[Any]) -> None:
        self.given = _checked(given)
        self.tools = [_with_known_policy(tool) for each in self.given for tool in getattr(each, "tools", ())]
        self.schemas = [each.state_schema for each in self.given]
        self.transformers = list({id(made): made for each in self.given for made in each.transformers}.values())
        # In the order in which they run. A wrapping hook that comes earlier is further outside.
        self.hooks: dict[str, list[Hook]] = {}
        for kind in KINDS:
            ordered = reversed(self.given) if kind.startswith("after") else self.given
            self.hooks[kind] = [_hook(one, kind) for one in ordered if _own(one, kind) or _own(one, f"a{kind}")]


def _with_known_policy(given: Any) -> Any:
    tool = as_tool(given)
    if tool.name in _READ_ONLY and POLICY_KEY not in (tool.metadata or {}):
        return with_policy(tool, ToolPolicy(idempotent=True))
    return tool


def _checked(given: object) -> list[Any]:
    listed = list(given) if isinstance(given, Iterable) else [None]
    if not all(isinstance(each, AgentMiddleware) for each in listed):
        raise InputError(say("setup.not_middleware"))
    names = [each.name for each in listed if each]
    for name in names:
        if names.count(name) > 1:
            raise InputError(say("setup.same_middleware_name", name=name))
    return listed


def _own(one: Any, method: str) -> Callable[..., Any] | None:
    """The method, if the middleware has its own."""
    if getattr(type(one), method) is getattr(AgentMiddleware, method):
        return None
    own: Callable[..., Any] = getattr(one, method)
    return own


def _hook(one: Any, kind: str) -> Hook:
    work, awork = _own(one, kind), _own(one, f"a{kind}")
    jumps = declared_jumps(work) or declared_jumps(awork)
    limit = next((reason for kind, reason in _LIMITS.items() if isinstance(one, kind)), None)
    name = f"{one.name}.{kind}".replace(":", "_").replace("|", "_")  # LangGraph reserves these two
    return Hook(name, kind, work, awork, jumps, limit, one.trace_policy)
