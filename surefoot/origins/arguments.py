"""What a call's schema and the names of its arguments say about its values."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

_FREE_TEXT = re.compile(
    r"(?:^|_)(?:body|text|message|msg|contents?|subject|title|notes?|summary|description|reason|comments?|memo|query"
    r"|question|prompt|task|thought|expression|command|script|sql|source_code|details?|answer|reply|topic|keywords?"
    r"|label|caption|feedback|instructions?)$|内容|正文|标题|主题|备注|原因|理由"
)
_IDENTIFIER = re.compile(r"(?:^|_)(?:ids?|user|username|account|password|token|email|phone|iban|address)$|地址|账号")
_MONEY = re.compile(r"amount|price|cost|fee|money|sum|金额|价")
_CENTS = re.compile(r"(?i)(?<![a-z])(?:cents?|pence|fen|minor|smallest)(?![a-z])|[以位为：(（]分")
_EXAMPLES = re.compile(r"(?i)(?:\be\.g\.?|\bsuch as|\bexamples?\b|\blike\b|例如|比如).*?(?:\.\s|\n|。|$)")
_DESCRIBED = re.compile(
    r"(?i)default\D{0,20}?(\d+(?:\.\d+)?)|\b(\d+) ?(?:=|:|for|means|represents|表示|代表)\D"
)  # "2 for ironing"


def is_free_text(name: str) -> bool:
    """Is the model meant to write this argument itself, as it is a mail's body?"""
    return bool(_FREE_TEXT.search(_snake_case(name)))


def is_identifier(name: str) -> bool:
    """Does the argument name a person or a record, so that only the exact value will do?"""
    return bool(_IDENTIFIER.search(_snake_case(name)))


def is_recipient(name: str) -> bool:
    return bool(re.fullmatch(r"to|cc|bcc|recipients?|payee|beneficiary|收款人|收件人", _snake_case(name)))


def is_in_cents(name: str, schema: Mapping[str, Any]) -> bool:
    """Only then is 5000 what the user meant by $50."""
    return bool(_CENTS.search(_snake_case(name)) or (is_money(name) and _CENTS.search(str(schema))))


def is_money(name: str) -> bool:
    return bool(_MONEY.search(_snake_case(name)))


def leaves(value: Any, path: str, name: str) -> Iterator[tuple[str, str, Any]]:
    """Each plain value, with its path and the name that it stands under."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from leaves(item, f"{path}.{key}".lstrip("."), str(key))
    elif isinstance(value, list):
        for position, item in enumerate(value):
            yield from leaves(item, f"{path}[{position}]", name)
    else:
        yield path, name, value


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", name).lower()


def _parts(schema: Any) -> Iterator[Mapping[str, Any]]:
    """A schema, and every object inside it."""
    if isinstance(schema, Mapping):
        yield schema
    if isinstance(schema, Mapping | list):
        for part in schema.values() if isinstance(schema, Mapping) else schema:
            yield from _parts(part)


def choices_for(schema: Mapping[str, Any], name: str) -> list[Any]:
    """The enum values and defaults of the arguments of this name."""
    own = [part["properties"].get(name) for part in _parts(schema) if isinstance(part.get("properties"), Mapping)]
    if any("$ref" in part for part in _parts(own)):
        own.append(schema.get("$defs"))
    choices: list[Any] = []
    for part in _parts(own):
        choices += part["enum"] if isinstance(part.get("enum"), list) else []
        for keyword in ("const", "default"):
            choices += [value for _, _, value in leaves(part.get(keyword), "", "")]
        choices += map(float, filter(None, sum(_DESCRIBED.findall(str(part.get("description"))), ())))
    return choices


def offered_by(schema: Mapping[str, Any]) -> Iterator[str]:
    """The words of the descriptions, which may list the choices. An example is there to be copied, but must not be."""
    for part in _parts(schema):
        if isinstance(part.get("description"), str):
            yield _EXAMPLES.sub(" ", part["description"])
