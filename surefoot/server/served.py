"""The graphs as a server offers them. Flags and settings configure them; a request cannot."""

import atexit
from collections.abc import AsyncIterator, Mapping
from contextlib import ExitStack, aclosing, nullcontext
from dataclasses import replace
from functools import cache
from typing import Any

from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import merge_configs
from langgraph.types import Command

from surefoot import settings
from surefoot.assembly import agent_arguments
from surefoot.errors import InputError, needing_extra
from surefoot.graphs.agent import build_agent
from surefoot.graphs.compiled import AgentGraph
from surefoot.graphs.distill import build_distiller
from surefoot.graphs.rag import build_rag
from surefoot.messages import say
from surefoot.options import Options, with_settings
from surefoot.runtime.locks import alocked
from surefoot.runtime.private import lent_checkpointer
from surefoot.text.strings import check_name
from surefoot.types.decisions import DECIDED_BY

_graphs: dict[str, Any] = {}
_resources = ExitStack()  # MCP servers, which last as long as the process
atexit.register(_resources.close)


def served_graphs() -> dict[str, Any]:
    """The three graphs by name: those that `surefoot serve` has built, or else those that the settings describe."""
    return _graphs or build_served(with_settings({}))


def build_served(values: Mapping[str, Any]) -> dict[str, Any]:
    """Build the graphs that this process serves, as the command line would from these options."""
    options = Options.of(values)
    # A server's working folder may be watched or read-only, so the index goes to disk only where that is asked for.
    keeps_index = values.get("save", "SUREFOOT_HOME" in settings.environment())
    arguments = agent_arguments(replace(options, save=keeps_index), _resources)
    arguments["remember"] = options.save
    agent = ServedAgent.of(build_agent(**arguments))
    if "user" in values:  # for a request that names none
        agent = agent.with_config(configurable={"user_id": check_name(say("session.user_id"), options.user)})
    rag = build_rag(arguments["docs"], arguments["model"], limits=arguments["limits"])
    _locks()
    _graphs.update(agent=agent, rag=rag, distill=build_distiller())
    return _graphs


class ServedAgent(AgentGraph):
    async def astream(self, input: Any, config: RunnableConfig | None = None, **options: Any) -> AsyncIterator[Any]:  # noqa: A002
        if isinstance(input, Command):
            _only_messages(input.update, input.goto)
        thread_id, locks = (config or {}).get("configurable", {}).get("thread_id"), _locks()
        async with alocked(locks, str(thread_id)) if locks and thread_id else nullcontext():
            given = input
            if config and (user := config.get("configurable", {}).get("langgraph_auth_user")):
                config = merge_configs(config, {"configurable": {DECIDED_BY: user.identity}})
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
        raise InputError(say("server.only_messages"))


@cache
def _locks() -> Any:
    """Server processes that share a database must not run one thread together."""
    if not (url := settings.database_url()):
        return None
    with needing_extra("postgres"):
        from surefoot.stores.postgres import Locks
    return Locks(url)
