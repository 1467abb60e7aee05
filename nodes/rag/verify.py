"""verify: an answer must cite, and only passages that it was given. That does not prove that they support it."""

from typing import Any

from langgraph.constants import END
from langgraph.types import Command

from surefoot.messages import say
from surefoot.nodes.rag.answer import NO_ANSWER
from surefoot.nodes.rag.state import Rag, RagState
from surefoot.nodes.step import Step
from surefoot.types.passages import cite, cited_numbers


def verify(state: RagState, rag: Rag, step: Step) -> Command[Any]:
    """Accept the draft, send it back once, or refuse."""
    draft = state["draft"]
    offered = {passage["n"]: passage for passage in state["passages"]}
    sources = [state["question"], *(passage["text"] for passage in offered.values())]
    cited = cited_numbers(draft, offered, sources) if rag.model else [1]
    if NO_ANSWER in draft and (not cited or draft.startswith(NO_ANSWER)):
        return step.go("refuse", say("rag.no_answer"), {"reason": "not_in_passages", "note": ""})
    if cited and offered.keys() >= set(cited):
        update = {
            "answer": draft,
            "refused": False,
            "citations": [cite(offered[n], state["question"], draft) for n in cited],
        }
        return step.go(END, say("rag.cited", count=len(cited)), update)

    invented = [n for n in cited if n not in offered]
    problem = say("rag.cites_another", number=invented[0]) if invented else say("rag.cites_nothing")
    if state["note"]:
        return step.go("refuse", say("rag.still_wrong", problem=problem), {"reason": "unverified_citation", "note": ""})
    note = f"Your answer {problem}. Answer again, citing only from: {' '.join(f'[{n}]' for n in offered)}."
    return step.go("answer", say("rag.sent_back", problem=problem), {"note": note})
