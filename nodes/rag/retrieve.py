"""retrieve: find the passages, and decide whether any is good enough."""

from typing import Any

from langgraph.types import Command

from surefoot.errors import InputError
from surefoot.messages import say, shown
from surefoot.nodes.rag.state import Rag, RagState
from surefoot.nodes.step import Step
from surefoot.text.strings import checked_question, language
from surefoot.types.passages import number
from surefoot.types.report import StepDetails


async def retrieve(state: RagState, rag: Rag, step: Step) -> Command[Any]:
    """Search the documents. Only passages above the threshold go on."""
    if not isinstance(state.get("question"), str):
        raise InputError('There is no question. Pass {"question": "..."}.')
    question = checked_question(state["question"])
    found = await step.wait.call(None, lambda: rag.retriever.search(question))
    update = {
        "question": question,
        "hits": found.hits,
        "threshold": found.threshold,
        "index": found.index,
        "passages": number(found.good, {}),
        "reason": None if found.good else "no_match",
        "draft": "",
        "note": shown(say("rag.try_local"), language(question)) if found.by == "words" and found.near_misses else "",
        "failures": 0,
    }
    details: StepDetails = {"notice": found.notice} if found.notice else {}
    best = max((hit["score"] for hit in found.hits[:1]), default=0)
    why = say("rag.best_score", score=best, threshold=found.threshold)
    return step.go("answer" if found.good else "refuse", why, update, **details)
