"""Carry out the commands that tools returned: updates to this graph's state, and handoffs to a parent graph."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AnyMessage, BaseMessage
from langgraph.constants import END
from langgraph.types import Command, Send

from surefoot.config.fields import Fields
from surefoot.nodes.agent.state import Handoff
from surefoot.nodes.step import Step
from surefoot.runtime.private import is_in_a_subgraph
from surefoot.types.calls import Call
from surefoot.types.report import Report


def with_commands(update: dict[str, Any], calls: Sequence[Call], fields: Fields) -> dict[str, Any]:
    """Add the commands' updates to the one that closes these calls. The turn's results stay next to each other."""
    if not any(call.commands for call in calls):
        return update
    before: list[BaseMessage] = []
    later: list[BaseMessage] = []
    updates = []
    for call in calls:
        own = [command["update"] for command in call.commands if not command["to_parent"]]
        updates += [{name: value for name, value in each.items() if name != "messages"} for each in own]
        messages = [message for each in own for message in each.get("messages", ())]
        place = _place_of_result(messages, call.id)
        before += messages[:place]
        later += [message for message in messages[place:] if getattr(message, "tool_call_id", None) != call.id]
    if not updates:
        return update
    return update | fields.merged(updates) | {"messages": [*before, *update["messages"], *later]}


def _place_of_result(messages: Sequence[BaseMessage], call_id: str) -> int:
    """Where the call's result stands among a command's messages. If it is not there, it comes first."""
    places = [n for n, message in enumerate(messages) if getattr(message, "tool_call_id", None) == call_id]
    return places[-1] if places else 0


def ends_the_run(call: Call) -> bool:
    """Has the tool asked to end the run with its result, as `return_direct` does?"""
    return any(END in command["goto"] and not command["to_parent"] for command in call.commands)


def without_a_parent(call: Call, step: Step) -> Call:
    """A handoff fails if this agent is no subgraph."""
    if not any(command["to_parent"] for command in call.commands) or is_in_a_subgraph(step.config):
        return call
    return call.ended("error", "Error: nothing was handed over, as this agent is part of no other graph.", commands=())


def handoff_in(calls: Sequence[Call]) -> tuple[Handoff | None, list[Call]]:
    """The turn's handoff, if any, and its calls. The first handoff counts, but handoffs by `Send` add up."""
    handoff: Handoff | None = None
    results = []
    for call in calls:
        for command in [command for command in call.commands if command["to_parent"]]:
            if handoff is None:
                handoff = {"update": command["update"], "goto": command["goto"], "answer": call.result}
            elif all(isinstance(target, Send) for target in [*handoff["goto"], *command["goto"]]):
                handoff["goto"] = [*handoff["goto"], *command["goto"]]
            else:
                call = call.ended("error", "Error: nothing was handed over, as an earlier call of this turn did that.")
        results.append(call)
    return handoff, results


def parent_command(handoff: Handoff, messages: Sequence[AnyMessage], report: Report) -> Command[Any]:
    """What the parent graph is to do. It gets the report too, if its state has a field for one."""
    update = {"report": report, **handoff["update"]}
    if "messages" in update:
        update["messages"] = _with_all_results(update["messages"], messages)
    return Command(graph=Command.PARENT, goto=handoff["goto"], update=update)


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
