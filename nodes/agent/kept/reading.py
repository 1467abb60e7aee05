"""The tool `read_result`, which pages or searches the result of an earlier call."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Annotated

from langchain_core.runnables import RunnableConfig
from langchain_core.tools import BaseTool, StructuredTool
from pydantic import BaseModel, Field

from surefoot.effects.ownership import OWNER
from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.nodes.agent.calls.thread import calls_in_messages
from surefoot.nodes.agent.kept.searching import places_of
from surefoot.runtime.private import read_state
from surefoot.runtime.waiting import Waiter, run_blocking
from surefoot.stores.results import with_whole_result
from surefoot.tools.tool import ORIGIN_KEY, with_policy
from surefoot.types.calls import Call
from surefoot.types.limits import Limits
from surefoot.types.policies import ToolPolicy

NAME = "read_result"
ALL = "all"
NO_SOURCES = (NAME, "find_tools", "run_python")  # a value in their results has no origin there
PAGE_CHARS = 8000
FOOTER_CHARS = 200
DESCRIPTION = (
    "Read or search the whole result of an earlier call. Use it when a result was cut, or has left the request. "
    "Do not use it for a result that you can see whole."
)


class Arguments(BaseModel):
    id: Annotated[str, Field(description=f'The id of the call, or "{ALL}" to search every result.')]
    query: Annotated[str | None, Field(max_length=500, description="Words to find. Leave it out to read on.")] = None
    start: Annotated[int, Field(ge=0, description="The character to start at.")] = 0


def reading_tool(limits: Limits) -> BaseTool:
    """Its page is short enough not to be cut in turn."""
    page = max(min(PAGE_CHARS, limits.max_result_chars - FOOTER_CHARS), 1)

    def read(config: RunnableConfig, id: str, query: str | None = None, start: int = 0) -> str:  # noqa: A002
        return run_blocking(_read(config, id, (query or "").strip(), start, page, blocking=True))

    async def aread(config: RunnableConfig, id: str, query: str | None = None, start: int = 0) -> str:  # noqa: A002
        return await _read(config, id, (query or "").strip(), start, page, blocking=False)

    tool = StructuredTool(name=NAME, description=DESCRIPTION, args_schema=Arguments, func=read, coroutine=aread)
    tool.metadata = {ORIGIN_KEY: "earlier result"}
    return with_policy(tool, ToolPolicy(idempotent=True))


async def _read(config: RunnableConfig, call_id: str, query: str, start: int, page: int, *, blocking: bool) -> str:
    calls, owner = _calls_that_ran(config), config["configurable"][OWNER]
    texts = {}
    if call_id in calls:
        texts[call_id] = (await with_whole_result(calls[call_id], owner, blocking=blocking)).result
    elif call_id == ALL and query:
        for call in [call for call in calls.values() if call.outcome == "ok" and call.tool not in NO_SOURCES]:
            with suppress(InputError):  # its start is still there
                call = await with_whole_result(call, owner, blocking=blocking)
            texts[call.id] = call.result
    else:
        raise ValueError(say("tools.no_such_result"))
    if query:
        return await Waiter(blocking).call(None, lambda: _found(query, texts, start, page))
    return _page(texts[call_id], start, page)


def _calls_that_ran(config: RunnableConfig) -> dict[str, Call]:
    """By id. A hook may have summarised the messages that told of this run's calls."""
    state = read_state(config, ["messages", "closed_calls"])
    calls = [*(Call(**stored) for stored in state["closed_calls"]), *calls_in_messages(state["messages"])]
    return {call.id: call for call in calls if call.id and call.outcome != "rejected"}


def _page(text: str, start: int, page: int) -> str:
    """By characters, as paging by lines never gets past a very long one."""
    if start >= len(text):
        raise ValueError(say("tools.past_the_end", length=len(text)))
    end = start + page
    if end >= len(text):
        return f"{text[start:]}\n[This is the end of the result.]"
    return f"{text[start:end]}\n[{len(text) - end:,} more characters follow; ask for start={end} to go on]"


def _found(query: str, texts: Mapping[str, str], start: int, page: int) -> str:
    """The query is never repeated, or a value that the model made up would seem to stand in a result."""
    places = places_of(query, texts, start)
    shown: list[str] = []
    for name, first, last in places:
        where = f"id={name}, start={first}" if len(texts) > 1 else f"start={first}"
        excerpt = f"[{where}]\n{texts[name][first:last]}\n"[:page]
        if sum(map(len, shown)) + len(excerpt) > page:
            break
        shown.append(excerpt)
    if len(shown) < len(places):
        shown.append(f"[{len(places) - len(shown):,} more places match. Give rarer words, or a later start.]")
    return "".join(shown) or "Nothing matches. Try other words, or read on without a query."
