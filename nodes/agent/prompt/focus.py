"""In a careful run, narrow one request to what can help now.

A small model that sees its own failure apologises and stops, even once it has what was missing.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

from langchain_core.messages import AnyMessage

from surefoot.core.report import Focus
from surefoot.core.text import one_line
from surefoot.nodes.agent.calls.history import closed_calls, latest_turns_first
from surefoot.nodes.agent.calls.second_chances import INVENTED, LOOP, failed_last, lacks_a_value, untried_lookups
from surefoot.nodes.agent.prompt.compose import Background
from surefoot.nodes.agent.state import AgentState
from surefoot.parts.agent import Agent

MAX_INVENTED = 2  # calls that are sent back, before the model can only ask the user


def focus_of(state: AgentState, agent: Agent) -> Focus:
    """How the next request differs from the usual one. Mostly it does not."""
    if not agent.careful:
        return {}
    correction = state.get("correction")
    failed = failed_last(state, agent.toolbox)
    if correction and correction.get("tools"):
        return {"tools": correction["tools"], "hidden": [*(call.id for call in failed), *_made_up_for(state, agent)]}
    if correction and "tools" in correction:
        return {"tools": []}

    turn = next(latest_turns_first(state), [])
    if any(call.cause == LOOP for call in turn):
        return {"tools": [name for name in agent.toolbox.allowed if all(name != call.tool for call in turn)]}
    changes = [call for call in failed if agent.toolbox.has_effects(call.tool)]
    lookups = untried_lookups(state, agent.toolbox, [call.tool for call in changes]) if changes else []
    if lookups and not correction:
        note = f"A first try of {changes[0].tool} failed. {one_line(changes[0].result, 300)}"
        return {"tools": lookups, "hidden": [call.id for call in failed], "note": note}
    invented = [call for call in closed_calls(state) if call.cause == INVENTED] if failed else []
    if len({call.turn for call in invented}) >= MAX_INVENTED and invented[-1].turn == failed[0].turn:
        return {"tools": []}
    hidden = _made_up_for(state, agent)
    return {"hidden": hidden} if hidden else {}


def _made_up_for(state: AgentState, agent: Agent) -> list[str]:
    """The side effects that lacked a value, if a lookup has just brought something new."""
    turn = next(latest_turns_first(state), [])
    if not any(call.outcome == "ok" and not agent.toolbox.has_effects(call.tool) for call in turn):
        return []
    return [call.id for call in closed_calls(state) if lacks_a_value(call) and agent.toolbox.has_effects(call.tool)]


def with_focus(messages: list[AnyMessage], background: Background, focus: Focus) -> tuple[list[AnyMessage], Background]:
    """What the narrowed request is composed of. Of a rejected answer it keeps only the guard's note."""
    if "note" in focus:
        background = replace(background, note=focus["note"])
    elif background.correction and focus.get("tools"):
        background = replace(background, correction={"rejected": "", "note": background.correction["note"]})
    return _without_calls(messages, focus.get("hidden", ())), background


def _without_calls(messages: Sequence[AnyMessage], ids: Collection[str]) -> list[AnyMessage]:
    """Leave out these calls and their results. A reply that its provider needs back whole is kept or dropped whole."""
    if not ids:
        return list(messages)
    kept: list[AnyMessage] = []
    dropped: set[str | None] = set()
    for message in messages:
        if message.type == "ai" and message.tool_calls:
            others = [call for call in message.tool_calls if call["id"] not in ids]
            if not others or (isinstance(message.content, str) and not message.additional_kwargs):
                dropped = {call["id"] for call in message.tool_calls if call["id"] in ids}
                message = message.model_copy(update={"tool_calls": others})
            if not others:
                continue
        if message.type != "tool" or message.tool_call_id not in dropped:
            kept.append(message)
    return kept
