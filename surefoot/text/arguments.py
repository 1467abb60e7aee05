"""Read a call's arguments strictly. LangChain completes `{"amount": 10` when it streams; this never does."""

import json
import math
from typing import Any

from surefoot.messages import say
from surefoot.text.strings import well_formed

MAX_DEPTH = 50


def parse_arguments(raw: object) -> dict[str, Any]:
    """Accepts an object, its JSON, or that encoded twice. Raises `ValueError` with what is wrong."""
    value = raw
    try:
        for _ in range(2):
            if isinstance(value, str):
                value = json.loads(value, strict=False) if value.strip() else None
    except (ValueError, RecursionError) as error:
        raise ValueError(say("tools.not_json", error=error)) from None
    if value is None or value == []:
        return {}
    if not isinstance(value, dict):
        raise ValueError(say("tools.not_an_object"))
    arguments: dict[str, Any] = _storable(value, 0)
    return arguments


def _storable(value: Any, depth: int) -> Any:
    if depth > MAX_DEPTH:
        raise ValueError(say("tools.too_deep", most=MAX_DEPTH))
    match value:
        case str():
            return well_formed(value)
        case float() if not math.isfinite(value):
            raise ValueError(say("tools.not_finite"))
        case int() if not -(2**63) <= value < 2**64:
            raise ValueError(say("tools.huge_number"))
        case dict():
            return {well_formed(str(key)): _storable(item, depth + 1) for key, item in value.items()}
        case list() | tuple():
            return [_storable(item, depth + 1) for item in value]
    return value
