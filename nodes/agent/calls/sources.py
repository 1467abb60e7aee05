"""Collect from the thread the texts that a call's values may come from."""

import json
import re
from collections.abc import Sequence

from langchain_core.messages import AnyMessage, ToolCall, ToolMessage

from surefoot.config.agent import Agent
from surefoot.nodes.agent.calls.history import recalled_with
from surefoot.nodes.agent.state import AgentState
from surefoot.origins.sources import TRUSTED, Kind, Source
from surefoot.origins.texts import Text
from surefoot.origins.tracing import origins_of
from surefoot.runtime.private_langchain import is_summary
from surefoot.types.passages import Passage


def sources_of(state: AgentState, agent: Agent) -> list[Source]:
    """In the order in which they entered the thread. Neither a summary nor recalled experience is among them."""
    set_up = [agent.system.text if agent.system else "", *(state.get("facts") or {}).values()]
    sources = [Source("user", Text(text)) for text in set_up]
    messages = state["messages"]
    asked: dict[str | None, ToolCall] = {}
    for before, message in zip([None, *messages], messages, strict=False):
        if message.type == "ai":
            asked |= {call["id"]: call for call in message.tool_calls}
            sources += _of_passages(recalled_with(message), agent)
        elif message.type != "tool":
            sources += _of_the_user(message, before, agent)
        elif message.tool_call_id in asked:
            call = asked[message.tool_call_id]
            sources += _of_result(message, agent.toolbox.own_name(call["name"]), call["args"], sources, agent)
    return sources + _of_passages(state["recalled"].get("passages", ()), agent)


def _kind_of(tool: str, agent: Agent) -> Kind:
    return "outside" if agent.toolbox.is_untrusted(tool) else "tool"


def _of_passages(passages: Sequence[Passage], agent: Agent) -> list[Source]:
    kind = _kind_of("search_docs", agent)
    return [Source(kind, Text(f"{passage['source']}\n{passage['text']}"), "search_docs") for passage in passages]


def _of_the_user(message: AnyMessage, before: AnyMessage | None, agent: Agent) -> list[Source]:
    """Their own words, and the answer that they reply to. Whether they agree with it is not guessed."""
    if is_summary(message):  # it stands for results too
        return [Source("outside" if agent.toolbox.has_untrusted else "tool", Text(message.text), "a summary")]
    sources = [Source("user", Text(message.text)), *_attachments(message)]
    if before and before.type == "ai":
        sources.insert(0, Source("answer", Text(before.text)))
    return sources


def _of_result(message: ToolMessage, tool: str, args: object, earlier: list[Source], agent: Agent) -> list[Source]:
    about = message.response_metadata.get("call", {})
    text = Text(message.text[: about.get("length")])
    if about.get("cause") in ("respond", "reject"):
        return [Source("user", text)]
    if about.get("outcome") == "rejected" and about.get("cause") != "repeated_action":  # these are the guard's words
        return []
    tool = about.get("tool", tool)
    kind = _kind_of(tool, agent)
    arguments = json.dumps(args, ensure_ascii=False, default=str)
    if tool == "calculator" and any(source.kind == "outside" for source in earlier):  # a sum makes no number trusted
        operands = {"numbers": [float(digits) for digits in re.findall(r"\d{1,30}(?:\.\d+)?", arguments)]}
        if any(origin["origin"] not in TRUSTED for origin in origins_of(operands, {}, earlier)):
            kind = "outside"
    return [Source(kind, text, tool, echo=Text(arguments)), *_attachments(message)]


def _attachments(message: AnyMessage) -> list[Source]:
    """The model can read a picture or a file, and we cannot. So any value may have come from there."""
    if isinstance(message.content, str) or all(block["type"] == "text" for block in message.content_blocks):
        return []
    return [Source("attachment", Text(""))]
