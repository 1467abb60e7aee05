"""review: compare an answer that the guard has accepted with what really happened."""

from collections.abc import Callable
from itertools import islice
from typing import Any, NamedTuple

from langgraph.types import Command

from surefoot.config.agent import Agent
from surefoot.messages import say, shown
from surefoot.messages.stops import reason_label
from surefoot.nodes.agent.careful import chances, lookups
from surefoot.nodes.agent.careful.cited_facts import unsupported_fact
from surefoot.nodes.agent.careful.claims import unsupported_claims
from surefoot.nodes.agent.careful.notes import notes_of
from surefoot.nodes.agent.guards.corrections import correction_of, taken_back
from surefoot.nodes.agent.guards.view import RunView
from surefoot.nodes.agent.state import AgentState, Stopping
from surefoot.nodes.step import Step
from surefoot.text.strings import asks_back, one_line
from surefoot.types.report import brief

MAX_FLAGGED = 3  # claims of one answer


class Finding(NamedTuple):
    """Something that is wrong with an answer."""

    kind: str  # of the second chance that it earns
    note: str  # what the model is told: facts, and never a tool with side effects to call
    flags: list[str]  # what the report says if it stays wrong


def review(state: AgentState, agent: Agent, step: Step) -> Command[Any]:
    """Give the model a second chance at the first finding. Once that is used, the answer stands, and is flagged."""
    view, run = RunView(state, agent, step), state["run"]
    answer = run.get("answer") or str(view.reply.text)
    findings = [finding for check in CHECKS if (finding := check(answer, view))]
    flags = [flag for finding in findings for flag in finding.flags]

    if "limit" in notes_of(run):
        return _stop_with("" if flags else answer, view)
    can_be_asked_again = view.answer_format is None and not run["is_final"]
    if findings and can_be_asked_again and chances.may_give(findings[0].kind, state, agent, step):
        return _second_chance(findings[0], view)
    if flags:
        update = {"run": {**run, "unfinished": [*run.get("unfinished", ()), *flags]}}
        return step.go("finish", say("steps.flagged"), update)
    return step.go("finish", say("steps.stands"))


def _second_chance(finding: Finding, view: RunView) -> Command[Any]:
    answer = str(view.reply.text)
    correction = correction_of(view.reply, answer, finding.note)
    correction["is_acceptable"] = True
    update = taken_back(view.reply) | chances.given(finding.kind, view.graph_state) | {"correction": correction}
    why = say("steps.second_chance", why=brief(finding.note, 160))
    return view.step.go("plan", why, update, rejected=answer, kind="", note=str(finding.note))


def _stop_with(best: str, view: RunView) -> Command[Any]:
    """The best answer at a limit goes into the message that the run stops with."""
    stop: Stopping = {**notes_of(view.control)["limit"], "best": best}
    update = taken_back(view.reply) | {"run": {**view.control, "judged": True, "stop": stop}}
    return view.step.go("abort", reason_label(stop["reason"]), update, rejected=str(view.reply.text), kind="")


def false_claim(answer: str, run: RunView) -> Finding | None:
    """An answer may say that a change was made only if the calls bear that out."""
    claims = list(islice(unsupported_claims(answer, run), MAX_FLAGGED))
    if not claims:
        return None
    if claims[0].value:
        note = say("corrections.no_such_change", value=claims[0].value)
    else:
        note = say("corrections.nothing_was_done")
    language = run.control["language"]
    flags = [shown(say("report.unsupported_claim", claim=one_line(claim.sentence, 160)), language) for claim in claims]
    return Finding(chances.FALSE_CLAIM, note, flags)


def false_fact(answer: str, run: RunView) -> Finding | None:
    """Each number and name in a cited sentence must be in its passage, a result or the question."""
    found = unsupported_fact(answer, run)
    if found is None:
        return None
    fact, marks = found
    flag = shown(say("report.unsupported_fact", fact=fact, marks=marks), run.control["language"])
    return Finding(chances.FALSE_FACT, say("corrections.not_in_the_passage", fact=fact, marks=marks), [flag])


def gave_up(answer: str, run: RunView) -> Finding | None:
    """A model may not give up while a lookup that could help is untried. To ask the user is not to give up."""
    untried = lookups.untried(lookups.failed_last(run), run)
    if not untried or asks_back(answer):
        return None
    names = " or ".join(run.toolbox.model_names[name] for name in untried)
    return Finding(chances.GAVE_UP, say("corrections.look_first", tools=names), [])


def stopped_short(answer: str, run: RunView) -> Finding | None:
    """A model that has looked up what its change lacked may think that the job is done."""
    if not lookups.made_up_for(run) or asks_back(answer):
        return None
    return Finding(chances.STOPPED_SHORT, say("corrections.only_looked"), [])


CHECKS: list[Callable[[str, RunView], Finding | None]] = [false_claim, false_fact, gave_up, stopped_short]
