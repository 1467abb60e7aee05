"""Put questions to the rag graph, and compare its answers with what was expected."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import Any

from langchain_core.runnables import Runnable

from surefoot.evals.progress import Progress
from surefoot.messages import say
from surefoot.messages.stops import reason_label
from surefoot.text.records import Record, read_records
from surefoot.text.strings import folded, language

BUNDLED = Path(__file__).with_name("questions.json")
REFUSALS = ("no_match", "not_in_passages", "unverified_citation", "model_refused")  # any other reason is a failure


@dataclass(frozen=True)
class Question:
    text: str
    sources: list[str]  # any one of them will do
    keywords: list[str]  # the answer must hold all
    refuse: bool


def read_questions(path: Path | None = None, lang: str | None = None) -> list[Question]:
    questions = [_question(record) for record in read_records(path or BUNDLED, "questions", "cases")]
    return [question for question in questions if lang in (None, language(question.text))]


def evaluate(rag: Runnable[Any, Any], questions: Sequence[Question], progress: Progress) -> dict[str, Any]:
    results = []
    for done, question in enumerate(questions, 1):
        state = rag.invoke({"question": question.text})
        miss = _miss(question, state)
        results.append(
            {
                "question": question.text,
                "must_refuse": question.refuse,
                "passed": miss is None,
                "miss": miss,
                "refused": state["refused"],
                "answer": state["answer"],
                "sources": [citation["source"] for citation in state["citations"]],
                "score": state["hits"][0]["score"] if state["hits"] else 0.0,
            }
        )
        progress(say("documents.asking"), done, len(questions))
    return {"passed": sum(result["passed"] for result in results), "total": len(results), "results": results}


def suggest_threshold(results: Sequence[dict[str, Any]]) -> float | None:
    """The middle of the gap that best parts the two kinds of question. It takes some of each kind."""
    wanted, unwanted = ([r["score"] for r in results if r["must_refuse"] == kind] for kind in (False, True))
    if not wanted or not unwanted:
        return round(0.9 * min(wanted), 3) if wanted else None
    scores = sorted({0.0, *wanted, *unwanted})

    def merit(gap: tuple[float, float]) -> tuple[float, float]:
        kept, refused = sum(score >= gap[1] for score in wanted), sum(score < gap[1] for score in unwanted)
        return kept / len(wanted) + refused / len(unwanted), gap[1] - gap[0]

    return round(sum(max(pairwise(scores), key=merit, default=(0, 0))) / 2, 3)


def _question(record: Record) -> Question:
    text = record.text("question", "query", required=True)
    sources = record.texts("source", "expected_source", "sources", "expected_sources")
    keywords = record.texts("keywords", "expected_keywords", split="[;；,，、|]")
    says_so = [folded(source).replace("_", " ") for source in sources] == ["must refuse"]
    refuse = says_so or record.flag("must_refuse", "refuse", "should_refuse")
    if not (sources or keywords or refuse):
        record.fail(say("documents.nothing_expected"))
    return Question(text, sources, keywords, refuse)


def _miss(question: Question, state: dict[str, Any]) -> str | None:
    if state["refused"]:
        if question.refuse and state["reason"] in REFUSALS:
            return None
        return say("documents.refused_for", reason=_in_words(state["reason"]))
    cited = [citation["source"] for citation in state["citations"]]
    if question.refuse:
        return say("documents.must_refuse", source=cited[0])
    expected = tuple("/" + folded(source).replace("\\", "/").removeprefix("./") for source in question.sources)
    if expected and not any(f"/{folded(source)}".endswith(expected) for source in cited):
        return say("documents.wrong_source", cited=", ".join(cited), wanted=" or ".join(question.sources))
    lacking = [word for word in question.keywords if folded(word) not in folded(state["answer"])]
    return say("documents.lacks", words=", ".join(lacking)) if lacking else None


def _in_words(reason: str) -> str:
    """The rag graph has two reasons of its own."""
    return say(f"documents.reason.{reason}") if reason in ("no_match", "not_in_passages") else reason_label(reason)
