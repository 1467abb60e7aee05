"""Compose a request that has a focus: without some failed calls, and perhaps with a note in their place."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from typing import Any, Unpack

from langchain_core.messages import AIMessage, AnyMessage

from surefoot.config.agent import Agent
from surefoot.nodes.agent.prompt.asking import Asker
from surefoot.nodes.agent.prompt.compose import Background
from surefoot.nodes.agent.state import AgentState, Run
from surefoot.nodes.step import Step
from surefoot.types.report import Focus, StepDetails


def focused(run: Run, focus: Focus) -> Run:
    """The run, with this focus for its next request."""
    return {**run, "options": run["options"] | {"focus": focus}}


class FocusedAsker(Asker):
    """What an option hands to `plan`, so that it sends a request as that option's nodes have narrowed it."""

    def __init__(self, state: AgentState, agent: Agent, step: Step, facts: Mapping[str, str]) -> None:
        super().__init__(state, agent, step, facts)
        self._focus: Focus = self.run["options"].get("focus", {})
        self.messages, self.background = with_focus(self.messages, self.background, self._focus)
        if "tools" in self._focus:
            self.tools = self._focus["tools"]
            schemas = [agent.toolbox.allowed[name].schema for name in self.tools]
            self.model = agent.with_tools(self.model.given, schemas, agent.answer_format, {})

    def taken_in(self, reply: AIMessage) -> dict[str, Any]:
        """A focus lasts until there is a reply."""
        update = super().taken_in(reply)
        return update | {"run": focused(update["run"], {})}

    def details(self, **details: Unpack[StepDetails]) -> StepDetails:
        if self._focus:
            details["focus"] = self._focus
        return super().details(**details)


def with_focus(messages: list[AnyMessage], background: Background, focus: Focus) -> tuple[list[AnyMessage], Background]:
    """What the narrowed request is composed of. Of a rejected answer it keeps only the guard's note."""
    if background.correction and (focus.get("tools") or "note" in focus):
        background = replace(background, correction={"rejected": "", "note": background.correction["note"]})
    background = replace(background, note=focus.get("note", ""))
    return _without_calls(messages, focus.get("hidden", ())), background


def _without_calls(messages: Sequence[AnyMessage], ids: Collection[str]) -> list[AnyMessage]:
    """Leave out these calls and their results. A reply that its provider needs back whole is kept or dropped whole."""
    if not ids:
        return list(messages)
    kept: list[AnyMessage] = []
    dropped: set[str | None] = set()
    for message in messages:
        if message.type == "ai" and message.tool_calls:
            others = [call for call in message.tool_calls if call["id"] not in ids]
            if not others or (isinstance(message.content, str) and not message.additional_kwargs):
                dropped = {call["id"] for call in message.tool_calls if call["id"] in ids}
                message = message.model_copy(update={"tool_calls": others})
            if not others:
                continue
        if message.type != "tool" or message.tool_call_id not in dropped:
            kept.append(message)
    return kept
