"""A call of a tool, from the model's request to its result. The report shows it as a `CallRecord`."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Literal, TypedDict

from surefoot.messages import SEMICOLON, Phrase, Said, joined, restored, stored
from surefoot.origins.tracing import Origin
from surefoot.types.report import CallRecord, ModelCall, Outcome, Signature, Undo

CALL_ID = "__surefoot_call_id"  # in the `configurable` of a tool
IN_CODE = "in_code_"  # the id of a call starts with this if no model has asked for it, but its code
Stored = dict[str, Any]  # a call as plain JSON, which is how the state holds it
Stage = Literal[
    "new",  # the guard has yet to judge it
    "held",  # a rule has put off its verdict until other calls have ended
    "asking",  # it waits for a person
    "ready",  # it may run
    "queued",  # it waits for the serial calls before it
    "sent",  # it is on its way to `act`, or running
    "back",  # it has an outcome
]


class Question(TypedDict):
    """Why one rule asks for a person's yes."""

    rule: str  # its id
    why: str
    said: Said | None


def question_for(why: str, rule: str = "") -> Question:
    """A built-in rule goes by the id of its phrase."""
    return Question(rule=why.id if isinstance(why, Phrase) and not rule else rule, why=str(why), said=stored(why))


@dataclass
class Call:
    """One use of a tool. A guard reads `tool`, `args` and `id`, and of an earlier call `outcome` and `result` too."""

    id: str
    tool: str
    args: dict[str, Any]
    turn: int = 0
    position: int = 0  # among the calls of its turn

    stage: Stage = "new"
    reasons: Sequence[Question] = ()  # why it needs a person's yes, or is held
    approved: Sequence[Question] = ()  # the reasons that a person has already said yes to
    doubts: Sequence[Sequence[str]] = ()  # the unknown calls that it was asked about: each one's key and claim
    decided: Signature | None = None  # once a person has decided on it
    settled: Signature | None = None  # once its unknown outcome has been found out
    origins: Sequence[Origin] = ()  # of its values, for the person who is asked
    key: str = ""  # its idempotency key, which names its row in the ledger
    unedited_key: str = ""  # the key that it would have had, if a person has edited it
    scope: str = ""  # the input of the run that the key is for
    attempts: int = 0
    original: dict[str, Any] | None = None  # its tool and arguments before a hook changed them
    earlier: Sequence[CallRecord] = ()  # the failed calls that this one is the fallback for

    outcome: Outcome | Literal["transient"] | None = None  # "transient" means that it is safe to try again
    result: str = ""
    kept: str = ""  # the name under which the whole result is stored, if `result` is only its start
    said: Said | None = None  # the id and values of the result, if that is Surefoot's own text
    cause: str = ""  # of a failure: a guard's reason, a person's decision, or the class of the error
    notes: Sequence[str] = ()  # advice for the model, which follows the result and is left out of the report
    gist: str = ""  # the result in words for people, where it holds markup for the model
    pictures: Sequence[dict[str, Any]] = ()  # content blocks for the model
    artifact: Any = None
    gave: dict[str, list[Any]] | None = None  # the `citations` and `files` that it adds to the report
    message_fields: Any = None  # the `additional_kwargs` of the tool's own message
    commands: Sequence[dict[str, Any]] = ()  # what the tool wants done to the state, or by a parent graph
    undo: Undo | None = None  # once something has tried to reverse it
    undoes: dict[str, str] | None = None  # of that try: the `tool` and the `key` of the call that it reverses

    inner: Sequence[Stored] = ()  # the calls that a sub-agent or a hook made within this one
    via: str = ""  # of such a call, or of a rule's lookup: the tool that it serves. From before a handoff: that agent
    extra_calls: int = 0  # those that the run has yet to count
    model_calls: Sequence[ModelCall] = ()  # likewise
    stop: Any = None  # why the run must stop, if that was found while the call ran

    def stored(self) -> Stored:
        """The fields that differ from their defaults. `Call(**stored)` reads them back."""
        return {name: value for name, value in vars(self).items() if value is not _DEFAULTS[name]}

    def for_the_history(self) -> Stored:
        """What the rules and the report need of a call that has ended."""
        kept = {name: value for name in _KEPT if (value := getattr(self, name)) is not _DEFAULTS[name]}
        return kept | {"stage": "back", "outcome": self.record()["outcome"]}

    def but(self, **changes: Any) -> "Call":
        """A copy with these changes. `dataclasses.replace` would take ten times as long."""
        copy = object.__new__(Call)
        vars(copy).update(vars(self), **changes)
        return copy

    def ended(self, outcome: Outcome | Literal["transient"], result: str, **changes: Any) -> "Call":
        """A copy with this outcome."""
        return self.but(stage="back", outcome=outcome, result=str(result), kept="", said=stored(result), **changes)

    def record(self) -> CallRecord:
        """The call as the report shows it."""
        outcome = self.outcome or "rejected"
        if outcome == "transient":
            outcome = "error"
        record = CallRecord(tool=self.tool, args=self.args, outcome=outcome, attempts=self.attempts, result=self.result)
        if self.via:
            record["via"] = self.via
        if self.decided and self.decided["by"]:
            record["decided"] = self.decided
        if self.settled:
            record["settled"] = self.settled
        if self.undo:
            record["undo"] = self.undo
        return record

    def after(self, undo: "Call") -> "Call":
        """A copy that says how the try to reverse it went."""
        record = undo.record()
        kept: Any = {name: value for name, value in record.items() if name in Undo.__annotations__}
        if kept["outcome"] == "rejected":  # it could not even be started
            kept["outcome"] = "error"
        return self.but(outcome="undone" if undo.outcome == "ok" else "undo_failed", undo=kept)

    @property
    def parsed_result(self) -> Any:
        """As a rule's check and an undo get it: parsed, if it is JSON."""
        try:
            return json.loads(self.result)
        except (ValueError, RecursionError):
            return self.result

    @property
    def phrase(self) -> str:
        """The result, for a person. Where it is Surefoot's own text, it can be shown in either language."""
        return restored(self.result, self.said)

    @property
    def why_it_asks(self) -> str:
        return joined([restored(reason["why"], reason["said"]) for reason in self.reasons], SEMICOLON)

    @property
    def tools(self) -> list[str]:
        """The tool that the model named, and then any fallbacks."""
        return [*(record["tool"] for record in self.earlier), self.tool]

    def __getitem__(self, name: str) -> Any:
        """So that code written for the report's calls reads these too."""
        return getattr(self, name)


_DEFAULTS: Mapping[str, Any] = {field.name: field.default for field in fields(Call)}
_ASKED = ("id", "key", "tool", "args", "turn", "position", "original", "via")
_KEPT = (*_ASKED, "attempts", "earlier", "result", "kept", "gave", "cause", "gist", "decided", "settled", "undo")
