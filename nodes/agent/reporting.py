"""Make the report, and a stopped run's answer, from the state alone. No model is asked."""

from collections.abc import Sequence

from langgraph.types import StateSnapshot

from surefoot.core.passages import cite, gist
from surefoot.core.phrases import say
from surefoot.core.report import CallRecord, Metrics, ModelCall, Report, Status, StepRecord, ToolMetrics
from surefoot.core.text import Language, call_text, one_line
from surefoot.nodes.agent.calls import call_records
from surefoot.nodes.agent.rules import left_undone
from surefoot.nodes.agent.state import AgentState, Stop
from surefoot.nodes.step import clock_of

MAX_LISTED = 12


def write_report(state: AgentState, status: Status, thread_id: object = None) -> Report:
    run, records, last = state["run"], state["step_records"], state["messages"][-1]
    calls, stop = call_records(state), run["stop"] if status == "stopped" else None
    unfinished = _unfinished(state, calls, status)
    answer, next_step = str(last.text), _next_step(stop, calls, run["language"]) if stop else None
    if status == "waiting":
        next_step = say("waiting.next", run["language"], thread=thread_id)
        answer = _summary([say("waiting", run["language"])], calls, unfinished, next_step, run["language"])
    question = state["messages"][run["question"]].text[:2000]
    cited = last.response_metadata.get("passages", ()) if status == "completed" else ()
    return {
        "run_id": run["id"],
        "thread_id": None if thread_id is None else str(thread_id),
        "status": status,
        "stop_reason": stop["reason"] if stop else None,
        "answer": answer,
        "calls": calls,
        "unfinished": unfinished,
        "next_step": next_step,
        "citations": [cite(passage, question, answer) for passage in cited],
        "experience": [records[0]["experience"]["source"]] if "experience" in records[0] else [],
        "path": [record["node"] for record in records],
        "metrics": measure(records, calls, run["turns"]),
    }


def stop_answer(state: AgentState, stop: Stop) -> str:
    language, calls = state["run"]["language"], call_records(state)
    opening = [say("stopped", language, why=say(stop["reason"], language))]
    opening += [stop["detail"]] if stop.get("detail") else []
    opening += ["", say("partial", language), stop["partial"]] if stop.get("partial") else []
    return _summary(opening, calls, _unfinished(state, calls, "stopped"), _next_step(stop, calls, language), language)


def measure(records: Sequence[StepRecord], calls: Sequence[CallRecord], turns: int) -> Metrics:
    model_calls = [ModelCall(**record["usage"], seconds=record["seconds"]) for record in records if "usage" in record]
    tools: dict[str, ToolMetrics] = {}
    for call in calls:
        if call["attempts"]:
            tool = tools.setdefault(call["tool"], {"calls": 0, "attempts": 0, "seconds": 0.0})
            tool["calls"] += 1
            tool["attempts"] += call["attempts"]
    for record in records:
        if record.get("tool") in tools:
            tools[record["tool"]]["seconds"] = round(tools[record["tool"]]["seconds"] + record["seconds"], 4)
    return {
        "turns": turns,
        "tool_calls": sum(tool["calls"] for tool in tools.values()),
        "input_tokens": sum(call["input_tokens"] for call in model_calls),
        "output_tokens": sum(call["output_tokens"] for call in model_calls),
        "seconds": clock_of(records),
        "estimated": any(call["estimated"] for call in model_calls),
        "model_calls": model_calls,
        "tools": tools,
    }


def _unfinished(state: AgentState, calls: Sequence[CallRecord], status: Status) -> list[str]:
    language = state["run"]["language"]
    lines = [
        say(call["outcome"], language, call=call_text(call["tool"], call["args"]))
        for call in left_undone(calls, stopped=status == "stopped")
    ]
    if status == "waiting":
        lines += [
            say("awaiting", language, call=call_text(call["tool"], call["args"]))
            for call in state["open_calls"].values()
            if call["stage"] in ("asking", "sent")
        ]
    if status != "completed":
        lines.append(say("answering", language, question=one_line(state["messages"][state["run"]["question"]].text)))
    return list(dict.fromkeys(lines))


def _next_step(stop: Stop, calls: Sequence[CallRecord], language: Language) -> str:
    doubts = [call_text(call["tool"], call["args"]) for call in calls if call["outcome"] == "unknown"]
    check = say("check_unknown", language, call=", ".join(dict.fromkeys(doubts[:3]))) if doubts else ""
    return check + (stop.get("next_step") or say(f"{stop['reason']}.next", language))


def _summary(
    opening: list[str], calls: Sequence[CallRecord], unfinished: list[str], next_step: str, language: Language
) -> str:
    def listed(heading: str, items: Sequence[str]) -> list[str]:
        more = [say("more", language, count=len(items) - MAX_LISTED)] if len(items) > MAX_LISTED else []
        return [say(heading, language), *(f"- {item}" for item in [*items[-MAX_LISTED:], *more])]

    done = [f"{call_text(c['tool'], c['args'])} -> {gist(c['result'], 200)}" for c in calls if c["outcome"] == "ok"]
    return "\n".join(
        [
            *opening,
            "",
            *(listed("done", list(dict.fromkeys(done))) if done else [say("nothing_done", language)]),
            *listed("not_done", unfinished),
            say("next", language, step=next_step),
        ]
    )


def report_of(snapshot: StateSnapshot) -> Report:
    """A tool that calls `interrupt` pauses the run before any node can write a report."""
    report: Report | None = snapshot.values.get("report")
    return report or write_report(snapshot.values, "waiting", snapshot.config["configurable"]["thread_id"])  # type: ignore[arg-type]
