"""Get a person's answer to a paused run, from the flags of `resume` or at a prompt."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from surefoot.cli import terminal
from surefoot.errors import InputError
from surefoot.messages import say, shown
from surefoot.text.strings import visible
from surefoot.types.approvals import origin_lines, origins_in, reasons_in
from surefoot.types.calls import Call
from surefoot.types.decisions import Decision, calls_in, read_line

if TYPE_CHECKING:
    from langgraph.types import Interrupt


@dataclass(frozen=True)
class Given:
    """The flags of `resume`."""

    approve: bool = False
    deny: bool = False
    reason: str | None = None
    edit: str | None = None
    respond: str | None = None
    answer: str | None = None

    def __post_init__(self) -> None:
        if self.count > 1:
            raise InputError(say("dialogue.one_flag"))
        if self.reason is not None and not self.deny:
            raise InputError(say("dialogue.reason_needs_deny"))

    @property
    def count(self) -> int:
        texts = [self.edit, self.respond, self.answer]
        return self.approve + self.deny + sum(text is not None for text in texts)

    def answers(self, pauses: Sequence["Interrupt"]) -> dict[str, object]:
        """The flags answer all the pauses alike."""
        calls = [call for pause in pauses for call in calls_in(pause.value)]
        if self.edit is not None and not calls:
            raise InputError(say("dialogue.nothing_to_edit"))
        if self.edit is not None and max(len(calls), len(pauses)) > 1:
            raise InputError(say("dialogue.one_edit", count=max(len(calls), len(pauses))))
        return {pause.id: self._decision() if calls_in(pause.value) else self._reply() for pause in pauses}

    def _decision(self) -> object:
        if self.edit is not None:
            return f"edit {self.edit}"
        if self.respond is not None:
            return {"type": "respond", "message": self.respond}
        if self.deny:
            return {"type": "reject", "message": self.reason}
        return self.approve or self.answer

    def _reply(self) -> object:
        """To a tool's own question."""
        if self.approve or self.deny:
            return self.approve
        return self.respond if self.answer is None else self.answer


def ask_person(pause: Any) -> object:
    """None if they leave without answering."""
    calls = calls_in(pause)
    if not calls:
        return terminal.prompt_or_leave(say("dialogue.tool_asks", question=pause))
    decisions = []
    for call, why, origins in zip(calls, reasons_in(pause), origins_in(pause), strict=True):
        for line in origin_lines(origins):
            terminal.note(line, style="")
        decision = _ask_about(call, why)
        if decision is None:
            return None
        decisions.append(decision)
    return decisions


def _ask_about(call: Call, why: str) -> Decision | None:
    """Arguments are shown whole: nobody can approve what they cannot see."""
    arguments = json.dumps(call.args, ensure_ascii=False, default=str)
    why = " ".join(shown(why or say("dialogue.needs_approval"), terminal.language()).split())
    question = say("dialogue.run_call", call=visible(f"{call.tool} {arguments}"), why=visible(why))
    while (line := terminal.prompt_or_leave(question)) is not None:
        try:
            return read_line(line or "n", [call])[0]
        except ValueError as problem:
            terminal.error(say("dialogue.choices", problem=problem))
    return None
