"""What a killed step's pending writes say of calls that have no row in the ledger, such as idempotent ones."""

from collections.abc import Mapping
from typing import Any

from surefoot.effects.ownership import Owner
from surefoot.types.calls import Stored

LOOK_BACK = 12  # checkpoints; each new question that died before `recall` ended adds two


async def pending_writes(owner: Owner, channel: str, *, blocking: bool) -> list[Any]:
    """What the latest steps wrote to a channel, whether or not a checkpoint followed."""
    assert owner.ledger is not None
    saver = owner.checkpointer
    thread = {"configurable": {"thread_id": owner.ledger.thread_id, "checkpoint_ns": owner.place}}
    if blocking:
        recent = list(saver.list(thread, limit=LOOK_BACK))
    else:
        recent = [saved async for saved in saver.alist(thread, limit=LOOK_BACK)]
    return [value for saved in recent for _, name, value in saved.pending_writes or () if name == channel]


async def finished_in_flight(calls: Mapping[str, Stored], owner: Owner, *, blocking: bool) -> dict[str, Stored]:
    """Find calls that ended while their siblings ran. Each is only a pending write, which new input discards."""
    finished = {}
    for write in await pending_writes(owner, "open_calls", blocking=blocking):
        for call in filter(None, write.values()):
            sent = calls.get(call["id"])
            is_the_next_attempt = sent and call.get("attempts", 0) == sent.get("attempts", 0) + 1
            if sent and is_the_next_attempt and call["stage"] == "back" and call["tool"] == sent["tool"]:
                finished[call["id"]] = call
    return finished
