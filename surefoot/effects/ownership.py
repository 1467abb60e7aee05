"""Who may start side effects for a run. The latest to take the run up does, and any earlier one may start no more."""

import uuid
from contextlib import suppress
from typing import Any

from surefoot.effects.ledger import Ledger
from surefoot.errors import UnwritableError
from surefoot.runtime.tracing import NO_SPAN
from surefoot.runtime.waiting import Mutex

OWNER = "__surefoot_owner"  # a key of `configurable`


class Owner:
    """One `invoke` or `stream` of an agent. `outer` is that of the agent whose tool it runs in, if any."""

    def __init__(self, outer: "Owner | None") -> None:
        self.ledger: Ledger | None = None  # there is none without a checkpointer
        self.owners: dict[str, str] = {}  # empty until the run is taken up
        self.place = ""
        self.span = NO_SPAN
        self._name = uuid.uuid4().hex
        self._outer = outer
        self._mutex = Mutex()

    @property
    def path(self) -> str:
        """The place without LangGraph's task ids, and so the same in every run."""
        return "".join(f"{part.partition(':')[0]}/" for part in self.place.split("|") if ":" in part)

    async def take_up(self, checkpointer: Any, thread_id: str, place: str, *, blocking: bool) -> None:
        """Every step calls this, and the first one writes. `place` is the graph's checkpoint namespace."""
        if self.ledger:
            return
        async with self._mutex.held(blocking=blocking):
            if self.ledger:
                return
            ledger, around = self._ledger_around(checkpointer, thread_id)
            event = {"type": "own", "place": place, "owner": self._name, "around": around}
            try:
                await ledger.append(event, blocking=blocking)
            except UnwritableError:  # the run can still answer, but no claim of its own will succeed
                pass
            else:
                self.owners = around | {place: self._name}
            self.place, self.ledger = place, ledger

    async def leave(self, *, blocking: bool) -> None:
        """Note that the run was dropped before its end. If even that fails, it looks like a crash."""
        if self.ledger:
            with suppress(Exception):
                await self.ledger.append({"type": "leave", "place": self.place, "owner": self._name}, blocking=blocking)

    def _ledger_around(self, checkpointer: Any, thread_id: str) -> tuple[Ledger, dict[str, str]]:
        outer = self._outer
        if outer and outer.ledger and (outer.ledger.checkpointer, outer.ledger.thread_id) == (checkpointer, thread_id):
            return outer.ledger, outer.owners
        return Ledger(checkpointer, thread_id), {}
