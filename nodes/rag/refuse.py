"""refuse: say why there is no answer. A draft that failed its check is withheld."""

from typing import Any

from langgraph.constants import END
from langgraph.types import Command

from surefoot.messages import say, shown
from surefoot.messages.stops import why_it_stopped
from surefoot.nodes.rag.state import Rag, RagState
from surefoot.nodes.step import Step
from surefoot.text.strings import language

_OWN_REASONS = ("no_match", "not_in_passages", "unverified_citation")


def refuse(state: RagState, rag: Rag, step: Step) -> Command[Any]:
    """Write the refusal, in the question's language."""
    reason = state["reason"] or "no_match"
    asked_in = language(state["question"])
    why = say(f"rag.why.{reason}") if reason in _OWN_REASONS else why_it_stopped(reason)
    answer = f"{shown(say('rag.refused', why=why), asked_in)} {state['note']}".strip()
    return step.go(
        END, say("report.stop_reason", reason=reason, why=why), {"answer": answer, "refused": True, "citations": []}
    )
