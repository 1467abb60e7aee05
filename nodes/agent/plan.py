"""plan: ask the model what to do next, under a deadline."""

from collections.abc import Awaitable, Callable
from functools import partial
from typing import Any

from langchain_core.messages import AIMessage
from langgraph.types import Command

from surefoot.config.agent import Agent
from surefoot.messages import phrase_of, say, shown
from surefoot.models.failures import ModelError, hint, stop_reason
from surefoot.nodes.agent import budgets
from surefoot.nodes.agent.abort import to_abort
from surefoot.nodes.agent.prompt.asking import Asked, Asker, ask_model
from surefoot.nodes.agent.recall import facts_of
from surefoot.nodes.agent.state import AgentState, stopping
from surefoot.nodes.step import Step
from surefoot.types.verdicts import Stop


async def plan(
    state: AgentState,
    agent: Agent,
    step: Step,
    asker_for: type[Asker] = Asker,
    ask: Callable[[Asker], Awaitable[Asked]] = ask_model,
) -> Command[Any]:
    """Get one reply, and pass it to the guard. An option may hand in its own `asker_for`, or way to `ask`."""
    run = state["run"]
    if run["stop"] and run["stop"]["reason"] == "tool_limit":
        return to_abort(step, run, Stop(reason="tool_limit"))
    stop = budgets.too_few_steps(["plan", "guard", "plan"], agent, step)
    if stop:
        return to_abort(step, run, stop)

    facts = await _facts_still_kept(state["recalled"].get("facts", []), agent, step)
    asker = asker_for(state, agent, step, facts)
    asked = await ask(asker)
    if isinstance(asked, Stop):
        return _stop(asked, asker)
    if isinstance(asked, ModelError):
        return _recover(asked, asker)
    why = _in_words(asked.reply, asker.used["turns"] - run.get("turns_of_code", 0))
    return step.go("guard", why, asked.update, **asker.details(reply=asked.reply.id or ""))


def _in_words(reply: AIMessage, turn: int) -> str:
    if reply.tool_calls:
        return say("steps.replied_with_calls", turn=turn, count=len(reply.tool_calls))
    if reply.text:
        return say("steps.replied_with_an_answer", turn=turn)
    return say("steps.replied_with_nothing", turn=turn)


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
    details = asker.details(draft=asker.draft.text) if asker.draft.text else asker.details()
    asker.draft.discard()
    if "too_long" in asker.run:
        update = {"run": {**asker.run, "stop": stopping(stop)}, "run_counters": asker.used}
        return asker.step.go("compact", stop.why, update, **asker.details(unsent=asker.run["too_long"]))
    return to_abort(asker.step, asker.run, stop, {"run_counters": asker.used}, details)


def _recover(failure: ModelError, asker: Asker) -> Command[Any]:
    """Note why the run would stop, in case the recovery fails too."""
    agent, step = asker.agent, asker.step
    if budgets.is_late(agent, step):
        return _stop(Stop(reason="time_limit"), asker)
    asker.draft.discard()

    stop = stopping(Stop(phrase_of(failure), reason=stop_reason(failure)))
    stop["next_step"] = shown(hint(failure, asker.model.endpoint), asker.run["language"])
    update = {"run": {**asker.run, "retry_after": failure.retry_after, "stop": stop}, "run_counters": asker.used}
    why = say("marks.about", subject=say(f"steps.failure.{failure.kind}"), text=failure)
    return step.go(_recovery_for(failure, asker), why, update, **asker.details(kind=failure.kind, error=str(failure)))


def _recovery_for(failure: ModelError, asker: Asker) -> str:
    """The edge to take after this failure."""
    if failure.kind == "overflow":
        return "compact"
    if failure.kind == "adapted":
        return "retry"
    agent, failures = asker.agent, asker.used["failures"]
    may_retry = failure.kind == "transient" and agent.limits.may_retry(failures, failure.retry_after)
    may_fall_back = agent.backup is not None and not asker.run["backup"] and failure.kind != "refused"
    has_time = not budgets.is_late(agent, asker.step, wait=agent.limits.backoff(failures, failure.retry_after))
    if may_retry and has_time:
        return "retry"
    if may_fall_back:
        return "fallback"
    if may_retry:
        return "retry"  # which stops the run, and says how long the wait would have been
    return "abort"
