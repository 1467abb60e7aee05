"""Hand the run over to another node of a parent graph, together with what it has changed."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from langchain_core.messages import AnyMessage
from langgraph.types import Command, Send

from surefoot.config.agent import Agent
from surefoot.effects.ledger import BRANCH
from surefoot.messages import say
from surefoot.nodes.agent.calls.history import by_turn, closed_calls
from surefoot.nodes.agent.state import AgentState, Handoff, question_position
from surefoot.nodes.step import Step
from surefoot.runtime.private import is_in_a_subgraph
from surefoot.tools.commands import as_messages
from surefoot.types.calls import Call, Stored
from surefoot.types.report import Report

HANDED_OVER = "handed_over"  # in a tool message's `response_metadata`: its call's side effects, for the next agent
STEERED = "steered"  # in the `response_metadata` of a message that a user sent to a run in progress
SCOPE = "scope"  # in the `response_metadata` of messages that a handoff writes: see `starting_point`


def without_a_parent(call: Call, step: Step) -> Call:
    """A handoff fails if this agent is no subgraph."""
    if not any(command["to_parent"] for command in call.commands) or is_in_a_subgraph(step.config):
        return call
    return call.ended("error", say("calls.no_parent"), commands=())


def handoff_in(calls: Sequence[Call]) -> tuple[Handoff | None, list[Call]]:
    """The turn's handoff, if any, and its calls. The first handoff counts, but handoffs by `Send` add up."""
    handoff: Handoff | None = None
    results = []
    for call in calls:
        for command in [command for command in call.commands if command["to_parent"]]:
            if handoff is None:
                handoff = {"update": command["update"], "goto": command["goto"], "answer": call.result, "call": call.id}
            elif all(isinstance(target, Send) for target in [*handoff["goto"], *command["goto"]]):
                handoff["goto"] = [*handoff["goto"], *command["goto"]]
            else:
                call = call.ended("error", say("calls.handed_over_already"))
        results.append(call)
    return handoff, results


def parent_command(handoff: Handoff, state: AgentState, agent: Agent, report: Report) -> Command[Any]:
    """What the parent graph is to do. It gets the report too, if its state has a field for one."""
    own = _marked(state, agent, handoff.get("call"))
    update = {"report": report, **handoff["update"]}
    messages = _with_changes(update.get("messages", []), own, state)
    if messages:
        update["messages"] = _with_scope(messages, own, state["run"].get("input", ""))
    goto = [_sent_along(each, number, own, state) for number, each in enumerate(handoff["goto"])]
    return Command(graph=Command.PARENT, goto=goto, update=update)


def starting_point(messages: Sequence[AnyMessage]) -> str:
    """The id of the message that a run starts from. After a handoff it is the one that the first agent started from.

    A replay hands over messages with new ids, and the next agent's calls must still get the same keys.
    """
    return str(messages[-1].response_metadata.get(SCOPE) or messages[-1].id or "")


def is_a_question(message: AnyMessage) -> bool:
    """Does it start a run? A handoff's brief does not, nor a message that steers, though both are human messages."""
    return message.type == "human" and not message.response_metadata.keys() & {SCOPE, STEERED}


def _with_scope(messages: list[Any], own: Sequence[AnyMessage], scope: str) -> list[Any]:
    """Mark the last message and each brief. The user's own messages stay as they are."""
    known = {message.id for message in own}
    result = []
    for message in messages:
        is_a_brief = message.type == "human" and message.id not in known
        if is_a_brief or (message is messages[-1] and message.type in ("ai", "tool")):
            message = message.model_copy(update={"response_metadata": {**message.response_metadata, SCOPE: scope}})
        result.append(message)
    return result


def handed_over(messages: Sequence[AnyMessage]) -> list[Stored]:
    """The side effects that other agents have made for the latest question, before they handed over."""
    since = list(takewhile(lambda message: not is_a_question(message), reversed(messages)))
    return [call for message in reversed(since) for call in message.response_metadata.get(HANDED_OVER, ())]


def _marked(state: AgentState, agent: Agent, handing_call: str | None) -> list[AnyMessage]:
    """The thread's messages. Each result of a call with side effects now carries that call, and those inside it."""
    changes: dict[str, list[Stored]] = {}
    for turn in by_turn(closed_calls(state)):
        places = {call.position: call.id for call in turn if call.id != handing_call and not call.via}
        for call in turn:
            has_run = call.outcome == "unknown" or (call.attempts and call.outcome != "rejected")
            is_a_change = agent.toolbox.has_effects(call.tool) and not agent.toolbox.is_agent(call.tool)
            if call.position in places and has_run and is_a_change:
                handed = call.but(id="", turn=0, via=call.via or agent.name or "handoff")
                changes.setdefault(places[call.position], []).append(handed.for_the_history())

    messages = list(state["messages"])
    for position in range(question_position(messages, state["run"]["question"]), len(messages)):
        message = messages[position]
        if message.type == "tool" and message.tool_call_id in changes:
            metadata = {**message.response_metadata, HANDED_OVER: changes[message.tool_call_id]}
            messages[position] = message.model_copy(update={"response_metadata": metadata})
    return messages


def _turns_with_changes(own: Sequence[AnyMessage], state: AgentState) -> list[list[AnyMessage]]:
    """Each reply that made a change, with its results: those that this run has recovered, and those it has made."""
    question = question_position(own, state["run"]["question"])
    recovered = state["run"].get("recovered", ())
    earlier = [turn for turn in _turns(own[:question]) if any(_key_of(message) in recovered for message in turn)]
    since = [turn for turn in _turns(own[question:]) if any(HANDED_OVER in each.response_metadata for each in turn)]
    return earlier + since


def _turns(messages: Sequence[AnyMessage]) -> list[list[AnyMessage]]:
    turns: list[list[AnyMessage]] = []
    for message in messages:
        if message.type == "ai":
            turns.append([message])
        elif message.type == "tool" and turns:
            turns[-1].append(message)
    return turns


def _key_of(message: AnyMessage) -> object:
    return message.response_metadata.get("call", {}).get("key")


def _with_changes(handed: list[Any], own: Sequence[AnyMessage], state: AgentState) -> list[Any]:
    """What the tool hands over. The turns that it has left out, though they made a change, go before its own."""
    by_id = {message.id: message for message in own if HANDED_OVER in message.response_metadata}
    handed = _with_all_results([by_id.get(message.id, message) for message in handed], own)
    ids = {message.id for message in handed}
    answered = {message.tool_call_id for message in handed if message.type == "tool"}
    missing = [message for turn in _turns_with_changes(own, state) if turn[0].id not in ids for message in turn]
    missing = [message for message in missing if getattr(message, "tool_call_id", None) not in answered]

    given = {message.id for message in own[: question_position(own, state["run"]["question"]) + 1]}
    history = list(takewhile(lambda message: message.type == "remove" or message.id in given, handed))
    return [*history, *missing, *handed[len(history) :]]


def _sent_along(target: Any, number: int, own: Sequence[AnyMessage], state: AgentState) -> Any:
    """A `Send` gives the next agent messages of its own, in place of the parent's. Each is a task of its own."""
    if not (isinstance(target, Send) and isinstance(target.arg, dict) and "messages" in target.arg):
        return target
    by_id = {message.id: message for message in own if HANDED_OVER in message.response_metadata}
    messages = [by_id.get(message.id, message) for message in as_messages(target.arg["messages"])]
    ids = {message.id for message in messages}
    missing = [message for turn in _turns_with_changes(own, state) for message in turn if message.id not in ids]
    scope = f"{state['run']['input']}{BRANCH}{number}" if "input" in state["run"] else ""
    return Send(target.node, target.arg | {"messages": _with_scope([*messages, *missing], own, scope)})


def _with_all_results(handed: list[Any], own: Sequence[AnyMessage]) -> list[Any]:
    """The tool could not know the results of the calls beside it, and the next agent must see what they did."""
    results = {message.tool_call_id: message for message in own if message.type == "tool"}
    answered = {message.tool_call_id for message in handed if message.type == "tool"}
    messages = []
    for message in handed:
        messages.append(message)
        asked = [call["id"] for call in getattr(message, "tool_calls", ())]
        messages += [results[call_id] for call_id in asked if call_id in results and call_id not in answered]
    return messages
