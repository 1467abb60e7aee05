"""Save a run of the agent."""

from collections.abc import Mapping
from dataclasses import asdict, fields
from functools import partial
from pathlib import Path
from typing import Any

from langgraph.store.base import BaseStore

from surefoot.errors import InputError
from surefoot.graphs.compiled import AgentGraph
from surefoot.nodes.agent.calls.history import earlier_passages
from surefoot.nodes.agent.guards.user_code import name_of
from surefoot.nodes.agent.prompt.compose import joined
from surefoot.nodes.agent.prompt.window import window_of
from surefoot.nodes.agent.state import leading_system, question_position, summary_of
from surefoot.runtime.private import declared_edges
from surefoot.stores.items import DEFAULT_USER
from surefoot.stores.opening import existing_threads, open_store
from surefoot.stores.runs import Runs, SavedRun
from surefoot.types.policies import ToolPolicy


def open_runs(home: str | Path | BaseStore | None = None, user: str = DEFAULT_USER) -> Runs:
    """Open the saved runs.

    Args:
        home: A folder or a LangGraph store. By default, where `surefoot runs` looks. If the threads are kept there
            too, a run shows how its unknown calls have been settled since.
        user: Whose runs.
    """
    if isinstance(home, BaseStore):
        return Runs(home, user)
    return Runs(open_store(home, "runs"), user, ledgers=partial(existing_threads, home))


def save_run(
    agent: AgentGraph, state: Mapping[str, Any], runs: Runs | None = None, *, settings: Mapping[str, Any] | None = None
) -> str:
    """Save a run, so that it can be shown, replayed and scored later. Returns its id.

    Args:
        agent: What `build_agent` gave.
        state: What its `invoke` returned.
        runs: Where to save it. By default, where `surefoot runs` looks, under the run's `user_id`.
        settings: Anything else to keep with the run, as plain JSON.
    """
    if not isinstance(agent, AgentGraph) or not isinstance(state, Mapping) or not state.get("report"):
        raise InputError("save_run takes an agent and what its invoke returned: save_run(agent, agent.invoke(...)).")
    parts, messages, records = agent.parts, state["messages"], state["step_records"]
    question = records[0]["question"]
    if "question_id" in records[0]:  # a hook may have moved it since
        question = question_position(messages, records[0]["question_id"])
    summary = summary_of(state)
    window = window_of(messages, question, parts.limits.max_history_tokens, summary)
    instructions = [parts.system.text if parts.system else ""]
    instructions.append(parts.answer_format.instruction if parts.answer_format else "")
    instructions += [message.text for message in leading_system(messages)]
    setup: dict[str, Any] = {
        "system_prompt": joined(*instructions),
        "limits": asdict(parts.limits),
        "tools": [tool.schema["function"] | {"name": tool.name} for tool in parts.toolbox.all.values()],
        "allowed": list(parts.toolbox.allowed),
        "alternates": parts.main.alternates,
        "direct": sorted(parts.toolbox.direct),
        "policies": {name: _policy_json(tool.policy) for name, tool in parts.toolbox.all.items()},
        "guards_each_change": parts.guards_each_change,
        "call_guards": [name_of(guard) for guard in parts.call_guards],
        "answer_guards": [name_of(guard) for guard in parts.answer_guards],
        "has_backup": parts.backup is not None,
        "careful": parts.careful,
        "required": parts.required,
        "code": "run_code" in agent.nodes,
        "rollback": parts.rolls_back,
        "has_docs": parts.retriever is not None,
        "with_passages": list(earlier_passages(messages[window.passages_from : question])) if parts.retriever else [],
        "answers_by_call": bool(parts.answer_format and parts.answer_format.tools),
        "response_format": parts.answer_format and parts.answer_format.schema,
        "edges": declared_edges(agent),
    }
    if parts.limits.max_cost:  # for a replay to reach the same limit
        setup["price"] = {
            "input": parts.main.likely_cost(1000, 0) * 1000,
            "output": parts.main.likely_cost(0, 1000) * 1000,
        }
    run = SavedRun(
        report=state["report"],
        history=messages[window.start : question],
        messages=messages[question:],
        step_records=records,
        setup=setup,
        facts=dict(state.get("facts") or {}),
        summary=summary["text"] if summary else "",
        settings=dict(settings or {}),
    )
    return (runs or open_runs(user=records[0].get("user", DEFAULT_USER))).save(run)


def _policy_json(policy: ToolPolicy) -> dict[str, Any]:
    """Of a function, only that there is one can be saved."""
    saved = {each.name: getattr(policy, each.name) for each in fields(policy)}
    requires = [vars(rule) | {"check": bool(rule.check)} for rule in policy.requires]
    return saved | {"reconcile": bool(policy.reconcile), "undo": bool(policy.undo), "requires": requires}
