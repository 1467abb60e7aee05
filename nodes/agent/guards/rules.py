"""The built-in rules in the order in which they are applied, and the one way to admit a call."""

from langchain_core.messages import AIMessage

from surefoot.config.agent import Agent
from surefoot.messages import say
from surefoot.nodes.agent import budgets
from surefoot.nodes.agent.calls.history import CALLERS_RULES
from surefoot.nodes.agent.guards import calls, form, loops, origins
from surefoot.nodes.agent.guards.judging import Objection, Rule, for_replay, judge
from surefoot.nodes.agent.guards.view import RunView
from surefoot.types.calls import Call, Question, question_for
from surefoot.types.report import StepDetails
from surefoot.types.verdicts import Ask, BadValue, Hold, Reject, Stop, Verdict


def in_time(reply: AIMessage, run: RunView) -> Verdict:
    """No call starts after the deadline, or too near `recursion_limit`. A late answer is still given."""
    if reply.tool_calls and budgets.is_late(run.agent, run.step):
        return Stop(reason="time_limit")
    if reply.tool_calls:
        return budgets.too_few_steps(["guard", "act", "observe", "plan"], run.agent, run.step)
    return None


REPLY_RULES: list[Rule] = [form.not_refused, form.not_cut_off, form.readable, loops.no_loop, in_time]


def call_rules(agent: Agent) -> list[Rule]:
    rules: list[Rule] = [form.readable_call, calls.known_tool, calls.valid_arguments]
    rules += [calls.not_done_already, calls.not_asked_twice]
    if agent.advisor:
        rules.append(origins.no_value_from_experience)
    if agent.toolbox.has_untrusted:
        rules.append(origins.no_prompt_injection)
    return [*rules, calls.needs_a_yes, calls.within_call_budget]


async def admit(call: Call, run: RunView, details: StepDetails) -> Call | Stop:
    """Judge a call, whoever made it or changed it: the model, a fallback, a person or a hook.

    Unless the run must stop, the call comes back at its next stage: "ready", "asking", "held", or "back" as rejected.
    """
    is_next_in_line = call.stage == "queued"  # admitted once, but the user's guards have yet to see what ran before it
    rules = [] if is_next_in_line else [*run.agent.call_rules, *run.step.options.get(CALLERS_RULES, ())]
    objections = await judge(call, run, rules, run.agent.call_guards)
    for_replay(objections, f"{call.id} again" if is_next_in_line else call.id, details)
    match objections:
        case [Objection(verdict=Stop() as stop)]:
            return stop
        case [Objection(verdict=Hold() as hold)]:
            return call.but(stage="held", reasons=[question_for(hold.message)])
        case [Objection(verdict=Reject() as reject)]:
            notes = [*call.notes, reject.note] if reject.note else call.notes
            cause = reject.cause if isinstance(reject, BadValue) else reject.reason
            return call.ended("rejected", reject.message, cause=cause, notes=notes)

    questions = [question_for(ask.why, rule) for rule, ask in objections if isinstance(ask, Ask)]
    if all(_is_approved(question, call) for question in questions):
        return call.but(stage="ready")
    if run.step.checkpointer is None:
        return call.ended("rejected", say("calls.cannot_pause"))
    doubts = [[row.key, row.claim] for row in calls.unknown_rows(call, run)]
    return call.but(stage="asking", reasons=questions, doubts=doubts, origins=run.origins(call))


def _is_approved(question: Question, call: Call) -> bool:
    """A yes holds for the rule that asked. If a user's guard now says something else, that is a new question."""
    answered = [each for each in call.approved if each["rule"] == question["rule"]]
    return any(question["said"] or each["why"] == question["why"] for each in answered)
