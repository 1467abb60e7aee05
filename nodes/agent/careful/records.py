"""Cut a tool's result into its records, such as the orders of a list."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from surefoot.origins.arguments import leaves
from surefoot.origins.texts import Text

MAX_DEPTH = 8  # at which a list is still found
_MARKS = (r"\n[ \t]*\n", r"\n", r"[;；|]|(?<=\}),", r"[,，、]| and ")  # between records, the coarsest first


def record_of(ids: Sequence[str], result: str) -> list[str]:
    """What a result says about these ids: their own records if it lists several, and else all of it."""
    for records in lists_in(result):
        own = [record for record in records if any(map(Text(record).holds, ids))]
        if own and len(records) > 1:
            return own
    return [_in_words(_parsed(result))]


def lists_in(result: str) -> Iterator[list[str]]:
    """Each list of records in a result, whether that is JSON or text."""
    value = _parsed(result)
    if isinstance(value, str):
        yield _alike_parts(value)
    else:
        yield from _lists_in_json(value)


def _parsed(result: str) -> Any:
    try:
        return json.loads(result)
    except (ValueError, RecursionError):
        return result


def _lists_in_json(value: Any, depth: int = 0) -> Iterator[list[str]]:
    if depth > MAX_DEPTH or not isinstance(value, list | dict):
        return
    if isinstance(value, list):
        yield [_in_words(item) for item in value]
    else:
        if _is_a_map(value):
            yield [f"{key}, {_in_words(item)}" for key, item in value.items()]
        value = list(value.values())
    for item in value:
        yield from _lists_in_json(item, depth + 1)


def _is_a_map(fields: dict[str, Any]) -> bool:
    """Are its keys ids or names, such as "W-7" or "Ann Lee", and not the fields of one record?"""
    return (
        not any(re.fullmatch(r"[a-z][a-zA-Z_]*", key) for key in fields) and len(set(map(_shape, fields.values()))) == 1
    )


def _shape(item: Any) -> frozenset[str]:
    return frozenset(item) if isinstance(item, dict) else _sorts_of_value(str(item))


def _in_words(record: Any) -> str:
    """A field that is false or empty is left out, so that `"cancelled": false` does not read as cancelled."""
    fields = [(name, value) for _, name, value in leaves(record, "", "") if value]
    return ", ".join(f"{name}: {value}" if name else str(value) for name, value in fields)


def _alike_parts(text: str) -> list[str]:
    """The records of a text are its parts that hold the same sorts of value."""
    for mark in _MARKS:
        parts = [part.strip() for part in re.split(mark, text)]
        sorts = [_sorts_of_value(part) for part in parts]
        for commonest, count in Counter(filter(None, sorts)).most_common(1):
            if count > 1:
                return [part for part, sort in zip(parts, sorts, strict=True) if commonest in (sort, sort & commonest)]
    is_a_list_of_names = not re.search(r"[\d@:：=]", text)
    return [part.strip() for part in re.split(r"[\n;；、]", text) if part.strip()] if is_a_list_of_names else []


def _sorts_of_value(text: str) -> frozenset[str]:
    """Such as {"@", "a-0"} for a part with an address and the id A-17. A number counts with the label before it."""
    text = re.sub(r"^\d+[.)] ", "", text.lower())
    found = re.findall(r"@|(?<![a-z])(?:[a-z]+(?:[-_#:=] ?)?)?\d[\d.-]*", re.sub(r"\S{0,64}@\S+", "@", text))
    return frozenset(re.sub(r"\d[\d.-]*", "0", each) for each in found)
