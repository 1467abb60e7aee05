"""Results that are too long for the conversation. Each is stored once, beside its thread's ledger and in the same way.

So any checkpointer can hold them, no step stores them again, and deleting the thread deletes them.
"""

import hashlib
from typing import Any, ClassVar

from surefoot.effects.ownership import Owner
from surefoot.effects.pages import Event, Pages
from surefoot.errors import InputError, readable
from surefoot.messages import say
from surefoot.types.calls import Call

FORMAT = 1
NAMESPACE = "surefoot_result:"


class Place(Pages):
    """One page with one event, which holds a long value."""

    metadata: ClassVar[dict[str, object]] = {"source": "update", "step": -2}  # so that no list of the ledger loads it

    def __init__(self, saver: Any, thread_id: str, name: str) -> None:
        super().__init__(saver, thread_id, f"{NAMESPACE}{name}:")

    async def put(self, event: Event, *, blocking: bool) -> None:
        await self.create(0, blocking=blocking)
        await self.write(0, event, blocking=blocking)

    async def get(self, *, blocking: bool) -> Event | None:
        return (await self.read(0, blocking=blocking)).get(0)


async def keep(text: str, owner: Owner, *, blocking: bool) -> str:
    """Store a text, and give the name that it has there. Without a checkpointer, it lasts as long as the run."""
    name = hashlib.sha256(text.encode()).hexdigest()[:32]
    if owner.ledger is None:
        owner.results[name] = text
        return name
    place = Place(owner.ledger.checkpointer, owner.ledger.thread_id, name)
    await place.put({"format": FORMAT, "text": text}, blocking=blocking)
    return name


async def with_whole_result(call: Call, owner: Owner, *, blocking: bool) -> Call:
    """The call with all of its result, if that was kept. Raises `InputError` if it is gone."""
    if not call.kept:
        return call
    if call.kept in owner.results:
        return call.but(result=owner.results[call.kept])
    ledger = owner.ledger
    event = await Place(ledger.checkpointer, ledger.thread_id, call.kept).get(blocking=blocking) if ledger else None
    if not event:
        raise InputError(say("tools.result_is_gone"))
    return call.but(result=readable(event, FORMAT, say("tools.a_kept_result"))["text"])
