"""Send calls to `act`: side by side, but of those that wait in line only the first."""

from collections.abc import Sequence
from typing import Any

from langgraph.types import Command
from typing_extensions import TypedDict

from surefoot.config.agent import Agent
from surefoot.effects.keys import with_key
from surefoot.nodes.agent.state import FORMAT, AgentState
from surefoot.nodes.step import Step
from surefoot.types.calls import Call, Stored
from surefoot.types.report import StepDetails


class Order(TypedDict):
    """What `act` is sent."""

    format: int
    call: Stored
    clock: float


def send_to_act(
    calls: Sequence[Call],
    state: AgentState,
    agent: Agent,
    step: Step,
    why: str,
    update: dict[str, Any],
    details: StepDetails,
) -> Command[Any]:
    """Take the edge to `act`, once for each call that starts now. The others are queued for `observe`."""
    toolbox = agent.toolbox
    serial = [call for call in calls if _waits_in_line(call, agent)]
    later = {call.id for call in sorted(serial, key=lambda call: call.position)[1:]}
    changes = dict(update.get("open_calls", {}))
    orders: list[Order] = []
    for call in calls:
        call = with_key(call, state, toolbox, step.owner).but(outcome=None, result="", said=None, cause="")
        call.stage = "queued" if call.id in later else "sent"
        changes[call.id] = call.stored()
        if call.stage == "sent":
            orders.append({"format": FORMAT, "call": changes[call.id], "clock": step.clock})
    return step.go("act", why, update | {"open_calls": changes}, orders, **details)


def _waits_in_line(call: Call, agent: Agent) -> bool:
    """The user's guards judge each change once more, when they can see what the changes before it did."""
    if agent.guards_each_change and agent.toolbox.has_effects(call.tool):
        return True
    return any(agent.toolbox.policy(tool).serial for tool in call.tools)
