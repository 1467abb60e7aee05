"""observe: return results to the model, or choose the recovery for a call that failed."""

import uuid
from dataclasses import replace
from typing import Any

from langchain_core.messages import AIMessage
from langgraph.types import Command

from surefoot.config.agent import Agent
from surefoot.nodes.agent.abort import to_abort
from surefoot.nodes.agent.calls.closing import close_call, closing
from surefoot.nodes.agent.calls.commands import ends_the_run, handoff_in, with_commands
from surefoot.nodes.agent.calls.history import by_turn, closed_calls, open_calls, run_passages
from surefoot.nodes.agent.calls.recovery import needing
from surefoot.nodes.agent.calls.sending import send_to_act
from surefoot.nodes.agent.guards import budgets
from surefoot.nodes.agent.report.write import waiting_report
from surefoot.nodes.agent.state import AgentState, Run, after
from surefoot.nodes.step import Step
from surefoot.text.strings import cut, one_line
from surefoot.tools.documents import PASSAGES_KEY
from surefoot.types.calls import Call
from surefoot.types.passages import number, render
from surefoot.types.verdicts import Stop


def observe(state: AgentState, agent: Agent, step: Step) -> Command[Any]:
    """Close the calls that need nothing more. For the others, take the first recovery that any of them needs."""
    run, calls = _counted(state["run"], open_calls(state))
    handoff, calls = handoff_in(_held_back(calls))
    if handoff:  # nothing more is tried here: the next agent takes over
        done = [close_call(call, "the run was handed over") for call in calls]
    else:
        done = needing(None, calls, agent)
    done = _numbered(done, state, agent)
    closed = {call.id for call in done}
    update = with_commands(closing(done, [call for call in calls if call.id not in closed]), done, agent.fields)
    if run != state["run"]:
        update["run"] = run

    if step.wait.cancelled:
        return to_abort(step, run, Stop(reason="cancelled"), update)
    if budgets.is_late(agent, step):
        return to_abort(step, run, Stop(reason="time_limit"), update)

    for call in calls:
        if call.stop:
            return to_abort(step, run, Stop(call.stop["detail"], reason=call.stop["reason"]), update)
    if handoff:
        update["run"] = {**run, "handoff": handoff, "answer": handoff["answer"], "stop": None}
        return step.go("finish", "handing over to the parent graph", update)

    critical = needing("abort", calls, agent)
    if critical:
        return to_abort(step, run, Stop(_failures(critical), reason="critical_tool_failed"), update)
    if len(done) < len(calls):
        stop = budgets.too_few_steps(["observe", "fallback", "guard", "act", "observe", "plan"], agent, step)
        if stop:
            return to_abort(step, run, stop, update)
    asking = [call.tool for call in calls if call.stage == "asking"]
    if asking:
        why = f"a hook changed {', '.join(asking)} into a call that needs a yes"
        update["report"] = waiting_report(after(state, update), agent, step, why)
        return step.go("approve", why, update)
    for recovery in ("retry", "fallback"):
        failed = needing(recovery, calls, agent)
        if failed:
            return step.go(recovery, _failures(failed), update)
    queued = [call for call in calls if call.stage == "queued"]
    if queued:
        return send_to_act(queued, state, agent.toolbox, step, f"{len(queued)} serial call(s) are left", update, {})
    failed = needing("skip", calls, agent)
    if failed:
        return step.go("skip", _failures(failed), update)

    if run["stop"]:  # some calls of the turn were over the limit
        return to_abort(step, run, Stop(reason=run["stop"]["reason"]), update)
    if "answer" in run and _all_went_well(after(state, update)):
        return step.go("finish", "the answer came with these calls", update)
    answer = _direct_answer(done, state, update, agent)
    if answer:
        update["messages"] = [*update.get("messages", ()), answer]
        update["run"] = {**run, "reply": answer.id, "judged": False}
        return step.go("guard" if agent.answer_guards else "finish", "the tool's result is the answer", update)
    spent = budgets.spent_budget(run, agent, step)
    if spent:
        return to_abort(step, run, Stop(reason=spent), update)
    return step.go("plan", f"{len(done)} result(s) go to the model", update)


def _held_back(calls: list[Call]) -> list[Call]:
    """A queued call does not follow one of its tool whose outcome is unknown. Asked for again, it needs a yes."""
    in_doubt = {call.tool for call in calls if call.outcome == "unknown"}
    why = "the call before it has an unknown outcome"
    return [close_call(call, why) if call.stage == "queued" and call.tool in in_doubt else call for call in calls]


def _failures(calls: list[Call]) -> str:
    return "; ".join(f"{call.tool}: {one_line(call.result)}" for call in calls)


def _numbered(calls: list[Call], state: AgentState, agent: Agent) -> list[Call]:
    """Searches that ran side by side each numbered their passages from 1, so they are numbered again here."""
    searches = [call for call in calls if isinstance(call.artifact, dict) and PASSAGES_KEY in call.artifact]
    searches = [call for call in searches if "n" not in call.artifact[PASSAGES_KEY][0]]  # else that is done
    if not searches:
        return calls
    offered = run_passages(state)
    numbered = {}
    for call in searches:
        passages = number(call.artifact[PASSAGES_KEY], offered)
        text = cut(render(passages), agent.limits.max_result_chars)
        numbered[call.id] = replace(call, result=text, artifact={PASSAGES_KEY: passages})
    return [numbered.get(call.id, call) for call in calls]


def _counted(run: Run, calls: list[Call]) -> tuple[Run, list[Call]]:
    """Move what sub-agents and hooks spent from the calls to the run's counters. `act` cannot write those."""
    run = {**run}
    for call in calls:
        run["calls"] += call.extra_calls
        run["turns"] += len(call.model_calls)
        for paid in call.model_calls:
            run = budgets.after_paying(run, paid)
        call.extra_calls, call.model_calls = 0, ()
    return run, calls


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
