"""Read a saved run step by step: what the model was sent and replied, and what each attempt of a call gave."""

from collections.abc import Sequence
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, ToolMessage

from surefoot.core.report import StepRecord
from surefoot.nodes.agent.prompt import compose
from surefoot.stores.runs import SavedRun


def request_at(run: SavedRun, position: int) -> list[BaseMessage]:
    """What `plan` sent in this step."""
    records, record = run.step_records[:position], run.step_records[position]
    facts = {name: run.facts[name] for name in record.get("facts", records[0].get("facts", ())) if name in run.facts}
    return compose(
        run.setup["system_prompt"],
        facts,
        run.summary,
        run.history,
        run.messages[: record["seen"]],
        records,
        room=next((earlier["room"] for earlier in reversed(records) if "room" in earlier), None),
        history_tokens=run.setup["limits"]["max_history_tokens"],
    )


def reply_at(run: SavedRun, position: int) -> AIMessage | None:
    """What `plan` got in this step. A reply that the guard took back is in the guard's record."""
    record, verdict = run.step_records[position], next(iter(run.step_records[position + 1 :]), None)
    if record["node"] != "plan" or "usage" not in record:
        return None
    if verdict and "rejected" in verdict:
        flaws = {"flaws": {"ending": verdict["kind"], "text": verdict["rejected"]}} if verdict["kind"] else {}
        return AIMessage(verdict["rejected"], response_metadata=flaws)
    reply = run.messages[record["seen"]]
    return reply if isinstance(reply, AIMessage) else None


def arguments_of(run: SavedRun) -> dict[str | None, dict[str, Any]]:
    return {call["id"]: call["args"] for message in run.messages for call in getattr(message, "tool_calls", ())}


def result_at(run: SavedRun, position: int) -> tuple[str, Sequence[Any]]:
    """The text and the passages that this `act` gave. Of an attempt that was retried, only the gist is kept."""
    record = run.step_records[position]
    found = next((m for m in run.messages if isinstance(m, ToolMessage) and m.tool_call_id == record["call"]), None)
    if found is None or any(_same_call(record, later) for later in run.step_records[position + 1 :]):
        return record["why"].partition(f" -> {record['kind']}: ")[2], ()
    about = found.response_metadata["call"]
    earlier = [each["result"] for each in about.get("earlier", ()) if each["tool"] == record["tool"]]
    return (earlier[0], ()) if earlier else (found.text[: about["length"]], about.get("passages", ()))


def _same_call(one: StepRecord, other: StepRecord) -> bool:
    return (one["call"], one["tool"]) == (other.get("call"), other.get("tool"))
