"""Make the conversation tell what interrupted runs really did, so that the thread can take a new question."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from langchain_core.messages import AIMessage, AnyMessage, BaseMessage, RemoveMessage

from surefoot.config.agent import Agent
from surefoot.effects.claims import as_recorded, with_outcome
from surefoot.effects.ledger import Ledger, Row, message_of
from surefoot.effects.pending import finished_in_flight
from surefoot.messages import say, shown
from surefoot.models.replies import new_call_id
from surefoot.nodes.agent.calls.closing import as_a_turn, close_call, closing
from surefoot.nodes.agent.calls.commands import with_commands
from surefoot.nodes.agent.calls.handoffs import handed_over, is_a_question
from surefoot.nodes.agent.calls.history import calls_in, open_calls
from surefoot.nodes.agent.state import AgentState, Run, after
from surefoot.nodes.step import Step, combined
from surefoot.runtime.memo import read_on
from surefoot.text.strings import call_text
from surefoot.types.calls import Call, Stored


async def repair_thread(state: AgentState, run: Run, agent: Agent, step: Step) -> dict[str, Any]:
    """The update that does so, which is mostly empty. What the new `run` thereby has to report is noted in it."""
    rows = unreported_rows(state["messages"], run, agent, step) if step.ledger else []
    update = await _close_interrupted_calls(state, agent, step)
    if rows:
        update = combined(update, recover_lost_calls(rows, after(state, update)["messages"], run, agent))
    if step.ledger:
        await _drop_waiting_calls(update.get("closed_calls", []), step.ledger, run, step)
    return update


async def _drop_waiting_calls(closed: list[Stored], ledger: Ledger, run: Run, step: Step) -> None:
    """A new question is no answer to an approval. Its report says what was dropped, and a late yes is refused."""
    dropped = {call["id"]: call for call in closed if call["outcome"] == "rejected"}
    question = message_of(run.get("input", ""))
    if step.owner.outer_scope is None:  # a subgraph's state is gone by now, and so is a sub-agent's
        earlier = [call for call in ledger.waiting.values() if message_of(call["run"]) != question]
        dropped |= {call["id"]: call for call in earlier if not step.owner.is_beside(call["place"], call["step"])}
    calls = [
        {"id": call["id"], "tool": call["tool"], "args": call["args"], "for": question} for call in dropped.values()
    ]
    if calls:
        await step.owner.note({"type": "drop", "calls": calls}, blocking=step.wait.blocking)
    else:  # an agent before this one may have dropped them, and then handed over
        calls = [call for call in ledger.dropped if call["for"] == question]
    if calls:
        lines = [say("report.dropped", call=call_text(call["tool"], call["args"])) for call in calls]
        run["unfinished"] = [shown(line, run["language"]) for line in lines]


async def _close_interrupted_calls(state: AgentState, agent: Agent, step: Step) -> dict[str, Any]:
    """The update that gives each open call a result, directly after its reply. It is empty if there are none."""
    messages = state["messages"]
    replies = (position for position in reversed(range(len(messages))) if messages[position].type == "ai")
    since_reply = messages[next(replies, len(messages)) :]
    calls = {call.id: with_outcome(call, step.ledger) for call in open_calls(state)}
    if step.ledger and any(call.stage == "sent" for call in calls.values()):
        in_flight = {key: call.stored() for key, call in calls.items()}
        finished = await finished_in_flight(in_flight, step.owner, blocking=step.wait.blocking)
        calls |= {key: Call(**call) for key, call in finished.items()}

    if since_reply and isinstance(since_reply[0], AIMessage):
        answered = {message.tool_call_id for message in since_reply if message.type == "tool"}
        is_own = "run" in state and state["run"]["reply"] == since_reply[0].id and not state["run"]["judged"]
        for call in calls_in(since_reply[0], 0, agent.toolbox):
            if call.id and call.id not in answered and call.id not in calls:
                # Of a history that was passed in, nobody knows what ran.
                calls[call.id] = call if is_own else call.but(stage="sent")
    if not calls:
        return {}

    closed = [close_call(call, say("calls.when.interrupted")) for call in calls.values()]
    update = with_commands(closing(closed), closed, agent.fields)
    later = [message for message in since_reply[1:] if message.type != "tool"]
    made_up = [message for message in since_reply if message.type == "tool" and message.tool_call_id in calls]
    update["messages"] = [*_removals([*later, *made_up]), *update["messages"], *later]
    return update


def unreported_rows(messages: Sequence[AnyMessage], run: Run, agent: Agent, step: Step) -> list[Row]:
    """The calls that concern this agent, and that no run has reported in this conversation."""
    if step.ledger is None or not step.ledger.rows or not messages or step.owner.outer_scope is not None:
        return []
    ends = _loose_ends(read_on(_loose_ends, _LooseEnds(set(), set(), set()), messages[:-1]), messages[-1:])
    rows = step.ledger.unreported_or_of(ends.unanswered, ends.stray)
    rows = _concerning(rows, messages, agent, step) if rows else []
    rows = [row for row in rows if row.outcome]
    # This run may be a replay of the one that made them. It then finds them when it makes those calls.
    handed = {call.get("key") for call in handed_over(messages)}
    question = message_of(run.get("input", ""))
    return [row for row in rows if message_of(row.run) != question and row.key not in handed]


def _concerning(rows: list[Row], messages: Sequence[AnyMessage], agent: Agent, step: Step) -> list[Row]:
    """Its own and its sub-agents'. Another agent's only if they were handed over, or made in this conversation."""
    ids = {message.id for message in messages}
    shown = {result.get("key") for result in _results(messages)}

    def concerns(row: Row) -> bool:
        if row.path.startswith(step.owner.path) or row.key in shown:
            return True
        may_be_repeated = row.tool in agent.toolbox.allowed
        return message_of(row.run) in ids and (may_be_repeated or not row.is_reported)

    return [row for row in rows if concerns(row) and not step.owner.is_beside(row.place, row.step)]


def _results(messages: Sequence[AnyMessage]) -> list[dict[str, Any]]:
    """The data of the results whose calls are in the conversation.

    When a subgraph is resumed twice at once, LangGraph may store the reply of one and the result of the other.
    """
    asked = {call["id"] for message in messages if message.type == "ai" for call in message.tool_calls}
    results = [message for message in messages if message.type == "tool"]
    return [each.response_metadata.get("call", {}) for each in results if each.tool_call_id in asked]


class _LooseEnds(NamedTuple):
    """What a conversation shows of runs that were cut short, or rewound."""

    unanswered: set[str | None]  # the ids of the questions that got no answer
    stray: set[str]  # the keys of the results whose calls are not in it
    asked: set[str | None]  # the ids of its calls
    question: str | None = None  # the latest


def _loose_ends(so_far: _LooseEnds, messages: Sequence[AnyMessage]) -> _LooseEnds:
    unanswered, stray, asked = set(so_far.unanswered), set(so_far.stray), set(so_far.asked)
    question = so_far.question
    for message in messages:
        if is_a_question(message):
            question = message.id
            unanswered.add(question)
        elif message.type == "ai" and message.tool_calls:
            asked.update(call["id"] for call in message.tool_calls)
        elif message.type == "ai":
            unanswered.discard(question)
        elif message.type == "tool" and message.tool_call_id not in asked:
            stray.add(message.response_metadata.get("call", {}).get("key"))
    return _LooseEnds(unanswered, stray, asked, question)


def recover_lost_calls(rows: Sequence[Row], messages: Sequence[AnyMessage], run: Run, agent: Agent) -> dict[str, Any]:
    """The update that puts before the question those of the rows that the conversation lacks.

    A killed subgraph leaves nothing in its parent's messages, and neither does a branch that time travel has left.
    """
    run["recovered"] = [*run.get("recovered", ()), *(row.key for row in rows)]
    known = {(result.get("key"), result.get("outcome")) for result in _results(messages)}
    lost: list[BaseMessage] = []
    for row in rows:
        if not row.is_reported or (row.key, row.outcome) not in known:
            run["earlier"] = [*run.get("earlier", ()), row.claim]
        asked = Call(new_call_id(), row.call["tool"], row.call["args"], attempts=1)
        call = as_recorded(asked, row).but(notes=())
        if (call.key, call.outcome) not in known:
            lost += as_a_turn(call, agent.toolbox)
    if not lost:
        return {}
    question = messages[-1:] if messages and messages[-1].type == "human" else []
    return {"messages": [*_removals(question), *lost, *question]}


def _removals(messages: Sequence[AnyMessage]) -> list[RemoveMessage]:
    return [RemoveMessage(id=message.id or "") for message in messages]
