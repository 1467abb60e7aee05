"""What the rag nodes are given."""

from dataclasses import dataclass
from typing import Annotated, Literal

from typing_extensions import TypedDict

from surefoot.models.client import Model
from surefoot.nodes.step import Clock, add_records
from surefoot.stores.documents.retriever import Searcher
from surefoot.types.limits import Limits
from surefoot.types.passages import Citation, Hit, Passage
from surefoot.types.report import StepRecord, StopReason

Refusal = Literal["no_match", "not_in_passages"] | StopReason


@dataclass(frozen=True)
class Rag:
    retriever: Searcher
    model: Model | None  # without one, the answer is an extract
    limits: Limits


class RagInput(TypedDict):
    question: str


class RagOutput(RagInput):
    answer: str
    refused: bool
    reason: Refusal | None
    citations: list[Citation]
    hits: list[Hit]
    threshold: float
    index: str  # built, updated or cache
    step_records: Annotated[list[StepRecord], lambda records, new: add_records(records, [new])]


class RagState(RagOutput):
    clock: Clock
    passages: list[Passage]  # the hits that are good enough to answer from
    draft: str
    note: str  # why the draft was sent back, or why the model failed
    failures: int  # model calls in a row
