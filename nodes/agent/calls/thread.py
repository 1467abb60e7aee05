"""Read all the calls of a thread: those of earlier runs, of sub-agents and of the agents that called this one."""

from collections.abc import Iterator, Sequence

from langchain_core.messages import AnyMessage, ToolCall, ToolMessage

from surefoot.config.toolbox import Toolbox
from surefoot.effects.record import call_of
from surefoot.nodes.agent.calls.history import CALLERS_CALLS, closed_calls, open_calls
from surefoot.nodes.agent.state import AgentState, question_position
from surefoot.nodes.step import Step
from surefoot.text.strings import call_name
from surefoot.tools.results import has_failed
from surefoot.types.calls import Call

_KEPT_WITH_A_RESULT = (
    "tool",
    "args",
    "outcome",
    "attempts",
    "key",
    "cause",
    "earlier",
    "original",
    "via",
    "undoes",
    "kept",
)


def calls_of_the_thread(state: AgentState, toolbox: Toolbox, step: Step) -> list[Call]:
    """Those that have ended, oldest first. A turn from before this run has a negative number."""
    own = [call for call in closed_calls(state) if call.turn]  # those that were handed over are in the messages
    ids = {call.id for call in own}
    question = question_position(state["messages"], state["run"]["question"])
    since = [each for each in state["messages"][question:] if getattr(each, "tool_call_id", None) not in ids]
    calls = _as_they_stand([*calls_in_messages([*state["messages"][:question], *since], toolbox), *own])
    for call in open_calls(state):
        calls += [Call(**stored) for stored in call.inner]
        if call.stage == "back":
            calls.append(call.but(outcome=call.record()["outcome"]))

    before = step.options[CALLERS_CALLS]() if CALLERS_CALLS in step.options else []
    calls = [*(call.but(turn=-1, via="caller") for call in before), *calls]
    return [*_only_in_the_ledger([*calls, *open_calls(state)], step), *calls]


def calls_in_messages(messages: Sequence[AnyMessage], toolbox: Toolbox | None = None) -> Iterator[Call]:
    """Those that have a result. Without a toolbox, their names and arguments are as the model wrote them."""
    toolbox = toolbox or Toolbox([])
    asked: dict[str | None, tuple[ToolCall, int]] = {}
    for turn, message in enumerate(messages, start=-len(messages)):
        if message.type == "ai":
            asked |= {call["id"]: (call, turn) for call in message.tool_calls}
        elif message.type == "tool" and message.tool_call_id in asked:
            yield from _ended_with(message, *asked[message.tool_call_id], toolbox)


def _ended_with(result: ToolMessage, asked: ToolCall, turn: int, toolbox: Toolbox) -> list[Call]:
    """The call, after those inside it. In a history that was passed in, only its result says how it went."""
    about = result.response_metadata.get("call", {})
    tool = toolbox.own_name(asked["name"])
    call = Call(result.tool_call_id, tool, toolbox.decoded(tool, asked["args"]), turn, attempts=1)
    call = call.ended("error" if has_failed(result) else "ok", result.text[: about.get("length")])
    inner = [Call(**stored).but(turn=turn) for stored in about.get("inner", ())]
    return [*inner, call.but(**{name: about[name] for name in _KEPT_WITH_A_RESULT if name in about})]


def _as_they_stand(told: Sequence[Call]) -> list[Call]:
    """The conversation is only added to, so it tells later how a call was settled, or that it was undone."""
    settled = {call.key for call in told if call.key and call.outcome in ("ok", "error")}
    calls: list[Call] = []
    for call in told:
        if call.outcome == "unknown" and call.key in settled:
            continue
        if call.undoes:
            _mark_undone(calls, call.undoes["tool"], call)
        calls.append(call)
    return calls


def _mark_undone(calls: list[Call], tool: str, undo: Call) -> None:
    for position, call in reversed(list(enumerate(calls))):
        if call.outcome in ("ok", "undo_failed") and (call.tool, call.args) == (tool, undo.args):
            calls[position] = call.after(undo)
            return


def _only_in_the_ledger(known: Sequence[Call], step: Step) -> list[Call]:
    """A hook may have summarised the messages that told of a change, or another agent may have made it."""
    rows = [row for row in list(step.ledger.tries) if row.outcome] if step.ledger else []
    names = {call_name(call.tool, call.args) for call in known} if rows else set()
    return [call_of(row) for row in rows if call_name(row.call["tool"], row.call["args"]) not in names]
