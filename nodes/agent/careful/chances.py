"""Second chances: each kind is given once in a run, and only while the budgets allow it."""

from collections.abc import Sequence
from typing import Any

from surefoot.config.agent import Agent
from surefoot.nodes.agent import budgets
from surefoot.nodes.agent.careful.notes import notes_of
from surefoot.nodes.agent.state import AgentState, Run
from surefoot.nodes.step import Step
from surefoot.types.calls import Call

# The kinds, as a run's `sent_back` stores them.
FALSE_CLAIM = "claims_are_true"
FALSE_FACT = "cited_facts_are_there"
GAVE_UP = "tried_the_tools"
STOPPED_SHORT = "did_what_was_asked"
IN_A_LOOP = "no_loop"
KINDS = {FALSE_CLAIM, FALSE_FACT, GAVE_UP, STOPPED_SHORT, IN_A_LOOP}


def may_give(kind: str, state: AgentState, agent: Agent, step: Step) -> bool:
    run, used = state["run"], state["run_counters"]
    if kind in run["sent_back"] or used["failures"] or "limit" in notes_of(run) or not has_steps_left(agent, step):
        return False
    return budgets.spent_budget(used, agent, step, 2 * used["last_input_tokens"]) is None


def has_steps_left(agent: Agent, step: Step) -> bool:
    """Is there room, before LangGraph's `recursion_limit`, for one more node and the request after it?"""
    return budgets.too_few_steps([step.node, "narrow", "plan", "guard", "plan"], agent, step) is None


def given(kind: str, state: AgentState) -> dict[str, Any]:
    """The update that notes that the run has had this chance."""
    run = state["run"]
    return {
        "run": {**run, "judged": True, "stop": None, "sent_back": [*run["sent_back"], kind]},
        "run_counters": {**state["run_counters"], "unreadable": 0},
    }


def has_had_one(run: Run) -> bool:
    return not KINDS.isdisjoint(run["sent_back"])


def may_have_changed_something(calls: Sequence[Call], agent: Agent) -> bool:
    return any(call.outcome in ("ok", "unknown") and agent.toolbox.has_effects(call.tool) for call in calls)
