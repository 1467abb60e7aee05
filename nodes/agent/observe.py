"""observe: return results to the model, or choose the recovery for a call that failed."""

import uuid
from typing import Any

from langchain_core.messages import AIMessage
from langgraph.types import Command

from surefoot.config.agent import Agent
from surefoot.messages import SEMICOLON, joined, restored, say
from surefoot.nodes.agent import budgets
from surefoot.nodes.agent.abort import to_abort
from surefoot.nodes.agent.calls.closing import close_call, closing
from surefoot.nodes.agent.calls.commands import ends_the_run, with_commands
from surefoot.nodes.agent.calls.handoffs import handoff_in
from surefoot.nodes.agent.calls.history import by_turn, closed_calls, open_calls, run_passages
from surefoot.nodes.agent.calls.recovery import needing
from surefoot.nodes.agent.calls.sending import send_to_act
from surefoot.nodes.agent.report.write import waiting_report
from surefoot.nodes.agent.state import AgentState, Counters, after
from surefoot.nodes.step import Step
from surefoot.text.strings import cut
from surefoot.tools.documents import PASSAGES_KEY
from surefoot.types.calls import Call
from surefoot.types.passages import number, render
from surefoot.types.report import brief
from surefoot.types.verdicts import Stop


def observe(state: AgentState, agent: Agent, step: Step) -> Command[Any]:
    """Close the calls that need nothing more. Then stop, go on with the others, or end the turn."""
    used, calls = _counted(state["run_counters"], open_calls(state))
    handoff, calls = handoff_in(_held_back(calls))
    if handoff:  # nothing more is tried here: the next agent takes over
        done = [close_call(call, say("calls.when.handed_over")) for call in calls]
    else:
        done = needing(None, calls, agent)
    closed = {call.id for call in done}
    left = [call for call in calls if call.id not in closed]

    done = _numbered(done, state, agent)
    update = with_commands(closing(done, left), done, agent.fields)
    if used != state["run_counters"]:
        update["run_counters"] = used

    stop = _must_stop(calls, left, agent, step)
    if stop:
        return to_abort(step, state["run"], stop, update)
    if handoff:
        update["run"] = {**state["run"], "handoff": handoff, "answer": handoff["answer"], "stop": None}
        return step.go("finish", say("steps.handing_over"), update)
    if left:
        return _go_on_with(left, update, state, agent, step)
    return _end_the_turn(done, update, state, agent, step)


def _must_stop(calls: list[Call], left: list[Call], agent: Agent, step: Step) -> Stop | None:
    if step.wait.cancelled:
        return Stop(reason="cancelled")
    if budgets.is_late(agent, step):
        return Stop(reason="time_limit")
    for call in calls:
        if call.stop:
            return Stop(restored(call.stop["detail"], call.stop.get("said")), reason=call.stop["reason"])
    critical = needing("abort", left, agent)
    if critical:
        return Stop(_failures(critical), reason="critical_tool_failed")
    ahead = ["observe", "fallback", "guard", "act", "observe", "plan"]
    return budgets.too_few_steps(ahead, agent, step) if left else None


def _go_on_with(left: list[Call], update: dict[str, Any], state: AgentState, agent: Agent, step: Step) -> Command[Any]:
    """Take the first of these that any call needs: a yes, a retry, a fallback, its turn to run, or a skip."""
    asking = [call for call in left if call.stage == "asking"]
    if asking:
        why = joined([_why_it_asks(call) for call in asking], SEMICOLON)
        return step.go("approve", why, update | {"report": waiting_report(after(state, update), agent, step, why)})
    for recovery in ("retry", "fallback"):
        failed = needing(recovery, left, agent)
        if failed:
            return step.go(recovery, _failures(failed), update)
    queued = [call for call in left if call.stage == "queued"]
    if queued and agent.guards_each_change:
        return step.go("guard", say("steps.serial_left", count=len(queued)), update)
    if queued:
        return send_to_act(queued, state, agent, step, say("steps.serial_left", count=len(queued)), update, {})
    held = [call.tool for call in left if call.stage == "held"]
    if held:
        return step.go("guard", say("steps.judging_again", tools=", ".join(held)), update)
    return step.go("skip", _failures(left), update)


def _end_the_turn(
    done: list[Call], update: dict[str, Any], state: AgentState, agent: Agent, step: Step
) -> Command[Any]:
    """Every call has its result. These go to the model, unless the run has its answer or has reached a limit."""
    run = state["run"]
    if run["stop"]:  # some calls of the turn were over the limit
        return to_abort(step, run, Stop(reason=run["stop"]["reason"]), update)
    if "answer" in run and _all_went_well(after(state, update)):
        return step.go("finish", say("steps.answer_came_with_calls"), update)

    answer = _direct_answer(done, state, update, agent)
    if answer:
        update["messages"] = [*update.get("messages", ()), answer]
        update["run"] = {**run, "reply": answer.id, "judged": False}
        return step.go("guard" if agent.answer_guards else "finish", say("steps.result_is_the_answer"), update)

    stop = budgets.spent_budget(update.get("run_counters", state["run_counters"]), agent, step)
    if stop:
        return to_abort(step, run, stop, update)
    return step.go("plan", say("steps.results_go_to_the_model", count=len(done)), update)


def _held_back(calls: list[Call]) -> list[Call]:
    """A queued call does not follow one of its tool whose outcome is unknown. Asked for again, it needs a yes."""
    in_doubt = {call.tool for call in calls if call.outcome == "unknown"}
    why = say("calls.when.after_an_unknown")
    return [close_call(call, why) if call.stage == "queued" and call.tool in in_doubt else call for call in calls]


def _why_it_asks(call: Call) -> str:
    if call.original:
        return say("steps.changed_and_needs_a_yes", tools=call.tool)
    return say("marks.about", subject=call.tool, text=call.why_it_asks)


def _failures(calls: list[Call]) -> str:
    return joined([say("marks.about", subject=call.tool, text=brief(call.phrase)) for call in calls], SEMICOLON)


def _numbered(calls: list[Call], state: AgentState, agent: Agent) -> list[Call]:
    """Searches that ran side by side each numbered their passages from 1, so they are numbered again here."""
    searches = [call for call in calls if isinstance(call.artifact, dict) and call.artifact.get(PASSAGES_KEY)]
    searches = [call for call in searches if "n" not in call.artifact[PASSAGES_KEY][0]]  # else that is done
    if not searches:
        return calls
    offered = run_passages(state)
    numbered = {}
    for call in searches:
        passages = number(call.artifact[PASSAGES_KEY], offered)
        text = cut(render(passages), agent.limits.max_result_chars)
        numbered[call.id] = call.but(result=text, artifact={PASSAGES_KEY: passages})
    return [numbered.get(call.id, call) for call in calls]


def _counted(used: Counters, calls: list[Call]) -> tuple[Counters, list[Call]]:
    """Move what was spent inside the calls, as by sub-agents, to the run's counters. `act` cannot write those."""
    used = used.copy()
    for call in calls:
        used["calls"] += call.extra_calls
        used["turns"] += len(call.model_calls)
        for paid in call.model_calls:
            used = budgets.after_paying(used, paid)
        call.extra_calls, call.model_calls = 0, ()
    return used, calls


def _this_turn(state: AgentState) -> list[Call]:
    return [call for call in by_turn(closed_calls(state))[-1] if not call.via]


def _all_went_well(state: AgentState) -> bool:
    return all(call.outcome == "ok" for call in _this_turn(state))


def _direct_answer(done: list[Call], state: AgentState, update: dict[str, Any], agent: Agent) -> AIMessage | None:
    """If every call of the turn went well and is `return_direct`, the model is not asked again."""
    ending = {call.id for call in done if ends_the_run(call)}
    if agent.answer_format or not (agent.toolbox.direct or ending):
        return None
    turn = _this_turn(after(state, update))
    if all(call.outcome == "ok" and (call.tools[0] in agent.toolbox.direct or call.id in ending) for call in turn):
        return AIMessage("\n\n".join(call.result for call in turn), id=str(uuid.uuid4()))
    return None
