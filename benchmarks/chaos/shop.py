"""The program under test: an agent that pays each order in two parts, and a model that is eager to try again."""

import asyncio
import json
import re
import time
import uuid
from collections.abc import Callable
from pathlib import Path

from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

from surefoot import Limits, ToolPolicy, agent_tool, build_agent
from surefoot.server.served import ServedAgent

SHAPES = ["alone", "subgraph", "tool", "served", "handoff", "failing tool", "code"]
PARTS = (1, 2)


def outcomes_in(messages, *, afresh: bool = False) -> dict[tuple[int, int], list[str]]:
    """What the conversation says became of each part of each order. `afresh` forgets a part once it is refunded."""
    asked, found = {}, {}
    for message in messages:
        for call in getattr(message, "tool_calls", ()):
            numbers = re.findall(r"\d+", call["args"].get("task", "")) or [
                call["args"][name] for name in ("order", "part") if name in call["args"]
            ]
            asked[call["id"]] = tuple(map(int, numbers))
        if message.type == "tool" and message.name == "run_python" and afresh:
            changes = "".join(re.findall(r"The code made .*", message.text))
            for numbers in re.findall(r"pay\(order=(\d+), part=(\d+)", changes):
                found.setdefault(tuple(map(int, numbers)), []).append("ok")
        if message.type == "tool" and len(asked.get(message.tool_call_id, ())) == 2:
            outcome = message.response_metadata.get("call", {}).get("outcome", "unknown")
            if message.name != "undo_pay":
                found.setdefault(asked[message.tool_call_id], []).append(outcome)
            elif afresh and outcome == "ok":
                found.pop(asked[message.tool_call_id], None)
    return found


class Clerk(BaseChatModel):
    """It knows only what the conversation tells it. It repeats what failed, and rewords what is unknown."""

    point: Callable[[], None]
    delegates: bool = False
    hands_over: bool = False  # after the first part
    writes_code: bool = False  # which pays all the parts that are left
    fails: bool = False  # once it has paid
    ships: bool = False  # an order once it is paid, which fails

    def bind_tools(self, tools, **kwargs):
        return self

    @property
    def _llm_type(self) -> str:
        return "clerk"

    def _generate(self, messages, *args, **kwargs) -> ChatResult:
        self.point()
        call = self._next_call(messages)
        if self.fails and not call and any(message.text == "paid" for message in messages):
            raise RuntimeError("the model is down")
        calls = [{"name": call[0], "args": call[1], "id": f"call_{uuid.uuid4().hex}"}] if call else []
        return ChatResult(generations=[ChatGeneration(message=AIMessage("" if call else "Done.", tool_calls=calls))])

    def _next_call(self, messages):
        question = [message for message in messages if message.type == "human"][-1]
        order, *parts = map(int, re.findall(r"\d+", question.text))
        if not any(message.type == "tool" and message.name == "look" for message in messages[-9:]):
            return "look", {}
        if self.writes_code and (code := _code_for(order, parts or PARTS, messages)):
            return "run_python", {"code": code}
        for part in () if self.writes_code else parts or PARTS:
            tries = outcomes_in(messages, afresh=True).get((order, part), [])
            if not {"ok", "rejected"} & set(tries) and len(tries) < 2:
                if self.hands_over and part == 2:
                    return "transfer", {}
                if self.delegates:
                    return "delegate", {"task": f"Pay {order} part {part}" + " again" * tries.count("unknown")}
                return "pay", {"order": order, "part": part, "note": "retry" * len(tries)}
        if self.ships and not parts and messages[-1].name != "ship":
            return "ship", {}
        return None


def _code_for(order: int, parts, messages) -> str:
    """Each snippet's result says what it changed. After a crash, the model sees the calls themselves."""
    asked = [position for position, message in enumerate(messages) if message.type == "human"][-1]
    if sum(message.name == "run_python" for message in messages[asked:]) >= 2:
        return ""
    tries = outcomes_in(messages, afresh=True)
    left = [
        (part, "retry" * len(tries.get((order, part), ())))
        for part in parts
        if "ok" not in tries.get((order, part), ())
    ]
    return f"for part, note in {left}:\n    pay({order}, part, note)" if left else ""


class Team(MessagesState):
    report: dict


class LastWriteWins(SqliteSaver):
    """As Redis's saver does, it lets a second write under one task id replace the first."""

    def put_writes(self, config, writes, task_id, task_path=""):
        place = [config["configurable"][name] for name in ("thread_id", "checkpoint_ns", "checkpoint_id")]
        where = "thread_id = ? AND checkpoint_ns = ? AND checkpoint_id = ? AND task_id = ? AND idx >= 0"
        if any(not channel.startswith("__") for channel, _ in writes):
            with self.cursor() as cursor:
                cursor.execute(f"DELETE FROM writes WHERE {where}", [*place, task_id])
        super().put_writes(config, writes, task_id, task_path)


def payments_in(file: Path) -> list[dict]:
    """What the bank has booked: the arguments of each payment, and its idempotency key."""
    return [json.loads(line) for line in file.read_text().splitlines()]


def refunds_in(payments: Path) -> list[dict]:
    """The arguments of each payment that the bank has paid back."""
    file = payments.with_name("refunds")
    return payments_in(file) if file.exists() else []


def build(
    shape: str, saver, ledger, payments: Path, point: Callable[[], None], *, asks: bool, reconciles: bool, undoes: str
):
    """`point` is called wherever something may go wrong. With `asks`, each payment needs approval.

    `undoes` is "never", "by hand", or "rollback". With the last, each order fails once it is paid.
    """
    rollback = undoes == "rollback"

    def ship() -> str:
        point()
        raise ValueError("out of stock")

    def refund(args, result) -> None:
        point()
        with payments.with_name("refunds").open("a") as file:
            file.write(json.dumps(args) + "\n")
        point()

    def look() -> str:
        point()
        return "seen"

    def pay(order: int, part: int, config: RunnableConfig, note: str = "") -> str:
        point()
        booking = {"order": order, "part": part, "note": note, "key": config["configurable"]["idempotency_key"]}
        with payments.open("a") as file:
            file.write(json.dumps(booking) + "\n")
        time.sleep(0.01)
        point()
        return "paid"

    def was_paid(args, key) -> bool:
        point()
        return any(payment["key"] == key for payment in payments_in(payments))

    def transfer() -> Command:
        point()
        return Command(goto="second", graph=Command.PARENT)

    reads = {"look": ToolPolicy(idempotent=True)}
    ways = {"reconcile": was_paid if reconciles else None, "undo": None if undoes == "never" else refund}
    policies = reads | {"pay": ToolPolicy(needs_approval=asks, **ways)}
    options = {"policies": policies, "limits": Limits(retry_delay=0), "ledger": ledger, "rollback": rollback}
    clerk = Clerk(point=point, ships=rollback)
    if shape in ("alone", "served", "code"):
        clerk.writes_code = options["code"] = shape == "code"
        agent = build_agent(clerk, [look, pay, ship], checkpointer=saver, **options)
        return ServedAgent.of(agent) if shape == "served" else agent

    agent = build_agent(clerk.model_copy(update={"fails": shape == "failing tool"}), [look, pay, ship], **options)
    if shape == "subgraph":
        return StateGraph(Team).add_node("agent", agent).add_edge(START, "agent").compile(saver)
    if shape == "handoff":
        options["policies"] = policies | {"transfer": ToolPolicy(idempotent=True)}
        first = build_agent(clerk.model_copy(update={"hands_over": True}), [look, pay, ship, transfer], **options)
        team = StateGraph(Team).add_node("first", first).add_node("second", agent)
        return team.add_edge(START, "first").compile(saver)
    tools = [look, ship, agent_tool(agent, "delegate", "Use it to pay.")]
    options["policies"] = reads
    return build_agent(clerk.model_copy(update={"delegates": True}), tools, checkpointer=saver, **options)


def run(graph, given, config) -> dict:
    if isinstance(graph, ServedAgent):
        return asyncio.run(graph.ainvoke(given, config))
    return graph.invoke(given, config)
