"""Second chances: each kind is given once in a run, and only while the budgets allow it."""

from surefoot.config.agent import Agent
from surefoot.nodes.agent.guards import budgets
from surefoot.nodes.agent.state import AgentState, Run
from surefoot.nodes.step import Step

# The kinds, as a run's `sent_back` stores them.
FALSE_CLAIM = "claims_are_true"
FALSE_FACT = "cited_facts_are_there"
GAVE_UP = "tried_the_tools"
STOPPED_SHORT = "did_what_was_asked"
IN_A_LOOP = "no_loop"
KINDS = {FALSE_CLAIM, FALSE_FACT, GAVE_UP, STOPPED_SHORT, IN_A_LOOP}


def may_give(kind: str, state: AgentState, agent: Agent, step: Step) -> bool:
    run = state["run"]
    if kind in run["sent_back"] or run["failures"] or "closing" in run or not has_steps_left(agent, step):
        return False
    return budgets.spent_budget(run, agent, step, 2 * run["last_input_tokens"]) is None


def has_steps_left(agent: Agent, step: Step) -> bool:
    """Is there room, before LangGraph's `recursion_limit`, for one more node and the request after it?"""
    return budgets.too_few_steps([step.node, "narrow", "plan", "guard", "plan"], agent, step) is None


def given(kind: str, run: Run) -> Run:
    """The run's counters, once it has had this chance."""
    return {**run, "judged": True, "unreadable": 0, "stop": None, "sent_back": [*run["sent_back"], kind]}


def has_had_one(run: Run) -> bool:
    return not KINDS.isdisjoint(run["sent_back"])
