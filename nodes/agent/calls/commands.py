"""Carry out the commands that tools returned for this graph: updates to its state, and the end of the run."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import BaseMessage
from langgraph.constants import END

from surefoot.config.fields import Fields
from surefoot.types.calls import Call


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
