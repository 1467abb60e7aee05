"""plan: one model call, under a deadline."""

from functools import partial
from typing import Any

from langchain_core.messages import AIMessage
from langgraph.types import Command

from surefoot.core.report import StepDetails
from surefoot.models.failures import ModelError
from surefoot.models.hints import hint, stop_reason
from surefoot.nodes.agent import rules
from surefoot.nodes.agent.abort import to_abort
from surefoot.nodes.agent.parts import Agent, step_facts
from surefoot.nodes.agent.prompt import request
from surefoot.nodes.agent.state import AgentState, Run
from surefoot.nodes.step import Step
from surefoot.runtime.streaming import Draft
from surefoot.runtime.waiting import CancelError


async def plan(state: AgentState, agent: Agent, step: Step) -> Command[Any]:
    run, limits = state["run"], agent.limits
    if run["stop"] and run["stop"]["reason"] == "tool_limit":
        return to_abort(step, run, "tool_limit")
    recalled = state["step_records"][0].get("facts", [])
    facts = await _still_true(recalled, agent, step) if recalled else {}
    model, messages = agent.model(run), request(state, agent, facts)
    details: StepDetails = {"seen": len(state["messages"]) - run["question"]}
    if len(facts) < len(recalled):
        details["facts"] = list(facts)
    if spent := rules.spent_budget(
        run, limits, step.clock, _next_tokens(state, model.input_tokens(messages)) if limits.max_tokens else 0
    ):
        return to_abort(step, run, spent)
    draft = Draft()
    try:
        reply = await model.ask(messages, step.wait, agent.seconds(limits.timeout, step.clock), draft.show)
    except CancelError:
        draft.discard()
        return to_abort(step, run, "cancelled")
    except ModelError as failure:
        draft.discard()
        if failure.kind != "unreadable":
            return _recover(failure, run, agent, step, details)
        reply = AIMessage("", response_metadata={"flaws": {"ending": "unreadable"}})
    draft.complete(reply)
    usage = model.usage(messages, reply)
    tokens = run["tokens"] + usage["input_tokens"] + usage["output_tokens"]
    run = {**run, "turns": run["turns"] + 1, "tokens": tokens, "failures": 0, "shrinks": 0, "stop": None}
    why = f"{len(reply.tool_calls)} call(s)" if reply.tool_calls else "an answer" if reply.text else "no usable reply"
    update = {"messages": [reply], "run": run} | ({"facts": facts | state.get("facts", {})} if facts else {})
    details["usage"] = usage
    return step.go("guard", f"turn {run['turns']}: {why}", update, **details)


async def _still_true(ids: list[str], agent: Agent, step: Step) -> dict[str, str]:
    """Facts are read anew for each turn, so one that was deleted or has expired is gone from the next."""
    memory = step_facts(step)
    try:
        facts = await step.wait.call(agent.limits.tool_timeout, partial(memory.get, ids)) if memory else []
    except Exception:  # the step's record shows that they were left out
        return {}
    return {fact.id: fact.content for fact in facts}


def _next_tokens(state: AgentState, estimate: int) -> int:
    """A request is no smaller than the one before it, whose size the provider told us, unless it was shrunk."""
    records = reversed(state["step_records"])
    last = next((record["usage"] for record in records if "usage" in record and record["node"] == "plan"), None)
    return max(estimate, last["input_tokens"]) if last and state["run"]["room"] is None else estimate


def _recover(failure: ModelError, run: Run, agent: Agent, step: Step, details: StepDetails) -> Command[Any]:
    if rules.is_late(agent.limits, step.clock):
        return to_abort(step, run, "time_limit")
    run = {
        **run,
        "failures": run["failures"] + (failure.kind != "overflow"),
        "retry_after": failure.retry_after,
        "stop": {
            "reason": stop_reason(failure),
            "detail": str(failure),
            "next_step": hint(failure, agent.model(run).endpoint, run["language"]),
        },
    }
    edge = rules.model_recovery(failure.kind, run, agent.limits, clock=step.clock, has_backup=agent.backup is not None)
    details["kind"] = failure.kind
    return step.go(edge, f"{failure.kind}: {failure}", {"run": run}, **details)
