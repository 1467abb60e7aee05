"""What the distill nodes are given."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import date
from typing import Annotated, Any, NotRequired

from typing_extensions import TypedDict

from surefoot.models.client import Model
from surefoot.nodes.step import Clock, add_records
from surefoot.stores.experience.evidence import Document, Evidence, Section
from surefoot.stores.experience.folder import ExperienceFolder
from surefoot.stores.experience.scored import ScoredRun
from surefoot.types.limits import Limits
from surefoot.types.report import StepRecord


@dataclass(frozen=True)
class Distiller:
    folder: ExperienceFolder | None
    model: Model | None
    limits: Limits
    today: Callable[[], date]
    groups: bool = False  # the runs that name no family


class Extraction(TypedDict):
    family: str
    evidence: Evidence
    attempts: int
    failure: NotRequired[str]  # of the model
    wait: NotRequired[float]  # before another attempt, if one is worthwhile
    fatal: NotRequired[bool]  # the other runs would fail alike


class Candidate(TypedDict):
    """A possible lesson, with the ids of the runs that bear on it."""

    section: Section
    text: str
    shown_by: list[str]
    opposed_by: list[str]  # runs that call it a mistake, that did well by the opposite, or that it did not fix
    contrast: NotRequired[list[int]]  # of a habit: the rounds up to which it parted successes from failures
    error: NotRequired[str]  # the pattern of the tool error that it quotes, or that it fixes
    advice: NotRequired[str]  # what to do about that error


class ProposedRule(TypedDict):
    """A rule that a procedure suggests, and its trial on the runs that were given."""

    tool: str
    code: str  # as in `Requires("get_order", same=["order_id"])`
    judged: int  # calls
    blocked_successful: list[str]
    caught_failed: list[str]


def add_extractions(known: dict[int, Extraction], new: dict[int, Extraction]) -> dict[int, Extraction]:
    """An empty update starts anew."""
    return known | new if new else {}


class DistillInput(TypedDict):
    trajectories: list[dict[str, Any]]
    verify: NotRequired[bool]  # these runs are newer than the lessons, and may retire them


class DistillOutput(TypedDict):
    documents: list[Document]
    rules: list[ProposedRule]
    evidence: dict[str, list[Evidence]]  # by family, with that of earlier runs
    failed: dict[str, str]  # run id: why the model proposed nothing for it
    ungrouped: NotRequired[list[Evidence]]  # with `group`: the runs that are like no other task
    step_records: Annotated[list[StepRecord], lambda records, new: add_records(records, [new])]


class DistillState(DistillInput, DistillOutput):
    clock: Clock
    runs: list[ScoredRun]
    extractions: Annotated[dict[int, Extraction], add_extractions]  # by the run's position
    regrouped: NotRequired[dict[str, list[Evidence]]]  # by family, those that were set aside until now
    candidates: dict[str, list[Candidate]]
    before: dict[str, Document | None]  # by family, the document in the folder
    stamp: list[str]  # of the folder, when it was read
