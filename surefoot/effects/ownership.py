"""Who may start side effects for a run. The latest to take the run up does, and any earlier one may start no more."""

import uuid
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from langchain_core.runnables import RunnableConfig

from surefoot.effects.event_log import Event
from surefoot.effects.ledger import Ledger, expected_length, ledger_of
from surefoot.errors import UnwritableError
from surefoot.runtime.private import lent_checkpointer, outermost_step, path_of, place_of, read_state
from surefoot.runtime.tracing import NO_SPAN
from surefoot.runtime.waiting import Mutex

OWNER = "__surefoot_owner"  # a key of `configurable`
OUTER_SCOPE = "__surefoot_scope"  # likewise, of an agent inside a tool: the scope of the outermost agent
BY_HAND = "by hand"  # the place that a person owns. No graph has it


class Owner:
    """One `invoke` or `stream` of an agent. `options` are the `configurable` that it was started with."""

    def __init__(self, options: Mapping[str, Any], ledger_saver: Any = None) -> None:
        self.checkpointer: Any = None  # that keeps the thread
        self._ledger_saver = ledger_saver  # that keeps its ledger, if it is another
        self.ledger: Ledger | None = None  # there is none without a checkpointer
        self.owners: dict[str, str] = {}  # empty until the run is taken up
        self.place = ""  # the graph's checkpoint namespace
        self._step = ""  # that of the outermost graph, if this is a subgraph
        self.outer_scope: str | None = options.get(OUTER_SCOPE)
        self.span = NO_SPAN
        self.listens = False  # for messages that a user sends meanwhile
        self.results: dict[str, str] = {}  # the long ones, where there is no checkpointer to keep them
        self._name = uuid.uuid4().hex
        self._outer: Owner | None = options.get(OWNER)  # that of the agent whose tool this one runs in
        self._mutex = Mutex()

    @property
    def path(self) -> str:
        """The nodes that the agent runs inside, if any."""
        return path_of(self.place)

    @property
    def ledger_is_apart(self) -> bool:
        """Is the ledger kept apart from the thread, by `ledger=`?"""
        return bool(self.ledger and self.ledger.checkpointer is not self.checkpointer)

    def where(self, scope: str) -> dict[str, str]:
        """For an event: the run and the node that its call belongs to."""
        return {"run": self.outer_scope or scope, "path": self.path, "place": self.place, "step": self._step}

    def is_beside(self, place: str, step: str) -> bool:
        """Is that another node of the parent's same step, such as a second worker? Its calls are its own business."""
        return bool(step) and step == self._step and not place.startswith(self.place)

    async def take_up(self, config: RunnableConfig, *, blocking: bool) -> None:
        """Every step on a stored thread calls this with its config, and the first one writes."""
        if self.ledger:
            return
        async with self._mutex.held(blocking=blocking):
            if self.ledger:
                return
            place = place_of(config)
            self.checkpointer = lent_checkpointer(config)
            ledger, around = await self._ledger_around(str(config["configurable"]["thread_id"]), blocking=blocking)
            event: Event = {"type": "own", "place": place, "owner": self._name, "around": around}
            if self.outer_scope is None:
                event["listens"] = self.listens
            try:
                await ledger.log.expect(expected_length(read_state(config, ["run"])), blocking=blocking)
                await ledger.append(event, blocking=blocking)
            except UnwritableError:  # the run can still answer, but no claim of its own will succeed
                await ledger.read(blocking=blocking)  # it must not go on as if nothing had happened before
            else:
                self.owners = around | {place: self._name}
            self.place, self._step, self.ledger = place, outermost_step(config), ledger

    @classmethod
    async def for_a_person(cls, ledger: Ledger) -> "Owner":
        """One who reverses a run, from outside any graph."""
        owner = cls({})
        await ledger.append({"type": "own", "place": BY_HAND, "owner": owner._name, "around": {}}, blocking=True)
        owner.ledger, owner.owners = ledger, {BY_HAND: owner._name}
        return owner

    async def leave(self, *, blocking: bool) -> None:
        """Note that the run was dropped before its end. If even that fails, it looks like a crash."""
        await self.note({"type": "leave", "place": self.place, "owner": self._name}, blocking=blocking)

    async def note(self, event: Event, *, blocking: bool) -> None:
        """Write down what no promise rests on. If that fails, the run goes on."""
        if self.ledger:
            with suppress(Exception):
                await self.ledger.append(event, blocking=blocking)

    async def _ledger_around(self, thread_id: str, *, blocking: bool) -> tuple[Ledger, dict[str, str]]:
        outer = self._outer
        if outer and outer.ledger and (outer.checkpointer, outer.ledger.thread_id) == (self.checkpointer, thread_id):
            return outer.ledger, outer.owners
        return await ledger_of(self._ledger_saver or self.checkpointer, thread_id, blocking=blocking), {}
