"""extract: what one run shows. Each run has its own `Send`. A model, if there is one, only proposes."""

import itertools
import re
from collections.abc import Mapping, Sequence
from datetime import date
from typing import Any

from langgraph.types import Command
from typing_extensions import TypedDict

from surefoot.messages import joined, phrase_of
from surefoot.models.failures import ModelError, hint
from surefoot.nodes.distill.particulars import choices, without_people
from surefoot.nodes.distill.proposals import propose
from surefoot.nodes.distill.state import Distiller, Extraction
from surefoot.nodes.distill.tool_errors import tool_errors
from surefoot.nodes.distill.ways import scrubbed_request, way_of
from surefoot.nodes.step import Step
from surefoot.stores.experience.evidence import Evidence, topic_words
from surefoot.stores.experience.scored import ScoredRun, grade, opening_of, question_key
from surefoot.text.secrets import redact
from surefoot.text.strings import language
from surefoot.types.report import StepDetails

WAVE = 100  # LangGraph's cost for one step grows with the square of its `Send`s


class Order(TypedDict):
    position: int
    run: ScoredRun
    attempts: int
    clock: float


async def extract(order: Order, distiller: Distiller, step: Step) -> Command[Any]:
    run, attempts = order["run"], order["attempts"] + 1
    evidence = evidence_of(run, distiller.today())
    extraction = Extraction(family=run["family"], evidence=evidence, attempts=attempts)
    details: StepDetails = {}
    if distiller.model:
        try:
            evidence["proposed"] = await propose(run, distiller.model, distiller, step, details)
        except ModelError as failure:
            extraction["failure"] = joined([phrase_of(failure), hint(failure, distiller.model.endpoint)], " ")
            extraction["fatal"] = failure.kind in ("auth", "quota", "not_found")
            if failure.kind in ("transient", "unreadable") and distiller.limits.may_retry(
                attempts, failure.retry_after
            ):
                extraction["wait"] = distiller.limits.backoff(attempts, failure.retry_after)
    why = extraction.get("failure", run["id"])
    return step.go("merge", why, {"extractions": {order["position"]: extraction}}, **details)


def evidence_of(run: ScoredRun, today: date) -> Evidence:
    """What is kept of one run."""
    good = [call for call in run["calls"] if not call["error"]]
    evidence = Evidence(
        id=run["id"],
        task=run["task"],
        score=run["score"],
        date=today.isoformat(),
        round=0,
        language=language(run["question"]),
        question_key=question_key(run["question"]),
        words=topic_words(re.sub(r"(?<=[a-z,] )[A-Z]\w+|<\w+>", " ", without_people(opening_of(run), run))),
        lists={name: [*map(redact, texts)] for name, texts in run["lists"].items() if texts},
        tools=list(dict.fromkeys(call["tool"] for call in good)),
        choices={call["tool"]: choices(call["args"]) for call in good},
        errors=tool_errors(run),
    )
    if "grouped" in run:
        evidence["grouped"] = True
    if grade(run["score"]) == "success" and good:
        evidence["way"] = way_of(run)
    else:
        evidence["request"] = scrubbed_request(run)
    return evidence


def next_wave(runs: Sequence[ScoredRun], done: Mapping[int, Extraction], step: Step) -> list[Order]:
    """The runs that are worth another attempt, and then new ones."""
    again = [(position, each["attempts"]) for position, each in done.items() if "wait" in each]
    wanted = itertools.islice(itertools.chain(again, ((position, 0) for position in range(len(done), len(runs)))), WAVE)
    return [Order(position=n, run=runs[n], attempts=attempts, clock=step.clock) for n, attempts in wanted]
