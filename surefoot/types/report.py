"""The report that ends every run, and the step records that it is made from. All of it is plain JSON."""

from datetime import UTC, datetime
from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from surefoot.messages import Language, Said, restored, reworded, shown, with_each_text
from surefoot.text.strings import one_line
from surefoot.types.passages import Citation, Passage

Status = Literal["completed", "stopped", "waiting"]
Outcome = Literal["ok", "error", "rejected", "skipped", "unknown", "undone", "undo_failed"]
SUCCEEDED = ("ok", "undone", "undo_failed")  # whatever became of the change afterwards
STANDS = ("ok", "undo_failed")
StopReason = Literal[
    "repeated_action",
    "turn_limit",
    "tool_limit",
    "token_limit",
    "cost_limit",
    "time_limit",
    "malformed_output",
    "output_limit",
    "context_overflow",
    "model_error",
    "model_refused",
    "auth_error",
    "quota_exceeded",
    "critical_tool_failed",
    "unverified_citation",
    "guard_stopped",
    "required_step_missing",
    "rolled_back",
    "cancelled",
]


class Signature(TypedDict):
    """Who decided on a call, or settled it, and when."""

    by: str | None  # a person, if the caller named one; or "reconcile" for the tool's own service
    at: str  # in ISO 8601


class Signed(TypedDict, total=False):
    decided: Signature  # it was approved, edited or denied by someone who is known
    settled: Signature  # its outcome was unknown at first


class Undo(Signed):
    """What came of the try to reverse a call."""

    outcome: Outcome  # "ok", "error", or "unknown" if it was cut short
    result: str


class CallRecord(Signed):
    tool: str
    args: dict[str, Any]
    outcome: Outcome
    attempts: int
    result: str
    via: NotRequired[str]  # it was made for a call of this tool, by a sub-agent, a hook or a rule
    undo: NotRequired[Undo]


class Effect(Signed):
    """A call with side effects that ran, or may have."""

    tool: str
    args: dict[str, Any]
    outcome: Outcome
    undo: NotRequired[Undo]


class Usage(TypedDict):
    model: str
    input_tokens: int
    output_tokens: int
    estimated: bool
    cached_tokens: NotRequired[int]  # those of the input that the provider had cached, if any
    reasoning_tokens: NotRequired[int]  # those of the output that were thinking, if any
    cache_write_tokens: NotRequired[int]  # those of the input that the provider stored, at a higher price
    cache_write_1h_tokens: NotRequired[int]  # those of them that it keeps for an hour, at a higher price still
    input_audio_tokens: NotRequired[int]
    output_audio_tokens: NotRequired[int]
    web_searches: NotRequired[int]  # that the provider made for this reply
    cost: NotRequired[float]  # in US dollars, where the price is known


class ModelCall(Usage):
    seconds: float


class ToolMetrics(TypedDict):
    calls: int
    attempts: int
    seconds: float


class Metrics(TypedDict):
    turns: int
    tool_calls: int
    input_tokens: int
    output_tokens: int
    cached_tokens: NotRequired[int]  # a part of the input; older reports lack this and the next
    reasoning_tokens: NotRequired[int]  # a part of the output
    cost: NotRequired[float | None]  # in US dollars; None where a price is not known. Older reports lack it
    seconds: float
    estimated: bool
    model_calls: list[ModelCall]
    tools: dict[str, ToolMetrics]


class Report(TypedDict):
    run_id: str
    thread_id: str | None
    status: Status
    stop_reason: StopReason | str | None  # a guard may give a reason of its own
    stop_detail: str  # such as the provider's error, or a guard's reason
    answer: str
    calls: list[CallRecord]
    effects: NotRequired[list[Effect]]  # older reports lack it
    earlier_effects: NotRequired[list[Effect]]  # of earlier runs, if any were cut short or settled since
    unfinished: list[str]
    next_step: str | None
    citations: list[Citation]
    files: NotRequired[list[str]]  # the paths of those that were written, where `files=` is given
    experience: list[str]  # the documents that were used
    path: list[str]
    metrics: Metrics


class Experience(TypedDict):
    task_family: str
    source: str
    text: str


class Focus(TypedDict, total=False):
    """How one request is narrowed, to help a model that is stuck."""

    tools: list[str]  # the only ones that are offered
    hidden: list[str]  # the ids of the failed calls that are left out
    note: str  # what the model is told instead


class Leaving(TypedDict):
    """What has left a run's requests, to make room. The first three are ids of messages."""

    results_from: str | None  # long results before it have left
    turns_from: str | None  # the calls before it are only listed
    listed_from: str | None  # of those before it, only the changes are
    results: int  # how many of the run's own results have left, and cannot be read again
    lookups: list[str]  # which of the tools that were used change nothing
    untrusted: list[str]  # which of them may give outside text
    can_be_read: bool  # `read_result` is offered


class StepDetails(TypedDict, total=False):
    """What only some nodes have to record."""

    usage: Usage  # a model was paid
    model_calls: list[ModelCall]  # all that were paid, if they were several
    said: dict[str, Said]  # the ids and values of `why` and `notice`, where they are Surefoot's own texts
    notice: str  # something that the user should know, though the run goes on
    draft: str  # plan: the text that had been shown when the run was stopped. No guard has seen it
    question: int  # recall: its position in the thread
    question_id: str | None  # recall
    passages: list[Passage]  # recall
    experience: Experience  # recall
    facts: list[str]  # recall: their ids; plan: those that are left, once one has gone
    facts_vary: bool  # recall: they are a choice among more
    history: int  # compact: how many earlier messages the model is sent beside the summary
    room: int  # compact: how many characters the next request may have
    leaving: Leaving | None  # compact
    focus: Focus  # plan
    unsent: int  # plan: the tokens of a request that was too long to send
    steered: list[str]  # steer: the ids of the messages that it has added after the question
    seen: int  # plan: how many of the run's own messages the model was sent
    reply: str  # plan: the id of the reply
    error: str  # plan: why the model call failed
    kind: str  # act: the outcome of the attempt; plan: the kind of failure; guard: what ended a reply
    rejected: str  # guard: the text that it took out of the conversation
    user: str  # recall: whose run it is, unless the default user's
    note: str  # guard: what is returned to the model about that text
    verdicts: list[dict[str, Any]]  # guard: those of the user's guards
    decided: Signature  # approve
    reconciled: list[bool | None]  # reconcile: what the service said of each call of this run
    undos: list[Undo]  # undo: in the order in which they were tried
    args: dict[str, Any]  # act: those that ran, if a person or a hook may have changed them
    decisions: Any  # approve: the person's answer
    tool: str  # act
    call: str  # act: its id
    result: str  # act: of an attempt that may be retried


class StepRecord(StepDetails):
    """What one node did. The progress display, the path and the metrics are made from these; no decision is."""

    node: str
    edge: str
    why: str
    seconds: float
    clock: float  # the run's working time when the step ended


def signature(by: str | None) -> Signature:
    return {"by": by, "at": datetime.now(UTC).isoformat(timespec="milliseconds")}


def brief(text: str, limit: int = 120) -> str:
    """A text in one line, for a step's reason. A phrase keeps its id."""
    short = with_each_text(text, lambda value: one_line(value, limit) if len(value) > limit else value)
    return reworded(one_line(text, limit), like=short)


def why_of(record: StepRecord) -> str:
    """Why the step took its edge, as a phrase that can be shown in either language."""
    return restored(record["why"], record.get("said", {}).get("why"))


def notice_of(record: StepRecord) -> str:
    """Likewise, what the user should know: a line for each thing. Mostly there is nothing."""
    return restored(record.get("notice", ""), record.get("said", {}).get("notice"))


def step_line(record: StepRecord, language: Language = "en") -> str:
    why = one_line(shown(why_of(record), language), 240)
    return f"{record['node']:<8} -> {record['edge'].strip('_'):<8}  {why}"
