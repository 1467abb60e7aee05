"""Decide from a trial whether a document stays in use."""

from collections.abc import Sequence
from datetime import date
from statistics import fmean
from typing import NamedTuple

from surefoot.messages import say, shown
from surefoot.stores.experience import markdown
from surefoot.stores.experience.evidence import ENOUGH, Document, Trial
from surefoot.stores.experience.matching import advice_in, digest_of

MAX_NAMED = 5  # tasks in a reason


class Pair(NamedTuple):
    """One task's two scores."""

    task: str
    without: float
    advised: float


def judged(document: Document, pairs: Sequence[Pair], before: Document | None) -> Document:
    """The document with its trial, and with the reason if it is withdrawn. `before` is the one that it replaces."""
    document = {**document}
    earlier = before.get("trial") if before else None
    scores = {pair.task: [pair.without, pair.advised] for pair in pairs}
    if earlier and earlier["of"] == digest_of(document):  # the same text: its earlier tasks still count
        scores = earlier["scores"] | scores
    pairs = [Pair(task, *both) for task, both in scores.items()]
    if pairs:
        document["trial"] = _trial(document, pairs, earlier)

    reason, tasks = _objection(document, pairs, earlier)
    if reason:
        why = say(f"lessons.withdrawn.{reason}", tasks=", ".join(tasks[:MAX_NAMED]))
        document["withdrawn"] = shown(why, document["language"])
    return {**document, "markdown": markdown.render(document)}


def _trial(document: Document, pairs: Sequence[Pair], earlier: Trial | None) -> Trial:
    scores = {pair.task: [pair.without, pair.advised] for pair in pairs}
    if earlier and (earlier["of"], earlier["scores"]) == (digest_of(document), scores):
        return earlier
    return Trial(
        date=date.today().isoformat(),
        of=digest_of(document),
        tasks=len(pairs),
        helped=sum(pair.advised > pair.without for pair in pairs),
        harmed=sum(pair.advised < pair.without for pair in pairs),
        score_with=fmean(pair.advised for pair in pairs),
        score_without=fmean(pair.without for pair in pairs),
        scores=scores,
        newest=[task for task in scores if not earlier or task not in earlier["scores"]] or list(scores),
    )


def _objection(document: Document, pairs: Sequence[Pair], earlier: Trial | None) -> tuple[str, list[str]]:
    if advice_in(document) is None:
        return "empty", []
    if not pairs:
        return "untried", []
    harmed = [pair.task for pair in pairs if pair.advised < pair.without]
    if harmed:
        return "harm", harmed
    newest = [pair for pair in pairs if pair.task in document["trial"]["newest"]]
    unhelped = [pair.task for pair in newest if pair.advised < 1 and pair.advised == pair.without]
    has_helped = document["trial"]["helped"] or (earlier and earlier["helped"])
    if has_helped and len(unhelped) >= ENOUGH and not any(pair.advised > pair.without for pair in newest):
        return "stale", unhelped
    return "", []
