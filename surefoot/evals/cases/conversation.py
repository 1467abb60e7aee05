"""Hold a case's conversation with an agent, on a thread of its own."""

import uuid
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from surefoot.evals.cases.case import Case, Turn
from surefoot.evals.cases.recording import Recording
from surefoot.evals.outages import is_an_outage
from surefoot.graphs.compiled import AgentGraph
from surefoot.text.strings import one_line
from surefoot.tools.tool import STAND_IN
from surefoot.types.calls import Call
from surefoot.types.decisions import calls_in, resume_value


@dataclass
class Conversation:
    agent: AgentGraph
    states: list[dict[str, Any]]  # as each turn has left it. A turn that ends waiting is the last


def converse(agent: AgentGraph, case: Case, configurable: Mapping[str, Any], context: Any = None) -> Conversation:
    """Nothing is written to the agent's own checkpointer or ledger."""
    own = agent.compiled_on(InMemorySaver()).copy({"ledger": None, "store": agent.store}).with_config(agent.config)
    options = {**configurable, "thread_id": f"case-{uuid.uuid4().hex[:12]}"}
    if case.task_family:
        options["task_family"] = case.task_family
    if case.results is not None:
        options[STAND_IN] = Recording(case.results)
    config: Any = {"configurable": options}

    conversation, answers = Conversation(own, []), list(case.answers)
    for turn in case.turns:
        state = own.invoke({"messages": [("user", turn.user)]}, config, context=context)
        while resume := _replies(state, turn, answers):
            state = own.invoke(Command(resume=resume), config, context=context)
        conversation.states.append(state)
        if state["report"]["status"] == "waiting" or outage_in(state):
            break
    return conversation


def _replies(state: Mapping[str, Any], turn: Turn, answers: list[Any]) -> dict[str, Any]:
    """By the id of each pause that the case can answer, its answer."""
    replies = {}
    for pause in state.get("__interrupt__", ()):
        calls = calls_in(pause.value)
        if calls:
            decisions = [_is_approved(call, turn) for call in calls]
            replies[pause.id] = resume_value(decisions, pause.value)
        elif answers:
            replies[pause.id] = answers.pop(0)
    return replies


def _is_approved(call: Call, turn: Turn) -> bool:
    if isinstance(turn.approve, bool):
        return turn.approve
    return any(pattern.fits({"tool": call.tool, "args": call.args}) for pattern in turn.approve)


def outage_in(state: Mapping[str, Any]) -> Mapping[str, Any] | None:
    """The report of the turn if its provider failed, or the like of one if that of a sub-agent did."""
    if is_an_outage(state["report"]):
        return dict(state["report"])
    for message in takewhile(lambda message: message.type != "human", reversed(state["messages"])):
        inner = {
            "stop_reason": message.response_metadata.get("call", {}).get("cause"),
            "next_step": one_line(message.text, 200),
        }
        if is_an_outage(inner):
            return inner
    return None
