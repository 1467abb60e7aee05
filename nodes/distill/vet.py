"""vet: apply the rules, whatever the extractor said."""

from collections.abc import Mapping, Sequence
from typing import Any

from langgraph.types import Command

from surefoot.nodes.distill.candidates import main_language
from surefoot.nodes.distill.rules import proposed_rules
from surefoot.nodes.distill.state import Candidate, Distiller, DistillState
from surefoot.nodes.step import Step
from surefoot.stores.experience import markdown
from surefoot.stores.experience.evidence import ENOUGH, Document, Evidence, Lesson, Section, is_by_name_only, tasks
from surefoot.stores.experience.matching import digest_of
from surefoot.stores.experience.scored import grade

MAX_NAMED = 10  # runs in the reason for a retirement


def vet(state: DistillState, distiller: Distiller, step: Step) -> Command[Any]:
    documents = []
    for family, runs in state["evidence"].items():
        if runs:  # else all have moved to other families
            document = document_of(family, state["candidates"][family], runs)
            documents.append(_with_its_trial(document, state["before"][family]))
    kept, retired = (sum(len(each["lessons" if live else "retired"]) for each in documents) for live in (True, False))
    why = f"{kept} lesson(s) kept, {sum(each['waiting'] for each in documents)} waiting, {retired} retired"
    rules = proposed_rules(state["evidence"].values(), state["runs"])
    return step.go("write", why, {"documents": documents, "rules": rules})


def _with_its_trial(document: Document, before: Document | None) -> Document:
    """A trial holds only for the very text that was tried. What did badly stays withdrawn until it is tried again."""
    if before and "asked" in before:
        document = {**document, "asked": before["asked"]}
    if before is None:
        return document
    if "trial" in before and before["trial"]["of"] == digest_of(document):
        document = {**document, "trial": before["trial"]}
    elif is_by_name_only(before):
        document = {**document, "by_name_only": True}
    if "trial" in before and "withdrawn" in before:
        document = {**document, "withdrawn": before["withdrawn"]}
    return {**document, "markdown": markdown.render(document)}


def judge(candidate: Candidate, runs: Mapping[str, Evidence]) -> Lesson | None:
    shown, section = [runs[run_id] for run_id in candidate["shown_by"]], candidate["section"]
    if section in ("procedures", "example", "strategies"):
        return _judge_strategy(candidate, shown, runs)
    if section == "mistakes":
        went_wrong = [run for run in shown if grade(run["score"]) != "success"]
        if not candidate.get("error"):
            shown = went_wrong
        elif not went_wrong:  # it has cost no run its score, so it is worth a line only if it recurs
            section, shown = "exceptions", shown if len(shown) >= ENOUGH else []
    return _lesson(section, candidate["text"], shown) if shown else None


def _judge_strategy(candidate: Candidate, shown: list[Evidence], runs: Mapping[str, Evidence]) -> Lesson | None:
    """Go through the rounds in order. Once retired, a strategy must earn its place again from later runs alone."""
    opposed = set(candidate["opposed_by"])
    support = [run for run in shown if grade(run["score"]) != "failure" and run["id"] not in opposed]
    against = [runs[run_id] for run_id in sorted(opposed | {r["id"] for r in shown if grade(r["score"]) == "failure"})]
    rounds = sorted({run["round"] for run in support + against})
    lesson, first, since = None, 0, 0
    for last in rounds:
        good, bad = ([run for run in side if first <= run["round"] <= last] for side in (support, against))
        if lesson is None or "retired" in lesson:
            is_real = last in candidate["contrast"] if "contrast" in candidate else tasks(good) >= tasks(bad)
            if is_real and tasks(good) >= ENOUGH:
                lesson, since = _lesson(candidate["section"], candidate["text"], good), last
            continue
        newer_good, newer_bad = ([run for run in side if run["round"] > since] for side in (good, bad))
        if tasks(newer_bad) >= ENOUGH and tasks(newer_bad) > tasks(newer_good):
            names = ", ".join(run["id"] for run in newer_bad[:MAX_NAMED])
            when = max(run["date"] for run in newer_bad)
            lesson["retired"] = (
                f"{when}: {len(newer_bad)} newer runs contradict it ({names}), {len(newer_good)} bear it out."
            )
            first = last + 1
        elif tasks(newer_good) > tasks(newer_bad):
            lesson, since = _lesson(candidate["section"], candidate["text"], good), last
    return lesson


def _lesson(section: Section, text: str, runs: Sequence[Evidence]) -> Lesson:
    return {"section": section, "text": text, "runs": [r["id"] for r in runs], "verified": max(r["date"] for r in runs)}


def document_of(family: str, candidates: Sequence[Candidate], evidence: Sequence[Evidence]) -> Document:
    """The candidates that the rules let through, as a document."""
    runs = {run["id"]: run for run in evidence}
    judged = [(candidate, judge(candidate, runs)) for candidate in candidates]
    _add_what_to_do_instead(judged)
    lessons = sorted((lesson for _, lesson in judged if lesson), key=lambda each: (-len(each["runs"]), each["text"]))
    live = [lesson for lesson in lessons if "retired" not in lesson]
    texts = [lesson["text"] for lesson in live if lesson["section"] != "example"]
    document = Document(
        task_family=family,
        language=main_language([text for text in texts if not text.startswith("`")], evidence),
        last_verified=max([lesson["verified"] for lesson in live] or [run["date"] for run in evidence]),
        lessons=live,
        retired=[lesson for lesson in lessons if "retired" in lesson and lesson["section"] != "example"],
        waiting=sum(candidate["section"] == "strategies" and not lesson for candidate, lesson in judged),
        runs={run["id"]: grade(run["score"]) for run in evidence},
        markdown="",
        path=None,
    )
    return {**document, "markdown": markdown.render(document)}


def _add_what_to_do_instead(judged: Sequence[tuple[Candidate, Lesson | None]]) -> None:
    """Only a fix that is itself recommended counts. Of several, the best supported."""
    live = [(candidate, lesson) for candidate, lesson in judged if lesson and "retired" not in lesson]
    fixes = sorted((pair for pair in live if pair[1]["section"] == "strategies"), key=lambda pair: len(pair[1]["runs"]))
    by_error = {candidate["error"]: candidate["advice"] for candidate, _ in fixes if "error" in candidate}
    for candidate, lesson in live:
        if candidate["section"] == "mistakes":
            lesson["instead"] = by_error.get(candidate.get("error", ""), candidate.get("advice", ""))
