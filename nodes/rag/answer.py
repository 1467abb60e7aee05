"""answer: one model call on the passages. With no model, the best passage's own words."""

from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, SystemMessage
from langgraph.types import Command

from surefoot.messages import joined, phrase_of, say, shown
from surefoot.messages.stops import reason_label
from surefoot.models.failures import ModelError, hint, stop_reason
from surefoot.models.replies import flaws
from surefoot.nodes.rag.state import Rag, RagState
from surefoot.nodes.step import Step
from surefoot.text.strings import language
from surefoot.types.passages import render

NO_ANSWER = "NO_ANSWER"
REASONS = {"refused": "model_refused", "cut": "output_limit"}  # by how the reply ended
INSTRUCTION = (
    "Answer the question from the passages alone, in the question's language, and cite a passage after each claim. "
    f"If they do not answer it, reply with only {NO_ANSWER}."
)


async def answer(state: RagState, rag: Rag, step: Step) -> Command[Any]:
    """Draft an answer. A transient failure takes the edge back to this node."""
    if rag.model is None:
        return step.go("verify", say("rag.extract"), {"draft": f"{state['passages'][0]['text']} [1]"})
    request: list[BaseMessage] = [
        SystemMessage(f"{INSTRUCTION}\n\n{render(state['passages'])}"),
        HumanMessage(state["question"]),
    ]
    if state["note"]:  # `verify` has sent the draft back
        request += [AIMessage(state["draft"] or "(nothing)"), HumanMessage(state["note"])]
    try:
        reply = await rag.model.ask(request, step.wait, rag.limits.timeout)
    except ModelError as failure:
        if failure.kind == "adapted":
            return step.go("answer", phrase_of(failure))
        failures = state["failures"] + 1
        if failure.kind == "transient" and rag.limits.may_retry(failures, failure.retry_after):
            await step.wait.sleep(rag.limits.backoff(failures, failure.retry_after))
            return step.go("answer", say("rag.waited", failure=failure), {"failures": failures})
        note = shown(joined([phrase_of(failure), hint(failure, rag.model.endpoint)], " "), language(state["question"]))
        return step.go("refuse", phrase_of(failure), {"reason": stop_reason(failure), "note": note})

    usage = rag.model.usage(request, reply)
    reason = REASONS.get(flaws(reply).get("ending", ""))
    if reason:
        return step.go("refuse", reason_label(reason), {"reason": reason, "note": ""}, usage=usage)
    return step.go("verify", say("rag.draft"), {"draft": str(reply.text), "failures": 0}, usage=usage)
