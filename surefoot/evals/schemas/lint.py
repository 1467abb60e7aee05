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
from surefoot.messages import say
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
            found.append((name, ("unique_name", "error", say("lint.same_name", count=count))))
    if len(functions) > MANY_TOOLS:
        level: Level = "error" if len(functions) > MAX_TOOLS else "warning"
        message = say("lint.too_many_tools", count=len(functions), many=MANY_TOOLS, most=MAX_TOOLS)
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
        yield "description", "warning", say("lint.no_description")
    elif not all(said := clues.says_when(description)):
        lacking = say("lint.when_not") if said[0] else say("lint.when") if said[1] else say("lint.when_and_when_not")
        yield "when_to_use", "advice", say("lint.does_not_say", lacking=lacking)
    if not isinstance(name, str) or not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        hint = say("lint.such_as", name=legal_name(name)) if isinstance(name, str) else say("lint.as_its_name")
        yield "legal_name", "error", say("lint.bad_name", hint=hint)
    if problem := _invalid(schema):
        yield "valid_schema", "error", problem
        return
    for path, part, _ in parts(schema):
        if "enum" in part and "$ref" not in part and "type" in part:
            typed = Checker({"type": part["type"]}, path)
            if all(typed.problems(value) for value in part["enum"]):
                yield "enum", "error", say("lint.enum_type", path=path)
        yield from _required(path, part)
        yield from _default(path, part, schema)
        for key, inner in part.get("properties", {}).items():
            yield from _parameter(f"{path}.{key}".lstrip("."), key, inner) if isinstance(inner, dict) else ()
    if function.get("strict"):
        yield from (("strict_mode", "error", message) for message in _strict(schema))


def _invalid(schema: Any) -> str | None:
    if not isinstance(schema, dict) or schema.get("type") != "object":
        return say("lint.not_an_object")
    try:
        dialect(schema)
        for path, part, _ in parts(schema):
            if "$ref" in part and _referred(part["$ref"], schema) is None:
                return say("lint.bad_reference", path=path, target=part["$ref"])
    except SchemaError as error:
        where = ".".join(map(str, error.path)) or say("lint.the_top")
        hint = say("lint.use_a_type") if where.endswith("type") else say("lint.fix_it")
        return say("lint.invalid", where=where, error=one_line(error.message), hint=hint)
    except AttributeError:
        return say("lint.bad_defs")
    return None


def _referred(reference: str, schema: Any) -> Any:
    for step in reference.split("/")[1:]:
        schema = schema.get(step) if isinstance(schema, dict) else None
    return schema if reference.startswith("#") else None


def _required(path: str, part: dict[str, Any]) -> Iterator[Problem]:
    properties, where = part.get("properties"), say("lint.inside", path=path) if path else ""
    if properties is None and (path or part.keys() & {"allOf", "anyOf", "oneOf", "$ref"}):
        return
    if unknown := [name for name in part.get("required", ()) if name not in (properties or ())]:
        yield ("required", "error", say("lint.unknown_required", where=where, names=", ".join(unknown)))
    elif properties and "required" not in part and not path:
        yield ("required", "warning", say("lint.no_required"))


def _parameter(path: str, name: str, part: dict[str, Any]) -> Iterator[Problem]:
    description = part.get("description", "").strip()
    if not description and not part.keys() & {"$ref", "const"}:
        yield "parameter_description", "warning", say("lint.undescribed", path=path)
    options = [
        option for option in part.get("anyOf", [part]) if isinstance(option, dict) and option.get("type") != "null"
    ]
    text = options[0] if len(options) == 1 else {}
    if text.get("type") not in ("string", ["string", "null"]) or text.keys() & {"enum", "const", "pattern", "format"}:
        return
    if clues.is_quantity(name, description):
        yield ("number_type", "warning", say("lint.quantity", path=path))
    elif words := clues.closed_choice(name, description):
        yield ("enum", "warning", say("lint.closed_choice", path=path, words=one_line(words, 60)))


def _default(path: str, part: dict[str, Any], root: dict[str, Any]) -> Iterator[Problem]:
    if "default" in part and not str(part.get("$ref")).startswith("#/properties"):
        own = {name: root[name] for name in ("$defs", "definitions") if name in root} | part
        value = own.pop("default")
        if problem := Checker(own, path, closed=False).problems(value):
            written = one_line(json.dumps(value, ensure_ascii=False), 40)
            level: Level = "advice" if value is None else "warning"
            yield ("default", level, say("lint.bad_default", path=path, value=written, problem=problem))


def _strict(schema: dict[str, Any]) -> Iterator[str]:
    every = list(parts(schema))
    for path, part, _ in every:
        where = f"'{path}'" if path else say("lint.the_top")
        if (part.get("type") == "object" or "properties" in part) and part.get("additionalProperties") is not False:
            yield say("lint.strict_open", where=where)
        if optional := [name for name in part.get("properties", ()) if name not in part.get("required", ())]:
            yield (say("lint.strict_optional", names=", ".join(optional), where=where))
        if refused := [word for word in (*NOT_STRICT, *([] if path else ["anyOf"])) if word in part]:
            yield say("lint.strict_keywords", keywords=", ".join(refused), where=where)
    sizes = {
        say("lint.properties"): (sum(len(part.get("properties", ())) for _, part, _ in every), STRICT_PROPERTIES),
        say("lint.levels"): (
            max(depth for _, part, depth in every if depth == 1 or part.keys() & {"properties", "items"}),
            STRICT_DEPTH,
        ),
        say("lint.enum_values"): (sum(len(part.get("enum", ())) for _, part, _ in every), STRICT_ENUM_VALUES),
    }
    yield from (
        say("lint.strict_size", most=most, what=what, size=size) for what, (size, most) in sizes.items() if size > most
    )
