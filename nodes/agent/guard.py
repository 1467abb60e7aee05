"""guard: judge the model's reply, and decide where the run goes. The rules themselves are in `guards/`."""

from collections.abc import Awaitable, Callable, Sequence
from typing import Any

from langgraph.types import Command

from surefoot.config.agent import Agent
from surefoot.messages import SEMICOLON, joined, say
from surefoot.models.replies import flaws
from surefoot.nodes.agent.abort import to_abort
from surefoot.nodes.agent.calls.closing import closing
from surefoot.nodes.agent.calls.history import latest_reply, open_calls, unjudged_calls
from surefoot.nodes.agent.calls.recovery import needing
from surefoot.nodes.agent.calls.sending import send_to_act
from surefoot.nodes.agent.guards.citations import citations
from surefoot.nodes.agent.guards.corrections import correction_of, taken_back
from surefoot.nodes.agent.guards.form import is_unreadable
from surefoot.nodes.agent.guards.judging import Objection, for_replay, judge
from surefoot.nodes.agent.guards.rules import REPLY_RULES, admit
from surefoot.nodes.agent.guards.view import RunView
from surefoot.nodes.agent.report.write import waiting_report
from surefoot.nodes.agent.state import AgentState, after, merge_calls
from surefoot.nodes.step import Step, combined
from surefoot.text.strings import cut
from surefoot.types.calls import Call
from surefoot.types.report import StepDetails, brief
from surefoot.types.verdicts import Reject, Stop, Verdict

MAX_REJECTED_CHARS = 4000


async def judge_calls_or_answer(view: RunView) -> Command[Any]:
    if view.reply.tool_calls:
        return await judge_calls(unjudged_calls(view.graph_state, view.toolbox), view, {})
    return await _judge_answer(view)


async def guard(
    state: AgentState,
    agent: Agent,
    step: Step,
    judge_content: Callable[[RunView], Awaitable[Command[Any]]] = judge_calls_or_answer,
) -> Command[Any]:
    """Judge the reply's form first. Then judge its calls or its answer, unless an option has handed in another way."""
    view = RunView(state, agent, step)
    if state["open_calls"]:  # a fallback or a person has changed a call, or one that had to wait has its turn
        waiting = open_calls(state, "queued")[:1] or open_calls(state, "held")
        return await judge_calls(open_calls(state, "new") or waiting, view, {})
    if latest_reply(state) is None:
        return to_abort(step, state["run"], Stop(say("details.reply_removed")))

    match await judge(view.reply, view, REPLY_RULES):
        case [Objection(verdict=verdict)]:
            return _refuse_reply(verdict, view)
    return await judge_content(view)


async def judge_calls(calls: Sequence[Call], view: RunView, update: dict[str, Any]) -> Command[Any]:
    state, step = view.graph_state, view.step
    view.admitted += [call for call in open_calls(state) if call.stage in ("ready", "asking")]
    judged: list[Call] = []
    details: StepDetails = {}
    for call in calls:
        verdict = await admit(call, view, details)
        if isinstance(verdict, Stop):
            return to_abort(step, state["run"], verdict, details=details)
        judged.append(verdict)
        if verdict.stage != "back":
            view.admitted.append(verdict)

    update = update | seen(view)
    if any(call.cause == "tool_limit" for call in judged):
        update["run"]["stop"] = {"reason": "tool_limit"}  # the calls that fit still run
    return route_calls(judged, update, state, view.agent, step, details)


def route_calls(
    calls: Sequence[Call], update: dict[str, Any], state: AgentState, agent: Agent, step: Step, details: StepDetails
) -> Command[Any]:
    """Take the edge that the turn's calls need, now that these have been judged. `approve` ends here too."""
    # The model never asked for a fallback, so one that may not run goes on to the next recovery.
    refused = needing(None, calls, agent)
    update = combined(update, closing(refused, [call for call in calls if call not in refused]))
    if state["report"]:
        update["report"] = None
    refusals = [_about(call, brief(_why_refused(call), 160)) for call in refused]

    turn = [Call(**call) for call in merge_calls(state["open_calls"], update["open_calls"]).values()]
    asking = [call for call in turn if call.stage == "asking"]
    ready = [call for call in turn if call.stage == "ready"]
    if asking:  # nothing runs while any call of the turn waits for a person
        why = joined([*(_about(call, call.why_it_asks) for call in asking), *refusals], SEMICOLON)
        update["report"] = waiting_report(after(state, update), agent, step, why)
        return step.go("approve", why, update, **details)
    if ready:
        used = update.get("run_counters", state["run_counters"])
        uncounted = [call for call in ready if not call.key]  # a call gets its key when it is first sent
        update["run_counters"] = {**used, "calls": used["calls"] + len(uncounted)}
        why = joined([say("steps.may_run", count=len(ready)), *refusals], SEMICOLON)
        return send_to_act(ready, state, agent, step, why, update, details)
    if turn:
        held = [_about(call, call.why_it_asks) for call in turn if call.stage == "held"]
        why = joined([*held, *refusals], SEMICOLON) or say("steps.fallback_barred")
        return step.go("observe", why, update, **details)
    if any(call.cause == "tool_limit" for call in refused):
        return to_abort(step, update.get("run", state["run"]), Stop(reason="tool_limit"), update, details)
    return step.go("plan", joined(refusals, SEMICOLON) or say("steps.no_call_left"), update, **details)


def _why_refused(call: Call) -> str:
    """A repeat has the earlier call's result, and says in a note why it did not run."""
    return call.notes[-1] if call.cause == "repeated_action" and call.notes else call.phrase


def _about(call: Call, text: str) -> str:
    return say("marks.about", subject=call.tool, text=text)


async def _judge_answer(view: RunView) -> Command[Any]:
    reply, answer = view.reply, str(view.reply.text)
    details: StepDetails = {}
    verdict = await verdict_on_answer(answer, view, details)
    if verdict:
        return _refuse_reply(verdict, view, details)

    passages = [each for each in citations(answer, view).values() if each] if view.agent.retriever else []
    if not passages:
        return view.step.go("finish", say("steps.accepted"))
    metadata = {**reply.response_metadata, "passages": passages}
    update = {"messages": [reply.model_copy(update={"response_metadata": metadata})]}
    return view.step.go("finish", say("steps.accepted_with_citations", count=len(passages)), update)


async def verdict_on_answer(answer: str, view: RunView, details: StepDetails) -> Reject | Stop | None:
    """Each rule may send an answer back once. The second time, or if the reply is final, the run stops."""
    run = view.control
    objections = await judge(answer, view, view.agent.answer_rules, view.agent.answer_guards)
    for_replay(objections, str(view.counters["turns"]), details)
    match objections:
        case [Objection(rule, Reject() as reject)] if rule in run["sent_back"] or run["is_final"]:
            return Stop(say("details.no_try_left", message=reject.message), reason=reject.reason)
        case [Objection(rule, Reject() | Stop() as verdict)]:
            view.control = {**run, "sent_back": [*run["sent_back"], rule]}
            return verdict
    return None


def _refuse_reply(verdict: Verdict, view: RunView, details: StepDetails | None = None) -> Command[Any]:
    """Send the reply back to the model with a correction, or stop the run."""
    reply, step = view.reply, view.step
    if isinstance(verdict, Stop) and reply.tool_calls:
        return to_abort(step, view.control, verdict)  # which closes those calls

    rejected = cut(flaws(reply).get("text") or reply.text, MAX_REJECTED_CHARS)
    details = {**(details or {}), "rejected": rejected, "kind": flaws(reply).get("ending", "")}
    update = taken_back(reply)
    if isinstance(verdict, Stop):
        partial = str(reply.text) if verdict.reason == "output_limit" else ""
        return to_abort(step, view.control, verdict, update, details, partial=partial)

    assert isinstance(verdict, Reject)
    details["note"] = str(verdict.message)
    update |= seen(view) | {"correction": correction_of(reply, rejected, verdict.message)}
    return step.go("plan", say("steps.sent_back", why=brief(verdict.message, 160)), update, **details)


def seen(view: RunView) -> dict[str, Any]:
    """The update that says that the guard has seen the reply."""
    used = view.counters
    if not view.control["judged"]:
        used = {**used, "unreadable": used["unreadable"] + 1 if is_unreadable(view.reply) else 0}
    return {"run": {**view.control, "judged": True}, "run_counters": used}
