"""Add up the tokens, the cost and the time that the step records hold."""

from collections.abc import Sequence

from surefoot.models.prices import total_cost
from surefoot.types.report import CallRecord, Metrics, ModelCall, StepRecord, ToolMetrics


def measure(records: Sequence[StepRecord], calls: Sequence[CallRecord], turns: int) -> Metrics:
    model_calls = [call for record in records for call in _model_calls(record)]
    tools = _by_tool(records, calls)
    return {
        "turns": turns,
        "tool_calls": sum(tool["calls"] for tool in tools.values()),
        "input_tokens": sum(call["input_tokens"] for call in model_calls),
        "output_tokens": sum(call["output_tokens"] for call in model_calls),
        "cached_tokens": sum(call.get("cached_tokens", 0) for call in model_calls),
        "reasoning_tokens": sum(call.get("reasoning_tokens", 0) for call in model_calls),
        "cost": total_cost(model_calls),
        "seconds": max(record["clock"] for record in records),
        "estimated": any(call["estimated"] for call in model_calls),
        "model_calls": model_calls,
        "tools": tools,
    }


def _model_calls(record: StepRecord) -> list[ModelCall]:
    if "model_calls" in record:
        return record["model_calls"]
    if "usage" in record:
        return [ModelCall(**record["usage"], seconds=record["seconds"])]
    return []


def _by_tool(records: Sequence[StepRecord], calls: Sequence[CallRecord]) -> dict[str, ToolMetrics]:
    tools: dict[str, ToolMetrics] = {}
    for call in calls:
        if call["attempts"]:
            tool = tools.setdefault(call["tool"], {"calls": 0, "attempts": 0, "seconds": 0.0})
            tool["calls"] += 1
            tool["attempts"] += call["attempts"]
    for record in records:
        if record.get("tool") in tools:
            tool = tools[record["tool"]]
            tool["seconds"] = round(tool["seconds"] + record["seconds"], 4)
    return tools
