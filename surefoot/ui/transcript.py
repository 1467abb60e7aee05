"""A thread as the page shows it: each question, with its calls, its answer and its report."""

import json
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import Any

from langchain_core.messages import AnyMessage, ToolMessage
from langgraph.types import Interrupt, StateSnapshot

from surefoot.attachments.keeping import ATTACHED
from surefoot.config.toolbox import Toolbox
from surefoot.effects.claims import as_recorded
from surefoot.effects.ledger import Ledger, Row, message_of
from surefoot.effects.record import as_of_now, call_of, receipt_of
from surefoot.messages import Phrase, in_both, joined, restored
from surefoot.nodes.agent.calls.handoffs import STEERED
from surefoot.nodes.agent.calls.history import offered_passages
from surefoot.runs.receipt import effect_lines, receipt_lines, signed
from surefoot.runtime.private_langchain import is_summary
from surefoot.stores.facts import Facts
from surefoot.stores.runs import Runs
from surefoot.text.secrets import redact
from surefoot.text.strings import well_formed
from surefoot.tools.memory import MEMORY_TOOLS
from surefoot.types.approvals import actions_in, origins_in, reasons_in
from surefoot.types.calls import Call
from surefoot.types.passages import place
from surefoot.types.report import StepRecord, notice_of, why_of
from surefoot.ui.questions import clients_id, starts_an_exchange


def plain(value: Any) -> Any:
    """As a browser can read it, with no key in it."""
    text = redact(well_formed(json.dumps(value, ensure_ascii=False, default=str, skipkeys=True)))
    return json.loads(text, parse_constant=str)


def step_shown(record: StepRecord) -> dict[str, Any]:
    about = {name: record.get(name) for name in ("node", "edge", "call", "kind", "result", "draft")}
    notice = in_both(notice_of(record))
    lines = zip_longest(notice["en"].splitlines(), notice["zh"].splitlines(), fillvalue="")
    return {**about, "why": in_both(why_of(record)), "notice": [{"en": en, "zh": zh} for en, zh in lines]}


def exchanges(
    snapshot: StateSnapshot, runs: Runs, ledger: Ledger, undoable: Sequence[Row], *, may_change: bool
) -> list[dict[str, Any]]:
    """One that ran outside this service may have no saved run, and then no report. Its receipt is the ledger's."""
    messages: list[AnyMessage] = snapshot.values["messages"]
    ended = runs.endings(snapshot.config["configurable"]["thread_id"])
    starts = [position for position, message in enumerate(messages) if starts_an_exchange(message)] or [0]
    records = snapshot.values.get("step_records")
    if records:  # the thread itself knows its last run best
        ended[messages[starts[-1]].id] = (snapshot.values.get("report"), records)
    passages = offered_passages(messages)
    to_undo = {message_of(row.run) for row in undoable}
    found = []
    for start, end in zip(starts, [*starts[1:], len(messages)], strict=True):
        own = messages[start:end]
        exchange = _exchange(own, *ended.get(own[0].id, (None, [])), passages, ledger, may_change)
        found.append(exchange | {"undo": next((message.id for message in own if message.id in to_undo), None)})
    return found


def _exchange(
    messages: Sequence[AnyMessage],
    report: Any,
    records: Sequence[StepRecord],
    passages: Mapping[int, Any],
    ledger: Ledger,
    may_change: bool,
) -> dict[str, Any]:
    ids = [message.id for message in messages]
    if report:
        report = as_of_now(report, ledger, ids)
        receipt = receipt_lines(report, may_change=may_change)
    else:
        receipt = effect_lines(receipt_of(ledger.tries_of(ids)), may_change=False)

    results = {message.tool_call_id: message for message in messages if isinstance(message, ToolMessage)}
    repeats = _told_again(results, ledger)
    calls = [
        {"id": call["id"], "tool": call["name"], "args": call["args"], **_result(results.get(call["id"]), ledger)}
        for message in messages
        for call in getattr(message, "tool_calls", ())
        if call["id"] not in repeats
    ]
    ended = {call_id: number for number, call_id in enumerate(results)}
    calls.sort(key=lambda call: ended.get(call["id"], len(ended)))  # a rule's lookup is added last, but runs first
    passages = {**passages, **{each["n"]: each for record in records[:1] for each in record.get("passages", ())}}
    sources = [
        {**citation, "place": place(citation), "text": passages.get(citation["n"], {}).get("text", citation["quote"])}
        for citation in (report["citations"] if report else ())
    ]
    last = next((each for each in reversed(messages) if STEERED not in each.response_metadata), messages[-1])
    said = str(last.text) if last.type == "ai" else ""
    return {
        "id": clients_id(messages[0]),
        "attachments": messages[0].response_metadata.get(ATTACHED, []),
        "question": "…" if is_summary(messages[0]) else str(messages[0].text),
        "steered": _steered(messages),
        "answer": report["answer"] if report else said,
        "calls": calls,
        "sources": sources,
        "steps": [*map(step_shown, records)],
        "report": report,
        "receipt": [*map(in_both, receipt)],
    }


def _steered(messages: Sequence[AnyMessage]) -> list[dict[str, Any]]:
    """Each message that was sent to the run, with how many calls came before it."""
    steered, calls = [], 0
    for message in messages:
        calls += len(getattr(message, "tool_calls", ()))
        if STEERED in message.response_metadata:
            steered.append({"text": str(message.text), "after": calls})
    return steered


def _told_again(results: Mapping[str, ToolMessage], ledger: Ledger) -> set[str]:
    """The ids of the results that only tell the model how an earlier one of them was settled."""
    settled = {row.key for row in ledger.settled if row.call["id"] in results}
    made = {row.call["id"] for row in (*ledger.tries, *ledger.undos)} if settled else set()
    keys = {call_id: message.response_metadata.get("call", {}) for call_id, message in results.items()}
    told = [call_id for call_id, call in keys.items() if call.get("key") in settled and call["outcome"] != "rejected"]
    return set(told) - made


def _result(message: ToolMessage | None, ledger: Ledger) -> dict[str, Any]:
    """What really ran, and what came of it. An edit, a hook or a later settlement may differ from the messages."""
    if message is None:
        return {}
    call = message.response_metadata.get("call", {})
    shown = {"result": restored(str(message.text), call.get("said")), "outcome": call.get("outcome", "ok")}
    shown["is_a_repeat"] = call.get("cause") == "repeated_action"
    if "args" in call:
        shown |= {"tool": call["tool"], "args": call["args"]}
    tries = [row for row in (*ledger.tries, *ledger.undos) if row.call["id"] == message.tool_call_id]
    if shown["outcome"] == "unknown" and tries and tries[-1].settled and tries[-1].outcome != "unknown":
        settled = as_recorded(Call("", "", {}), tries[-1])
        shown |= {"result": joined([settled.phrase, signed(settled.record())], " "), "outcome": settled.outcome}
    if tries and tries[-1].undo:
        shown["outcome"] = call_of(tries[-1]).outcome
    if isinstance(shown["result"], Phrase):
        shown["said"] = in_both(shown["result"])
    return shown


def pause_shown(pause: Interrupt, toolbox: Toolbox, facts: Facts | None) -> dict[str, Any]:
    """The calls that wait for a yes, or else a tool's own question."""
    actions = actions_in(pause.value)
    if not actions:
        return {"id": pause.id, "question": pause.value}
    calls = [
        {"tool": action["name"], "args": action["args"], "why": in_both(why), "origins": origins}
        | _for_a_form(action, toolbox, facts)
        for action, why, origins in zip(actions, reasons_in(pause.value), origins_in(pause.value), strict=True)
    ]
    return {"id": pause.id, "calls": calls}


def _for_a_form(action: Mapping[str, Any], toolbox: Toolbox, facts: Facts | None) -> dict[str, Any]:
    """The tool's parameters, and the fact that the call would replace or delete."""
    tool = toolbox.reachable.get(action["name"])
    is_about_a_fact = tool is not None and tool.given in MEMORY_TOOLS
    kept = facts.get([str(action["args"].get("id"))]) if facts and is_about_a_fact else []
    return {
        "schema": tool.schema["function"]["parameters"] if tool else {},
        "replaces": [fact.content for fact in kept],
    }
