"""The edges that only a careful run takes out of `guard`."""

import re
from collections.abc import Callable
from typing import Any

from langchain_core.messages import AIMessage
from langgraph.types import Command

from surefoot.core.text import one_line
from surefoot.core.verdicts import Nudge
from surefoot.models import blocks
from surefoot.models.replies import flaws, legal_name, new_call_id
from surefoot.models.written_calls import read_calls
from surefoot.nodes.agent.calls.closing import closing
from surefoot.nodes.agent.calls.history import unjudged_calls
from surefoot.nodes.agent.calls.rewriting import correction_of, taken_back
from surefoot.nodes.agent.calls.second_chances import LOOP
from surefoot.nodes.agent.guards import budgets, outcome
from surefoot.nodes.agent.guards.view import RunView
from surefoot.nodes.agent.state import Run

OUTCOME_RULES: list[Callable[[str, RunView], Nudge | None]] = [
    outcome.claims_are_true,
    outcome.cited_facts_are_there,
    outcome.tried_the_tools,
]
IN_A_LOOP = "Not run: you keep making this call. Try another way, or answer with what you have."
_WANTS_TO_SEE_A_CALL = re.compile(r"(?i)\b(?:json|example|syntax|look like)\b|示例|例子|格式")


def with_written_calls(run: RunView) -> AIMessage | None:
    """The reply with real calls, if it is nothing but calls written as text."""
    found = flaws(run.reply)
    if not run.agent.careful or found.get("ending") != "call_as_text" or _WANTS_TO_SEE_A_CALL.search(run.question):
        return None
    names = run.toolbox.model_names
    calls = [
        {
            "id": new_call_id(),
            "name": names.get(name) or legal_name(name),
            "args": args,
            "type": "tool_call",
        }
        for name, args in read_calls(found["text"], {*names, *names.values()})
    ]
    if not calls:
        return None
    metadata = {key: value for key, value in run.reply.response_metadata.items() if key not in ("flaws", blocks.KEY)}
    return run.reply.model_copy(update={"content": "", "tool_calls": calls, "response_metadata": metadata})


def out_of_the_loop(run: RunView) -> Command[Any] | None:
    """The first time that a model loops, return its calls unrun and ask again."""
    if not _has_a_chance_left("no_loop", run):
        return None
    calls = unjudged_calls(run.graph_state, run.toolbox)
    update = closing([call.ended("rejected", IN_A_LOOP, cause=LOOP) for call in calls])
    return run.step.go("plan", "second chance: it is in a loop", update | {"run": _chance_taken("no_loop", run)})


def objections_to(answer: str, run: RunView) -> dict[str, Nudge]:
    """By the name of its rule, each thing that is wrong with what an answer says."""
    if not run.agent.careful or run.answer_format or run.counters.get("ending"):
        return {}
    verdicts = {rule.__name__: rule(answer, run) for rule in OUTCOME_RULES}
    return {name: nudge for name, nudge in verdicts.items() if nudge}


def second_chance(objections: dict[str, Nudge], run: RunView) -> Command[Any] | None:
    """Send the answer back for the first objection, unless that one has had its chance."""
    if not objections:
        return None
    rule, nudge = next(iter(objections.items()))
    if not _has_a_chance_left(rule, run):
        return None
    correction = correction_of(run.reply, str(run.reply.text), nudge.message)
    correction["is_acceptable"] = True
    if nudge.tools is not None:
        correction["tools"] = nudge.tools
    update = taken_back(run.reply) | {"run": _chance_taken(rule, run), "correction": correction}
    why = f"second chance: {one_line(nudge.message, 160)}"
    return run.step.go("plan", why, update, rejected=correction["rejected"], kind="", note=nudge.message)


def flagged(objections: dict[str, Nudge], counters: Run) -> Run:
    """The run's counters, with a line for the report on each objection that stands."""
    flags = [nudge.flag for nudge in objections.values() if nudge.flag]
    return {**counters, "unfinished": [*counters.get("unfinished", ()), *flags]}


def _has_a_chance_left(rule: str, run: RunView) -> bool:
    counters = run.counters
    if not run.agent.careful or rule in counters["sent_back"] or counters["failures"]:
        return False
    return budgets.spent_budget(counters, run.agent, run.step, 2 * counters["last_input_tokens"]) is None


def _chance_taken(rule: str, run: RunView) -> Run:
    counters = run.counters
    chosen = sorted({call.tool for turn in run.turns for call in turn})
    before = counters.get("before_nudge", chosen)
    return {
        **counters,
        "judged": True,
        "unreadable": 0,
        "sent_back": [*counters["sent_back"], rule],
        "before_nudge": before,
    }
