"""Check a value against a JSON Schema, and say what fits in words that a model can act on."""

import copy
import json
import re
from collections.abc import Iterator
from contextlib import suppress
from decimal import Decimal
from functools import cache, reduce
from operator import getitem
from typing import Any

from jsonschema import Draft7Validator, Draft202012Validator, FormatChecker, SchemaError, ValidationError
from jsonschema.exceptions import best_match
from jsonschema.validators import extend
from referencing import Registry
from referencing.exceptions import Unresolvable

from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.text.arguments import parse_arguments
from surefoot.text.strings import one_line

MAX_PROBLEMS = 5
MAX_ENCODINGS = 3  # strings of JSON inside each other
_JSON_STRING = re.compile(r'"(?:\\[nt]| )*(?:[\[{\d-]|true|false|null)')
_OPEN_ENDED = (
    "additionalProperties",
    "patternProperties",
    "unevaluatedProperties",
    "allOf",
    "anyOf",
    "oneOf",
    "$ref",
    "if",
)


def dialect(schema: dict[str, Any]) -> type[Draft7Validator | Draft202012Validator]:
    """Raises `SchemaError` unless the schema is valid in one of the two drafts that are in use."""
    try:
        Draft202012Validator.check_schema(schema, format_checker=FormatChecker(()))
    except SchemaError:
        Draft7Validator.check_schema(schema, format_checker=FormatChecker(()))
        return Draft7Validator
    return Draft202012Validator


class Checker:
    def __init__(self, schema: dict[str, Any], tool: str, *, closed: bool = True) -> None:
        """With `closed`, an argument that the schema does not name is a fault instead of being dropped unseen."""
        try:
            validator = dialect(schema)
        except SchemaError as error:
            where = ".".join(map(str, error.path)) or "the top"
            raise InputError(say("setup.bad_schema", name=tool, where=where, error=one_line(error.message))) from None
        schema = {name: part for name, part in schema.items() if name != "$schema"}  # it would undo the leniency
        if closed:
            schema = _closed(schema, top=True)
        # An empty registry never fetches a `$ref`.
        self._validator = _lenient(validator)(schema, registry=Registry())

    def problems(self, value: Any) -> str | None:
        try:
            errors = [error for error in self._validator.iter_errors(value) if not _is_default_null(error)]
        except Unresolvable as error:
            return f"the schema refers to {error.ref!r}, which is not part of it"
        said = dict.fromkeys(text for error in errors for text in _describe(error))
        return "; ".join(list(said)[:MAX_PROBLEMS]) or None

    def decoded(self, args: dict[str, Any]) -> dict[str, Any]:
        """Many models send a list or a number as a string of JSON. Decode those, if that makes the arguments fit."""
        if not _JSON_STRING.search(json.dumps(list(args.values()), default=str)):
            return args
        changed = copy.deepcopy(args)
        with suppress(Unresolvable):
            for _ in range(MAX_ENCODINGS + 1):
                errors = [error for error in self._validator.iter_errors(changed) if not _is_default_null(error)]
                if not errors:
                    return changed
                for *parents, last in {path for error in errors for path in _misplaced_strings(error)}:
                    parent = reduce(getitem, parents, changed)
                    parent[last] = _value_of(parent[last])
        return args


def _misplaced_strings(error: ValidationError) -> Iterator[tuple[Any, ...]]:
    """The paths of the strings that stand where the schema wants another type."""
    if not isinstance(error.instance, str):
        for inner in error.context:
            yield from _misplaced_strings(inner)
    elif error.absolute_path and _wants_no_string(error):
        yield tuple(error.absolute_path)


def _wants_no_string(error: ValidationError) -> bool:
    if error.context:
        return any(map(_wants_no_string, error.context))
    return error.validator in ("type", "enum", "const")


def _value_of(text: str) -> Any:
    """What a string of JSON stands for. It stays a string if it is no JSON, or if a digit would be lost."""

    def exact(digits: str) -> float:
        if Decimal(repr(float(digits))) != Decimal(digits):
            raise ValueError(digits)
        return float(digits)

    try:
        return parse_arguments({"value": json.loads(text, parse_float=exact, strict=False)})["value"]
    except (ValueError, ArithmeticError, RecursionError):
        return text


@cache
def _lenient(validator: Any) -> Any:
    """A pattern may be valid JavaScript that Python cannot read. That is left to the tool to check."""

    def keyword(name: str) -> Any:
        def check(*arguments: Any) -> Iterator[ValidationError]:
            with suppress(re.error):
                yield from validator.VALIDATORS[name](*arguments)

        return check

    names = ("pattern", "patternProperties", "additionalProperties")
    return extend(validator, {name: keyword(name) for name in names})  # type: ignore[no-untyped-call]


def _closed(schema: Any, *, top: bool = False) -> Any:
    if not isinstance(schema, dict):
        return schema
    closed = dict(schema)
    for keyword in ("properties", "$defs", "definitions"):
        if keyword in schema:
            closed[keyword] = {name: _closed(part) for name, part in schema[keyword].items()}
    if "items" in schema:
        closed["items"] = _closed(schema["items"])
    if "anyOf" in schema and "properties" not in schema:
        closed["anyOf"] = [_closed(part) for part in schema["anyOf"]]
    names_its_keys = bool(schema.get("properties")) or (top and "properties" in schema)
    if names_its_keys and not any(keyword in schema for keyword in _OPEN_ENDED):
        closed["properties"] = {name: {} for name in schema.get("required", ())} | closed["properties"]
        closed["additionalProperties"] = False
    return closed


def _is_default_null(error: ValidationError) -> bool:
    """`limit: int = None` is common, and passing its own default is no fault."""
    return error.instance is None and isinstance(error.schema, dict) and error.schema.get("default", ...) is None


def _describe(error: ValidationError) -> Iterator[str]:
    where = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in error.absolute_path).lstrip(".")
    inside = f"{where}." if where else ""
    schema: Any = error.schema
    instance: Any = error.instance
    got = one_line(json.dumps(instance, ensure_ascii=False, default=str), 60)
    if error.validator == "required":
        for name in schema["required"]:
            if name not in instance:
                yield f"'{inside}{name}' is missing ({_expected(schema.get('properties', {}).get(name))})"
    elif error.validator == "additionalProperties" and "patternProperties" not in schema:
        known = schema.get("properties", {})
        unknown = ", ".join(f"'{inside}{one_line(name, 40)}'" for name in instance if name not in known)
        yield f"{one_line(unknown, 200)} is unknown (known: {', '.join(known) or 'none'})"
    elif error.context and (inner := best_match(error.context)) and inner.validator != "type":
        yield from _describe(inner)
    elif error.validator in ("type", "enum", "const", "anyOf"):
        yield f"'{where or 'the value'}' must be {_expected(schema)}, not {got}"
    else:
        rule = f"{error.validator}: {one_line(str(error.validator_value))}"
        yield f"'{where or 'the value'}' is {got}, which breaks {rule}"


def _expected(schema: Any) -> str:
    match schema:
        case {"enum": values}:
            return f"one of {one_line(json.dumps(values, ensure_ascii=False), 600)}"
        case {"const": value}:
            return json.dumps(value, ensure_ascii=False)
        case {"type": kind}:
            return kind if isinstance(kind, str) else " or ".join(kind)
        case {"anyOf": options}:
            return " or ".join(map(_expected, options))
    return "see the schema"
