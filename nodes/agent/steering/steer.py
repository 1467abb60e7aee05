"""steer: take the user's new messages into the conversation."""

from typing import Any

from langchain_core.messages import AnyMessage, HumanMessage, RemoveMessage
from langgraph.types import Command

from surefoot.config.agent import Agent
from surefoot.effects.event_log import Event
from surefoot.effects.ledger import Ledger
from surefoot.messages import say
from surefoot.nodes.agent.calls.handoffs import STEERED
from surefoot.nodes.agent.state import AgentState, Run, keeping, question_position
from surefoot.nodes.step import Step
from surefoot.text.strings import one_line


def steer(state: AgentState, agent: Agent, step: Step) -> Command[Any]:
    """A message that came too late for an earlier run goes before this run's question, where it belongs."""
    assert step.ledger is not None
    run, messages = state["run"].copy(), state["messages"]
    count, events = count_read(run, step.ledger), unread(run, step.ledger)
    known = {message.id for message in messages}  # a run that then crashed may have taken some
    new = [event for event in events if event["id"] not in known]
    is_first_step = not state["run_counters"]["turns"] and not step.ledger.inbox.is_handed_over
    before = [event for event in new if is_first_step and event["position"] < run.get("ledger_length", 0)]

    added: list[AnyMessage | RemoveMessage] = []
    if before:
        own = messages[question_position(messages, run["question"]) :]
        added = [*(RemoveMessage(id=message.id or "") for message in own), *map(_message, before), *own]
    added += [_message(event) for event in new if event not in before]

    run.pop("answer", None)
    run = keeping({**run, "judged": True, "sent_back": []}, "steer", read=count + len(events))
    run = keeping(run, "middleware", ended_hooks=[])  # every check of an answer holds for the next one too
    update = {"messages": added, "run": run, "correction": None}
    why = say("steps.steered", text=one_line(" ".join(event["text"] for event in events)))
    return step.go("plan", why, update, steered=[event["id"] for event in new if event not in before])


def count_read(run: Run, ledger: Ledger) -> int:
    """How many of the thread's messages are in the conversation."""
    return max(int(run.get("options", {}).get("steer", {}).get("read", 0)), ledger.inbox.read)


def unread(run: Run, ledger: Ledger) -> list[Event]:
    """As of the ledger's last read or write."""
    return ledger.inbox.messages[count_read(run, ledger) :]


def _message(event: Event) -> HumanMessage:
    return HumanMessage(event["text"], id=event["id"], response_metadata={STEERED: True})
