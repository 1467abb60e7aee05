"""The agent's state: messages and plain JSON. Whatever grows is a delta channel, or each step would store it again."""

from typing import Annotated, Any, Literal, NotRequired

from langchain_core.messages import AnyMessage
from langgraph.channels import UntrackedValue
from langgraph.channels.delta import DeltaChannel
from typing_extensions import TypedDict

from surefoot.core.report import CallRecord, Report, StepRecord, StopReason
from surefoot.core.text import Language
from surefoot.nodes.step import add_records
from surefoot.runtime.private import merge_messages
from surefoot.tools.running import Result

FORMAT = 1  # of the state in a checkpoint


class Stop(TypedDict):
    reason: StopReason
    detail: NotRequired[str]
    next_step: NotRequired[str]  # in place of the usual one for the reason
    partial: NotRequired[str]  # text that was cut off


class Run(TypedDict):
    """The counters of one run: one user message, up to its report."""

    format: int
    id: str
    language: Language
    question: int  # its position in `messages`
    start: int  # the position of the run's first own message
    window: int  # the position of the oldest message that the model is sent
    turns: int
    calls: int
    tokens: int
    unreadable: int  # replies in a row
    mends: int  # answers sent back for their citations or their format
    failures: int  # model calls in a row
    retry_after: float
    shrinks: int  # in a row
    room: int | None  # characters that a request may have, once one did not fit
    backup: bool
    stop: Stop | None  # why the run ends if it is aborted now


class OpenCall(TypedDict):
    """A call of the current turn that has no observation yet."""

    id: str
    tool: str
    args: dict[str, Any]
    stage: Literal["new", "asking", "ready", "sent", "back"]
    attempts: int
    earlier: list[CallRecord]  # the tools that this one is the fallback for
    why: NotRequired[str]  # it needs a person's yes
    result: NotRequired[Result]


def merge_calls(calls: dict[str, OpenCall], changes: dict[str, OpenCall | None]) -> dict[str, OpenCall]:
    """`None` closes a call."""
    return {call_id: call for call_id, call in {**calls, **changes}.items() if call is not None}


class Summary(TypedDict):
    text: str
    last: str | None  # the id of the newest message that it covers


class AgentInput(TypedDict):
    messages: Annotated[list[AnyMessage], DeltaChannel(merge_messages)]


class AgentOutput(AgentInput):
    report: Report | None
    step_records: Annotated[list[StepRecord], DeltaChannel(add_records, snapshot_frequency=200)]
    summary: Summary | None
    facts: NotRequired[Annotated[dict[str, str], UntrackedValue]]  # those of this run, for saving it; never stored
    structured_response: NotRequired[Annotated[Any, UntrackedValue]]  # may be the user's own class, so never stored


class AgentState(AgentOutput):
    run: Run
    open_calls: Annotated[dict[str, OpenCall], merge_calls]
