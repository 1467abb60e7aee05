"""undo: reverse the changes of a run that has failed, the last one first."""

from collections.abc import Sequence
from typing import Any

from langgraph.types import Command, Overwrite

from surefoot.config.agent import Agent
from surefoot.effects.keys import scope_of
from surefoot.effects.ledger import Ledger, Row
from surefoot.effects.receipt import never_succeeded
from surefoot.effects.record import call_of
from surefoot.messages import SEMICOLON, joined, say, shown
from surefoot.messages.stops import reason_label
from surefoot.nodes.agent.abort import abort as plain_abort
from surefoot.nodes.agent.abort import tell_the_user
from surefoot.nodes.agent.calls.closing import as_a_turn, closing_all
from surefoot.nodes.agent.calls.history import by_turn, closed_calls, latest_reply
from surefoot.nodes.agent.guard import MAX_REJECTED_CHARS
from surefoot.nodes.agent.guards.corrections import taken_back
from surefoot.nodes.agent.report.write import own_tries
from surefoot.nodes.agent.state import AgentState, Stopping, after, keeping, stopping, text_of
from surefoot.nodes.step import Step
from surefoot.runtime.waiting import Waiter
from surefoot.text.strings import call_text, cut
from surefoot.tools.tool import STAND_IN
from surefoot.tools.undoing import reverse, undo_for
from surefoot.types.calls import Call
from surefoot.types.report import STANDS, SUCCEEDED, CallRecord, StepDetails, brief
from surefoot.types.verdicts import Stop


async def undo(state: AgentState, agent: Agent, step: Step) -> Command[Any]:
    """One undo that fails does not stop the others. A call whose outcome is unknown is left alone."""
    calls = _calls_as_they_stand(state, step)
    wait = Waiter(step.wait.blocking)  # a run that was cancelled, or whose time is up, is rolled back too
    details: StepDetails = {}
    update = _without_the_answer(state, details)
    tried: list[Call] = []
    lasting: list[str] = []
    for position, call in reversed(list(enumerate(calls))):
        tool = agent.toolbox.undoable.get(call.tool)
        if not _is_a_change(call, agent) or not (agent.rolls_back or call.undo):
            continue
        if tool is None:
            lasting.append(say("report.cannot_be_undone", call=call_text(call.tool, call.args)))
            continue
        reversal = undo_for(call, scope_of(state))
        ended = await reverse(call, reversal, tool, agent.limits, step.owner, wait, step.options.get(STAND_IN))
        calls[position] = call.after(ended)
        tried.append(calls[position])
        update["messages"] += as_a_turn(ended, agent.toolbox)  # the history is only added to, so it stays cached

    run = keeping(state["run"], "undo", has_run=True)
    run["stop"] = _why_it_stops(state, agent, step)
    run["unfinished"] = [*run.get("unfinished", ()), *(shown(line, run["language"]) for line in lasting)]
    update |= {"run": run, "closed_calls": Overwrite([call.for_the_history() for call in calls])}
    lines = [say(f"steps.{call.outcome}", tool=call.tool) for call in tried]
    details["undos"] = [call.undo for call in tried if call.undo]
    return await tell_the_user(state, update, agent, step, joined([*lines, *lasting], SEMICOLON), details)


async def abort(state: AgentState, agent: Agent, step: Step) -> Command[Any]:
    """In place of the plain `abort`: if the run has changed something, `undo` comes before the user is told."""
    stop = state["run"]["stop"]
    assert stop is not None
    update = closing_all(state, agent.toolbox, stop["reason"]) | {"run": {**state["run"], "judged": True}}
    is_due = agent.rolls_back and _has_changed_something(after(state, update), agent, step)
    if "undo" in state["run"]["options"] or not (is_due or _was_undone(state, step)):
        return await plain_abort(state, agent, step)
    return step.go("undo", say("steps.stopped_for", reason=reason_label(stop["reason"])), update)


def must_not_complete(state: AgentState, agent: Agent, step: Step) -> bool:
    """Is the job half done, or has a person undone it meanwhile? After a handoff, the next agent may finish it."""
    if _was_undone(state, step):
        return True
    if not agent.rolls_back or "handoff" in state["run"]:
        return False
    if not _failed_changes(state, agent):
        return False
    has_rolled_back = any(call.undo for call in closed_calls(state))  # a sub-agent has, whatever the answer says
    return has_rolled_back or _has_changed_something(state, agent, step)


def _was_undone(state: AgentState, step: Step) -> bool:
    return step.ledger is not None and step.ledger.was_undone(scope_of(state), step.owner.path)


def _failed_changes(state: AgentState, agent: Agent) -> list[CallRecord]:
    """Those that nothing has made up for. One whose tool stayed down has failed too, and so has a sub-agent's task."""
    toolbox = agent.toolbox
    calls = [call.but(outcome="error") if call.outcome == "skipped" else call for call in closed_calls(state)]
    failed = never_succeeded(calls, toolbox, text_of(state, state["run"]["question"]))
    last_tasks = {call.tool: call for call in calls if toolbox.is_agent(call.tool) and call.attempts}
    stopped = [call for call in last_tasks.values() if call.outcome == "error" and toolbox.has_effects(call.tool)]
    return failed + [call.record() for call in stopped]


def _has_changed_something(state: AgentState, agent: Agent, step: Step) -> bool:
    return any(call.outcome in STANDS and _is_a_change(call, agent) for call in _calls_as_they_stand(state, step))


def _is_a_change(call: Call, agent: Agent) -> bool:
    """A sub-agent's own calls stand for it. One that it has tried to undo itself is not tried again."""
    if call.outcome not in SUCCEEDED or not call.attempts or (call.via and call.undo and not call.key):
        return False
    return agent.toolbox.has_effects(call.tool) and not agent.toolbox.is_agent(call.tool)


def _calls_as_they_stand(state: AgentState, step: Step) -> list[Call]:
    """The run's calls in the order in which they started, each as its row says. A rewind may have lost some."""
    calls = [call for turn in by_turn(closed_calls(state)) for call in turn]
    if step.ledger is None:
        return calls
    rows = [row for row in _tries_of_the_run(state, step.ledger, step) if row.outcome == "ok"]
    recorded = [call_of(row) for row in rows]
    for position, call in enumerate(calls):
        own = _its_record(call, recorded)
        if own and not call.undo:
            calls[position] = own.but(**{name: call[name] for name in ("id", "turn", "position", "via", "earlier")})
    return [*recorded, *calls]


def _tries_of_the_run(state: AgentState, ledger: Ledger, step: Step) -> list[Row]:
    """Never those of a worker beside it. A sub-agent's rows bear its caller's scope, so it goes by their place."""
    rows = own_tries(state, ledger, step.owner.path)
    if step.owner.outer_scope is not None:
        rows += [row for row in ledger.tries if row not in rows and row.place.startswith(step.owner.place)]
    return [row for row in rows if not step.owner.is_beside(row.place, row.step)]


def _its_record(call: Call, recorded: list[Call]) -> Call | None:
    """Take it out of the list. The calls of a sub-agent come without their keys."""
    if call.outcome not in (*SUCCEEDED, "unknown"):
        return None
    for position, other in enumerate(recorded):
        if other.key == call.key or (not call.key and (other.tool, other.args) == (call.tool, call.args)):
            return recorded.pop(position)
    return None


def _without_the_answer(state: AgentState, details: StepDetails) -> dict[str, Any]:
    """The update that takes back an answer, which may claim what is about to be undone."""
    reply = latest_reply(state)
    update: dict[str, Any] = {"messages": []}
    if reply and not reply.tool_calls:
        update = taken_back(reply)
        details |= {"rejected": cut(reply.text, MAX_REJECTED_CHARS), "kind": ""}
    if state.get("structured_response") is not None:
        update["structured_response"] = None
    return update


def _why_it_stops(state: AgentState, agent: Agent, step: Step) -> Stopping:
    """A stop keeps its reason, but none of the model's words."""
    stop = state["run"]["stop"]
    if stop:
        return {**stop, "partial": "", "best": "", "answer": ""}
    failed: Sequence[CallRecord] = _failed_changes(state, agent) if agent.rolls_back else ()
    if not failed:
        return stopping(Stop(say("details.undone_meanwhile"), reason="rolled_back"))
    call = call_text(failed[0]["tool"], failed[0]["args"])
    return stopping(Stop(say("marks.about", subject=call, text=brief(failed[0]["result"], 300)), reason="rolled_back"))
