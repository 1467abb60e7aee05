"""Close the calls that an interrupted run left open, so that the thread can take a new question."""

from dataclasses import replace
from typing import Any

from langchain_core.messages import AIMessage, RemoveMessage

from surefoot.core.calls import Call, Stored
from surefoot.nodes.agent.calls.closing import close_call, closing
from surefoot.nodes.agent.calls.commands import with_commands
from surefoot.nodes.agent.calls.history import calls_in, open_calls
from surefoot.nodes.agent.state import AgentState
from surefoot.nodes.step import Step
from surefoot.parts.agent import Agent
from surefoot.stores.upgrades import upgraded_call

LOOK_BACK = 12  # checkpoints; each new question that died before `recall` ended adds two


async def close_interrupted_calls(state: AgentState, agent: Agent, step: Step) -> dict[str, Any]:
    """The update that gives each open call a result, directly after its reply. It is empty if there are none."""
    messages = state["messages"]
    replies = [position for position, message in enumerate(messages) if message.type == "ai"]
    since_reply = messages[replies[-1] :] if replies else []
    calls = {call.id: call for call in open_calls(state)}
    calls |= await _finished_in_flight(calls, step)

    if since_reply and isinstance(since_reply[0], AIMessage):
        answered = {message.tool_call_id for message in since_reply if message.type == "tool"}
        is_own = "run" in state and state["run"]["reply"] == since_reply[0].id and not state["run"]["judged"]
        for call in calls_in(since_reply[0], 0, agent.toolbox):
            if call.id and call.id not in answered and call.id not in calls:
                # Of a history that was passed in, nobody knows what ran.
                calls[call.id] = call if is_own else replace(call, stage="sent")
    if not calls:
        return {}

    closed = [close_call(call, "the run was interrupted") for call in calls.values()]
    update = with_commands(closing(closed), closed, agent.fields)
    later = [message for message in since_reply[1:] if message.type != "tool"]
    removals = [RemoveMessage(id=message.id or "") for message in later]
    update["messages"] = [*removals, *update["messages"], *later]
    return update


async def _finished_in_flight(calls: dict[str, Call], step: Step) -> dict[str, Call]:
    """Find calls that ended while their siblings ran. Each is only a pending write, which new input discards."""
    if step.checkpointer is None or not calls:
        return {}
    finished = {}
    for stored in await _pending_calls(step):
        call = Call(**upgraded_call(stored))
        sent = calls.get(call.id)
        if sent and call.stage == "back" and call.tool == sent.tool and call.attempts == sent.attempts + 1:
            finished[call.id] = call
    return finished


async def _pending_calls(step: Step) -> list[Stored]:
    namespace = step.options["checkpoint_ns"].rpartition("|")[0]
    thread = {"configurable": {"thread_id": step.options["thread_id"], "checkpoint_ns": namespace}}
    if step.wait.blocking:
        recent = list(step.checkpointer.list(thread, limit=LOOK_BACK))
    else:
        recent = [saved async for saved in step.checkpointer.alist(thread, limit=LOOK_BACK)]

    calls: list[Stored] = []
    for saved in recent:
        for _, channel, value in saved.pending_writes or ():
            if channel == "open_calls":
                calls += filter(None, value.values())
    return calls
