"""What a killed step's pending writes say of calls that have no row: idempotent ones, and those of format 1."""

from typing import Any

from surefoot.nodes.step import Step
from surefoot.stores.upgrades import upgraded_call
from surefoot.types.calls import Call

LOOK_BACK = 12  # checkpoints; each new question that died before `recall` ended adds two


async def was_paused(step: Step) -> bool:
    """In format 1, a tool that called `interrupt` was marked once when it paused, and once when it went on."""
    task = step.runtime.execution_info
    assert task is not None
    marks = [value for channel, value in await _pending_writes(step) if channel == "surefoot_pause"]
    return marks.count(task.task_id) % 2 == 1


async def finished_in_flight(calls: dict[str, Call], step: Step) -> dict[str, Call]:
    """Find calls that ended while their siblings ran. Each is only a pending write, which new input discards."""
    finished = {}
    for channel, value in await _pending_writes(step):
        for stored in filter(None, value.values() if channel == "open_calls" else ()):
            call = Call(**upgraded_call(stored))
            sent = calls.get(call.id)
            if sent and call.stage == "back" and call.tool == sent.tool and call.attempts == sent.attempts + 1:
                finished[call.id] = call
    return finished


async def _pending_writes(step: Step) -> list[tuple[str, Any]]:
    thread = {"configurable": {"thread_id": step.options["thread_id"], "checkpoint_ns": step.owner.place}}
    if step.wait.blocking:
        recent = list(step.checkpointer.list(thread, limit=LOOK_BACK))
    else:
        recent = [saved async for saved in step.checkpointer.alist(thread, limit=LOOK_BACK)]
    return [(channel, value) for saved in recent for _, channel, value in saved.pending_writes or ()]
