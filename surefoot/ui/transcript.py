"""A thread as the page shows it: each question, with its calls, its answer and its report."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from langchain_core.messages import AnyMessage, ToolMessage
from langgraph.types import Interrupt, StateSnapshot

from surefoot.messages.catalogue import in_both
from surefoot.nodes.agent.calls.history import offered_passages
from surefoot.stores.runs import Runs
from surefoot.text.secrets import redact
from surefoot.text.strings import well_formed
from surefoot.types.approvals import actions_in, origins_in
from surefoot.types.passages import place
from surefoot.types.report import StepRecord


def plain(value: Any) -> Any:
    """As a browser can read it, with no key in it."""
    text = redact(well_formed(json.dumps(value, ensure_ascii=False, default=str, skipkeys=True)))
    return json.loads(text, parse_constant=str)


def step_shown(record: StepRecord) -> dict[str, Any]:
    about = {name: record.get(name) for name in ("node", "edge", "call", "kind", "result")}
    return {**about, "why": in_both(record["why"]), "notice": [*map(in_both, record.get("notice", "").splitlines())]}


def exchanges(snapshot: StateSnapshot, runs: Runs) -> list[dict[str, Any]]:
    """One that ran outside this service may have no saved run, and then no report."""
    messages: list[AnyMessage] = snapshot.values["messages"]
    ended = runs.endings(snapshot.config["configurable"]["thread_id"])
    starts = [position for position, message in enumerate(messages) if message.type == "human"] or [0]
    records = snapshot.values.get("step_records")
    if records:  # the thread itself knows its last run best
        ended[messages[starts[-1]].id] = (snapshot.values.get("report"), records)
    passages = offered_passages(messages)
    return [
        _exchange(messages[start:end], *ended.get(messages[start].id, (None, [])), passages)
        for start, end in zip(starts, [*starts[1:], len(messages)], strict=True)
    ]


def _exchange(
    messages: Sequence[AnyMessage], report: Any, records: Sequence[StepRecord], passages: Mapping[int, Any]
) -> dict[str, Any]:
    results = {message.tool_call_id: message for message in messages if isinstance(message, ToolMessage)}
    calls = [
        {"id": call["id"], "tool": call["name"], "args": call["args"], **_result(results.get(call["id"]))}
        for message in messages
        for call in getattr(message, "tool_calls", ())
    ]
    passages = {**passages, **{each["n"]: each for record in records[:1] for each in record.get("passages", ())}}
    sources = [
        {**citation, "place": place(citation), "text": passages.get(citation["n"], {}).get("text", citation["quote"])}
        for citation in (report["citations"] if report else ())
    ]
    is_a_summary = messages[0].additional_kwargs.get("lc_source") == "summarization"
    said = str(messages[-1].text) if messages[-1].type == "ai" else ""
    return {
        "question": "…" if is_a_summary else str(messages[0].text),
        "answer": report["answer"] if report else said,
        "calls": calls,
        "sources": sources,
        "steps": [*map(step_shown, records)],
        "report": report,
    }


def _result(message: ToolMessage | None) -> dict[str, Any]:
    if message is None:
        return {}
    return {"result": str(message.text), "outcome": message.response_metadata.get("call", {}).get("outcome", "ok")}


def pause_shown(pause: Interrupt) -> dict[str, Any]:
    """The calls that wait for a yes, or else a tool's own question."""
    actions = actions_in(pause.value)
    if not actions:
        return {"id": pause.id, "question": pause.value}
    calls = [
        {
            "tool": action["name"],
            "args": action["args"],
            "why": in_both(str(action.get("description", ""))),
            "origins": own,
        }
        for action, own in zip(actions, origins_in(pause.value), strict=True)
    ]
    return {"id": pause.id, "calls": calls}
