"""Where a run looks for a new message: before each request, before each side effect, and before it ends."""

from contextlib import suppress
from functools import partial, wraps
from typing import Any

from langgraph.types import Command

from surefoot.config.agent import Agent
from surefoot.effects.ledger import Ledger
from surefoot.messages import say, shown
from surefoot.nodes.agent import budgets
from surefoot.nodes.agent.calls.running import LAST_CHECK
from surefoot.nodes.agent.calls.sending import Order
from surefoot.nodes.agent.guards.view import RunView
from surefoot.nodes.agent.state import AgentState, Run, stopping
from surefoot.nodes.agent.steering.steer import count_read, unread
from surefoot.nodes.step import NodeFunction, Step
from surefoot.runtime.private import read_state
from surefoot.text.strings import one_line
from surefoot.types.calls import Call
from surefoot.types.verdicts import OVERTAKEN, Reject, Stop, Verdict


def before_a_request(plan: NodeFunction) -> NodeFunction:
    @wraps(plan)
    async def listening(state: AgentState, agent: Agent, step: Step, **ways: Any) -> Command[Any]:
        ledger = _ledger_of(step)
        if ledger and await _has_news(state["run"], ledger, step) and _can_go_on(state, agent, step):
            return step.go("steer", say("steps.new_message"))
        command: Command[Any] = await plan(state, agent, step, **ways)
        return command

    return listening


def before_a_rollback(undo: NodeFunction) -> NodeFunction:
    """The message may say how to finish the job. A run that has stopped is rolled back all the same."""
    listening = before_a_request(undo)

    @wraps(undo)
    async def unless_stopped(state: AgentState, agent: Agent, step: Step) -> Command[Any]:
        can_listen = state["run"]["stop"] is None and not state["run"]["is_final"]
        command: Command[Any] = await (listening if can_listen else undo)(state, agent, step)
        return command

    return unless_stopped


async def not_overtaken(call: Call, run: RunView) -> Verdict:
    """Refuse it early, so that nobody is asked to approve a call that will not run."""
    ledger = _ledger_of(run.step)
    if ledger and run.toolbox.has_effects(call.tool) and await _has_news(run.control, ledger, run.step):
        return Reject(say("calls.overtaken"), reason=OVERTAKEN)
    return None


def before_a_side_effect(act: NodeFunction) -> NodeFunction:
    """The check travels in the step's options, so the calls of hooks and of sub-agents get it too."""

    @wraps(act)
    async def listening(order: Order, agent: Agent, step: Step, **ways: Any) -> Command[Any]:
        if ledger := _ledger_of(step):
            run = read_state(step.config, ["run"])["run"]
            step.options = {**step.options, LAST_CHECK: partial(_refused, run, ledger)}
        command: Command[Any] = await act(order, agent, step, **ways)
        return command

    return listening


def before_the_end(finish: NodeFunction) -> NodeFunction:
    """The run closes the inbox, unless a message has come. One that it cannot answer is kept for the next run."""

    @wraps(finish)
    async def listening(state: AgentState, agent: Agent, step: Step, **ways: Any) -> Command[Any]:
        run = state["run"]
        if ledger := _ledger_of(step):
            hands_over = "handoff" in run and not run["stop"]  # the next agent reads on
            must_end = bool(run["stop"]) or run["is_final"] or hands_over or not _can_go_on(state, agent, step)
            close = {"type": "close", "read": count_read(run, ledger), "regardless": must_end, "hands_over": hands_over}
            await step.owner.note(close, blocking=step.wait.blocking)
            if unread(run, ledger) and not must_end:
                return step.go("steer", say("steps.new_message"))
            if not hands_over:
                state = {**state, "run": _with_unread(run, ledger)}
        command: Command[Any] = await finish(state, agent, step, **ways)
        return command

    return listening


def _ledger_of(step: Step) -> Ledger | None:
    """The one whose inbox is for this agent. An agent inside a tool talks to its caller, and not to the user."""
    return step.ledger if step.owner.outer_scope is None else None


def _can_go_on(state: AgentState, agent: Agent, step: Step) -> bool:
    stop = state["run"]["stop"]
    if step.wait.cancelled or (stop and stop["reason"] == "tool_limit"):
        return False
    too_few_steps = budgets.too_few_steps([step.node, "steer", "plan", "guard", "plan"], agent, step)
    return not (too_few_steps or budgets.spent_budget(state["run_counters"], agent, step))


async def _has_news(run: Run, ledger: Ledger, step: Step) -> bool:
    """If the ledger cannot be read, the run goes on. It then cannot be written either, so no payment starts."""
    with suppress(Exception):  # each checkpointer has errors of its own
        await ledger.read(blocking=step.wait.blocking)
    return bool(unread(run, ledger))


async def _refused(run: Run, ledger: Ledger, call: Call, step: Step) -> Call | None:
    """A sub-agent cannot read the message, so it stops, and its caller decides anew."""
    if not await _has_news(run, ledger, step):
        return None
    if _ledger_of(step):
        return call.ended("rejected", say("calls.overtaken"), cause=OVERTAKEN)
    why = say("calls.overtaken_inside")
    return call.ended("rejected", why, cause=OVERTAKEN, stop=stopping(Stop(why, reason="cancelled")))


def _with_unread(run: Run, ledger: Ledger) -> Run:
    lines = [say("report.unread", text=one_line(event["text"])) for event in unread(run, ledger)]
    return {**run, "unfinished": [*run.get("unfinished", ()), *(shown(line, run["language"]) for line in lines)]}
