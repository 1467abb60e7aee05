"""Make one attempt of a call that may run."""

from dataclasses import replace
from typing import Any, NamedTuple

from langchain_core.runnables import RunnableConfig

from surefoot.config.agent import Agent
from surefoot.nodes.agent.acting.once import once
from surefoot.nodes.agent.calls.commands import without_a_parent
from surefoot.nodes.agent.calls.effects import OUTER_SCOPE
from surefoot.nodes.agent.guards import budgets
from surefoot.nodes.agent.state import AgentState
from surefoot.nodes.step import Step
from surefoot.runtime.logs import log_failure
from surefoot.runtime.pauses import is_pause
from surefoot.runtime.private import read_state
from surefoot.runtime.waiting import Waiter
from surefoot.stores.upgrades import upgrade_thread
from surefoot.tools.injection import supply, tool_runtime
from surefoot.tools.results import after_error, after_output
from surefoot.tools.running import run_tool
from surefoot.tools.tool import Tool
from surefoot.types.calls import Call

GRACE_SECONDS = 2  # for a sub-agent to write its report, once its time is up


class Attempt(NamedTuple):
    """The call with its outcome, and what the tool itself returned or raised."""

    call: Call
    output: Any = None
    error: Exception | None = None


async def attempt(
    call: Call, tool: Tool, agent: Agent, step: Step, hidden: dict[str, Any] | None = None, runtime: Any = None
) -> Attempt:
    """Run the tool, unless it has run already. A hook may give `hidden` arguments, and a `runtime` of its own."""
    if step.ledger is None or not tool.needs_a_row:
        return await _start(call, tool, agent, step, hidden, runtime)
    made = Attempt(call)

    async def start() -> Call:
        nonlocal made
        made = await _start(call, tool, agent, step, hidden, runtime)
        return made.call

    ended = await once(call, start, step, _seconds_for(tool, agent, step))
    return made._replace(call=ended)


def _seconds_for(tool: Tool, agent: Agent, step: Step) -> float:
    return min(tool.policy.timeout or agent.limits.tool_timeout, budgets.seconds_left(agent, step))


async def _start(
    call: Call, tool: Tool, agent: Agent, step: Step, hidden: dict[str, Any] | None, runtime: Any
) -> Attempt:
    wait = step.wait
    seconds = _seconds_for(tool, agent, step)
    if wait.cancelled or seconds <= 0:
        return Attempt(call.ended("rejected", "Not run: the run was stopping."))

    options = {OUTER_SCOPE: call.scope, **step.options, "idempotency_key": call.key}
    if tool.agent:  # it watches the deadline and the cancel event itself, and then still reports
        options[budgets.ALLOWANCE] = budgets.share_of_call(agent, step)._replace(seconds=seconds)
        wait, seconds = Waiter(wait.blocking), seconds + GRACE_SECONDS
    config: RunnableConfig = {**step.config, "configurable": options}

    def supplied() -> dict[str, Any]:
        if not tool.injected:
            return hidden or {}
        seen = replace(runtime or runtime_for(call, agent, step), config=config)
        return (hidden or {}) | supply(tool.injected, seen)

    started = replace(call, attempts=call.attempts + 1)
    with step.span.child("execute_tool", tool.name) as span:
        try:
            output = await run_tool(tool, call, supplied, config, wait, seconds)
        except Exception as error:
            if is_pause(error) and step.checkpointer:
                raise
            made = Attempt(after_error(started, error, tool.policy, agent.limits.max_result_chars), error=error)
            log_failure(f"The tool {tool.name}", error)
        else:
            made = Attempt(with_output(started, output, agent, step), output)
        span.called(made.call)
    return made


def with_output(call: Call, output: Any, agent: Agent, step: Step) -> Call:
    """The call, once its tool or a hook has returned this."""
    return without_a_parent(after_output(call, output, agent.limits.max_result_chars), step)


def runtime_for(call: Call, agent: Agent, step: Step) -> Any:
    """LangGraph's `ToolRuntime`, through which a tool or a hook sees the state, the context and the store."""
    state = agent.fields.visible(read_state(step.config, agent.fields.names))
    return tool_runtime(state, call.id, step.config, [tool.given for tool in agent.toolbox.allowed.values()])


def whole_state(agent: Agent, step: Step) -> AgentState:
    """The state, which `act` is not given."""
    state: Any = read_state(step.config, [*AgentState.__annotations__, *agent.fields.names])
    whole: AgentState = state | upgrade_thread(state)
    return whole
