"""Refuse a name or a value that no call can have. A check that holds one could never fail, or never pass."""

from collections.abc import Collection, Iterable, Mapping
from difflib import get_close_matches
from typing import Any

from surefoot.config.toolbox import Toolbox
from surefoot.evals.cases.case import Case
from surefoot.evals.cases.patterns import as_number, is_same
from surefoot.messages import say
from surefoot.text.records import Record
from surefoot.text.strings import one_line


def check_names(case: Case, toolbox: Toolbox) -> None:
    """Of each call that the case describes: its tool, its arguments and their values."""
    patterns = [*case.expect.patterns(), *(each.call for each in case.results or ())]
    for turn in case.turns:
        patterns += turn.expect.patterns()
        patterns += [] if isinstance(turn.approve, bool) else turn.approve
    for pattern in patterns:
        must_be_among(toolbox.reachable, [pattern.tool], say("cases.a_tool"), case.record)
        parameters = toolbox.reachable[pattern.tool].schema["function"]["parameters"]
        _check_parts(pattern.args, parameters, pattern.tool, case.record)


def must_be_among(known: Collection[str], names: Iterable[str], what: str, record: Record) -> None:
    for name in names:
        if name not in known:
            near = get_close_matches(str(name), known, n=1)
            fix = (
                say("cases.did_you_mean", name=near[0]) if near else say("cases.one_of", names=", ".join(known) or "-")
            )
            record.fail(say("cases.unknown", name=one_line(str(name), 60), what=what, fix=fix))


def _check_parts(value: Any, schema: Mapping[str, Any], where: str, record: Record) -> None:
    """The keys of an object, and each value in it or in a list."""
    parts: list[tuple[str, Any, Any]] = []
    if isinstance(value, dict) and "properties" in schema:
        if not schema.get("additionalProperties"):
            must_be_among(schema["properties"], value, say("cases.an_argument", tool=where), record)
        parts = [(f"{where}.{name}", item, schema["properties"].get(name)) for name, item in value.items()]
    elif isinstance(value, list):
        parts = [(where, item, schema.get("items")) for item in value]

    for place, item, own in parts:
        if item is not None and isinstance(own, dict):
            fitting = [each for each in own.get("anyOf", [own]) if _may_be(item, each)]
            if not fitting:
                wanted = own.get("enum") or own.get("type") or own.get("anyOf")
                record.fail(
                    say("cases.impossible", where=place, value=one_line(repr(item), 60), wanted=one_line(str(wanted)))
                )
            if len(fitting) == 1:
                _check_parts(item, fitting[0], place, record)


def _may_be(value: Any, schema: Any) -> bool:
    if not isinstance(schema, dict):
        return True
    if "enum" in schema:
        return any(is_same(value, each) for each in schema["enum"])
    is_number = as_number(value) is not None
    fits = {
        "object": isinstance(value, dict),
        "array": isinstance(value, list),
        "boolean": isinstance(value, bool),
        "integer": is_number,
        "number": is_number,
        "string": isinstance(value, str) or is_number,
        "null": False,
    }
    return fits.get(str(schema.get("type")), True)
