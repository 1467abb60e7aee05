"""disclose: say in the answer that it was made without a tool, as `ToolPolicy(fallback="model")` allows."""

from typing import Any

from langgraph.types import Command

from surefoot.config.agent import Agent
from surefoot.messages import say, shown
from surefoot.models.blocks import blocks_of
from surefoot.nodes.agent.calls.history import closed_calls, latest_reply
from surefoot.nodes.agent.state import AgentState
from surefoot.nodes.step import Step
from surefoot.runtime.streaming import Draft


def disclose(state: AgentState, agent: Agent, step: Step) -> Command[Any]:
    """The model is not trusted to say it, so the sentence is added here."""
    tools = ", ".join(_done_without(state, agent))
    note = shown(say("report.answered_without", tools=tools), state["run"]["language"])
    reply, update = latest_reply(state), {}
    if reply and not reply.text.endswith(note):  # it does in a replay
        ending = f"\n\n{note}"
        content = (
            reply.content + ending
            if isinstance(reply.content, str)
            else [*blocks_of(reply), {"type": "text", "text": ending}]
        )
        draft = Draft(reply.id)
        draft.start()
        draft.show(ending)
        update["messages"] = [reply.model_copy(update={"content": content})]
    return step.go("finish", say("steps.disclosed", tools=tools), update)


def lacked_a_tool(state: AgentState, agent: Agent, step: Step) -> bool:
    """A structured answer has no place for the sentence. Its report still lists the call as skipped."""
    return not agent.answer_format and "handoff" not in state["run"] and bool(_done_without(state, agent))


def _done_without(state: AgentState, agent: Agent) -> list[str]:
    """Those of a sub-agent count too, but not a call that has succeeded at another try."""
    calls = closed_calls(state)
    succeeded = [(call.tool, call.args) for call in calls if call.outcome == "ok"]
    skipped = [call for call in calls if call.outcome == "skipped" and (call.tool, call.args) not in succeeded]
    return list(dict.fromkeys(call.tools[0] for call in skipped if call.tool in agent.toolbox.dispensable))
