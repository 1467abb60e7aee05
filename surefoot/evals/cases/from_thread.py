"""Turn a real conversation into a case that expects the same changes, and runs none of them."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from surefoot.effects.record import record_of
from surefoot.evals.outages import is_an_outage
from surefoot.nodes.agent.calls.handoffs import STEERED
from surefoot.runs import storage
from surefoot.runtime.private_langchain import is_summary
from surefoot.stores.effects import open_ledger
from surefoot.stores.items import DEFAULT_USER
from surefoot.stores.opening import existing_threads
from surefoot.stores.runs import Runs
from surefoot.types.report import STANDS, SUCCEEDED, Report

# Surefoot's own tools that only read what the agent is given. They run again, as the report is made from their results.
_RUN_AGAIN = {
    "search_docs",
    "find_tools",
    "read_result",
    "read_skill",
    "run_python",
    "list_tables",
    "query_tables",
    "calculator",
}


def case_from(thread_id: str, case_id: str | None = None, *, with_results: bool = True) -> dict[str, Any]:
    """Each turn decides on approvals as the person did."""
    state = storage.read_thread(thread_id)
    said = [each for each in state["messages"] if each.type == "human" and not is_summary(each)]
    questions = [each for each in said if STEERED not in each.response_metadata]
    reports = _reports_of(thread_id, state, questions)
    ledger = open_ledger(storage.ledgers_holding(thread_id), thread_id)

    turns: list[Any] = []
    calls: list[Any] = []
    effects: list[Any] = []
    for question, messages in _exchanges(state["messages"], questions):
        report = reports.get(question.id)
        tries = [record_of(row) for row in ledger.tries_of([each.id for each in messages]) if row.outcome]
        calls += report["calls"] if report else [*_lookups_in(messages, tries), *tries]
        effects += report.get("effects", tries) if report else tries
        turns.append(_turn(messages, report))

    changes = [_named(each) for each in effects if each["outcome"] in STANDS]
    changes += [_named(each) | {"outcome": "unknown"} for each in effects if each["outcome"] == "unknown"]
    case = {"id": case_id or thread_id, "turns": turns, "approve": True, "expect": {"effects": changes}}
    if with_results:
        case["results"] = list(_results(calls, changed={each["tool"] for each in effects}))
    return case


def _reports_of(thread_id: str, state: Mapping[str, Any], questions: Sequence[Any]) -> dict[str | None, Report]:
    """By the id of its question. A turn that ran from Python may have no saved run."""
    saved = storage.threads_holding(thread_id).get_tuple({"configurable": {"thread_id": thread_id}})
    metadata: Mapping[str, Any] = saved.metadata if saved else {}
    runs = Runs(storage.existing_store("runs"), metadata.get("user_id", DEFAULT_USER), existing_threads)
    reports = {
        name: runs.get(report["run_id"]).report for name, (report, _) in runs.endings(thread_id).items() if report
    }
    if state.get("report") and questions:
        reports.setdefault(questions[-1].id, state["report"])
    return reports


def _exchanges(messages: Sequence[Any], questions: Sequence[Any]) -> Iterator[tuple[Any, Sequence[Any]]]:
    ids = {question.id for question in questions}
    starts = [position for position, message in enumerate(messages) if message.id in ids]
    for start, end in zip(starts, [*starts[1:], len(messages)], strict=False):
        yield messages[start], messages[start:end]


def _about_results(messages: Sequence[Any]) -> list[tuple[Any, dict[str, Any]]]:
    return [(each, each.response_metadata.get("call", {})) for each in messages if each.type == "tool"]


def _lookups_in(messages: Sequence[Any], tries: Sequence[Mapping[str, Any]]) -> Iterator[dict[str, Any]]:
    """The calls that the ledger has no row for."""
    asked = {call["id"]: call for message in messages for call in getattr(message, "tool_calls", ())}
    for result, about in _about_results(messages):
        call = asked.get(result.tool_call_id)
        tool = about.get("tool", result.name)
        if call and "inner" not in about and all(each["tool"] != tool for each in tries):
            text = str(result.text)[: about.get("length")]
            yield {"tool": tool, "args": call["args"], "outcome": about.get("outcome", "ok"), "result": text}


def _named(call: Mapping[str, Any]) -> dict[str, Any]:
    return {"tool": call["tool"], "args": call["args"]}


def _turn(messages: Sequence[Any], report: Report | None) -> Any:
    """A plain text, unless a call was denied in it, or it stopped. What the user said meanwhile joins the question."""
    question = "\n".join(str(each.text) for each in messages if each.type == "human")
    turn: dict[str, Any] = {"user": question}
    was_denied = any(about.get("cause") in ("reject", "respond") for _, about in _about_results(messages))
    if was_denied or (report and report["status"] == "waiting"):
        turn["approve"] = [_named(effect) for effect in (report.get("effects", ()) if report else ())] or False
    if report and report["stop_reason"] and not is_an_outage(report):
        turn["expect"] = {"stop_reason": report["stop_reason"]}
    return turn if len(turn) > 1 else question


def _results(calls: Sequence[Mapping[str, Any]], changed: set[str]) -> Iterator[dict[str, Any]]:
    """A change that was made once gets its result whatever its arguments, which `effects` then compares."""
    ran = [call for call in calls if call["outcome"] != "rejected" and call["tool"] not in _RUN_AGAIN]
    delegating = {call.get("via") for call in calls if call["tool"] in changed}  # its own calls are recorded
    counts = Counter(call["tool"] for call in ran)
    for call in ran:
        if call["tool"] in changed or call["tool"] not in delegating:
            args = {} if call["tool"] in changed and counts[call["tool"]] == 1 else {"args": call["args"]}
            yield {"tool": call["tool"], **args, _ending_of(call): call["result"]}


def _ending_of(call: Mapping[str, Any]) -> str:
    if call["outcome"] in SUCCEEDED:
        return "result"
    if call["outcome"] == "unknown":
        return "unknown"
    return "transient" if call["outcome"] == "skipped" or call.get("attempts", 1) > 1 else "error"
