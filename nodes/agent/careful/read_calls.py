"""read_calls: turn a reply that is nothing but calls written as text into real calls, for the guard to judge."""

import re
from typing import Any

from langchain_core.messages import AIMessage
from langgraph.types import Command

from surefoot.config.agent import Agent
from surefoot.messages import say
from surefoot.models import blocks, written_calls
from surefoot.models.replies import flaws, legal_name, new_call_id
from surefoot.nodes.agent.calls.history import latest_reply
from surefoot.nodes.agent.careful import chances
from surefoot.nodes.agent.careful.notes import noting
from surefoot.nodes.agent.state import AgentState, text_of
from surefoot.nodes.step import Step

_WANTS_TO_SEE_A_CALL = re.compile(r"(?i)\b(?:json|example|syntax|look like)\b|示例|例子|格式")


def read_calls(state: AgentState, agent: Agent, step: Step) -> Command[Any]:
    """Put the reply with real calls in the place of the written one."""
    reply = _with_real_calls(state, agent)
    assert reply is not None
    update = {"messages": [reply], "run": noting(state["run"], helped=True)}
    return step.go("guard", say("steps.read_calls", count=len(reply.tool_calls)), update)


def has_written_calls(state: AgentState, agent: Agent, step: Step) -> bool:
    return _with_real_calls(state, agent) is not None and chances.has_steps_left(agent, step)


def _with_real_calls(state: AgentState, agent: Agent) -> AIMessage | None:
    reply = latest_reply(state)
    if reply is None or flaws(reply).get("ending") != "call_as_text":
        return None
    if _WANTS_TO_SEE_A_CALL.search(text_of(state, state["run"]["question"])):
        return None
    names = agent.toolbox.model_names
    calls = [
        {"id": new_call_id(), "name": names.get(name) or legal_name(name), "args": args, "type": "tool_call"}
        for name, args in written_calls.read_calls(flaws(reply)["text"], {*names, *names.values()})
    ]
    if not calls:
        return None
    metadata = {key: value for key, value in reply.response_metadata.items() if key not in ("flaws", blocks.KEY)}
    return reply.model_copy(update={"content": "", "tool_calls": calls, "response_metadata": metadata})
