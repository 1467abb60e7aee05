"""Read the records of a file that a user brings: JSON, JSON Lines or a table."""

import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn

import pyjson5

from surefoot.errors import InputError
from surefoot.messages import phrase_of, say
from surefoot.text.delimited import numbered_rows
from surefoot.text.files import read_text
from surefoot.text.strings import one_line, well_formed

MAX_BYTES = 500_000_000
MAX_DEPTH = 200
_TABLES = (".csv", ".tsv")
_STRICT = json.JSONDecoder(strict=False)
_BETWEEN = re.compile(
    r"(?s)(?:[\s\ufeff]+|(?://|#)[^\n]*|/\*.*?\*/)*+"
)  # files that were joined keep their byte order marks


@dataclass(frozen=True)
class Record:
    """Its fields are found whatever their letter case, and its errors say where it stands."""

    where: str
    fields: dict[str, Any]

    @classmethod
    def of(cls, value: object, where: str) -> "Record":
        if not isinstance(value, Mapping):
            raise InputError(say("files.not_an_object", where=where, value=one_line(repr(value), 40)))
        return cls(where, {re.sub(r"[\s-]+", "_", str(name).strip().lower()): item for name, item in value.items()})

    def get(self, *names: str) -> Any:
        return next((value for name in names if (value := self.fields.get(name)) not in (None, "")), None)

    def text(self, *names: str, required: bool = False) -> str:
        value = self.get(*names)
        if isinstance(value, dict | list):
            self.fail(say("files.not_a_text", field=names[0]))
        text = "" if value is None else well_formed(str(value)).strip()
        if required and not text:
            self.fail(say("files.missing", field=names[0]))
        return text

    def texts(self, *names: str, split: str | None = None) -> list[str]:
        value = self.get(*names) or []
        items = value if isinstance(value, list) else re.split(split, str(value)) if split else [value]
        if not all(isinstance(item, str | int | float) for item in items):
            self.fail(say("files.not_texts", field=names[0]))
        return [text for item in items if (text := well_formed(str(item)).strip())]

    def flag(self, *names: str) -> bool:
        said = self.text(*names).lower()
        if said not in ("", "false", "no", "0", "否", "true", "yes", "1", "是"):
            self.fail(say("files.not_a_flag", field=names[0]))
        return said in ("true", "yes", "1", "是")

    def fail(self, problem: str) -> NoReturn:
        name = self.get("id", "task_id")
        where = (
            self.where if name is None else say("files.named_record", where=self.where, name=one_line(str(name), 60))
        )
        raise InputError(say("files.bad_record", where=where, problem=problem))


def read_values(path: Path) -> list[Any]:
    """One value for a JSON file, and one a line for JSON Lines or a table. The suffix need not say which JSON it is."""
    if path.suffix.lower() == ".parquet":
        raise InputError(say("files.parquet", path=path, name=path.name, new_name=path.stem + ".jsonl"))
    text = read_text(path, MAX_BYTES)
    try:
        values = list(_rows(text) if path.suffix.lower() in _TABLES else _values(text))
    except json.JSONDecodeError as error:
        raise InputError(say("files.not_json", path=path, line=error.lineno, cause=error.msg)) from None
    except (RecursionError, ValueError) as error:
        raise InputError(say("files.cannot_parse", path=path, cause=phrase_of(error))) from None
    if not values:
        raise InputError(say("files.empty", path=path))
    return values


def read_records(path: Path, *keys: str) -> list[Record]:
    """The records may be wrapped in a list, or in an object that holds that list under one of `keys`."""
    items: list[Any] = []
    for value in read_values(path):
        wrapped = Record.of(value, "").get(*keys) if isinstance(value, dict) else value
        items += wrapped if isinstance(wrapped, list) else [value]
    if not items:
        raise InputError(say("files.no_records", path=path))
    return [Record.of(item, say("files.record", path=path, number=number)) for number, item in enumerate(items, 1)]


def _values(text: str) -> Iterator[Any]:
    """One value after another, with any comments between them."""
    position, is_edited = 0, False
    while (position := _BETWEEN.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        try:
            value, position = (_edited_value if is_edited else _STRICT.raw_decode)(text, position)
        except json.JSONDecodeError:
            if is_edited:
                raise
            is_edited = True
        else:
            yield value


def _edited_value(text: str, start: int) -> tuple[Any, int]:
    """JSON as people edit it by hand, with comments and trailing commas, and where it ends."""
    position = start

    def next_character() -> str:
        nonlocal position
        position += 1
        return text[position - 1 : position]

    try:
        return pyjson5.decode_callback(next_character, maxdepth=MAX_DEPTH, some=True), position
    except pyjson5.Json5Exception as failure:
        cause = re.sub(r" near \d+", "", str(failure.message))
    try:
        return _STRICT.raw_decode(text, start)
    except json.JSONDecodeError as error:
        # The strict parser stops at the first comment, so the fault is where either of them got furthest.
        raise json.JSONDecodeError(cause, text, position - 1) if position > error.pos + 1 else error from None


def _rows(text: str) -> Iterator[dict[str, str]]:
    """The header is the first row that names a question. A title may stand above it."""
    header = re.search(r'(?im)^(?:.*[,;\t])?[ "]*(?:question|query)[ "]*(?:[,;\t].*)?$', text[:20_000])
    text = text[header.start() :] if header else text.lstrip("\n")
    separator = max(",;\t", key=text.partition("\n")[0].count)
    rows = (row for _, _, row in numbered_rows(text, separator) if any(map(str.strip, row)))
    names = next(rows, [])
    yield from (dict(zip(names, row, strict=False)) for row in rows)
