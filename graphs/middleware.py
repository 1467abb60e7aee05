"""Wire middleware into the agent graph. Each `before_*` and `after_*` hook is a node on the edges that it watches."""

from dataclasses import replace
from functools import partial

from surefoot.config.agent import Agent
from surefoot.nodes.agent.act import act
from surefoot.nodes.agent.guards.calls import known_tool
from surefoot.nodes.agent.middleware.hooks import Hook, Middleware
from surefoot.nodes.agent.middleware.model_calls import ask_through_hooks
from surefoot.nodes.agent.middleware.node import hook_node
from surefoot.nodes.agent.middleware.todos import open_todos
from surefoot.nodes.agent.middleware.tool_calls import offered_tool, run_through_hooks
from surefoot.nodes.agent.plan import plan
from surefoot.nodes.step import Edges, Via, handing

JUMP_EDGES = {"model": "plan", "tools": "guard", "end": "guard"}  # the guard sees whatever a hook has made up


def with_middleware(edges: Edges, agent: Agent, middleware: Middleware) -> Edges:
    """Hand `plan` its way to ask and `act` its way to run. Returns the agent's edges, led through the hooks."""
    agent.needs_a_question = False  # a hook may write one
    agent.more_unfinished = open_todos
    agent.last_steps += len(middleware.hooks["after_agent"])
    agent.call_rules[agent.call_rules.index(known_tool)] = partial(offered_tool, middleware)
    if middleware.hooks["wrap_model_call"]:
        edges = handing(edges, plan, ask=partial(ask_through_hooks, middleware))
    if middleware.hooks["wrap_tool_call"]:
        agent.spends_within = lambda tool: True  # a hook may make several calls of one
        edges = handing(edges, act, run=partial(run_through_hooks, middleware))
    return _through_hooks(edges, middleware, has_tools=bool(agent.toolbox.all))


def _through_hooks(edges: Edges, middleware: Middleware, *, has_tools: bool) -> Edges:
    hooks = dict(middleware.hooks)
    if hooks["after_model"] and has_tools:  # in LangChain the last of these may then jump without declaring it
        *others, last = hooks["after_model"]
        hooks["after_model"] = [*others, replace(last, jumps=tuple(JUMP_EDGES))]

    def first(kind: str, otherwise: str) -> str:
        return hooks[kind][0].name if hooks[kind] else otherwise

    to_plan = first("before_model", "plan")

    def way(source: str, target: str, label: str = "") -> str:
        """The node that an edge leads to first."""
        if source in ("recall", "reconcile") and target in ("plan", "compact"):  # into the loop
            return first("before_agent", way("", target))
        if label == "reply":
            return first("after_model", "guard")
        if target == "plan" and source not in ("retry", "fallback"):  # those two send the same request again
            return to_plan
        if target == "finish":
            return first("after_agent", "finish")
        return target

    wired: Edges = {}
    for node, targets in edges.items():
        wired[node] = {}
        for target, edge in targets.items():
            wired[node][target] = edge if isinstance(edge, Via) else Via(way(node.__name__, target, edge), edge)

    ends = {"before_agent": to_plan, "before_model": "plan", "after_model": "guard", "after_agent": "finish"}
    for kind, end in ends.items():
        followers = [*(hook.name for hook in hooks[kind][1:]), end]
        for hook, follower in zip(hooks[kind], followers, strict=False):
            wired[hook_node(hook)] = _edges_of(hook, follower, to_plan, is_last=follower == end)
    return wired


def _edges_of(hook: Hook, follower: str, to_plan: str, *, is_last: bool) -> dict[str, str | Via]:
    edges: dict[str, str | Via] = {"abort": "failed or ended"}
    for jump in hook.jumps:
        target = JUMP_EDGES[jump]
        edges[target] = Via(to_plan if target == "plan" else target, "jump")
    if hook.kind == "before_agent":
        edges["compact"] = Via("compact" if is_last else follower, "long history")
    edges["next"] = Via(follower, "")
    return edges
