"""Has this call already started? The answer is what keeps a side effect from happening twice.

Whoever sends a call to `act` puts a one-use ticket in the `Send`, and keeps its stub in this process. The checkpoint
is written before `act` runs. So an `act` that cannot redeem its ticket is being run again after a crash.
"""

import uuid
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from langgraph.runtime import get_runtime
from langgraph.types import Command
from typing_extensions import TypedDict

from surefoot.core.calls import Call, Stored
from surefoot.core.report import StepDetails
from surefoot.nodes.step import Step

MAX_STUBS = 100_000  # of runs that were dropped between the `Send` and `act`
_PAUSE = "surefoot_pause"
_stubs: dict[str, bool] = {}


class Order(TypedDict):
    """What `act` is sent."""

    call: Stored
    ticket: str
    clock: float


def send_to_act(
    step: Step, calls: Sequence[Call], why: str, update: dict[str, Any], details: StepDetails
) -> Command[Any]:
    """Take the edge to `act`, once for each call."""
    orders: list[Order] = []
    for call in calls:
        sent = replace(call, stage="sent", outcome=None, result="", cause="")
        ticket = uuid.uuid4().hex[:16]
        _stubs[ticket] = True
        orders.append({"call": sent.stored(), "ticket": ticket, "clock": step.clock})
    if len(_stubs) > MAX_STUBS:
        _stubs.pop(next(iter(_stubs)), None)
    changes = update.get("open_calls", {}) | {order["call"]["id"]: order["call"] for order in orders}
    return step.go("act", why, update | {"open_calls": changes}, orders, **details)


def redeem(ticket: str) -> bool:
    return _stubs.pop(ticket, False)


async def mark_pause(step: Step, *, paused: bool) -> bool:
    """A tool that calls `interrupt` is entered again without a ticket, and rightly so.

    Marks beside the checkpoint tell that from a crash: one when the tool pauses, one when it goes on. Returns False,
    and marks nothing, if the call is already in the state asked for.
    """
    saver, task = step.checkpointer, get_runtime().execution_info
    if saver is None or task is None:
        return False
    namespace = task.checkpoint_ns.rpartition("|")[0]
    at = {"configurable": {**step.options, "checkpoint_ns": namespace, "checkpoint_id": task.checkpoint_id}}
    saved = saver.get_tuple(at) if step.wait.blocking else await saver.aget_tuple(at)
    marks = sum(write[1:] == (_PAUSE, task.task_id) for write in (saved and saved.pending_writes) or ())
    if paused == bool(marks % 2):
        return False
    mark = (at, [(_PAUSE, task.task_id)], str(uuid.uuid5(uuid.UUID(task.task_id), str(marks))))
    if step.wait.blocking:
        saver.put_writes(*mark)
    else:
        await saver.aput_writes(*mark)
    return True
