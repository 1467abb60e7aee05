"""Check the store, and a model with a real run: the prompt, tools, cap and stream of `ask`, and a tool's result."""

import os
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, HumanMessage, ToolMessage

from surefoot import settings
from surefoot.effects.probe import trial
from surefoot.errors import InputError
from surefoot.graphs.agent import build_agent
from surefoot.messages import Language, phrase_of, say, shown
from surefoot.runtime.waiting import run_blocking
from surefoot.stores.opening import open_threads
from surefoot.types.report import Report

# A weak model may loop or cite what it was not given. That is no fault of the set-up.
_WEAK_MODEL = ("repeated_action", "turn_limit", "tool_limit", "unverified_citation")


def check(arguments: Mapping[str, Any], *, streams: bool, language: Language = "en") -> dict[str, Any]:
    """Nothing is retried. The offline model's reply is `fixed`: it proves the install, not a connection."""
    limits = replace(arguments["limits"], retries=0, max_turns=3)
    agent = build_agent(**{**arguments, "limits": limits})
    model = agent.parts.main
    question = HumanMessage(shown(say("evals.doctor_question"), language))  # a report follows its language
    reports = [_run(agent, [HumanMessage("ping") if model.offline else question], streams)]
    made_a_call = any(call["outcome"] != "rejected" for call in reports[0]["calls"])
    if not model.offline and not made_a_call and reports[0]["status"] == "completed":
        reports.append(_run(agent, _round_trip(question), streams))

    last = reports[-1]
    is_ok = last["status"] == "completed" or last["stop_reason"] in _WEAK_MODEL
    result: dict[str, Any] = {"model": model.name, "fixed": model.offline, "ok": is_ok}
    if is_ok:
        result |= {"reply": last["answer"], "called_a_tool": made_a_call, "estimated": last["metrics"]["estimated"]}
        result["input_tokens"] = sum(report["metrics"]["input_tokens"] for report in reports)
        result["output_tokens"] = sum(report["metrics"]["output_tokens"] for report in reports)
    else:
        result |= {"error": last["stop_detail"] or last["stop_reason"], "cure": last["next_step"]}
    return result | {"seconds": round(sum(report["metrics"]["seconds"] for report in reports), 3)}


def check_ledger() -> dict[str, Any]:
    """Try the store that keeps the threads. A SQLite file that does not exist yet is not made for that."""
    store = "PostgreSQL" if settings.database_url() else "SQLite"
    found: list[str] = []
    if store == "PostgreSQL" or os.path.exists(settings.home() / "threads.db"):
        try:
            found += run_blocking(trial(open_threads(), blocking=True))
        except InputError as error:
            found.append(phrase_of(error))
    return {"store": store, "fit": not found, "shortcomings": found}


def _run(agent: Any, messages: list[BaseMessage], streams: bool) -> Report:
    events = agent.invoke({"messages": messages}, stream_mode=["values", "messages"] if streams else ["values"])
    report: Report = [event for mode, event in events if mode == "values"][-1]["report"]
    return report


def _round_trip(question: HumanMessage) -> list[BaseMessage]:
    """For a model that made no call of its own: its server must still accept one, and its result."""
    call = {"id": "call00001", "name": "calculator", "args": {"expression": "1234 * 5678"}}
    result = ToolMessage(str(1234 * 5678), tool_call_id="call00001")
    return [question, AIMessage("", tool_calls=[call]), result]
