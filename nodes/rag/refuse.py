"""refuse: say why there is no answer. A draft that failed its check is withheld."""

from typing import Any

from langgraph.constants import END
from langgraph.types import Command

from surefoot.core.phrases import say
from surefoot.core.text import language
from surefoot.nodes.rag.state import Rag, RagState
from surefoot.nodes.step import Step


def refuse(state: RagState, rag: Rag, step: Step) -> Command[Any]:
    """Write the refusal, in the question's language."""
    reason = state["reason"] or "no_match"
    asked_in = language(state["question"])
    why = say("uncited" if reason == "unverified_citation" else reason, asked_in)
    answer = f"{say('refused', asked_in, why=why)} {state['note']}".strip()
    return step.go(END, reason, {"answer": answer, "refused": True, "citations": []})
