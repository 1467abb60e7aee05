"""fallback: change to the backup tool, which is guarded like any call, or to the backup model."""

from typing import Any

from langgraph.types import Command

from surefoot.config.agent import Agent
from surefoot.nodes.agent.calls.closing import closing
from surefoot.nodes.agent.calls.history import open_calls
from surefoot.nodes.agent.calls.recovery import needing
from surefoot.nodes.agent.state import AgentState, Run
from surefoot.nodes.step import Step
from surefoot.types.calls import Call


def fallback(state: AgentState, agent: Agent, step: Step) -> Command[Any]:
    """Hand failed calls to their backup tools. If there are none, the backup model serves the rest of the run."""
    failed = needing("fallback", open_calls(state), agent)
    if not failed:
        run: Run = {**state["run"], "backup": True, "failures": 0, "retry_after": 0}
        return step.go("plan", f"{agent.main.name} -> {agent.model(backup=True).name} takes its place", {"run": run})

    backups = [_handed_on(call, agent) for call in failed]
    why = "; ".join(
        f"{call.tool} -> {backup.tool} takes its place" for call, backup in zip(failed, backups, strict=True)
    )
    return step.go("guard", why, closing([], backups))


def _handed_on(call: Call, agent: Agent) -> Call:
    tool = agent.toolbox.policy(call.tool).fallback or ""
    args = call.original["args"] if call.original else call.args  # a hook changes them again
    return Call(call.id, tool, args, call.turn, call.position, earlier=[*call.earlier, call.record()], inner=call.inner)
