"""The agent's state: messages and plain JSON. Whatever grows is a delta channel, or each step would store it again."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, NotRequired, get_type_hints

from langchain_core.messages import AnyMessage
from langgraph.channels import UntrackedValue
from langgraph.channels.delta import DeltaChannel
from langgraph.managed import RemainingSteps
from langgraph.types import Overwrite
from typing_extensions import TypedDict

from surefoot.config.fields import Fields, typed_dict
from surefoot.errors import InputError
from surefoot.messages import Language, Said, stored
from surefoot.nodes.agent.channels import Conversation, RecordsOfTheRun
from surefoot.nodes.step import Clock, add_records
from surefoot.runtime.private import merge_messages
from surefoot.types.calls import Stored
from surefoot.types.passages import Passage
from surefoot.types.report import Experience, Leaving, Report, StepRecord
from surefoot.types.verdicts import Stop

FORMAT = 3  # of the state in a checkpoint


class Stopping(TypedDict):
    """Why a run stops."""

    reason: str
    detail: NotRequired[str]
    said: NotRequired[Said | None]  # the id and values of the detail
    next_step: NotRequired[str]  # in place of the usual one for the reason
    partial: NotRequired[str]  # text that was cut off
    best: NotRequired[str]  # the best answer so far, if one was asked for
    answer: NotRequired[str]  # in place of the usual message


class Handoff(TypedDict):
    """A tool's command for the parent graph."""

    update: dict[str, Any]
    goto: list[Any]
    answer: str  # the result of the call that asked for it
    call: NotRequired[str]  # that call's id


class Run(TypedDict):
    """Where one run stands. A run is one user message, up to its report."""

    format: int
    id: str
    language: Language
    question: str | None  # the id of its message
    input: NotRequired[str]  # the id of the last message that the run was given
    recovered: NotRequired[list[str]]  # the keys of earlier runs' calls that this one has shown its model
    earlier: NotRequired[list[str]]  # the claims of those that no report has listed yet
    ledger_is_apart: NotRequired[bool]  # it is kept by another checkpointer than the thread
    ledger_length: NotRequired[int]  # how many events the ledger held, so that their loss is noticed

    reply: str | None  # the id of the latest reply
    judged: bool  # the guard has seen that reply
    is_final: bool  # that reply cannot be sent back to the model
    sent_back: list[str]  # the ids of the rules that have rejected an answer

    backup: bool  # the backup model serves the run
    retry_after: float  # the seconds that the provider has asked for

    too_long: NotRequired[int]  # the tokens of a request that was not sent, until `compact` has dealt with it
    most_tokens: NotRequired[int]  # of a request, in place of the limit, once the provider has shown what it takes
    scale: NotRequired[float]  # the provider's count of the latest request, over our estimate
    leaving: NotRequired[Leaving]
    room: int | None  # the characters that the next request is cut to, as a last resort

    stop: Stopping | None  # why the run ends if it is aborted now
    answer: NotRequired[str]  # where it is not the text of the latest reply
    turns_of_code: NotRequired[int]  # those among the turns that were calls of code, and no reply of the model
    handoff: NotRequired[Handoff]
    unfinished: NotRequired[list[str]]  # further lines for the report
    options: dict[str, Any]  # by an option's name, what it keeps for itself during the run


class Counters(TypedDict):
    """What one run has used. Each starts at 0."""

    turns: int
    calls: int
    tokens: int
    cost: float  # in US dollars
    granted: float  # turns beyond the limit
    last_input_tokens: int  # the size of the latest request, as the provider counted it
    last_output_tokens: int
    unreadable: int  # replies in a row
    failures: int  # model calls in a row
    shrinks: int  # in a row


class Recalled(TypedDict, total=False):
    """What `recall` found for this run's question."""

    facts: list[str]  # only their ids, so that their text never enters the thread
    facts_vary: bool  # there are too many for one prompt, so each question gets others
    passages: list[Passage]
    experience: Experience


class Correction(TypedDict):
    """A reply that the guard took out of the conversation. The model sees it, and why, for one request."""

    rejected: str
    note: str
    metadata: NotRequired[dict[str, Any]]  # what its provider needs back with it
    is_acceptable: NotRequired[bool]  # the reply stands after all, if the model cannot be asked again


class Summary(TypedDict):
    """What stands for the messages that have left the window."""

    text: str
    last: str | None  # the id of the newest message that it covers


def merge_calls(calls: dict[str, Stored], changes: dict[str, Stored | None]) -> dict[str, Stored]:
    """Update the open calls by id. `None` closes one."""
    merged = {**calls, **changes}
    return {call_id: call for call_id, call in merged.items() if call is not None}


def add_calls(calls: list[Stored], writes: Sequence[list[Stored]]) -> list[Stored]:
    return [*calls, *(call for write in writes for call in write)]


def latest(old: Any, writes: Sequence[Any]) -> Any:
    return writes[-1]


class AgentInput(TypedDict):
    messages: Annotated[list[AnyMessage], Conversation(merge_messages)]


class AgentOutput(AgentInput):
    report: Report | None
    step_records: Annotated[list[StepRecord], RecordsOfTheRun(add_records)]
    summary: Summary | None
    facts: NotRequired[Annotated[dict[str, str], UntrackedValue]]  # those of this run, for saving it; never stored
    structured_response: NotRequired[Annotated[Any, UntrackedValue]]  # may be the user's own class, so never stored


class AgentState(AgentOutput):
    run: Run
    run_counters: Counters
    clock: Clock
    steps_left: NotRequired[RemainingSteps]
    recalled: Annotated[Recalled, DeltaChannel(latest)]
    correction: Correction | None
    open_calls: Annotated[dict[str, Stored], merge_calls]  # those of the current turn that have no tool message yet
    closed_calls: Annotated[list[Stored], DeltaChannel(add_calls, snapshot_frequency=200)]  # all others of the run
    answer_format: NotRequired[Annotated[list[Any], UntrackedValue]]  # one that a hook chose for the latest request


def schemas_with(fields: Fields) -> tuple[Any, Any, Any]:
    """The schemas of the state, the input and the output, with the user's own fields added."""
    if not fields.hints:
        return AgentState, AgentInput, AgentOutput
    for name in fields.hints:
        if name in AgentState.__annotations__ and name != "summary":
            raise InputError(f"The state has a field {name!r} of Surefoot's own. Give yours another name.")

    def extended(schema: type, more: dict[str, Any]) -> Any:
        return typed_dict(schema.__name__, get_type_hints(schema, include_extras=True) | more)

    return (
        extended(AgentState, fields.hints),
        extended(AgentInput, fields.inputs),
        extended(AgentOutput, fields.outputs),
    )


def after(state: AgentState, update: dict[str, Any], *, reach: int = 0) -> AgentState:
    """The state as it will be once this update is applied. With `reach`, only so many messages back may change."""
    changed: Any = {**state, **update}
    if "messages" in update:
        older, newer = state["messages"][:-reach], state["messages"][-reach:]
        changed["messages"] = older + merge_messages(newer, [update["messages"]])
    changed["open_calls"] = merge_calls(state["open_calls"], update.get("open_calls", {}))
    closed = update.get("closed_calls", [])
    changed["closed_calls"] = closed.value if isinstance(closed, Overwrite) else state["closed_calls"] + closed
    changed["step_records"] = state["step_records"] + update.get("step_records", [])
    result: AgentState = changed
    return result


def stopping(stop: Stop) -> Stopping:
    """A verdict, as the state holds it."""
    return {"reason": stop.reason, "detail": str(stop.why), "said": stored(stop.why)}


def keeping(run: Run, option: str, **notes: Any) -> Run:
    """The run, with these changes to what an option keeps for itself."""
    return {**run, "options": run["options"] | {option: run["options"].get(option, {}) | notes}}


def summary_of(state: Mapping[str, Any]) -> Summary | None:
    """Surefoot's summary. Many programs keep a `summary` of their own in the state, and that is left alone."""
    summary: Any = state.get("summary")
    if isinstance(summary, dict) and summary.keys() == Summary.__annotations__.keys():
        return Summary(text=summary["text"], last=summary["last"])
    return None


def position_of(messages: Sequence[AnyMessage], message_id: str | None) -> int | None:
    """Where a message stands. None if it is gone: a hook or a tool may rewrite the conversation."""
    for position in reversed(range(len(messages))):
        if messages[position].id == message_id:
            return position
    return None


def text_of(state: AgentState, message_id: str | None) -> str:
    """A message's text, or "" if it is gone."""
    position = position_of(state["messages"], message_id)
    if position is None:
        return ""
    return str(state["messages"][position].text)


def leading_system(messages: Sequence[AnyMessage]) -> list[AnyMessage]:
    return list(itertools.takewhile(lambda message: message.type == "system", messages))


def question_position(messages: Sequence[AnyMessage], question_id: str | None) -> int:
    """Where the run's own messages start. If a hook has removed the question, all that is left counts as the run's."""
    position = position_of(messages, question_id)
    if position is None:
        return len(leading_system(messages))
    return position
