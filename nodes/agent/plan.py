"""plan: ask the model what to do next, under a deadline."""

from functools import partial
from typing import Any

from langgraph.types import Command

from surefoot.config.agent import Agent
from surefoot.models.failures import ModelError
from surefoot.models.hints import hint, stop_reason
from surefoot.nodes.agent.abort import to_abort
from surefoot.nodes.agent.calls.rewriting import with_hook_messages
from surefoot.nodes.agent.guards import budgets
from surefoot.nodes.agent.guards.user_code import Halt
from surefoot.nodes.agent.prompt.asking import Asked, Asker
from surefoot.nodes.agent.recall import facts_of
from surefoot.nodes.agent.state import AgentState, Run, after, combined
from surefoot.nodes.step import Step
from surefoot.runtime.waiting import CancelError
from surefoot.types.verdicts import Stop


async def plan(state: AgentState, agent: Agent, step: Step) -> Command[Any]:
    """Get one reply, and pass it to the guard. If the model fails, choose the recovery."""
    run = state["run"]
    if run["stop"] and run["stop"]["reason"] == "tool_limit":
        return to_abort(step, run, Stop(reason="tool_limit"))
    stop = budgets.too_few_steps(["plan", "guard", "plan"], agent, step)
    if stop:
        return to_abort(step, run, stop)

    facts = await _facts_still_kept(state["recalled"].get("facts", []), agent, step)
    asker = Asker(state, agent, step, facts)
    try:
        reply, before, by_hooks = await _ask(asker)
    except Halt as halt:
        return _stop(halt.stop, asker)
    except CancelError:
        return _stop(Stop(reason="cancelled"), asker)
    except ModelError as failure:
        return _recover(failure, asker)

    reply.name = reply.name or agent.name
    asker.note_background(reply)
    asker.draft.complete(reply)
    run = {**asker.run, "reply": reply.id, "judged": False, "failures": 0, "shrinks": 0, "stop": None}
    run.pop("answer", None)
    run.pop("focus", None)
    update: dict[str, Any] = {"messages": [*before, reply], "run": run}
    if state.get("structured_response") is not None:
        update["structured_response"] = None
    if state.get("correction"):
        update["correction"] = None
    if facts:
        update["facts"] = facts | state.get("facts", {})
    if by_hooks:
        more = with_hook_messages(after(state, update), {**by_hooks, "run": run}, agent.toolbox, may_reply=True)
        update = combined(update, more)

    if reply.tool_calls:
        what = f"{len(reply.tool_calls)} call(s)"
    else:
        what = "an answer" if reply.text else "no usable reply"
    return step.go("guard", f"turn {run['turns']}: {what}", update, **asker.details(reply=reply.id or ""))


async def _ask(asker: Asker) -> Asked:
    agent = asker.agent
    if not agent.middleware.hooks["wrap_model_call"]:
        instruction = agent.answer_format.instruction if agent.answer_format else ""
        return Asked(await asker.ask(asker.model, agent.system, asker.messages, asker.step.wait, instruction))

    from surefoot.nodes.agent.prompt.wrapped import ask_through_hooks

    spent = budgets.spent_budget(asker.run, agent, asker.step)  # a hook might never call its handler
    if spent:
        raise Halt(Stop(reason=spent))
    return await ask_through_hooks(asker)


async def _facts_still_kept(ids: list[str], agent: Agent, step: Step) -> dict[str, str]:
    """Read the recalled facts again, so that one that was deleted or has expired is gone from the next turn."""
    memory = facts_of(step) if ids else None
    if memory is None:
        return {}
    try:
        facts = await step.wait.call(agent.limits.tool_timeout, partial(memory.get, ids))
    except Exception:  # the step's record shows that they were left out
        return {}
    return {fact.id: fact.content for fact in facts}


def _stop(stop: Stop, asker: Asker) -> Command[Any]:
    asker.draft.discard()
    return to_abort(asker.step, asker.run, stop, details=asker.details())


def _recover(failure: ModelError, asker: Asker) -> Command[Any]:
    agent, step = asker.agent, asker.step
    if budgets.is_late(agent, step):
        return _stop(Stop(reason="time_limit"), asker)

    asker.draft.discard()
    run: Run = {**asker.run, "retry_after": failure.retry_after}
    next_step = hint(failure, asker.model.endpoint, run["language"])
    run["stop"] = {"reason": stop_reason(failure), "detail": str(failure), "next_step": next_step}
    details = asker.details(kind=failure.kind, error=str(failure))
    recovery = _recovery_for(failure, run, agent, step)
    return step.go(recovery, f"{failure.kind}: {failure}", {"run": run}, **details)


def _recovery_for(failure: ModelError, run: Run, agent: Agent, step: Step) -> str:
    """The edge to take after this failure, which `run` already counts."""
    if failure.kind == "overflow":
        return "compact"
    if failure.kind == "adapted":
        return "retry"
    may_retry = failure.kind == "transient" and agent.limits.may_retry(run["failures"], run["retry_after"])
    may_fall_back = agent.backup is not None and not run["backup"] and failure.kind != "refused"
    has_time = not budgets.is_late(agent, step, wait=agent.limits.backoff(run["failures"], run["retry_after"]))
    if may_retry and has_time:
        return "retry"
    if may_fall_back:
        return "fallback"
    if may_retry:
        return "retry"  # which stops the run, and says how long the wait would have been
    return "abort"
