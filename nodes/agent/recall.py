"""recall: open the run. Repair what an interrupted run left, and fetch what may help with the question."""

import uuid
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeVar, cast

from langchain_core.messages import AnyMessage, HumanMessage
from langgraph.types import Command, Overwrite

from surefoot.config.agent import Agent
from surefoot.effects.probe import warn_if_it_loses_messages, warn_if_unfit
from surefoot.errors import InputError
from surefoot.messages import COMMA, SEMICOLON, joined, phrase_of, say
from surefoot.nodes.agent import budgets
from surefoot.nodes.agent.calls.handoffs import handed_over, starting_point
from surefoot.nodes.agent.calls.history import offered_passages
from surefoot.nodes.agent.calls.interrupted import repair_thread
from surefoot.nodes.agent.prompt.subject import experience_for
from surefoot.nodes.agent.prompt.window import first_unsummarised, window_of
from surefoot.nodes.agent.state import (
    FORMAT,
    AgentState,
    Counters,
    Recalled,
    Run,
    after,
    position_of,
    question_position,
    summary_of,
)
from surefoot.nodes.step import Step
from surefoot.runtime import memo
from surefoot.stores.facts import Facts
from surefoot.stores.items import DEFAULT_USER
from surefoot.text.strings import language
from surefoot.tools.memory import user_of
from surefoot.types.passages import number
from surefoot.types.report import StepDetails, brief

T = TypeVar("T")


async def recall(
    state: AgentState, agent: Agent, step: Step, way_in: Callable[[AgentState, Agent, Step], str | None] | None = None
) -> Command[Any]:
    """Start a new run, and recall facts, passages and experience. An option may hand in its own `way_in`."""
    _check(state, agent, step)
    if step.checkpointer is None:
        memo.forget(state["messages"])
    question = next((message for message in reversed(state["messages"]) if message.type == "human"), HumanMessage(""))
    run = _new_run(question.id, str(question.text))
    if state["messages"] and step.ledger:
        run["input"] = starting_point(state["messages"])
    if step.ledger:
        run["ledger_length"] = step.ledger.log.length
    if step.ledger and step.owner.ledger_is_apart:
        run["ledger_is_apart"] = True
    if step.ledger:
        await warn_if_it_loses_messages(step.owner.checkpointer, blocking=step.wait.blocking)
    if step.ledger and agent.may_change_things():
        await warn_if_unfit(step.ledger.checkpointer, blocking=step.wait.blocking)

    repair = await repair_thread(state, run, agent, step)
    state = after(state, repair)
    messages, summary = state["messages"], summary_of(state)
    if summary and position_of(messages, summary["last"]) is None:
        summary = None  # the messages that it stood for are gone

    details: StepDetails = {}
    if user_of(step.options) != DEFAULT_USER:
        details["user"] = user_of(step.options)
    recalled, facts = await _fetch(str(question.text), messages, agent, step, details)

    why: str = say("steps.recalled", what=_in_words(recalled))
    if repair:
        why = joined([why, say("steps.closed_interrupted_calls")], SEMICOLON)
    update = repair | {
        "run": run,
        "run_counters": dict.fromkeys(Counters.__annotations__, 0),
        "recalled": Overwrite(recalled),
        "closed_calls": Overwrite(handed_over(messages)),
        "correction": None,
        "report": None,
        "facts": facts,
    }
    if "summary" not in agent.fields.hints:
        update["summary"] = summary
    opened: AgentState = {**state, "run": run, "summary": summary}
    details |= cast(StepDetails, recalled)
    details |= {"question": question_position(messages, question.id), "question_id": question.id}
    edge = way_in(opened, agent, step) if way_in else None
    return step.go(edge or first_stop(opened, agent), why, update, **details)


def first_stop(state: AgentState, agent: Agent) -> str:
    """The edge into the loop: "compact" if messages have left the window and are to be summarised, else "plan"."""
    if agent.summariser is None:
        return "plan"
    messages = state["messages"]
    first = first_unsummarised(messages, summary_of(state))
    question = question_position(messages, state["run"]["question"])
    if window_of(messages, question, agent.limits.max_history_tokens, summary_of(state)).start > first:
        return "compact"
    return "plan"


def facts_of(step: Step) -> Facts | None:
    """The user's facts, in whichever store is in force."""
    store = step.runtime.store
    if store is None:
        return None
    return Facts(store, user_of(step.options))


def _check(state: AgentState, agent: Agent, step: Step) -> None:
    """Raise a mistake in the program before anything is spent. Only the faults of a run are reported instead."""
    has_question = any(message.type == "human" for message in state["messages"])
    if agent.needs_a_question and not has_question:
        raise InputError('There is no question. Pass {"messages": [("user", "...")]}.')
    if "run" in state and state["run"]["format"] > FORMAT:
        raise InputError(say("setup.newer_thread"))
    if step.checkpointer is None and agent.tools_that_pause():
        raise InputError(
            f"{agent.tools_that_pause()[0]} needs approval, but a run cannot pause without a checkpointer. "
            "Pass checkpointer=open_threads() or InMemorySaver() to build_agent, and a thread_id in the config."
        )


def _new_run(question_id: str | None, question: str) -> Run:
    return Run(
        format=FORMAT,
        id=uuid.uuid4().hex[:12],
        language=language(question),
        question=question_id,
        reply=None,
        judged=True,
        is_final=False,
        sent_back=[],
        backup=False,
        retry_after=0,
        room=None,
        stop=None,
        options={},
    )


async def _fetch(
    question: str, messages: Sequence[AnyMessage], agent: Agent, step: Step, details: StepDetails
) -> tuple[Recalled, dict[str, str]]:
    """What may help, and the text of the facts among it. What could not be read is noted in `details`."""
    notices: list[str] = []

    async def attempt(what: str, work: Callable[[], T]) -> T | None:
        try:
            return await step.wait.call(budgets.seconds_left(agent, step), work)
        except Exception as error:  # `plan` deals with a cancelled or late run; for the rest, these are only a help
            notices.append(say(f"steps.unreadable.{what}", error=brief(phrase_of(error), 300) or "cancelled"))
            return None

    recalled: Recalled = {}
    facts: dict[str, str] = {}
    memory = facts_of(step)
    if memory:
        kept, is_a_choice = await attempt("facts", partial(memory.chosen_for, question)) or ([], False)
        facts = {fact.id: fact.content for fact in kept}
        if is_a_choice:
            recalled["facts_vary"] = True
    if facts:
        recalled["facts"] = list(facts)
    if agent.retriever:
        found = await attempt("documents", partial(agent.retriever.search, question))
        if found and found.notice:
            notices.append(found.notice)
        if found and found.good:
            recalled["passages"] = number(found.good, offered_passages(messages))
    if agent.advisor:
        family = step.options.get("task_family")
        experience = await attempt("experience", partial(experience_for, messages, agent.advisor, family))
        if experience:
            recalled["experience"] = experience
    if notices:
        details["notice"] = joined(notices, "\n")
    return recalled, facts


def _in_words(recalled: Recalled) -> str:
    words = []
    if "facts" in recalled:
        words.append(say("steps.facts", count=len(recalled["facts"])))
    if "passages" in recalled:
        words.append(say("steps.passages", count=len(recalled["passages"])))
    if "experience" in recalled:
        words.append(say("steps.experience", source=recalled["experience"]["source"]))
    return joined(words, COMMA) or say("steps.nothing")
