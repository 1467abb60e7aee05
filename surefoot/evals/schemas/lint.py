"""Find what is wrong with tool schemas, and say how to fix it."""

import json
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any, Literal

from jsonschema import SchemaError
from typing_extensions import TypedDict

from surefoot.evals.schemas import clues
from surefoot.evals.schemas.reading import Function
from surefoot.models.replies import legal_name
from surefoot.text.strings import one_line
from surefoot.tools.schemas import Checker, dialect

Level = Literal["error", "warning", "advice"]
Problem = tuple[str, Level, str]  # the rule, its level and the message
MANY_TOOLS, MAX_TOOLS = 20, 128
# OpenAI's limits in strict mode.
STRICT_PROPERTIES, STRICT_DEPTH, STRICT_ENUM_VALUES = 5000, 10, 1000
NOT_STRICT = ("allOf", "oneOf", "not", "if", "then", "else", "dependentRequired", "dependentSchemas")


class Finding(TypedDict):
    tool: str
    rule: str
    level: Level
    message: str


def lint(functions: Sequence[Function]) -> list[Finding]:
    found = [(str(f["name"] or f"tool {n}"), problem) for n, f in enumerate(functions, 1) for problem in _problems(f)]
    for name, count in Counter(str(f["name"]) for f in functions if f["name"]).items():
        if count > 1:
            found.append((name, ("unique_name", "error", f"{count} tools have this name. Rename all but one.")))
    if len(functions) > MANY_TOOLS:
        level: Level = "error" if len(functions) > MAX_TOOLS else "warning"
        message = (
            f"{len(functions)} tools: models choose worse past {MANY_TOOLS}, and providers "
            f"refuse more than {MAX_TOOLS}. Offer fewer at once."
        )
        found.append(("*", ("too_many_tools", level, message)))
    return [Finding(tool=tool, rule=rule, level=level, message=message) for tool, (rule, level, message) in found]


def parts(schema: Any, path: str = "", depth: int = 1) -> Iterator[tuple[str, dict[str, Any], int]]:
    """The schema and each one inside it, with its path and depth. Only a property's path ends in a name."""
    if not isinstance(schema, dict):
        return
    yield path, schema, depth
    for name, part in schema.get("properties", {}).items():
        yield from parts(part, f"{path}.{name}".lstrip("."), depth + 1)
    yield from parts(schema.get("items"), f"{path}[]", depth + 1)
    for keyword in ("anyOf", "oneOf", "allOf"):
        for number, part in enumerate(schema.get(keyword, ())):
            yield from parts(part, f"{path}[{keyword} {number}]", depth)
    for name, part in {**schema.get("definitions", {}), **schema.get("$defs", {})}.items():
        yield from parts(part, f"[{name}]", depth + 1)


def _problems(function: Function) -> Iterator[Problem]:
    name, description, schema = function["name"], function.get("description"), function["parameters"]
    if not isinstance(description, str) or not description.strip():
        yield "description", "warning", "It has no description. Say what it does, when to use it, and when not."
    elif not all(said := clues.says_when(description)):
        lacking = " or ".join(
            text for text, is_said in zip(("when to use it", "when not to"), said, strict=True) if not is_said
        )
        yield (
            "when_to_use",
            "advice",
            f'The description does not say {lacking}. Add "Use it when … Do not use it for …".',
        )
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        hint = (
            f"such as {legal_name(name)} (Surefoot's agent maps it for you)" if isinstance(name, str) else "as its name"
        )
        yield "legal_name", "error", f"Providers refuse this name. Use 1 to 64 letters, digits, _ or -, {hint}."
    if problem := _invalid(schema):
        yield "valid_schema", "error", problem
        return
    for path, part, _ in parts(schema):
        if "enum" in part and "$ref" not in part and "type" in part:
            typed = Checker({"type": part["type"]}, path)
            if all(typed.problems(value) for value in part["enum"]):
                yield "enum", "error", f"No value in the enum of '{path}' is of its type. Change one or the other."
        yield from _required(path, part)
        yield from _default(path, part, schema)
        for key, inner in part.get("properties", {}).items():
            yield from _parameter(f"{path}.{key}".lstrip("."), key, inner) if isinstance(inner, dict) else ()
    if function.get("strict"):
        yield from (("strict_mode", "error", message) for message in _strict(schema))


def _invalid(schema: Any) -> str | None:
    if not isinstance(schema, dict) or schema.get("type") != "object":
        return 'The parameters must be a schema with "type": "object". Put each argument under its "properties".'
    try:
        dialect(schema)
        for path, part, _ in parts(schema):
            if "$ref" in part and _referred(part["$ref"], schema) is None:
                return f"'{path}' refers to {part['$ref']!r}, which is not in the schema. Define it under $defs."
    except SchemaError as error:
        where = ".".join(map(str, error.path)) or "the top"
        hint = "Use string, number, integer, boolean, array, object or null." if where.endswith("type") else "Fix it."
        return f"This is not valid JSON Schema at {where}: {one_line(error.message)}. {hint}"
    except AttributeError:
        return "This is not valid JSON Schema: $defs must be an object. Fix it."
    return None


def _referred(reference: str, schema: Any) -> Any:
    for step in reference.split("/")[1:]:
        schema = schema.get(step) if isinstance(schema, dict) else None
    return schema if reference.startswith("#") else None


def _required(path: str, part: dict[str, Any]) -> Iterator[Problem]:
    properties, where = part.get("properties"), f"In '{path}', " if path else ""
    if properties is None and (path or part.keys() & {"allOf", "anyOf", "oneOf", "$ref"}):
        return
    if unknown := [name for name in part.get("required", ()) if name not in (properties or ())]:
        yield (
            "required",
            "error",
            f"{where}`required` names {', '.join(unknown)}, which is no property. Define or remove it.",
        )
    elif properties and "required" not in part and not path:
        yield (
            "required",
            "warning",
            "`required` is missing, so a call with no arguments is valid. List them, or write [].",
        )


def _parameter(path: str, name: str, part: dict[str, Any]) -> Iterator[Problem]:
    description = part.get("description", "").strip()
    if not description and not part.keys() & {"$ref", "const"}:
        yield "parameter_description", "warning", f"'{path}' has no description. Say what it means, with an example."
    options = [
        option for option in part.get("anyOf", [part]) if isinstance(option, dict) and option.get("type") != "null"
    ]
    text = options[0] if len(options) == 1 else {}
    if text.get("type") not in ("string", ["string", "null"]) or text.keys() & {"enum", "const", "pattern", "format"}:
        return
    if clues.is_quantity(name, description):
        yield (
            "number_type",
            "warning",
            f"'{path}' is a quantity, but typed as a string. Make it a number or an integer.",
        )
    elif words := clues.closed_choice(name, description):
        yield (
            "enum",
            "warning",
            f"'{path}' reads as a closed choice ({one_line(words, 60)}). List its values in an enum.",
        )


def _default(path: str, part: dict[str, Any], root: dict[str, Any]) -> Iterator[Problem]:
    if "default" in part and not str(part.get("$ref")).startswith("#/properties"):
        own = {name: root[name] for name in ("$defs", "definitions") if name in root} | part
        value = own.pop("default")
        if problem := Checker(own, path, closed=False).problems(value):
            shown, level = one_line(json.dumps(value, ensure_ascii=False), 40), "advice" if value is None else "warning"
            yield (
                "default",
                level,
                f"The default of '{path}', {shown}, does not fit: {problem}. Change one, or drop it.",
            )  # type: ignore[misc]


def _strict(schema: dict[str, Any]) -> Iterator[str]:
    every = list(parts(schema))
    for path, part, _ in every:
        where = f"'{path}'" if path else "the top"
        if (part.get("type") == "object" or "properties" in part) and part.get("additionalProperties") is not False:
            yield f'Strict mode needs "additionalProperties": false at {where}. Add it.'
        if optional := [name for name in part.get("properties", ()) if name not in part.get("required", ())]:
            yield (
                f"Strict mode needs {', '.join(optional)} in `required` at {where}. Add it, and allow null if optional."
            )
        if refused := [word for word in (*NOT_STRICT, *([] if path else ["anyOf"])) if word in part]:
            yield f"Strict mode refuses {', '.join(refused)} at {where}. Use anyOf inside a property, or drop strict."
    sizes = {
        "properties": (sum(len(part.get("properties", ())) for _, part, _ in every), STRICT_PROPERTIES),
        "levels": (
            max(depth for _, part, depth in every if depth == 1 or part.keys() & {"properties", "items"}),
            STRICT_DEPTH,
        ),
        "enum values": (sum(len(part.get("enum", ())) for _, part, _ in every), STRICT_ENUM_VALUES),
    }
    yield from (
        f"Strict mode allows {most} {what}, not {size}. Make it smaller."
        for what, (size, most) in sizes.items()
        if size > most
    )
