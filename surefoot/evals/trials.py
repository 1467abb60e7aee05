"""Decide from a trial whether a document stays in use."""

from datetime import date
from statistics import fmean

from surefoot.messages import say, shown
from surefoot.stores.experience import markdown
from surefoot.stores.experience.evidence import ENOUGH, Document, Trial
from surefoot.stores.experience.matching import advice_in, digest_of

MAX_NAMED = 5  # tasks in a reason
Scores = dict[str, list[float]]  # by task: without the document, and with it


def judged(document: Document, scores: Scores, before: Document | None) -> Document:
    """The document with its trial, and with the reason if it is withdrawn. `before` is the one that it replaces."""
    document = {**document}
    earlier = before.get("trial") if before else None
    if earlier and earlier["of"] == digest_of(document):  # the same text: its earlier tasks still count
        scores = earlier["scores"] | scores
    if scores:
        document["trial"] = _trial(document, scores, earlier)

    reason, tasks = _objection(document, scores, earlier)
    if reason:
        why = say(f"lessons.withdrawn.{reason}", tasks=", ".join(tasks[:MAX_NAMED]))
        document["withdrawn"] = shown(why, document["language"])
    return {**document, "markdown": markdown.render(document)}


def _trial(document: Document, scores: Scores, earlier: Trial | None) -> Trial:
    if earlier and (earlier["of"], earlier["scores"]) == (digest_of(document), scores):
        return earlier
    return Trial(
        date=date.today().isoformat(),
        of=digest_of(document),
        tasks=len(scores),
        helped=sum(advised > without for without, advised in scores.values()),
        harmed=sum(advised < without for without, advised in scores.values()),
        score_with=fmean(advised for _, advised in scores.values()),
        score_without=fmean(without for without, _ in scores.values()),
        scores=scores,
        newest=[task for task in scores if not earlier or task not in earlier["scores"]] or list(scores),
    )


def _objection(document: Document, scores: Scores, earlier: Trial | None) -> tuple[str, list[str]]:
    if advice_in(document) is None:
        return "empty", []
    if not scores:
        return "untried", []
    harmed = [task for task, (without, advised) in scores.items() if advised < without]
    if harmed:
        return "harm", harmed
    newest = {task: both for task, both in scores.items() if task in document["trial"]["newest"]}
    unhelped = [task for task, (without, advised) in newest.items() if advised < 1 and advised == without]
    has_helped = document["trial"]["helped"] or (earlier and earlier["helped"])
    if has_helped and len(unhelped) >= ENOUGH and not any(advised > without for without, advised in newest.values()):
        return "stale", unhelped
    return "", []
