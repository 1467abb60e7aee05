"""follow: offer the model only the next lookup of the recalled procedure.

A small model gains little from reading a procedure, but takes a step that is the only one on offer. Nothing runs that
the model has not asked for, and a request is never narrowed to a tool with side effects.
"""

from typing import Any

from langgraph.types import Command

from surefoot.config.agent import Agent
from surefoot.messages import say
from surefoot.nodes.agent import budgets
from surefoot.nodes.agent.abort import to_abort
from surefoot.nodes.agent.calls.history import closed_calls, latest_reply
from surefoot.nodes.agent.guards.corrections import taken_back
from surefoot.nodes.agent.prompt.focus import focused
from surefoot.nodes.agent.state import AgentState, keeping
from surefoot.nodes.step import Step
from surefoot.stores.experience.markdown import procedures_in
from surefoot.types.report import StepDetails

RECENT = 50  # messages. A lookup whose result is among them is not pressed on the model again


def follow(state: AgentState, agent: Agent, step: Step) -> Command[Any]:
    """Narrow the next request. If the model has answered one that was narrowed, ask again with every tool."""
    if declined(state, agent, step):
        return _with_every_tool(state, agent, step)
    lookups = _next_lookups(state, agent)
    run = keeping(focused(state["run"], {"tools": lookups}), "follow", turn=state["run_counters"]["turns"] + 1)
    return step.go("plan", say("steps.offering_only", tools=", ".join(lookups)), {"run": run})


def has_a_lookup(state: AgentState, agent: Agent, step: Step) -> bool:
    """Is the procedure's next step a lookup, and is there room to ask again if the model does not make it?"""
    if agent.answer_format or state["run_counters"]["turns"] + 2 > agent.limits.max_turns:
        return False
    ahead = [step.node, "follow", "plan", "follow", "plan", "guard", "plan"]
    return bool(_next_lookups(state, agent)) and not budgets.too_few_steps(ahead, agent, step)


def declined(state: AgentState, agent: Agent, step: Step) -> bool:
    """Has the model made no call, when it was offered only lookups? It may think that it has no other tool."""
    was_narrowed = state["run"]["options"].get("follow", {}).get("turn") == state["run_counters"]["turns"]
    reply = latest_reply(state) if was_narrowed else None
    return bool(reply and not reply.tool_calls and not reply.invalid_tool_calls)


def _with_every_tool(state: AgentState, agent: Agent, step: Step) -> Command[Any]:
    reply = latest_reply(state)
    assert reply is not None
    run = keeping({**state["run"], "judged": True}, "follow", turn=None, was_declined=True)
    update = taken_back(reply) | {"run": run}
    details: StepDetails = {"rejected": str(reply.text), "kind": ""}
    stop = budgets.spent_budget(state["run_counters"], agent, step)
    if stop:
        return to_abort(step, run, stop, update, details)
    return step.go("plan", say("steps.all_tools_again"), update, **details)


def _next_lookups(state: AgentState, agent: Agent) -> list[str]:
    """The next step of each procedure, if all are lookups. None after a failure, a change or a declined lookup."""
    experience, toolbox = state["recalled"].get("experience"), agent.toolbox
    if not experience or state["run"]["options"].get("follow", {}).get("was_declined"):
        return []
    calls = closed_calls(state)
    if any(call.outcome != "ok" or toolbox.has_effects(call.tool) for call in calls):
        return []

    done = {call.tool for call in calls} | {each.name for each in state["messages"][-RECENT:] if each.type == "tool"}
    steps = []
    for procedure in procedures_in(experience["text"]):
        tool = next((tool for tool in procedure if tool not in done), "")
        if tool not in toolbox.allowed or toolbox.has_effects(tool):
            return []
        steps.append(tool)
    return list(dict.fromkeys(steps))
