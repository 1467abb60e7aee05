"""Keep the list of tools the same in every request, as a provider's cache starts with it.

So a found tool is never added to the list, and the model calls it through `use_tool`. That is undone as the reply
arrives: guards, hooks, approvals and the report see a plain call of the tool itself.
"""

import json
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolCall, ToolMessage

from surefoot.models.client import Model
from surefoot.text.arguments import parse_arguments

THROUGH = "through_use_tool"  # in a reply's `response_metadata`: the ids of the calls that came that way
USE_TOOL = {
    "type": "function",
    "function": {
        "name": "use_tool",
        "description": "Call a tool that find_tools has found. Do not use it for a tool that is listed here.",
        "parameters": {
            "type": "object",
            "properties": {
                "name": {"type": "string", "description": "The tool's name."},
                "arguments": {"type": "string", "description": "Its arguments, as a JSON object."},
            },
            "required": ["name", "arguments"],
        },
    },
}


class ModelWithHiddenTools(Model):
    async def ask(self, request: list[BaseMessage], *args: Any, **kwargs: Any) -> AIMessage:
        return _unwrapped(await super().ask(_wrapped(request), *args, **kwargs))


def hiding(hidden: Collection[str], model: Any, limits: Any, schemas: Sequence[Any], *rest: Any, **more: Any) -> Model:
    """Makes a `Model` without the hidden tools. A request that an option has narrowed to a few tools shows those."""
    names = [schema.get("function", {}).get("name") for schema in schemas]
    if "find_tools" not in names:
        return ModelWithHiddenTools(model, limits, schemas, *rest, **more)
    shown = [schema for schema, name in zip(schemas, names, strict=True) if name not in hidden]
    return ModelWithHiddenTools(model, limits, [*shown, USE_TOOL], *rest, **more)


def _unwrapped(reply: AIMessage) -> AIMessage:
    calls = [_inner(call) or call for call in reply.tool_calls]
    through = [call["id"] for call, given in zip(calls, reply.tool_calls, strict=True) if call is not given]
    if through:
        reply.tool_calls, reply.response_metadata[THROUGH] = calls, through
    return reply


def _inner(call: ToolCall) -> ToolCall | None:
    """None if it is no call of `use_tool` that can be read. Some models send an object in place of the text."""
    name, arguments = call["args"].get("name"), call["args"].get("arguments") or {}
    if call["name"] == "use_tool" and isinstance(name, str) and name and call["args"].keys() <= {"name", "arguments"}:
        with suppress(ValueError):
            return {**call, "name": name, "args": parse_arguments(arguments)}
    return None


def _wrapped(request: Sequence[BaseMessage]) -> list[BaseMessage]:
    """The conversation, with each call as the model made it."""
    through: Collection[str] = ()
    messages = []
    for message in request:
        if isinstance(message, AIMessage):
            through = message.response_metadata.get(THROUGH, ())
            calls = [_outer(call) if call["id"] in through else call for call in message.tool_calls]
            message = message.model_copy(update={"tool_calls": calls}) if through else message
        elif isinstance(message, ToolMessage) and message.tool_call_id in through:
            message = message.model_copy(update={"name": "use_tool"})
        messages.append(message)
    return messages


def _outer(call: ToolCall) -> ToolCall:
    arguments = json.dumps(call["args"], ensure_ascii=False, default=str)
    return {**call, "name": "use_tool", "args": {"name": call["name"], "arguments": arguments}}
