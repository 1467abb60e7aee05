"""A structured answer: how the model is asked for it, and how it is read from a reply.

A bare shape is asked for in the prompt, which works on every model. LangChain's `ToolStrategy` offers it as a tool to
call, and its `ProviderStrategy` uses the provider's own structured output.
"""

import json
import sys
from collections.abc import Collection
from typing import Any

from langchain_core.messages import AIMessage, ToolCall

from surefoot.config.shapes import Shape, variants
from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.models.replies import flaws, legal_name

_STRATEGIES = "langchain.agents.structured_output"


class AnswerFormat:
    """One `response_format`."""

    def __init__(self, given: Any, chat: Any, tool_names: Collection[str]) -> None:
        self.given = given
        self.instruction = ""  # for the system prompt
        self.tools: list[dict[str, Any]] = []  # to offer beside the real ones
        self.settings: dict[str, Any] = {}  # to bind to the model
        self.strategy = _strategy(given, chat)

        if hasattr(self.strategy, "schema_specs"):
            self._shapes = {legal_name(spec.name): Shape(spec.schema) for spec in self.strategy.schema_specs}
            self._as_tools(tool_names)
            return
        schema = given if self.strategy is None else self.strategy.schema
        self.schema = Shape(schema).schema
        self._shapes = {shape.name: shape for shape in map(Shape, variants(schema))}
        if self.strategy is None:
            self.instruction = (
                "Give your final answer as JSON alone, with no other text. It must fit this JSON Schema:\n"
                + json.dumps(self.schema, ensure_ascii=False)
            )
        else:
            self.settings = self.strategy.to_model_kwargs()
        self._call_names = self._shapes.keys() - set(tool_names)

    def _as_tools(self, tool_names: Collection[str]) -> None:
        for name, shape in self._shapes.items():
            if name in tool_names:
                raise InputError(f"response_format and a tool are both named {name!r}. Rename one.")
            description = shape.schema.get("description", "Give the final answer.")
            function = {"name": name, "description": description, "parameters": shape.schema}
            self.tools.append({"type": "function", "function": function})
        self.schema = {"oneOf": [{**shape.schema, "title": name} for name, shape in self._shapes.items()]}
        self.settings = {"tool_choice": "any"}
        self._call_names = set(self._shapes)

    def answer_calls(self, reply: AIMessage) -> list[ToolCall]:
        """The calls of a reply that are named after the shape. Such a call is the answer, and runs nothing."""
        return [call for call in reply.tool_calls if call["name"] in self._call_names]

    def text_of(self, reply: AIMessage) -> str:
        """The answer as text."""
        calls = self.answer_calls(reply)
        if calls:
            return json.dumps(calls[0]["args"], ensure_ascii=False)
        return str(reply.text)

    def read(self, reply: AIMessage) -> Any:
        """The answer as an instance of its class, or as plain JSON. Raises `ValueError` with what does not fit."""
        calls = self.answer_calls(reply)
        if len(calls) > 1:
            raise ValueError("it is several answers, and only one is wanted")
        if calls and calls[0]["id"] in flaws(reply).get("broken", ()):
            raise ValueError("its arguments are not valid JSON")

        problems = []
        for shape in [self._shapes[calls[0]["name"]]] if calls else self._shapes.values():
            try:
                return shape.read(self.text_of(reply))
            except ValueError as error:
                problems.append(str(error))
        raise ValueError("; or ".join(dict.fromkeys(problems)))

    def confirmation(self, answer: object) -> str:
        """The result of the call that gave the answer."""
        own = getattr(self.strategy, "tool_message_content", None)
        return str(own or f"Returning structured response: {answer}")

    def complaint(self, problem: ValueError, reply: AIMessage) -> str | None:
        """What is returned to the model about an answer that does not fit. None if the strategy wants no second try."""
        how = f"by calling {' or '.join(self._shapes)}" if self.tools else "with the JSON alone"
        usual = say("corrections.wrong_format", problem=problem, how=how)
        match getattr(self.strategy, "handle_errors", True):
            case bool(wanted):
                return usual if wanted else None
            case str(text):
                return text
            case type() | tuple() as classes:
                return usual if isinstance(self.langchain_error(problem, reply), classes) else None
            case function:
                return str(function(self.langchain_error(problem, reply)))

    def langchain_error(self, problem: ValueError, reply: AIMessage) -> Exception:
        """The problem as the exception that code written for LangChain expects."""
        from langchain.agents.structured_output import MultipleStructuredOutputsError, StructuredOutputValidationError

        names = [call["name"] for call in self.answer_calls(reply)] or [next(iter(self._shapes))]
        if len(names) > 1:
            return MultipleStructuredOutputsError(names, reply)
        return StructuredOutputValidationError(names[0], problem, reply)


def _strategy(given: Any, chat: Any) -> Any:
    """LangChain's strategy, or None for a bare shape."""
    module = sys.modules.get(_STRATEGIES)  # whoever passes one has imported it
    if module is None:
        return None
    if isinstance(given, module.AutoStrategy):
        is_native = (getattr(chat, "profile", None) or {}).get("structured_output")
        return module.ProviderStrategy(given.schema) if is_native else module.ToolStrategy(given.schema)
    if isinstance(given, module.ToolStrategy | module.ProviderStrategy):
        return given
    return None
