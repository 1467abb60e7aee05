"""The same job in each library: an in-process model asks for one 500-byte tool result a turn, and then answers."""

import sqlite3
from collections.abc import Callable
from pathlib import Path

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult

from surefoot import Limits, build_agent, open_threads

Job = Callable[[], str]
QUESTION = {"messages": [("user", "Fetch the pages.")]}
CONFIG = {"configurable": {"thread_id": "t"}, "recursion_limit": 1_000_000}


def fetch(n: int) -> str:
    """Fetch a page.

    Args:
        n: Its number.
    """
    return f"{n:0500d}"


class Counting(BaseChatModel):
    turns: int
    width: int = 1
    asked: int = 0

    def bind_tools(self, tools, **kwargs):
        return self

    @property
    def _llm_type(self) -> str:
        return "counting"

    def _generate(self, messages, *args, **kwargs) -> ChatResult:
        self.asked += 1
        numbers = range(self.asked * self.width, (self.asked + 1) * self.width) if self.asked < self.turns else ()
        reply = AIMessage(
            "" if numbers else "done",
            tool_calls=[{"name": "fetch", "args": {"n": n}, "id": f"c{n}"} for n in numbers],
            usage_metadata={"input_tokens": 10, "output_tokens": 5, "total_tokens": 15},
        )
        return ChatResult(generations=[ChatGeneration(message=reply)])


def surefoot(turns: int, folder: Path | None = None, width: int = 1, tool=fetch, **options) -> Job:
    limits, saver = Limits(max_turns=turns, max_calls=turns * width), folder and open_threads(folder)
    agent = build_agent(Counting(turns=turns, width=width), [tool], limits=limits, checkpointer=saver, **options)
    return lambda: agent.invoke(QUESTION, CONFIG)["messages"][-1].text


def bare(turns: int, folder: Path | None = None, width: int = 1, tool=fetch, middleware=()) -> Job:
    from langchain.agents import create_agent
    from langgraph.checkpoint.sqlite import SqliteSaver

    saver = folder and SqliteSaver(sqlite3.connect(folder / "threads.db", check_same_thread=False))
    agent = create_agent(Counting(turns=turns, width=width), [tool], middleware=middleware, checkpointer=saver)
    return lambda: agent.invoke(QUESTION, CONFIG)["messages"][-1].text


def guarded(turns: int, folder: Path | None = None, width: int = 1, tool=fetch) -> Job:
    from langchain.agents import middleware as kinds

    limits = [kinds.ModelCallLimitMiddleware(run_limit=turns), kinds.ToolCallLimitMiddleware(run_limit=turns * width)]
    return bare(turns, folder, width, tool, [*limits, kinds.ModelRetryMiddleware(), kinds.ToolRetryMiddleware()])


def pydantic_ai(turns: int, folder: None = None, width: int = 1, tool=fetch) -> Job:
    from pydantic_ai import Agent, UsageLimits
    from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel
    from pydantic_ai.usage import RequestUsage

    asked = iter(range(1, turns + 1))

    async def model(messages, info) -> ModelResponse:
        turn = next(asked)
        calls = [ToolCallPart("fetch", {"n": turn * width + n}) for n in range(width) if turn < turns]
        return ModelResponse(calls or [TextPart("done")], usage=RequestUsage(input_tokens=10, output_tokens=5))

    agent = Agent(FunctionModel(model), tools=[tool])
    return lambda: agent.run_sync("Fetch the pages.", usage_limits=UsageLimits(request_limit=turns)).output


def smolagents(turns: int, folder: None = None, width: int = 1, tool=fetch) -> Job:
    import smolagents as smol
    from smolagents.models import ChatMessageToolCall, ChatMessageToolCallFunction

    asked = iter(range(1, turns + 1))

    class Model(smol.Model):
        def generate(self, messages, **kwargs):
            turn = next(asked)
            wanted = [("fetch", {"n": turn * width + n}) for n in range(width) if turn < turns]
            calls = [
                ChatMessageToolCall(ChatMessageToolCallFunction(args, name), f"c{turn}-{n}", "function")
                for n, (name, args) in enumerate(wanted or [("final_answer", {"answer": "done"})])
            ]
            return smol.ChatMessage("assistant", "", calls)

    agent = smol.ToolCallingAgent([smol.tool(tool)], Model(), max_steps=turns, verbosity_level=smol.LogLevel.OFF)
    return lambda: str(agent.run("Fetch the pages."))
