"""Idempotency keys. A call is named by what it does, and not by its id, which is new each time the model is asked."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any, Protocol

from surefoot.effects.ownership import Owner
from surefoot.types.calls import Call
from surefoot.types.policies import ToolPolicy


class Tools(Protocol):
    """What this package needs to know of an agent's tools. Its `Toolbox` answers."""

    def policy(self, name: str) -> ToolPolicy: ...
    def has_effects(self, name: str) -> bool: ...
    def is_agent(self, name: str) -> bool: ...
    def identity(self, call: Call) -> list[Any]: ...


def with_key(call: Call, state: Mapping[str, Any], tools: Tools, owner: Owner) -> Call:
    """The key means "this tool with these arguments, for this input, after n such calls with a known outcome".

    So it is the same in a retry, a resume and a replay, and in another try after an unknown outcome. A call that
    succeeded before a rewind keeps its key even if the person edits it differently this time.
    """
    if owner.ledger is None:  # only a retry can follow
        return call.but(key=f"{state['run']['id']}-{call.turn}-{call.id if call.via else call.position}")
    scope = scope_of(state)
    used = {stored.get("key") for stored in state["closed_calls"] if stored["outcome"] in ("ok", "error")}
    key = key_for([owner.ledger.thread_id, owner.path, scope, *tools.identity(call)])
    while key in used:
        key = key_for([key, "again"])
    rewound = (row.key for row in owner.ledger.done_for(call.unedited_key or key) if row.key not in used)
    return call.but(key=next(rewound, key), scope=scope)


def key_for(identity: object) -> str:
    return hashlib.sha256(json.dumps(identity, sort_keys=True, default=str).encode()).hexdigest()[:32]


def scope_of(state: Mapping[str, Any]) -> str:
    """What a run has in common with a replay of it: the message that it started from."""
    return str(state["run"].get("input") or state["run"]["id"])
