"""Wire `code=True` into the agent graph: while a snippet is under way, `plan` leads to `run_code`."""

from collections.abc import Awaitable, Callable
from functools import partial, wraps
from typing import Any

from langgraph.types import Command

from surefoot.config.agent import Agent
from surefoot.messages import say
from surefoot.nodes.agent.code.repeats import not_done_by_earlier_code
from surefoot.nodes.agent.code.run_code import run_code
from surefoot.nodes.agent.code.snippets import as_reported, functions_of, unfinished
from surefoot.nodes.agent.guards.calls import not_done_already
from surefoot.nodes.agent.kept.keeping import keep_whole
from surefoot.nodes.agent.state import AgentState
from surefoot.nodes.step import Edges, NodeFunction, Step
from surefoot.types.calls import IN_CODE, Call


def with_code(edges: Edges, agent: Agent) -> Edges:
    agent.call_rules.insert(agent.call_rules.index(not_done_already), not_done_by_earlier_code)
    agent.as_reported = as_reported
    agent.shorten = partial(_whole_for_code, agent.shorten)
    for tool in functions_of(agent.toolbox).values():
        tool.give_json()

    wired: Edges = {}
    for node, targets in edges.items():
        if node.__name__ == "plan":
            node, targets = _after_any_code(node), targets | {"run_code": "code"}
        wired[node] = targets
    return wired | {run_code: {"guard": "reply", "plan": "output", "abort": "no time"}}


def _after_any_code(plan: NodeFunction) -> NodeFunction:
    @wraps(plan)
    async def planning(state: AgentState, agent: Agent, step: Step, **ways: Any) -> Command[Any]:
        if unfinished(state) and not state["run"]["stop"]:
            return step.go("run_code", say("code.goes_on"))
        command: Command[Any] = await plan(state, agent, step, **ways)
        return command

    return planning


async def _whole_for_code(usual: Callable[..., Awaitable[Call]], call: Call, agent: Agent, step: Step) -> Call:
    return await (keep_whole if call.id.startswith(IN_CODE) else usual)(call, agent, step)
