"""Read a saved run step by step: what the model was sent and replied, and what each attempt of a call gave."""

from collections.abc import Iterable, Sequence
from itertools import takewhile
from typing import Any

from langchain_core.messages import AIMessage, BaseMessage, SystemMessage, ToolMessage

from surefoot.graphs.agent import EDGES
from surefoot.models.history import alternating, in_order
from surefoot.models.replies import legal_name
from surefoot.nodes.agent.calls.history import ADDED_CALLS, earlier_passages
from surefoot.nodes.agent.prompt.compose import Background, compose
from surefoot.nodes.agent.prompt.focus import with_focus
from surefoot.nodes.agent.prompt.leaving import without_what_has_left
from surefoot.nodes.agent.state import Correction
from surefoot.stores.runs import SavedRun
from surefoot.types.report import CallRecord, StepRecord


def request_at(run: SavedRun, position: int) -> list[BaseMessage]:
    """What `plan` sent in this step, before any middleware changed it."""
    record, before = run.step_records[position], run.step_records[:position]
    recall: Any = before[0]
    fact_ids = record.get("facts", recall.get("facts", ()))
    leaving = next((earlier["leaving"] for earlier in reversed(before) if "leaving" in earlier), None)
    passages = earlier_passages(run.history)
    background = Background(
        question=run.messages[0].id,
        instruction="",  # it was saved as part of the system prompt
        facts={name: run.facts[name] for name in fact_ids if name in run.facts},
        summary=run.summary,
        recalled=recall,
        earlier_passages={key: passages[key] for key in run.setup.get("with_passages", ()) if key in passages},
        correction=_correction(before),
        history_tokens=run.setup["limits"]["max_history_tokens"],
        room=_room(before),
        can_be_read=run.setup["limits"].get("keep_results", False),
    )
    messages = without_what_has_left([*run.history, *run.messages[: record["seen"]]], leaving)
    messages, background = with_focus(messages, background, record.get("focus", {}))
    request = in_order(compose(SystemMessage(run.setup["system_prompt"]), messages, background))
    return alternating(request) if run.setup.get("alternates") else request


def tools_at(run: SavedRun, position: int) -> list[dict[str, Any]]:
    """The tools that `plan` offered in this step, before any middleware changed them."""
    offered = run.step_records[position].get("focus", {}).get("tools", run.setup["allowed"])
    return [tool | {"name": legal_name(tool["name"])} for tool in run.setup["tools"] if tool["name"] in offered]


def _room(records: Sequence[StepRecord]) -> int | None:
    """A cut lasts until there is a reply. In a run from before results could leave, it lasted to the end."""
    is_old = not any("leaving" in record for record in records)
    for record in reversed(records):
        if "room" in record:
            return int(record["room"])
        if "leaving" in record or ("reply" in record and not is_old):
            break
    return None


def _correction(records: Sequence[StepRecord]) -> Correction | None:
    for record in reversed(records):
        if "note" in record:
            return {"rejected": record["rejected"], "note": record["note"]}
        if "reply" in record:
            break
    return None


def reply_at(run: SavedRun, position: int) -> AIMessage | None:
    """What `plan` got in this step. A reply that was taken back is in the record of the step that did that."""
    record = run.step_records[position]
    if "reply" not in record:
        return None
    judging = takewhile(lambda later: later["node"] not in ("plan", "act"), run.step_records[position + 1 :])
    rejections = (later for later in judging if "rejected" in later and "kind" in later)
    verdict = next((later for later in rejections if later["node"] in ("guard", "review", "remind", "undo")), None)
    if verdict:
        flaws = {"flaws": {"ending": verdict["kind"], "text": verdict["rejected"]}} if verdict["kind"] else {}
        return AIMessage(verdict["rejected"], response_metadata=flaws)
    reply = next((m for m in run.messages if isinstance(m, AIMessage) and m.id == record["reply"]), None)
    return reply and _as_the_model_gave_it(reply)


def _as_the_model_gave_it(reply: AIMessage) -> AIMessage:
    """Without the lookups that a rule has added."""
    metadata = dict(reply.response_metadata)
    added = metadata.pop(ADDED_CALLS, ())
    own = [call for call in reply.tool_calls if call["id"] not in added]
    return reply.model_copy(update={"tool_calls": own, "response_metadata": metadata})


def reply_before(run: SavedRun, position: int) -> AIMessage | None:
    """The latest reply that the run had in this step."""
    for earlier in reversed(range(position + 1)):
        if "reply" in run.step_records[earlier]:
            return reply_at(run, earlier)
    return None


def arguments_of(run: SavedRun) -> dict[str | None, dict[str, Any]]:
    return {call["id"]: call["args"] for message in run.messages for call in getattr(message, "tool_calls", ())}


def settled_as(run: SavedRun, position: int, args: dict[str, Any]) -> CallRecord | None:
    """The call of this `act`, if its outcome was unknown and has been settled."""
    record = run.step_records[position]
    settled = [call for call in run.report["calls"] if "settled" in call and record["kind"] == "unknown"]
    return next((call for call in settled if (call["tool"], call["args"]) == (record["tool"], args)), None)


def result_at(run: SavedRun, position: int) -> tuple[str, Sequence[Any]]:
    """The text and the passages that this `act` gave."""
    record = run.step_records[position]
    if "result" in record:
        return record["result"], ()
    found = next((m for m in run.messages if isinstance(m, ToolMessage) and m.tool_call_id == record["call"]), None)
    if found is None:
        return "", ()
    about = found.response_metadata.get("call", {})
    return found.text[: about.get("length")], about.get("passages", ())


def own_steps(records: Sequence[StepRecord], also: Iterable[str] = ()) -> list[StepRecord]:
    """The path as if no hook or other node had been inserted: each edge leads to the next of the agent's own nodes."""
    names = {node.__name__ for node in EDGES}.union(also)
    steps: list[StepRecord] = []
    for record in records:
        if record["node"] in names:
            steps.append({**record})
        elif steps:
            steps[-1]["edge"] = record["edge"]
    return steps
