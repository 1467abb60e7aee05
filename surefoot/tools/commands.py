"""Read the `Command` that a tool or a hook returned, as plain data that the state can hold."""

from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import BaseMessage, RemoveMessage, ToolMessage, convert_to_messages
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Command, Overwrite


def read_commands(outputs: Sequence[Any], call_id: str) -> tuple[ToolMessage, list[dict[str, Any]]]:
    """The tool message that answers the call, and each command as its `update`, its `goto` and `to_parent`."""
    commands: list[dict[str, Any]] = []
    for output in outputs:
        command = output if isinstance(output, Command) else Command(update={"messages": [output]})
        update = update_of(command)
        if "messages" in update:
            update["messages"] = as_messages(update["messages"])
        commands.append({"update": update, "goto": goto_of(command), "to_parent": command.graph == Command.PARENT})

    for each in commands:
        for message in reversed(each["update"].get("messages", ())):
            if isinstance(message, ToolMessage) and message.tool_call_id == call_id:
                return message, commands
    targets = [getattr(target, "node", target) for each in commands if each["to_parent"] for target in each["goto"]]
    text = f"Handed over to {', '.join(targets)}." if targets else ""
    return ToolMessage(text, tool_call_id=call_id), commands


def update_of(command: Command[Any]) -> dict[str, Any]:
    update = command.update
    if update is None:
        return {}
    if isinstance(update, Mapping | list | tuple):
        return dict(update)
    return dict(vars(update))  # a dataclass or a pydantic model


def goto_of(command: Command[Any]) -> list[Any]:
    if isinstance(command.goto, list | tuple):
        return list(command.goto)
    return [command.goto]


def as_messages(value: Any) -> list[BaseMessage]:
    """A write to `messages`, in any form that LangGraph takes, as a list of messages."""
    if isinstance(value, Overwrite):
        return [RemoveMessage(id=REMOVE_ALL_MESSAGES), *as_messages(value.value)]
    return convert_to_messages(value if isinstance(value, list) else [value])
