"""Make one attempt of a call that the guard has admitted."""

from functools import partial
from typing import Any, NamedTuple

from langchain_core.runnables import RunnableConfig

from surefoot.config.agent import Agent
from surefoot.effects.claims import Claim
from surefoot.effects.ledger import Row
from surefoot.effects.ownership import OUTER_SCOPE
from surefoot.effects.probe import warn_if_unfit
from surefoot.messages import say
from surefoot.nodes.agent import budgets
from surefoot.nodes.agent.calls.handoffs import without_a_parent
from surefoot.nodes.agent.calls.history import (
    CALLERS_CALLS,
    CALLERS_RULES,
    DONE_BEFORE,
    by_turn,
    changes_inside,
    closed_calls,
)
from surefoot.nodes.agent.calls.thread import calls_of_the_thread
from surefoot.nodes.agent.state import AgentState
from surefoot.nodes.step import Step
from surefoot.runtime.logs import log_failure
from surefoot.runtime.pauses import TakenOverError, is_pause
from surefoot.runtime.private import read_state
from surefoot.runtime.waiting import Waiter
from surefoot.stores.upgrades import upgrade_thread
from surefoot.tools.injection import supply, tool_runtime
from surefoot.tools.results import after_error, after_output
from surefoot.tools.tool import STAND_IN, Supply, Tool
from surefoot.types.calls import CALL_ID, Call

LAST_CHECK = "__surefoot_last_check"  # in a step's options: may refuse a side effect as it is about to start
GRACE_SECONDS = 2  # for a sub-agent to write its report, once its time is up


class Attempt(NamedTuple):
    """The call with its outcome, and what the tool itself returned or raised."""

    call: Call
    output: Any = None
    error: Exception | None = None


async def run_call(
    call: Call, agent: Agent, step: Step, tool: Tool | None = None, hidden: Supply | None = None
) -> Attempt:
    """The plain way to run a call. One that is not safe to repeat first claims its row in the ledger.

    By default it runs the agent's `tool` of that name, with the `hidden` arguments that the tool asks for.
    """
    tool = tool or agent.toolbox.allowed.get(call.tool)
    if tool is None:  # the thread was resumed with other tools
        return Attempt(call.ended("rejected", agent.toolbox.why_not(call.tool)))
    hidden = hidden or partial(_injected, tool, call, agent)
    if step.ledger is None or not tool.needs_a_row:
        return await _start(call, tool, hidden, agent, step)

    await warn_if_unfit(step.ledger.checkpointer, blocking=step.wait.blocking)  # this worker may only have resumed
    with Claim(call, step.owner, step.wait) as claim:
        recorded = await claim.take(_seconds_for(tool, agent, step), partial(_repeats, call, agent))
        if recorded:
            return Attempt(recorded)
        try:
            attempt = await _start(call, tool, hidden, agent, step)
        except Exception as error:
            if is_pause(error) and not isinstance(error, TakenOverError):
                await claim.pause()
            raise
        await claim.end(attempt.call)
    return attempt


def _repeats(call: Call, agent: Agent, row: Row) -> bool:
    return agent.toolbox.is_same_use(call, Call("", row.call["tool"], row.call["args"]))


async def _start(call: Call, tool: Tool, hidden: Supply, agent: Agent, step: Step) -> Attempt:
    wait = step.wait
    seconds = _seconds_for(tool, agent, step)
    if wait.cancelled or seconds <= 0:
        return Attempt(call.ended("rejected", say("calls.not_run", why=say("calls.when.stopping"))))
    if LAST_CHECK in step.options and tool.has_effects and not tool.agent:
        refused = await step.options[LAST_CHECK](call, step)
        if refused:
            return Attempt(refused)

    options = {OUTER_SCOPE: call.scope, **step.options, "idempotency_key": call.key, CALL_ID: call.id}
    options.pop(budgets.USED_IN_CALL, None)
    if tool.agent:  # it watches the deadline and the cancel event itself, and then still reports
        options |= _for_a_sub_agent(whole_state(agent, step), seconds, agent, step)
        wait, seconds = Waiter(wait.blocking), seconds + GRACE_SECONDS

    started = call.but(attempts=call.attempts + 1)
    runner = step.options.get(STAND_IN, Tool)
    with step.span.child("execute_tool", tool.name) as span:
        try:
            output = await runner.run(tool, call, hidden, {**step.config, "configurable": options}, wait, seconds)
        except Exception as error:
            if is_pause(error) and step.checkpointer:
                raise
            attempt = Attempt(after_error(started, error, tool.policy, agent.limits.max_result_chars), error=error)
            log_failure(f"The tool {tool.name}", error)
        else:
            attempt = Attempt(await with_output(started, output, agent, step), output)
        span.called(attempt.call)
    return attempt


def _for_a_sub_agent(state: AgentState, seconds: float, agent: Agent, step: Step) -> dict[str, Any]:
    """Its share of the budgets, its callers' rules and calls, and what failed sub-agents of this run have changed."""
    done = list(step.options.get(DONE_BEFORE, ()))
    for turn in by_turn(closed_calls(state)):
        for failed in (call for call in turn if call.outcome != "ok"):
            done += [change.stored() for change in changes_inside(failed, turn, agent.toolbox)]
    share = budgets.share_of_call(state, agent, step)
    return {
        budgets.ALLOWANCE: share._replace(seconds=seconds),
        budgets.PRICES: {**step.options.get(budgets.PRICES, {}), **agent.prices},
        DONE_BEFORE: done,
        CALLERS_RULES: [*step.options.get(CALLERS_RULES, ()), *agent.rules_for_sub_agents],
        CALLERS_CALLS: partial(calls_of_the_thread, state, agent.toolbox, step),
    }


def _seconds_for(tool: Tool, agent: Agent, step: Step) -> float:
    return min(tool.policy.timeout or agent.limits.tool_timeout, budgets.seconds_left(agent, step))


def _injected(tool: Tool, call: Call, agent: Agent, config: RunnableConfig) -> dict[str, Any]:
    return supply(tool.injected, runtime_for(call, agent, config)) if tool.injected else {}


async def with_output(call: Call, output: Any, agent: Agent, step: Step) -> Call:
    """The call, once it has returned this."""
    call = without_a_parent(after_output(call, output), step)
    if len(call.result) <= agent.limits.max_result_chars:
        return call
    return await agent.shorten(call, agent, step)


def runtime_for(call: Call, agent: Agent, config: RunnableConfig) -> Any:
    """LangGraph's `ToolRuntime`, through which a tool sees the state, the context and the store."""
    state = agent.fields.visible(read_state(config, agent.fields.names))
    return tool_runtime(state, call.id, config, [tool.given for tool in agent.toolbox.allowed.values()])


def whole_state(agent: Agent, step: Step) -> AgentState:
    """The state, which `act` is not given."""
    state: Any = read_state(step.config, [*AgentState.__annotations__, *agent.fields.names])
    whole: AgentState = state | upgrade_thread(state)
    return whole
