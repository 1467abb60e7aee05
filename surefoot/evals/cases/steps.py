"""Find where in a conversation something happened, so that a failure can name its step."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from surefoot.config.toolbox import Toolbox
from surefoot.evals.cases.conversation import Conversation
from surefoot.nodes.agent.calls.history import ADDED_CALLS
from surefoot.types.report import Report, StepRecord


class Place(NamedTuple):
    """Both count from 0. Places sort in the order of time."""

    turn: int
    step: int


@dataclass
class Happened:
    """What one turn did, or several. Each call has its `place`, and its arguments' defaults spelt out."""

    reports: list[Report]
    messages: list[Any]
    end: Place  # where the last answer was given
    calls: list[dict[str, Any]] = field(default_factory=list)
    effects: list[dict[str, Any]] = field(default_factory=list)
    requests: list[dict[str, Any]] = field(default_factory=list)  # the calls as a model asked for them


def happened_in(conversation: Conversation, turns: range) -> Happened:
    states, toolbox = conversation.states, conversation.agent.parts.toolbox
    last = states[turns[-1]]
    end = Place(turns[-1], _last_step(last["step_records"]))
    happened = Happened([states[turn]["report"] for turn in turns], last["messages"], end)

    def placed(call: Mapping[str, Any], turn: int, step: int) -> dict[str, Any]:
        tool = toolbox.reachable.get(call["tool"])
        args = tool.with_defaults(call["args"]) if tool else call["args"]
        return {**call, "args": args, "given": call["args"], "place": Place(turn, step)}

    for turn in turns:
        asked = list(_asked_for(states[turn], toolbox))
        calls = [placed(call, turn, step) for call, step in _with_steps(states[turn], asked)]
        happened.calls += calls
        happened.effects += _effects_among(calls, states[turn]["report"])
        happened.requests += [placed(call, turn, call["step"]) for call in asked if not call["by_a_rule"]]
        happened.requests += [
            call for call in calls if call.get("via") == "run_python" or toolbox.is_agent(call.get("via", ""))
        ]
    return happened


def _last_step(records: list[StepRecord]) -> int:
    """The one that chose to stop, or else the model's last reply."""
    stops = [position for position, record in enumerate(records) if record["edge"] == "abort"]
    replies = [position for position, record in enumerate(records) if "reply" in record]
    return (stops or replies or [len(records) - 1])[-1]


def _asked_for(state: Mapping[str, Any], toolbox: Toolbox) -> Iterator[dict[str, Any]]:
    """Each call in the run's replies, with the step of its reply."""
    replied = {record["reply"]: position for position, record in enumerate(state["step_records"]) if "reply" in record}
    for message in (message for message in state["messages"] if message.id in replied):
        for call in message.tool_calls:
            about = {
                "step": replied[message.id],
                "by_a_rule": call["id"] in message.response_metadata.get(ADDED_CALLS, ()),
            }
            yield {"id": call["id"], "tool": toolbox.own_name(call["name"]), "args": call["args"], **about}


def _with_steps(state: Mapping[str, Any], asked: list[dict[str, Any]]) -> Iterator[tuple[Any, int]]:
    """A call stands at the step that ran it or its sub-agent. One that never ran stands at its reply."""
    arguments = {call["id"]: call["args"] for call in asked}
    acts = {
        (record["call"], record["tool"]): step for step, record in enumerate(state["step_records"]) if "call" in record
    }
    ran = [{"tool": tool, "args": arguments.get(call_id), "step": step} for (call_id, tool), step in acts.items()]
    unrun = [call for call in asked if (call["id"], call["tool"]) not in acts]
    for call in state["report"]["calls"]:
        free = ran if call["attempts"] else unrun
        outer = [each for each in ran if each["tool"] == call.get("via")]
        own = sorted(
            (each for each in free if each["tool"] == call["tool"]), key=lambda each: each["args"] != call["args"]
        )
        if own and not (outer and outer[0]["step"] < own[0]["step"]):
            free.remove(own[0])
            yield call, own[0]["step"]
        else:
            near = outer or [each for each in ran if each["args"] == call["args"]]  # a hook may have chosen its tool
            yield call, near[0]["step"] if near else _last_step(state["step_records"])


def _effects_among(calls: list[dict[str, Any]], report: Report) -> Iterator[dict[str, Any]]:
    """The report's effects are some of its calls, in the same order."""
    remaining = iter(calls)
    for effect in report["effects"]:
        wanted = (effect["tool"], effect["args"], effect["outcome"])
        yield next(call for call in remaining if (call["tool"], call["given"], call["outcome"]) == wanted)
