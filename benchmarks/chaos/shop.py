"""The program under test: an agent that pays each order in two parts, and a model that is eager to try again."""

import asyncio
import re
import time
import uuid
from collections.abc import Callable
from pathlib import Path

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langgraph.graph import START, MessagesState, StateGraph

from surefoot import Limits, ToolPolicy, agent_tool, build_agent
from surefoot.server.served import ServedAgent

SHAPES = ["alone", "subgraph", "tool", "served"]
PARTS = (1, 2)


def outcomes_in(messages) -> dict[tuple[int, int], list[str]]:
    """What the conversation says became of each part of each order."""
    asked, found = {}, {}
    for message in messages:
        for call in getattr(message, "tool_calls", ()):
            numbers = re.findall(r"\d+", call["args"].get("task", "")) or list(call["args"].values())[:2]
            asked[call["id"]] = tuple(map(int, numbers))
        if message.type == "tool" and len(asked.get(message.tool_call_id, ())) == 2:
            outcome = message.response_metadata.get("call", {}).get("outcome", "unknown")
            found.setdefault(asked[message.tool_call_id], []).append(outcome)
    return found


class Clerk(BaseChatModel):
    """It knows only what the conversation tells it. After an unknown outcome it asks again, in other words."""

    point: Callable[[], None]
    delegates: bool = False

    def bind_tools(self, tools, **kwargs):
        return self

    @property
    def _llm_type(self) -> str:
        return "clerk"

    def _generate(self, messages, *args, **kwargs) -> ChatResult:
        self.point()
        call = self._next_call(messages)
        calls = [{"name": call[0], "args": call[1], "id": f"call_{uuid.uuid4().hex}"}] if call else []
        return ChatResult(generations=[ChatGeneration(message=AIMessage("" if call else "Done.", tool_calls=calls))])

    def _next_call(self, messages):
        question = [message for message in messages if message.type == "human"][-1]
        order, *parts = map(int, re.findall(r"\d+", question.text))
        if not any(message.type == "tool" and message.name == "look" for message in messages[-9:]):
            return "look", {}
        for part in parts or PARTS:
            tries = outcomes_in(messages).get((order, part), [])
            if not {"ok", "rejected", "error"} & set(tries) and len(tries) < 2:
                if self.delegates:
                    return "delegate", {"task": f"Pay {order} part {part}" + " again" * len(tries)}
                return "pay", {"order": order, "part": part, "note": "retry" * len(tries)}
        return None


def build(shape: str, saver, payments: Path, point: Callable[[], None], *, asks: bool):
    """`point` is called wherever something may go wrong. With `asks`, each payment needs approval."""

    def look() -> str:
        point()
        return "seen"

    def pay(order: int, part: int, note: str = "") -> str:
        point()
        with payments.open("a") as file:
            file.write(f"{order} {part}\n")
        time.sleep(0.01)
        point()
        return "paid"

    reads = {"look": ToolPolicy(idempotent=True)}
    policies = reads | {"pay": ToolPolicy(needs_approval=asks)}
    options = {"limits": Limits(retry_delay=0), "checkpointer": None if shape in ("subgraph", "tool") else saver}
    agent = build_agent(Clerk(point=point), [look, pay], policies=policies, **options)
    if shape == "subgraph":
        return StateGraph(MessagesState).add_node("agent", agent).add_edge(START, "agent").compile(saver)
    if shape == "tool":
        tools = [look, agent_tool(agent, "delegate", "Use it to pay.")]
        return build_agent(Clerk(point=point, delegates=True), tools, policies=reads, checkpointer=saver)
    return ServedAgent.of(agent) if shape == "served" else agent


def run(graph, given, config) -> None:
    if isinstance(graph, ServedAgent):
        asyncio.run(graph.ainvoke(given, config))
    else:
        graph.invoke(given, config)
