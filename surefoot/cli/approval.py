"""Turn what a person types, or gives as flags, into the answer to a paused run."""

import json
from dataclasses import dataclass
from typing import Any

from surefoot.cli import terminal
from surefoot.errors import InputError
from surefoot.text.strings import visible
from surefoot.types.approvals import NO, YES, actions_in, answer_with, origin_lines, origins_in

CHOICES = 'Answer y, n, "n REASON", "e {JSON}" to edit the arguments, or "r TEXT" to respond in place of the tool.'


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
            raise InputError("Give only one of --approve, --deny, --edit, --respond and --answer.")
        if self.reason is not None and not self.deny:
            raise InputError("--reason says why you deny a call. Add --deny.")

    @property
    def count(self) -> int:
        texts = [self.edit, self.respond, self.answer]
        return self.approve + self.deny + sum(text is not None for text in texts)


def answer_from_flags(given: Given, pause: Any) -> object:
    actions = actions_in(pause)
    if not actions:
        return _answer_to_a_question(given)
    if given.answer is not None:
        return _json_object(given.answer, "--answer") if given.answer.lstrip().startswith("{") else given.answer
    if given.edit is not None and len(actions) > 1:
        raise InputError(
            f"--edit changes one call, but {len(actions)} wait. Resume at a terminal without it, "
            """or give one decision for each: --answer '{"decisions": [...]}'"""
        )
    return answer_with(pause, [_flag_decision(given, action) for action in actions])


def _answer_to_a_question(given: Given) -> object:
    if given.edit is not None:
        raise InputError("No call waits for approval: a tool asks a question. Reply with --answer TEXT.")
    if given.approve or given.deny:
        return given.approve
    return given.respond if given.answer is None else given.answer


def _flag_decision(given: Given, action: dict[str, Any]) -> dict[str, Any]:
    if given.edit is not None:
        return _edited(action, given.edit)
    if given.respond is not None:
        return {"type": "respond", "message": given.respond}
    if given.approve:
        return {"type": "approve"}
    return _rejected(given.reason)


def ask_person(pause: Any) -> object:
    """None if they leave without answering."""
    actions = actions_in(pause)
    try:
        if not actions:
            return terminal.prompt(f"A tool asks: {pause}\n> ")
        decisions = []
        for action, origins in zip(actions, origins_in(pause), strict=True):
            for line in origin_lines(origins, terminal.language()):
                terminal.note(line, style="")
            decision = _ask_about(action)
            if decision is None:
                return None
            decisions.append(decision)
    except KeyboardInterrupt:
        terminal.note()
        return None
    return answer_with(pause, decisions)


def _ask_about(action: dict[str, Any]) -> dict[str, Any] | None:
    """Arguments are shown whole: nobody can approve what they cannot see."""
    arguments = json.dumps(action["args"], ensure_ascii=False, default=str)
    why = " ".join(str(action.get("description", "it needs approval")).split())
    question = visible(f"Run {action['name']} {arguments} ({why})? [y/N/e/r] ")
    while True:
        line = terminal.prompt(question)
        if line is None:
            return None
        try:
            return _typed_decision(line, action)
        except InputError as error:
            terminal.error(str(error))


def _typed_decision(line: str, action: dict[str, Any]) -> dict[str, Any]:
    word, _, rest = line.partition(" ")
    word, rest = word.lower().rstrip(",，:："), rest.strip()
    if word in YES and not rest:
        return {"type": "approve"}
    if word in NO or not line:
        return _rejected(rest)
    if word in ("e", "edit") and rest:
        return _edited(action, rest)
    if word in ("r", "respond") and rest:
        return {"type": "respond", "message": rest}
    raise InputError(CHOICES)


def _rejected(reason: str | None) -> dict[str, Any]:
    if reason:
        return {"type": "reject", "message": reason}
    return {"type": "reject"}


def _edited(action: dict[str, Any], changes: str) -> dict[str, Any]:
    """Arguments that the person does not name stay as they are."""
    args = action["args"] | _json_object(changes, "An edit")
    return {"type": "edit", "edited_action": {"name": action["name"], "args": args}}


def _json_object(text: str, what: str) -> dict[str, Any]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise InputError(f"""{what} must be a JSON object, such as {{"amount": 5}}. The run still waits.""")
    return value
