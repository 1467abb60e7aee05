"""Store a run's body as JSON in which no long text stands twice."""

import json
from collections import Counter
from collections.abc import Callable
from typing import Any

LONG = 40  # characters from which a text that recurs in a run is stored once


def _map_texts(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _map_texts(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_map_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value


def packed(body: dict[str, Any]) -> str:
    """A long text that recurs, as a result does in its message and in the report, becomes "§" and its number."""
    counts: Counter[str] = Counter()
    _map_texts(body, lambda text: counts.update([text]) or text)
    shared = [text for text, count in counts.items() if text.startswith("§") or (count > 1 and len(text) >= LONG)]
    marks = {text: f"§{number}" for number, text in enumerate(shared)}
    return json.dumps([shared, _map_texts(body, lambda text: marks.get(text, text))], ensure_ascii=False)


def unpacked(text: str) -> dict[str, Any]:
    shared, body = json.loads(text)
    return dict(_map_texts(body, lambda text: shared[int(text[1:])] if text.startswith("§") else text))
