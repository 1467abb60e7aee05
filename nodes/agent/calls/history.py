"""Read the calls of the run out of the state."""

import itertools
from collections.abc import Iterator, Sequence

from langchain_core.messages import AIMessage, AnyMessage, ToolCall

from surefoot.config.toolbox import Toolbox
from surefoot.effects.ledger import Ledger, Row
from surefoot.nodes.agent.state import AgentState, position_of, question_position
from surefoot.runtime.memo import read_on
from surefoot.types.calls import Call
from surefoot.types.passages import Passage
from surefoot.types.report import STANDS

DONE_BEFORE = "__surefoot_done_before"  # in a sub-agent's `configurable`: the changes that it must not repeat
CALLERS_RULES = "__surefoot_callers_rules"  # likewise: the rules that its callers have declared
CALLERS_CALLS = "__surefoot_callers_calls"  # likewise: a function that gives the thread's calls before its own
ADDED_CALLS = "added_calls"  # in the `response_metadata` of a reply: the ids of the lookups that a rule has added
RECALLED = "recalled"  # in the `response_metadata` of a run's first reply: the passages that came with the question


def open_calls(state: AgentState, stage: str | None = None) -> list[Call]:
    """The calls of the current turn that have no tool message yet: all of them, or those at one stage."""
    calls = sorted((Call(**stored) for stored in state["open_calls"].values()), key=lambda call: call.position)
    return [call for call in calls if stage in (None, call.stage)]


def closed_calls(state: AgentState) -> list[Call]:
    """The other calls of the run, in the order in which they ended."""
    return [Call(**stored) for stored in state["closed_calls"]]


def calls_that_ran(state: AgentState, toolbox: Toolbox) -> Iterator[ToolCall]:
    """The closed calls that were started, as the model would have asked for them."""
    for call in closed_calls(state):
        if call.attempts:
            yield ToolCall(name=toolbox.model_names.get(call.tool, call.tool), args=call.args, id=call.id)


def settled_unseen(state: AgentState, ledger: Ledger | None) -> list[Row]:
    """The calls that the model still takes for unknown, as they were settled while this run was under way."""
    rows = [row for row in ledger.settled if row.state in ("done", "not done")] if ledger else []
    if not rows:
        return []
    messages = state["messages"]
    question = question_position(messages, state["run"]["question"])
    earlier: set[tuple[str, str | None]] = read_on(_with_outcomes_of, set(), messages[:question])
    told = _with_outcomes_of(earlier, messages[question:])
    told |= {(call.get("key", ""), call.get("outcome")) for call in state["closed_calls"]}
    return [row for row in rows if (row.key, "unknown") in told and (row.key, row.outcome) not in told]


def _with_outcomes_of(told: set[tuple[str, str | None]], messages: Sequence[AnyMessage]) -> set[tuple[str, str | None]]:
    results = [message.response_metadata.get("call", {}) for message in messages if message.type == "tool"]
    return told | {(result.get("key"), result.get("outcome")) for result in results}


def by_turn(calls: Sequence[Call]) -> list[list[Call]]:
    """Group calls by their turn, and put each group in the order in which the model asked."""
    turns = itertools.groupby(calls, key=lambda call: call.turn)
    return [sorted(turn, key=lambda call: call.position) for _, turn in turns]


def latest_turns_first(state: AgentState) -> Iterator[list[Call]]:
    """The closed calls turn by turn, read only as far back as the reader goes."""
    for _, turn in itertools.groupby(reversed(state["closed_calls"]), key=lambda stored: stored.get("turn")):
        yield [Call(**stored) for stored in turn]


def changes_inside(call: Call, turn: Sequence[Call], toolbox: Toolbox) -> list[Call]:
    """The side effects that a sub-agent has made within this call."""
    inner = [other for other in turn if other.via and other.position == call.position and other.outcome in STANDS]
    return [other for other in inner if toolbox.is_agent(call.tool) and toolbox.has_effects(other.tool)]


def latest_reply(state: AgentState) -> AIMessage | None:
    """The run's latest reply, if it has one that is still in the conversation."""
    if state["run"]["reply"] is None:
        return None
    position = position_of(state["messages"], state["run"]["reply"])
    reply = None if position is None else state["messages"][position]
    return reply if isinstance(reply, AIMessage) else None


def calls_in(reply: AIMessage, turn: int, toolbox: Toolbox) -> list[Call]:
    """The calls that a reply asks for, under the tools' own names and with their arguments decoded."""
    calls = []
    for position, asked in enumerate(reply.tool_calls):
        name = toolbox.own_name(asked["name"])
        calls.append(Call(asked["id"] or "", name, toolbox.decoded(name, asked["args"]), turn, position))
    return calls


def unjudged_calls(state: AgentState, toolbox: Toolbox) -> list[Call]:
    """The calls of the latest reply, until the guard has seen it. Those that a hook has answered are left out."""
    reply = latest_reply(state)
    if reply is None or state["run"]["judged"]:
        return []
    later = itertools.takewhile(lambda message: message.id != reply.id, reversed(state["messages"]))
    answered = {message.tool_call_id for message in later if message.type == "tool"}
    return [call for call in calls_in(reply, state["run_counters"]["turns"], toolbox) if call.id not in answered]


def offered_passages(messages: Sequence[AnyMessage], recalled: Sequence[Passage] = ()) -> dict[int, Passage]:
    """What an answer may cite: this run's recalled passages, and all those of the thread so far."""
    questions = (n for n in reversed(range(len(messages))) if messages[n].type == "human")
    question = next(questions, 0)
    earlier: dict[int, Passage] = read_on(_with_passages_of, {}, messages[:question])
    return _with_passages_of(earlier, messages[question:]) | {passage["n"]: passage for passage in recalled}


def _with_passages_of(earlier: dict[int, Passage], messages: Sequence[AnyMessage]) -> dict[int, Passage]:
    passages: list[Passage] = []
    for message in messages:
        if message.type == "ai":
            passages += recalled_with(message)
            passages += message.response_metadata.get("passages", ())
        elif message.type == "tool":
            passages += message.response_metadata.get("call", {}).get("passages", ())
    return earlier | {passage["n"]: passage for passage in passages}


def run_passages(state: AgentState) -> dict[int, Passage]:
    return offered_passages(state["messages"], state["recalled"].get("passages", ()))


def recalled_with(message: AnyMessage) -> Sequence[Passage]:
    """The passages that were recalled for the question that this reply is the first of."""
    passages: Sequence[Passage] = message.response_metadata.get(RECALLED, {}).get("passages", ())
    return passages


def earlier_passages(messages: Sequence[AnyMessage]) -> dict[str | None, Sequence[Passage]]:
    """By the id of each question among these messages, the passages that came with it."""
    replies = [message for message in messages if RECALLED in message.response_metadata]
    return {reply.response_metadata[RECALLED]["question"]: recalled_with(reply) for reply in replies}
