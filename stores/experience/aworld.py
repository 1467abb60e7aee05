"""AWorld's GAIA runs: a results list says what was right, and trajectory files hold a row for each step.

A row is `{exp_meta, exp_data}` or `{meta, state, action, reward}`. Either holds all the messages up to its step.
"""

import hashlib
import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from surefoot.messages import say
from surefoot.text.records import Record


def is_result(record: Record) -> bool:
    return "is_correct" in record.fields


def is_step(record: Record) -> bool:
    names = record.fields.keys()
    return "exp_data" in names or names >= {"state", "action"} or ("trajectory" in names and "id" not in names)


def join(records: Sequence[tuple[Path, Record]]) -> list[Record]:
    """Make one scored run of each trajectory and its result. Records in other forms pass as they are."""
    plain = [
        record
        for _, record in records
        if "environment_score" in record.fields or not (is_result(record) or is_step(record))
    ]
    others = [(file, record) for file, record in records if "environment_score" not in record.fields]
    results = {record.text("task_id", required=True): record for _, record in others if is_result(record)}
    trajectories: dict[tuple[Path, str], list[dict[str, Any]]] = {}
    for file, record in others:
        try:
            for row in (record.get("trajectory") or [record.fields]) if is_step(record) else ():
                messages = _messages(row)
                names = [record.text("task_id"), (row.get("exp_meta") or row.get("meta") or {}).get("task_id")]
                if not (task := _task([*names, file.stem, file.parent.name], messages, results)):
                    record.fail(say("experience.aworld_no_score"))
                trajectories[file, task] = max(trajectories.get((file, task), []), messages, key=len)
        except (AttributeError, TypeError):
            record.fail(say("experience.not_aworld"))
    traced = {task for _, task in trajectories}
    runs = [(task, messages) for (_, task), messages in trajectories.items()]
    return plain + [
        _run(results[task], messages) for task, messages in [*runs, *((t, []) for t in results.keys() - traced)]
    ]


def _messages(row: dict[str, Any]) -> list[dict[str, Any]]:
    messages = list((row.get("exp_data") or row.get("state") or {}).get("messages") or ())
    if calls := (row.get("action") or {}).get("tool_calls"):
        outputs = (row.get("reward") or {}).get("tool_outputs") or ()
        messages += [{"role": "assistant", "tool_calls": calls}, *({**output, "role": "tool"} for output in outputs)]
    return messages


def _task(names: list[Any], messages: list[dict[str, Any]], results: dict[str, Record]) -> str | None:
    """AWorld often gives a run an id of its own, so the file's name and the question are tried too."""
    if task := next((str(name) for name in names if str(name) in results), None):
        return task
    asked = next((str(message.get("content")) for message in messages if message.get("role") == "user"), "")
    fitting = [task for task, result in results.items() if result.text("question", required=True) in asked]
    return max(fitting, key=lambda task: len(results[task].text("question")), default=None)


def _run(result: Record, messages: list[dict[str, Any]]) -> Record:
    if result.get("is_correct") is None:
        result.fail(say("experience.no_is_correct"))
    digest = hashlib.sha256(json.dumps(messages, sort_keys=True).encode()).hexdigest()[:6]
    own = {"id": f"{result.text('task_id')}-{digest}", "environment_score": float(result.flag("is_correct"))}
    return Record(result.where, {**result.fields, **own, "messages": messages})
