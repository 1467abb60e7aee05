"""fallback: change to the backup tool, to the model's own knowledge, or to the backup model."""

from typing import Any

from langgraph.types import Command

from surefoot.config.agent import Agent
from surefoot.messages import SEMICOLON, joined, say
from surefoot.nodes.agent.calls.closing import closing
from surefoot.nodes.agent.calls.history import open_calls
from surefoot.nodes.agent.calls.recovery import needing
from surefoot.nodes.agent.state import AgentState
from surefoot.nodes.step import Step
from surefoot.types.calls import Call

WITHOUT_IT = "The tool stays unavailable. Do not call it again. Answer from what you know, and invent no figures."


def fallback(state: AgentState, agent: Agent, step: Step) -> Command[Any]:
    """Hand failed calls to their backup tools. If there are none, the backup model serves the rest of the run."""
    failed = needing("fallback", open_calls(state), agent)
    if not failed:
        update = {
            "run": {**state["run"], "backup": True, "retry_after": 0},
            "run_counters": {**state["run_counters"], "failures": 0},
        }
        why = say("steps.takes_its_place", down=agent.main.name, backup=agent.model(backup=True).name)
        return step.go("plan", why, update)

    dispensable = [call for call in failed if call.tool in agent.toolbox.dispensable]
    if dispensable:  # `observe` closes them, and comes back for any others
        skipped = [call.ended("skipped", call.phrase, notes=[*call.notes, WITHOUT_IT]) for call in dispensable]
        why = say("steps.model_answers", tools=", ".join(call.tool for call in skipped))
        return step.go("observe", why, closing([], skipped))

    backups = [_handed_on(call, agent) for call in failed]
    whys = [say("steps.takes_its_place", down=call.tools[-2], backup=call.tool) for call in backups]
    return step.go("guard", joined(whys, SEMICOLON), closing([], backups))


def _handed_on(call: Call, agent: Agent) -> Call:
    tool = agent.toolbox.policy(call.tool).fallback or ""
    args = call.original["args"] if call.original else call.args  # as the model gave them
    earlier = [*call.earlier, call.record()]
    return Call(call.id, tool, args, call.turn, call.position, earlier=earlier, inner=call.inner, via=call.via)
