"""Run one `before_*` or `after_*` hook of the user's middleware. Each such hook is a node of its own."""

import inspect
from collections.abc import Callable, Mapping
from typing import Any

from langgraph.constants import END
from langgraph.types import Command

from surefoot.config.agent import Agent
from surefoot.messages import say, shown
from surefoot.messages.stops import what_to_do
from surefoot.nodes.agent import budgets
from surefoot.nodes.agent.abort import to_abort
from surefoot.nodes.agent.calls.history import latest_reply, unjudged_calls
from surefoot.nodes.agent.guards.corrections import taken_back
from surefoot.nodes.agent.guards.user_code import patience, stop_for
from surefoot.nodes.agent.middleware.hooks import Hook, notes_of, noting
from surefoot.nodes.agent.middleware.rewriting import close_unjudged, with_hook_messages
from surefoot.nodes.agent.recall import first_stop
from surefoot.nodes.agent.state import AgentState, Run, after
from surefoot.nodes.step import NodeFunction, Step, combined
from surefoot.runtime.copies import copied
from surefoot.runtime.waiting import Waiter
from surefoot.tools.commands import as_messages, goto_of, update_of
from surefoot.types.verdicts import Stop


def hook_node(hook: Hook) -> NodeFunction:
    """Make the node that runs this hook."""

    async def node(state: AgentState, agent: Agent, step: Step) -> Command[Any]:
        return await run_hook(hook, state, agent, step)

    node.__name__ = hook.name
    node.trace_policy = hook.trace_policy  # type: ignore[attr-defined]
    return node


async def run_hook(hook: Hook, state: AgentState, agent: Agent, step: Step) -> Command[Any]:
    """Apply what the hook returns to the state. Then go on, or follow its jump."""
    run: Run = state["run"]
    if hook.kind == "after_agent":
        ended = notes_of(run).get("ended_hooks", [])
        if hook.name in ended:  # a later one failed, so the run comes by again from `abort`
            return step.go("next", say("steps.hook_has_run"))
        run = noting(run, ended_hooks=[*ended, hook.name])
    else:
        stop = budgets.too_few_steps([hook.name, "guard", "plan"], agent, step)
        if stop:
            return _failed(stop, hook, state, step)

    try:
        written, jump = await _call(hook, state, agent, step)
        update = agent.fields.merged(written) | {"run": run}
        may_reply = hook.kind.startswith("after") or jump in hook.jumps
        update = with_hook_messages(state, update, agent.toolbox, may_reply=may_reply)
    except Exception as error:
        return _failed(stop_for(error, hook.name, agent, step), hook, {**state, "run": run}, step)

    changed = [field for field in update if field in agent.fields.names]
    why = say("steps.changed", fields=", ".join(changed)) if changed else say("steps.changed_nothing")
    onward = "next"
    if hook.kind == "before_agent" and first_stop(after(state, update), agent) == "compact":
        onward = "compact"
    if jump and jump not in hook.jumps:
        notice = say("steps.cannot_jump", hook=hook.name, target=repr(jump))
        return step.go(onward, why, update, notice=notice)
    if _has_effect(jump, hook, after(state, update), agent):
        return _jump(jump, hook, state, update, agent, step)
    return step.go(onward, why, update)


async def _call(hook: Hook, state: AgentState, agent: Agent, step: Step) -> tuple[list[Mapping[str, Any]], Any]:
    """The hook's updates, and where it wants to jump."""
    shown = agent.fields.visible(state)
    # Hooks often change the last message in place. They get a copy, so that the change can be seen and stored.
    kept = max(len(shown["messages"]) - 1, 0)
    shown["messages"][kept:] = copied(shown["messages"][kept:])

    wait, seconds = step.wait, min(patience(agent), budgets.seconds_left(agent, step))
    if hook.kind == "after_agent":  # it may have to clean up, even after a cancel or at the deadline
        wait, seconds = Waiter(wait.blocking), patience(agent)
    returned = await wait.call(seconds, _bound(hook.work, shown, step), _bound(hook.awork, shown, step))

    jump = None
    if isinstance(returned, Command):
        jump = next(("end" if target == END else target for target in goto_of(returned)), None)
        returned = update_of(returned)
    if not isinstance(returned, Mapping | None):
        raise TypeError(f"it must return a dict, a Command or None, not {type(returned).__name__}")
    returned = dict(returned or {})
    ids = {message.id for message in as_messages(returned.get("messages", []))} - {None}
    in_place = [m for m in shown["messages"][kept:] if m not in state["messages"][kept:] and m.id not in ids]
    written: list[Mapping[str, Any]] = [{"messages": in_place}] if in_place else []
    return [*written, returned], returned.get("jump_to", jump)


def _bound(function: Callable[..., Any] | None, state: dict[str, Any], step: Step) -> Callable[[], Any] | None:
    """The hook with its arguments. As any LangGraph node, it may ask for more than the state by name."""
    if function is None:
        return None
    runtime = step.runtime
    offered = {"runtime": runtime, "config": step.config, "store": runtime.store, "writer": runtime.stream_writer}
    _, *others = inspect.signature(function).parameters.values()
    wanted = {each.name: offered[each.name] for each in others if each.name in offered}
    if others and others[0].name not in offered and others[0].kind is not others[0].VAR_KEYWORD:
        return lambda: function(state, runtime, **wanted)
    return lambda: function(state, **wanted)


def _has_effect(jump: str | None, hook: Hook, state: AgentState, agent: Agent) -> bool:
    """No jump brings a stopped run back, and one to the tools needs a call."""
    if hook.kind == "after_agent" and (state["run"]["stop"] or jump == "end"):
        return False
    if jump == "tools":
        return bool(unjudged_calls(state, agent.toolbox))
    return bool(jump)


def _jump(jump: str, hook: Hook, state: AgentState, update: dict[str, Any], agent: Agent, step: Step) -> Command[Any]:
    jumps = notes_of(update["run"]).get("jumps", 0) + 1
    run = noting(update["run"], jumps=jumps, ended_hooks=[])
    run.pop("handoff", None)
    update["run"] = run
    if jumps > budgets.whole_budget(agent, step).turns:
        return to_abort(step, run, Stop(say("details.kept_jumping", hook=hook.name), reason="turn_limit"), update)

    stop = budgets.too_few_steps([hook.name, "guard", "plan"], agent, step)  # `after_agent` has not looked yet
    if stop:
        return to_abort(step, run, stop, update)

    if jump == "model":
        why = say("calls.when.asked_again", hook=hook.name)
        update = combined(update, close_unjudged(after(state, update), agent.toolbox, why))
        return step.go("plan", say("steps.jumped_to_the_model"), update)
    if jump == "tools":
        if hook.kind != "after_model":  # the calls are the hook's own, and make a turn
            update["run"] = noting(run, offered=None)
            update["run_counters"] = {**state["run_counters"], "turns": state["run_counters"]["turns"] + 1}
        return step.go("guard", say("steps.jumped_to_the_tools"), update)

    reply = latest_reply(after(state, update))
    is_answer = reply and not run["judged"] and not reply.tool_calls and reply.text
    if reply and is_answer and hook.limit:
        update = combined(update, taken_back(reply))
        next_step = shown(what_to_do("guard_stopped"), run["language"])
        return to_abort(step, run, Stop(reply.text, reason=hook.limit), update, answer=reply.text, next_step=next_step)
    if not is_answer:
        return to_abort(step, run, Stop(say("details.ended_early", hook=hook.name)), update)
    run["is_final"] = True
    return step.go("guard", say("steps.jumped_to_the_end"), update)


def _failed(stop: Stop, hook: Hook, state: AgentState, step: Step) -> Command[Any]:
    """An answer that the hook was to check does not get through."""
    run = state["run"]
    if hook.kind == "after_agent" and run["stop"]:  # the first reason stands
        return step.go("next", say("steps.hook_failed"), {"run": run}, notice=stop.why)
    reply = latest_reply(state)
    if hook.kind.startswith("after") and reply and not reply.tool_calls:
        return to_abort(step, run, stop, taken_back(reply))
    return to_abort(step, run, stop)
