"""The graphs as a server offers them. The settings configure them; a request cannot."""

from collections.abc import AsyncIterator, Mapping
from contextlib import ExitStack, aclosing, nullcontext
from functools import cache
from typing import Any

from langchain_core.runnables import RunnableConfig
from langgraph.types import Command

from surefoot import settings
from surefoot.assembly import agent_arguments
from surefoot.errors import InputError, needing_extra
from surefoot.graphs.agent import build_agent
from surefoot.graphs.compiled import AgentGraph
from surefoot.graphs.distill import build_distiller
from surefoot.graphs.rag import build_rag
from surefoot.options import Options
from surefoot.runtime.locks import alocked
from surefoot.runtime.private import lent_checkpointer


@cache
def served_graphs() -> dict[str, Any]:
    """The three graphs by name, built as the command line builds them."""
    env = settings.environment()
    options = Options(
        live=env.get("SUREFOOT_LIVE", "").lower() in ("1", "true", "yes"),
        docs=env.get("SUREFOOT_DOCS"),
        embeddings=env.get("SUREFOOT_EMBEDDINGS"),
        tools=env.get("SUREFOOT_TOOLS"),
        experience=env.get("SUREFOOT_EXPERIENCE"),
        max_cost=_dollars(env.get("SUREFOOT_MAX_COST")),
        price=env.get("SUREFOOT_PRICE", "").split(),
        save="SUREFOOT_HOME" in env,
    )
    arguments = agent_arguments(options, ExitStack())
    arguments["remember"] = True
    _locks()
    return {
        "agent": ServedAgent.of(build_agent(**arguments)),
        "rag": build_rag(arguments["docs"], arguments["model"]),
        "distill": build_distiller(),
    }


def _dollars(text: str | None) -> float | None:
    try:
        return None if text is None else float(text)
    except ValueError:
        raise InputError(f"SUREFOOT_MAX_COST must be a number of dollars, such as 0.05, not {text!r}.") from None


class ServedAgent(AgentGraph):
    async def astream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> AsyncIterator[Any]:  # noqa: A002
        if isinstance(input, Command):
            _only_messages(input.update, input.goto)
        thread_id, locks = (config or {}).get("configurable", {}).get("thread_id"), _locks()
        async with alocked(locks, str(thread_id)) if locks and thread_id else nullcontext():
            given = input
            if config and thread_id and await self._has_begun(config):
                given, config = None, _at_the_latest(config)
            events: Any = super().astream(given, config, **options | {"durability": None})
            async with aclosing(events):
                async for event in events:
                    yield event

    async def abulk_update_state(self, config: RunnableConfig, supersteps: Any) -> RunnableConfig:
        for update in (update for superstep in supersteps for update in superstep):
            _only_messages(update[0])
        return await super().abulk_update_state(config, supersteps)

    async def _has_begun(self, config: RunnableConfig) -> bool:
        """After a crash, a server starts a run again with the same input. As a new question, it could act twice."""
        options = config["configurable"]
        saver: Any = lent_checkpointer(config) or self.checkpointer
        if not saver or not options.get("run_id"):
            return False
        thread = {"configurable": {"thread_id": options["thread_id"], "checkpoint_ns": ""}}
        return bool([saved async for saved in saver.alist(thread, filter={"run_id": str(options["run_id"])}, limit=1)])


def _at_the_latest(config: RunnableConfig) -> RunnableConfig:
    """A run that began at an earlier checkpoint goes on from where it has got to."""
    options = config["configurable"]
    rewinding = ("checkpoint_id", "checkpoint_map")
    return {**config, "configurable": {name: value for name, value in options.items() if name not in rewinding}}


def _only_messages(update: object, goto: object = None) -> None:
    """The rest of the state holds the run's counters, so writing to it would lift the limits."""
    if goto or (update and not (isinstance(update, Mapping) and update.keys() == {"messages"})):
        raise InputError("A request may send messages, or resume. It may not set other state, or choose a node.")


@cache
def _locks() -> Any:
    """Server processes that share a database must not run one thread together."""
    if not (url := settings.database_url()):
        return None
    with needing_extra("postgres"):
        from surefoot.stores.postgres import Locks
    return Locks(url)
