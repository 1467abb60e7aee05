"""The built-in rules, in the order in which they are applied."""

from dataclasses import replace

from langchain_core.messages import AIMessage

from surefoot.nodes.agent.guards import budgets, calls, citations, form, loops, origins
from surefoot.nodes.agent.guards.judging import Objection, Rule
from surefoot.nodes.agent.guards.view import RunView
from surefoot.types.calls import Call
from surefoot.types.verdicts import Ask, BadValue, Reject, Stop, Verdict


def in_time(reply: AIMessage, run: RunView) -> Verdict:
    """No call starts after the deadline, or too near `recursion_limit`. A late answer is still given."""
    if reply.tool_calls and budgets.is_late(run.agent, run.step):
        return Stop(reason="time_limit")
    if reply.tool_calls:
        return budgets.too_few_steps(["guard", "act", "observe", "plan"], run.agent, run.step)
    return None


REPLY_RULES: list[Rule] = [form.not_refused, form.not_cut_off, form.readable, loops.no_loop, in_time]
# For a call as it would run, whoever made it or changed it.
_ON_WHAT_RUNS: list[Rule] = [
    calls.valid_arguments,
    calls.not_done_already,
    calls.not_asked_twice,
    origins.no_value_from_experience,
    origins.no_prompt_injection,
    calls.needs_a_yes,
]
CALL_RULES: list[Rule] = [form.readable_call, calls.offered_tool, *_ON_WHAT_RUNS, calls.within_call_budget]
CHANGED_CALL_RULES: list[Rule] = [calls.known_tool, *_ON_WHAT_RUNS]  # a hook's call was read and counted already
ANSWER_RULES: list[Rule] = [form.fits_format, citations.cites_real_passages]


def judged(call: Call, objections: list[Objection], run: RunView) -> Call:
    """Move a call to the stage that the objections to it allow: ready, asking, or back as rejected."""
    verdicts = [objection.verdict for objection in objections]
    match verdicts:
        case [Reject() as reject]:
            notes = [*call.notes, reject.note] if reject.note else call.notes
            cause = reject.cause if isinstance(reject, BadValue) else reject.reason
            return call.ended("rejected", reject.message, cause=cause, notes=notes)
    reasons = [verdict.why for verdict in verdicts if isinstance(verdict, Ask)]
    if set(reasons) <= set(call.approved):
        return replace(call, stage="ready")
    if run.step.checkpointer is None:
        return call.ended("rejected", "Error: not run: it needs a person's yes, and a run with no thread cannot pause.")
    doubts = [[row.key, row.claim] for row in calls.unknown_rows(call, run)]
    return replace(call, stage="asking", reasons=reasons, doubts=doubts, origins=run.origins(call))
