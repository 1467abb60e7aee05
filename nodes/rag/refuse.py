"""refuse: say why there is no answer. A draft that failed its check is withheld."""

from typing import Any

from langgraph.constants import END
from langgraph.types import Command

from surefoot.messages.phrases import phrased
from surefoot.nodes.rag.state import Rag, RagState
from surefoot.nodes.step import Step
from surefoot.text.strings import language


def refuse(state: RagState, rag: Rag, step: Step) -> Command[Any]:
    """Write the refusal, in the question's language."""
    reason = state["reason"] or "no_match"
    asked_in = language(state["question"])
    why = phrased("uncited" if reason == "unverified_citation" else reason, asked_in)
    answer = f"{phrased('refused', asked_in, why=why)} {state['note']}".strip()
    return step.go(END, reason, {"answer": answer, "refused": True, "citations": []})
