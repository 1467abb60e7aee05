"""The user's own fields of the state, from `state_schema` and from each middleware's."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any, NotRequired, Required, get_args, get_origin, get_type_hints

from langgraph.channels import BinaryOperatorAggregate
from langgraph.channels.delta import DeltaChannel
from langgraph.graph import StateGraph
from typing_extensions import TypedDict

from surefoot.errors import InputError
from surefoot.text.strings import one_line
from surefoot.tools.commands import as_messages

SHARED = ("messages", "structured_response")  # Surefoot keeps these, and tools and hooks may write them too
_NOT_FIELDS = (*SHARED, "jump_to")


class Several(list[Any]):
    """Several writes to one field in one step. Its reducer takes them in order."""


class Fields:
    """Which fields there are, and which of them go in and come out."""

    def __init__(self, schemas: Iterable[Any]) -> None:
        """Where two schemas name one field, the later one counts."""
        self.hints: dict[str, Any] = {}
        for schema in schemas:
            self.hints |= {name: hint for name, hint in _hints(schema).items() if name not in _NOT_FIELDS}
        channels = StateGraph(typed_dict("OwnFields", self.hints)).channels if self.hints else {}
        self.names = ["messages", *channels]
        self.inputs = {name: self.hints[name] for name in channels if not _is_omitted(self.hints[name], "input")}
        self.outputs = {name: self.hints[name] for name in channels if not _is_omitted(self.hints[name], "output")}
        self._with_reducer = {
            name for name, channel in channels.items() if isinstance(channel, BinaryOperatorAggregate | DeltaChannel)
        }

    def visible(self, state: Mapping[str, Any]) -> dict[str, Any]:
        """What tools, hooks and guards see of the state. The run's counters are not among it."""
        shown = {name: state[name] for name in (*SHARED, *self.hints) if name in state}
        return shown | {"messages": list(state["messages"])}

    def merged(self, updates: Sequence[Mapping[str, Any]]) -> dict[str, Any]:
        """Make one update of several. Any field that is not the user's is left out, so none can lift a limit."""
        merged: dict[str, Any] = {}
        for update in updates:
            for name, value in update.items():
                if name == "messages":
                    merged[name] = [*merged.get(name, ()), *as_messages(value)]
                elif name in self._with_reducer and name in merged:
                    earlier = merged[name] if isinstance(merged[name], Several) else [merged[name]]
                    merged[name] = Several([*earlier, value])
                elif name in self.names or name in SHARED:
                    merged[name] = value
        return merged


def typed_dict(name: str, hints: Mapping[str, Any]) -> Any:
    make: Any = TypedDict
    return make(name, dict(hints))


def _hints(schema: Any) -> dict[str, Any]:
    try:
        hints = get_type_hints(schema, include_extras=True) if isinstance(schema, type) else {}
    except (NameError, TypeError) as error:
        raise InputError(f"The fields of {schema.__name__} cannot be read: {one_line(str(error))}.") from None
    if not hints:
        raise InputError("state_schema must be a TypedDict class that names its fields.")
    return hints


def _is_omitted(hint: Any, side: str) -> bool:
    """Does LangChain's `OmitFromSchema` keep this field out of the input, or out of the output?"""
    types = sys.modules.get("langchain.agents.middleware.types")  # whoever uses that mark has imported it
    if get_origin(hint) in (Required, NotRequired):
        hint = get_args(hint)[0]
    if types is None or get_origin(hint) is not Annotated:
        return False
    return any(isinstance(mark, types.OmitFromSchema) and getattr(mark, side) for mark in get_args(hint)[1:])
