"""remind: keep a run from completing until each tool in `required` has succeeded."""

from collections.abc import Sequence
from typing import Any

from langgraph.types import Command

from surefoot.config.agent import Agent
from surefoot.messages import say
from surefoot.nodes.agent import budgets
from surefoot.nodes.agent.abort import to_abort
from surefoot.nodes.agent.calls.history import closed_calls, latest_reply
from surefoot.nodes.agent.guard import MAX_REJECTED_CHARS
from surefoot.nodes.agent.guards.corrections import correction_of, taken_back
from surefoot.nodes.agent.guards.view import RunView
from surefoot.nodes.agent.prompt.focus import focused
from surefoot.nodes.agent.state import AgentState, Correction, keeping
from surefoot.nodes.step import Step
from surefoot.text.strings import cut
from surefoot.types.calls import Call
from surefoot.types.report import Focus, StepDetails
from surefoot.types.verdicts import Hold, Reject, Stop, Verdict

MAX_REMINDERS = 3  # in a row, while the same steps are missing
REASON = "required_step_missing"


def remind(state: AgentState, agent: Agent, step: Step) -> Command[Any]:
    """Take the answer back, and tell the model what is missing. If that does not help, the run stops."""
    run, calls = state["run"], closed_calls(state)
    missing = _missing(calls, agent)
    notes = run["options"].get("required", {})
    reminders = notes["reminders"] if notes.get("missing") == missing else 0

    reply = latest_reply(state)
    answer = reply if reply and not reply.tool_calls else None
    update = taken_back(answer) if answer else {}
    rejected = cut(answer.text, MAX_REJECTED_CHARS) if answer else ""
    details: StepDetails = {"rejected": rejected, "kind": ""} if answer else {}
    if reminders >= MAX_REMINDERS or run["is_final"] or _is_no_use(missing, calls):
        return to_abort(step, run, _stop_for(missing), update, details)
    stop = budgets.too_few_steps(["remind", "plan"], agent, step)
    if stop:
        return to_abort(step, run, stop, update, details)

    note = say("corrections.required", tools=", ".join(agent.toolbox.model_names.get(name, name) for name in missing))
    run = keeping({**run, "judged": True}, "required", missing=missing, reminders=reminders + 1)
    update["run"] = focused(run, _help(reminders, missing, agent))
    update["correction"] = correction_of(answer, rejected, note) if answer else Correction(rejected="", note=str(note))
    details |= {"rejected": rejected, "note": str(note)}
    return step.go("plan", say("steps.reminded", tools=", ".join(missing)), update, **details)


def lacks_a_step(state: AgentState, agent: Agent, step: Step) -> bool:
    """A run that hands over leaves the rest to the next agent."""
    return "handoff" not in state["run"] and bool(_missing(closed_calls(state), agent))


def waits_for_the_others(call: Call, run: RunView) -> Verdict:
    """A `return_direct` tool ends the run, so the required steps come first."""
    direct, required = run.toolbox.direct, run.agent.required
    if call.tool not in direct:
        return None
    missing = [tool for tool in _missing(run.ended_calls, run.agent) if call.tool not in required or tool not in direct]
    if not missing:
        return None
    if any(other.tool in missing and not other.outcome for other in run.admitted):
        return Hold(say("steps.waits_for", tool=", ".join(missing)))
    if sum(earlier.cause == REASON for earlier in run.ended_calls) >= MAX_REMINDERS:
        return _stop_for(missing)
    return Reject(say("calls.required_first", tools=", ".join(missing)), reason=REASON)


def _missing(calls: Sequence[Call], agent: Agent) -> list[str]:
    done = {tool for call in calls if call.outcome == "ok" for tool in call.tools}
    return [tool for tool in agent.required if tool not in done]


def _is_no_use(missing: Sequence[str], calls: Sequence[Call]) -> bool:
    """The model is not pressed to repeat what a person has denied, what stays down, or what may have happened."""
    last_tries = {tool: call for call in calls for tool in call.tools if tool in missing}.values()
    return any(call.outcome in ("unknown", "skipped") or call.cause in ("reject", "respond") for call in last_tries)


def _help(reminders: int, missing: Sequence[str], agent: Agent) -> Focus:
    """A model that has ignored a reminder is offered only the missing tools, and those that their rules ask for."""
    wanted = list(missing)
    for tool in wanted:
        wanted += [rule.tool for rule in agent.toolbox.rules.get(tool, ()) if rule.tool not in wanted]
    if not reminders or not agent.toolbox.allowed.keys() >= set(wanted):
        return {}
    return {"tools": wanted}


def _stop_for(missing: Sequence[str]) -> Stop:
    return Stop(say("details.steps_missing", tools=", ".join(missing)), reason=REASON)
