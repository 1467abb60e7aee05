"""Write a tool's JSON Schema in a form that providers accept. Calls are still checked against the schema as it was."""

import json
from typing import Any

_COMBINATIONS = ("allOf", "anyOf", "oneOf")
_ONE_SCHEMA = ("items", "additionalProperties", "not", "if", "then", "else", "contains")
_SCHEMA_LISTS = (*_COMBINATIONS, "prefixItems")
_SCHEMA_MAPS = ("properties", "patternProperties", "$defs", "definitions")


def as_offered(schema: dict[str, Any]) -> dict[str, Any]:
    """The parameters of a tool, for a request."""
    offered: dict[str, Any] = _with_items({"properties": {}, **_one_object(schema)})
    return offered


def is_recursive(schema: dict[str, Any]) -> bool:
    """Does one of its definitions lead back to itself? LangChain would write that one out as empty."""
    definitions = {name: json.dumps(part, default=str) for name, part in schema.get("$defs", {}).items()}
    while definitions:
        leaves = [name for name, text in definitions.items() if not any(f'/{each}"' in text for each in definitions)]
        if not leaves:
            return True
        definitions = {name: text for name, text in definitions.items() if name not in leaves}
    return False


def _one_object(schema: dict[str, Any]) -> dict[str, Any]:
    """OpenAI and Anthropic take no reference and no choice at the top. The choice is put into words instead."""
    schema = _resolved(schema, schema)
    plain = {name: part for name, part in schema.items() if name not in _COMBINATIONS}
    for keyword in _COMBINATIONS:
        options = [_resolved(option, schema) for option in schema.get(keyword, ()) if isinstance(option, dict)]
        for option in options:
            properties = plain.get("properties", {})
            for name, part in option.get("properties", {}).items():
                if name in properties and properties[name] != part:
                    part = {"allOf" if keyword == "allOf" else "anyOf": [properties[name], part]}
                properties = {**properties, name: part}
            plain["properties"] = properties
        needed = [option.get("required", []) for option in options]
        if options and keyword == "allOf":
            plain["required"] = list(
                dict.fromkeys(name for names in [plain.get("required", []), *needed] for name in names)
            )
        elif any(needed):
            choice = "; or ".join(", ".join(names) or "nothing more" for names in needed)
            plain["description"] = f"{plain.get('description', '')} Give: {choice}.".strip()
    return plain


def _resolved(schema: dict[str, Any], root: dict[str, Any]) -> dict[str, Any]:
    """The schema, with the definition that it refers to written into it."""
    match str(schema.get("$ref")).split("/"):
        case ["#", place, name] if isinstance(root.get(place, {}).get(name), dict):
            return {**root[place][name], **{key: part for key, part in schema.items() if key != "$ref"}}
    return schema


def _with_items(schema: Any) -> Any:
    """OpenAI refuses a whole request in which one array has no `items`, or a list there."""
    if not isinstance(schema, dict):
        return schema
    schema = dict(schema)
    if isinstance(schema.get("items"), list):
        schema["prefixItems"] = schema.pop("items")
    kinds = schema.get("type")
    if kinds == "array" or (isinstance(kinds, list) and "array" in kinds):
        schema.setdefault("items", {})
    for keyword, part in schema.items():
        if keyword in _ONE_SCHEMA:
            schema[keyword] = _with_items(part)
        elif keyword in _SCHEMA_LISTS and isinstance(part, list):
            schema[keyword] = [_with_items(each) for each in part]
        elif keyword in _SCHEMA_MAPS and isinstance(part, dict):
            schema[keyword] = {name: _with_items(each) for name, each in part.items()}
    return schema
