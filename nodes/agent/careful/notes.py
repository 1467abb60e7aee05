"""What a careful run keeps for itself, beside the state of the plain loop."""

from typing import TypedDict, Unpack

from surefoot.nodes.agent.state import Run, Stopping, keeping


class Notes(TypedDict, total=False):
    helped: bool  # a request was narrowed, or a call was read from text
    limit: Stopping  # the one that it has reached, once it has asked for the best answer so far


def notes_of(run: Run) -> Notes:
    notes: Notes = run["options"].get("careful", {})
    return notes


def noting(run: Run, **notes: Unpack[Notes]) -> Run:
    return keeping(run, "careful", **notes)
