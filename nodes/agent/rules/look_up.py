"""look_up: make the lookups that a rule asks for, without a turn of the model."""

from typing import Any

from langchain_core.messages import ToolCall
from langgraph.types import Command

from surefoot.config.agent import Agent
from surefoot.effects.keys import key_for
from surefoot.messages import COMMA, joined, say
from surefoot.nodes.agent import budgets
from surefoot.nodes.agent.abort import to_abort
from surefoot.nodes.agent.calls.closing import closing
from surefoot.nodes.agent.calls.history import ADDED_CALLS, latest_reply, open_calls
from surefoot.nodes.agent.guards.view import RunView
from surefoot.nodes.agent.rules.requires import lookups_for
from surefoot.nodes.agent.state import AgentState
from surefoot.nodes.step import Step
from surefoot.rules.rulebook import Rulebook
from surefoot.text.strings import call_text
from surefoot.types.calls import Call


def look_up(state: AgentState, agent: Agent, step: Step) -> Command[Any]:
    """Add them to the model's reply, so that it sees their results. The guard judges them like any other call."""
    stop = budgets.too_few_steps(["look_up", "guard", "act", "observe", "guard"], agent, step)
    if stop:
        return to_abort(step, state["run"], stop)

    lookups = lacking_lookups(state, agent, step)
    update = closing([], lookups)
    reply = latest_reply(state)
    if reply:
        names = agent.toolbox.model_names
        added = [ToolCall(name=names[call.tool], args=call.args, id=call.id, type="tool_call") for call in lookups]
        ids = [*reply.response_metadata.get(ADDED_CALLS, ()), *(call.id for call in lookups)]
        metadata = reply.response_metadata | {ADDED_CALLS: ids}
        changes = {"tool_calls": reply.tool_calls + added, "response_metadata": metadata}
        update["messages"] = [reply.model_copy(update=changes)]
    calls = joined([call_text(call.tool, call.args, 80) for call in lookups], COMMA)
    return step.go("guard", say("steps.looking_up", calls=calls), update)


def lacking_lookups(state: AgentState, agent: Agent, step: Step) -> list[Call]:
    """Those that the held calls wait for, each once."""
    book, view = Rulebook.of(agent.toolbox), RunView(state, agent, step)
    under_way = [call for call in open_calls(state) if call.via]
    lookups: list[Call] = []
    for call in open_calls(state, "held"):
        for rule, values in lookups_for(book, call, view):
            if not any(book.is_step(other, rule, values) for other in (*under_way, *lookups)):
                # Not a random id: a replay must find the recorded result under it.
                call_id = f"call_{key_for([call.id, rule.tool, values, len(view.reply.tool_calls)])[:24]}"
                lookups.append(Call(call_id, rule.tool, values, call.turn, call.position, via=call.tool))
    return lookups
