"""Save a run of the agent."""

from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

from langgraph.store.base import BaseStore

from surefoot.core.errors import InputError
from surefoot.nodes.agent.prompt import history_length, summary_of, system_text
from surefoot.runtime.compiled import AgentGraph
from surefoot.stores.items import DEFAULT_USER
from surefoot.stores.opening import open_store
from surefoot.stores.runs import Runs, SavedRun


def open_runs(home: str | Path | BaseStore | None = None, user: str = DEFAULT_USER) -> Runs:
    """The runs that `surefoot runs` shows, or those in another folder or store."""
    return Runs(home if isinstance(home, BaseStore) else open_store(home, "runs"), user)


def save_run(
    agent: AgentGraph, state: Mapping[str, Any], runs: Runs | None = None, *, settings: Mapping[str, Any] | None = None
) -> str:
    """Save what `agent.invoke` returned, and give the run's id."""
    if not isinstance(agent, AgentGraph) or not isinstance(state, Mapping) or not state.get("report"):
        raise InputError("save_run takes an agent and what its invoke returned: save_run(agent, agent.invoke(...)).")
    parts, messages, records = agent.parts, state["messages"], state["step_records"]
    question = records[0]["question"]
    setup = {
        "system_prompt": system_text(parts.system_prompt, messages),
        "limits": asdict(parts.limits),
        "tools": [tool.schema["function"] | {"name": tool.name} for tool in parts.toolbox.all.values()],
        "allowed": list(parts.toolbox.allowed),
        "direct": sorted(parts.toolbox.direct),
        "policies": {name: asdict(tool.policy) for name, tool in parts.toolbox.all.items()},
        "has_backup": parts.backup is not None,
        "has_docs": parts.retriever is not None,
        "response_format": parts.answer_format and parts.answer_format.schema,
    }
    run = SavedRun(
        report=state["report"],
        history=messages[question - history_length(records) : question],
        messages=messages[question:],
        step_records=records,
        setup=setup,
        facts=dict(state.get("facts") or {}),
        summary=summary_of(state),
        settings=dict(settings or {}),
    )
    return (runs or open_runs()).save(run)
