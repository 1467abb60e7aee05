"""Find where in a conversation something happened, so that a failure can name its step."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from surefoot.evals.cases.conversation import Conversation
from surefoot.types.report import Report, StepRecord


class Place(NamedTuple):
    """Both count from 0. Places sort in the order of time."""

    turn: int
    step: int


@dataclass
class Happened:
    """What one turn did, or several. Each call has its `place`, and its arguments' defaults spelt out."""

    reports: list[Report]
    calls: list[dict[str, Any]]
    effects: list[dict[str, Any]]
    messages: list[Any]
    end: Place  # where the last answer was given


def happened_in(conversation: Conversation, turns: range) -> Happened:
    states = conversation.states
    calls: list[dict[str, Any]] = []
    effects: list[dict[str, Any]] = []
    for turn in turns:
        calls += _placed("calls", turn, conversation)
        effects += _placed("effects", turn, conversation)
    last = states[turns[-1]]
    end = Place(turns[-1], _last_step(last["step_records"]))
    return Happened([states[turn]["report"] for turn in turns], calls, effects, last["messages"], end)


def _last_step(records: list[StepRecord]) -> int:
    """The one that chose to stop, or else the model's last reply."""
    stops = [position for position, record in enumerate(records) if record["edge"] == "abort"]
    replies = [position for position, record in enumerate(records) if "reply" in record]
    return (stops or replies or [len(records) - 1])[-1]


def _placed(kind: str, turn: int, conversation: Conversation) -> Iterator[dict[str, Any]]:
    """A call stands at the step that ran it, or else at the reply that asked for it or for its sub-agent."""
    state, toolbox = conversation.states[turn], conversation.agent.parts.toolbox
    free = _asked_for(state, toolbox)
    for call in state["report"][kind]:
        own = next((each for each in free if each[:2] == (call["tool"], call["args"])), None)
        if own:
            free.remove(own)
        outer = call.get("via") or next(
            (each.get("via") for each in state["report"]["calls"] if each["tool"] == call["tool"]), None
        )
        near = own or next((each for each in free if each[0] in (call["tool"], outer)), None)
        tool = toolbox.reachable.get(call["tool"])
        args = tool.with_defaults(call["args"]) if tool else call["args"]
        step = near[2] if near else _last_step(state["step_records"])
        yield {**call, "args": args, "given": call["args"], "place": Place(turn, step)}


def _asked_for(state: Mapping[str, Any], toolbox: Any) -> list[tuple[str, dict[str, Any], int]]:
    """The tool, the arguments and the step of each call in the run's replies."""
    records = list(enumerate(state["step_records"]))
    replied = {record["reply"]: position for position, record in records if "reply" in record}
    ran = {record["call"]: position for position, record in records if "call" in record}
    return [
        (toolbox.own_name(call["name"]), call["args"], ran.get(call["id"], replied[message.id]))
        for message in state["messages"]
        if message.id in replied
        for call in message.tool_calls
    ]
