"""Collect from the thread the texts that a call's values may come from."""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple, TypeVar

from langchain_core.messages import AnyMessage, ToolCall, ToolMessage

from surefoot.config.agent import Agent
from surefoot.nodes.agent.calls.history import recalled_with
from surefoot.nodes.agent.state import AgentState, question_position
from surefoot.origins.sources import NOWHERE, TRUSTED, Kind, Source
from surefoot.origins.texts import Text
from surefoot.origins.tracing import origins_of
from surefoot.runtime.memo import read_on
from surefoot.runtime.private_langchain import is_summary
from surefoot.types.passages import Passage

RECENT = 150  # sources
MAX_CALLS = 300  # of earlier runs, that are still known by their ids
Key = TypeVar("Key")
Value = TypeVar("Value")


class _Read(NamedTuple):
    """What a thread's messages have given so far."""

    sources: list[Source]
    asked: dict[str | None, ToolCall]
    results: dict[str, Source]  # by the id of their call
    last: AnyMessage | None = None


def sources_of(state: AgentState, agent: Agent) -> list[Source]:
    """In the order in which they entered the thread. Neither a summary nor recalled experience is among them."""
    texts = (agent.system.text if agent.system else "", *(state.get("facts") or {}).values())
    set_up = [Source("user", Text(text)) for text in texts]
    messages = state["messages"]
    question = question_position(messages, state["run"]["question"])
    earlier = read_on(_read, _Read([], {}, {}), messages[:question], agent, texts)
    sources = _read(earlier, messages[question:], agent, texts).sources
    return set_up + sources + _of_passages(state["recalled"].get("passages", ()), agent)


def recent(sources: list[Source], agent: Agent) -> list[Source]:
    """Where to look first in a long thread. All outside text is among them: to overlook that could add trust."""
    if len(sources) <= RECENT:
        return sources
    older = [source for source in sources[1:-RECENT] if source.kind == "outside"] if agent.toolbox.has_untrusted else []
    return [sources[0], *older, *sources[-RECENT:]]


def _read(so_far: _Read, messages: Sequence[AnyMessage], agent: Agent, set_up: Sequence[str]) -> _Read:
    read = _Read(list(so_far.sources), _newest(so_far.asked), _newest(so_far.results))
    before = so_far.last
    for message in messages:
        if message.type == "ai":
            read.asked.update((call["id"], call) for call in message.tool_calls)
            read.sources.extend(_of_passages(recalled_with(message), agent))
        elif message.type != "tool":
            read.sources.extend(_of_the_user(message, before, agent))
        elif message.tool_call_id in read.asked:
            sources = _of_result(message, read, agent, set_up)
            read.sources.extend(sources)
            read.results.update((message.tool_call_id, source) for source in sources[:1])
        before = message
    return read._replace(last=before)


def _newest(by_call: dict[Key, Value]) -> dict[Key, Value]:
    return dict(reversed(list(islice(reversed(by_call.items()), MAX_CALLS))))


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


def _of_result(message: ToolMessage, read: _Read, agent: Agent, set_up: Sequence[str]) -> list[Source]:
    call = read.asked[message.tool_call_id]
    about = message.response_metadata.get("call", {})
    text = Text(message.text[: about.get("length")])
    if about.get("cause") in ("respond", "reject"):
        return [Source("user", text)]
    if about.get("outcome") == "rejected" and about.get("cause") != "repeated_action":  # these are the guard's words
        return []
    tool = about.get("tool") or agent.toolbox.own_name(call["name"])
    if agent.toolbox.origin_of_results(tool) == "none":
        return [NOWHERE]
    if agent.toolbox.origin_of_results(tool) == "earlier result":
        return [_shown_again(text, read.results.get(str(call["args"].get("id"))), tool, agent)]
    kind = _kind_of(tool, agent)
    arguments = json.dumps(call["args"], ensure_ascii=False, default=str)
    if tool == "calculator" and any(each.kind == "outside" for each in read.sources):  # a sum makes no number trusted
        earlier = [*(Source("user", Text(each)) for each in set_up), *read.sources]
        operands = {"numbers": [float(digits) for digits in re.findall(r"\d{1,30}(?:\.\d+)?", arguments)]}
        if any(origin["origin"] not in TRUSTED for origin in origins_of(operands, {}, earlier)):
            kind = "outside"
    return [Source(kind, text, tool, echo=Text(arguments)), *_attachments(message)]


def _shown_again(text: Text, first: Source | None, tool: str, agent: Agent) -> Source:
    """A result that is read again has the origin that it had. Of several at once, any may be outside text."""
    if first:
        return first if first is NOWHERE else replace(first, text=text)
    return Source("outside" if agent.toolbox.has_untrusted else "tool", text, tool)


def _attachments(message: AnyMessage) -> list[Source]:
    """The model can read a picture or a file, and we cannot. So any value may have come from there."""
    if isinstance(message.content, str) or all(block["type"] == "text" for block in message.content_blocks):
        return []
    return [Source("attachment", Text(""))]
