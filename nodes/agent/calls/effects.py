"""Between a call and its row in the ledger."""

import hashlib
import json
import uuid
from dataclasses import replace

from surefoot.config.toolbox import Toolbox
from surefoot.effects.event_log import Event
from surefoot.effects.ledger import Ledger, Row
from surefoot.nodes.agent.state import AgentState
from surefoot.nodes.step import Step
from surefoot.types.calls import Call

OUTER_SCOPE = "__surefoot_scope"  # in the config of an agent inside a tool: the scope of the outermost agent
IN_FLIGHT = "The call was in flight when the run was interrupted."
FROM_THE_LEDGER = "This is the recorded result of the same call, which had run already. It was not run again."
_RESULT_FIELDS = ("outcome", "result", "cause", "gist", "artifact", "message_fields", "commands", "inner")


def with_key(call: Call, state: AgentState, toolbox: Toolbox, step: Step) -> Call:
    """Name the call by what it does, and not by its id, which is new each time that the model is asked.

    The key means "this tool with these arguments, for this input, after n such calls with a known outcome".
    So it is the same in a retry, a resume and a replay, and in another try after an unknown outcome.
    """
    if step.ledger is None:  # only a retry can follow
        return replace(call, key=f"{state['run']['id']}-{call.turn}-{call.position}")

    asked = call.original or {"tool": call.tool, "args": call.args}  # a hook may add something new each time
    tool = toolbox.all.get(asked["tool"])
    args = tool.with_defaults(asked["args"]) if tool else asked["args"]
    scope = scope_of(state)
    identity = [str(step.options.get("thread_id")), step.owner.path, scope, asked["tool"], args]
    if toolbox.policy(call.tool).polled:  # one reply may hold it twice
        identity.append(call.position)

    used = {stored.get("key") for stored in state["closed_calls"] if stored["outcome"] in ("ok", "error")}
    key = key_for(identity)
    while key in used:
        key = key_for([key, "again"])
    return replace(call, key=key, scope=scope)


def key_for(identity: object) -> str:
    return hashlib.sha256(json.dumps(identity, sort_keys=True, default=str).encode()).hexdigest()[:32]


def scope_of(state: AgentState) -> str:
    """What a run has in common with a replay of it: the message that it started from."""
    return state["run"].get("input") or state["run"]["id"]


def claim_of(call: Call, claim: str, step: Step) -> Event:
    asked = {"id": call.id, "tool": call.tool, "args": call.args}
    where = {"run": step.options.get(OUTER_SCOPE, call.scope), "path": step.owner.path, "owners": step.owner.owners}
    return {"type": "claim", "id": claim, "key": call.key, "call": asked, **where}


def end_of(call: Call, claim: str, state: str) -> Event:
    result = {name: value for name, value in call.stored().items() if name in _RESULT_FIELDS}
    return {"type": "end", "key": call.key, "claim": claim, "state": state, "call": result}


def as_recorded(call: Call, row: Row) -> Call:
    """The call, with the outcome that its row holds."""
    call = replace(call, key=row.key)
    match row.state:
        case "started" | "paused":
            return call.ended("unknown", IN_FLIGHT)
        case "done":
            return call.ended("ok", "A person has checked this call: it took effect.")
        case "not done":
            return call.ended("error", "Error: a person has checked this call: it did not take effect.")
        case "try again":
            return call.ended("unknown", row.call.get("result", IN_FLIGHT))
    result = {name: value for name, value in row.call.items() if name in _RESULT_FIELDS}
    return replace(call, stage="back", notes=[*call.notes, FROM_THE_LEDGER], **result)


def with_outcome(call: Call, ledger: Ledger | None) -> Call:
    """A call that was sent to `act` may have ended since the last checkpoint. Then its row says how."""
    row = ledger.rows.get(call.key) if ledger else None
    if call.stage != "sent" or row is None:
        return call
    return replace(as_recorded(replace(call, attempts=call.attempts + 1), row), notes=call.notes)


async def adopt(call: Call, step: Step) -> None:
    """Write down a call that ran without a row, as those of format 1 did."""
    if step.ledger and call.key:
        claim = uuid.uuid4().hex
        for event in (claim_of(call, claim, step), end_of(call, claim, str(call.outcome))):
            await step.ledger.append(event, blocking=step.wait.blocking)
