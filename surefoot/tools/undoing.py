"""Reverse one call by its tool's `undo`. That is a side effect like any other, with its own row in the ledger."""

from collections.abc import Callable
from typing import Any

from langchain_core.messages import ToolMessage

from surefoot.effects.claims import Claim
from surefoot.effects.keys import key_for
from surefoot.effects.ownership import Owner
from surefoot.messages import say
from surefoot.models.replies import new_call_id
from surefoot.runtime.copies import copied
from surefoot.runtime.logs import log_failure
from surefoot.runtime.waiting import Waiter, call_either
from surefoot.stores.results import with_whole_result
from surefoot.text.strings import call_text, cut
from surefoot.tools.results import MAX_ERROR_CHARS, after_error, after_output
from surefoot.tools.tool import Tool
from surefoot.types.calls import Call
from surefoot.types.limits import Limits
from surefoot.types.policies import ToolPolicy
from surefoot.types.report import Signature

Undoer = Callable[[dict[str, Any], Any], Any]


def undo_for(call: Call, scope: str, decided: Signature | None = None) -> Call:
    """The call that reverses this one. Its key is the same whoever asks for it, so it starts at most once."""
    undo = Call(new_call_id(), f"undo_{call.tool}", call.args, key=key_for([call.key, "undo"]))
    return undo.but(undoes={"tool": call.tool, "key": call.key}, scope=scope, decided=decided)


async def reverse(
    call: Call, undo: Call, tool: Tool, limits: Limits, owner: Owner, wait: Waiter, stand_in: Any = None
) -> Call:
    """Run `undo` for this call, unless the ledger has its outcome already. Returns it with that outcome."""
    policy = tool.policy
    call = call.but(args=tool.with_defaults(call.args))
    seconds = policy.timeout or limits.tool_timeout
    undoer = (stand_in or policy).undo
    assert undoer is not None
    if owner.ledger is None:
        return await _start(call, undo, undoer, owner, wait, seconds)
    with Claim(undo, owner, wait) as claim:
        recorded = await claim.take(seconds, is_repeated=lambda row: False)
        if recorded:
            return recorded.but(notes=(), decided=None)
        ended = await _start(call, undo, undoer, owner, wait, seconds)
        await claim.end(ended)
    return ended


async def _start(call: Call, undo: Call, undoer: Undoer, owner: Owner, wait: Waiter, seconds: float) -> Call:
    undo = undo.but(attempts=1)
    try:
        call = await with_whole_result(call, owner, blocking=wait.blocking)
        result = None if call.settled else call.parsed_result  # the answer to a call that was settled never came
        output = await call_either(undoer, [copied(call.args), result], wait, seconds)
    except Exception as error:
        log_failure(f"The undo of {call.tool}", error)
        return after_error(undo, error, ToolPolicy(), MAX_ERROR_CHARS)
    said = ToolMessage(cut(output, MAX_ERROR_CHARS) if isinstance(output, str) else "", tool_call_id=undo.id)
    ended = after_output(undo, said)
    if ended.outcome == "ok":
        return undo.ended("ok", say("calls.undone", call=call_text(call.tool, undo.args)))
    return ended
