"""Collect from the thread the texts that a call's values may come from."""

import json
import re
from collections.abc import Iterator, Sequence

from langchain_core.messages import AnyMessage, ToolCall, ToolMessage

from surefoot.core.origins.texts import Text
from surefoot.core.origins.tracing import Kind, Source, origins_of
from surefoot.nodes.agent.calls.history import recalled_with
from surefoot.nodes.agent.state import AgentState
from surefoot.parts.agent import Agent

_YES = re.compile(
    r"(?i)\W*(?:(?:y|yes|yeah|yep|ok|okay|sure|correct|right|confirm\w*|approved?|go ahead|proceed|do it|please do"
    r"|(?:that|it)(?:['’]s| is| sounds| looks) (?:right|correct|fine|good)|sounds good|i confirm)\b"
    r"|是|对|好|可以|行|确认|同意|没问题|没错|嗯)"
)
_PROPOSAL = re.compile(r"(?i)[?？]|confirm|确认")


def sources_of(state: AgentState, agent: Agent) -> list[Source]:
    """What the model itself wrote is no source, nor is a summary or recalled experience."""
    said = [agent.system.text if agent.system else "", *(state.get("facts") or {}).values()]
    sources = [Source("user", Text(text)) for text in said]
    of_documents = _kind_of("search_docs", agent)
    passages = [passage for message in state["messages"] for passage in recalled_with(message)]
    for passage in [*passages, *state["recalled"].get("passages", ())]:
        sources.append(Source(of_documents, Text(f"{passage['source']}\n{passage['text']}"), "search_docs"))
    sources += _said_by_the_user(state["messages"], agent)

    asked: dict[str | None, ToolCall] = {}
    for message in state["messages"]:
        if message.type == "ai":
            asked |= {call["id"]: call for call in message.tool_calls}
        elif message.type == "tool" and message.tool_call_id in asked:
            call = asked[message.tool_call_id]
            sources += _of_result(message, agent.toolbox.own_name(call["name"]), call["args"], sources, agent)
    return sources


def _kind_of(tool: str, agent: Agent) -> Kind:
    return "outside" if agent.toolbox.is_untrusted(tool) else "tool"


def _said_by_the_user(messages: Sequence[AnyMessage], agent: Agent) -> Iterator[Source]:
    """Their own words, and a proposal that they have said yes to."""
    for before, message in zip([None, *messages], messages, strict=False):
        if message.additional_kwargs.get("lc_source") == "summarization":  # it stands for results too
            yield Source("outside" if agent.toolbox.has_untrusted else "tool", Text(message.text), "a summary")
        elif message.type in ("human", "system"):
            yield Source("user", Text(message.text))
            if before and before.type == "ai" and _YES.match(message.text) and _PROPOSAL.search(before.text):
                yield Source("user", Text(before.text))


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
    if tool == "calculator" and agent.toolbox.has_untrusted:  # arithmetic does not make an outside number trusted
        operands = {"numbers": [float(digits) for digits in re.findall(r"\d{1,30}(?:\.\d+)?", arguments)]}
        if any(origin["origin"] == "outside" for origin in origins_of(operands, {}, earlier)):
            kind = "outside"
    return [Source(kind, text, tool, echo=Text(arguments))]
