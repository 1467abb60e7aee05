"""Read the records of a file that a user brings: JSON, JSON Lines, YAML or a table."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import count, zip_longest
from pathlib import Path
from typing import Any, NoReturn

import pyjson5

from surefoot.errors import InputError
from surefoot.messages import Phrase, phrase_of, say
from surefoot.text.delimited import numbered_rows
from surefoot.text.files import read_text
from surefoot.text.strings import one_line, well_formed

MAX_BYTES = 500_000_000
MAX_DEPTH = 200
TABLES = (".csv", ".tsv")
_STRICT = json.JSONDecoder(strict=False)
_BETWEEN = re.compile(
    r"(?s)(?:[\s\ufeff]+|(?://|#)[^\n]*|/\*.*?\*/)*+"
)  # files that were joined keep their byte order marks
_TOKEN = re.compile(r"""(?s)"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+'|//[^\n]*|/\*.*?\*/|[{}:]|[\w$]+""")


@dataclass(frozen=True)
class Record:
    """Its fields are found whatever their letter case, and its errors say where it stands."""

    where: str
    fields: dict[str, Any]

    @classmethod
    def of(cls, value: object, where: str, *, strict: bool = False) -> "Record":
        """If `strict`, two spellings of one field are an error."""
        if not isinstance(value, Mapping):
            raise InputError(say("files.not_an_object", where=where, value=one_line(repr(value), 40)))
        record = cls(where, {field_name(name): item for name, item in value.items()})
        if strict and len(record.fields) < len(value):
            record.fail(say("files.same_field", field=_repeated(map(field_name, value))))
        return record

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

    @property
    def place(self) -> str:
        """Where it stands, and its id if it has one."""
        name = self.get("id", "task_id")
        return self.where if name is None else say("files.named_record", where=self.where, name=one_line(str(name), 60))

    def fail(self, problem: str) -> NoReturn:
        raise InputError(say("files.bad_record", where=self.place, problem=problem))


def field_name(name: object) -> str:
    return re.sub(r"[\s-]+", "_", str(name).strip().lower())


def _repeated(names: Iterable[str]) -> str:
    """The first name that stands twice, if any does."""
    return next((name for name, times in Counter(names).items() if times > 1), "")


def read_values(path: Path, *, strict: bool = False) -> list[Any]:
    """One value for a JSON file, and one a line for JSON Lines or a table. The suffix need not say which JSON it is.

    If `strict`, what would be dropped in silence is an error: a key that stands twice, or a cell under no heading.
    """
    if path.suffix.lower() == ".parquet":
        raise InputError(say("files.parquet", path=path, name=path.name, new_name=path.stem + ".jsonl"))
    text = read_text(path, MAX_BYTES)
    try:
        if path.suffix.lower() in (".yaml", ".yml"):
            from surefoot.text.plain_yaml import yaml_values

            values = yaml_values(text)
        else:
            values = list(_rows(text, strict) if path.suffix.lower() in TABLES else _values(text, strict))
    except json.JSONDecodeError as error:
        raise InputError(say("files.not_json", path=path, line=error.lineno, cause=error.msg)) from None
    except (RecursionError, ValueError) as error:
        if isinstance(phrase_of(error), Phrase):  # it names its own fix
            raise InputError(say("files.unreadable", path=path, cause=error)) from None
        raise InputError(say("files.cannot_parse", path=path, cause=error)) from None
    if not values:
        raise InputError(say("files.empty", path=path))
    return values


def read_records(path: Path, *keys: str, strict: bool = False) -> list[Record]:
    """The records may be wrapped in a list, or in an object that holds that list under one of `keys`."""
    items: list[Any] = []
    for value in read_values(path, strict=strict):
        wrapped = Record.of(value, "").get(*keys) if isinstance(value, dict) else value
        if strict and isinstance(value, dict) and isinstance(wrapped, list) and len(value) > 1:
            raise InputError(say("files.beside_the_list", path=path, key=keys[0]))
        items += wrapped if isinstance(wrapped, list) else [value]
    if not items:
        raise InputError(say("files.no_records", path=path))
    places = (say("files.record", path=path, number=number) for number in count(1))
    return [Record.of(item, where, strict=strict) for item, where in zip(items, places, strict=False)]


def _values(text: str, strict: bool) -> Iterator[Any]:
    """One value after another, with any comments between them."""
    position, is_edited = 0, False
    while (position := _BETWEEN.match(text, position).end()) < len(text):  # type: ignore[union-attr]
        start = position
        try:
            value, position = (_edited_value if is_edited else _STRICT.raw_decode)(text, position)
        except json.JSONDecodeError:
            if is_edited:
                raise
            is_edited = True
        else:
            if strict:
                _refuse_repeated_keys(text, start, position)
            yield value


def _refuse_repeated_keys(text: str, start: int, end: int) -> None:
    """In JSON that has been parsed. Its parsers keep only the last value of such a key."""
    objects: list[set[str]] = []
    key = ""
    for token in _TOKEN.finditer(text, start, end):
        if token[0] == "{":
            objects.append(set())
        elif token[0] == "}":
            objects.pop()
        elif token[0] == ":" and key in objects[-1]:
            raise ValueError(say("files.same_key", key=one_line(key, 60), line=text.count("\n", 0, token.start()) + 1))
        elif token[0] == ":":
            objects[-1].add(key)
        elif not token[0].startswith("/"):
            key = token[0].strip("\"'")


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


def _rows(text: str, strict: bool) -> Iterator[dict[str, str]]:
    """The header is the first row that names a question. A title may stand above it."""
    header = re.search(r'(?im)^(?:.*[,;\t])?[ "]*(?:question|query|turns)[ "]*(?:[,;\t].*)?$', text[:20_000])
    text = text[header.start() :] if header else text.lstrip("\n")
    separator = max(",;\t", key=text.partition("\n")[0].count)
    rows = (row for _, _, row in numbered_rows(text, separator) if any(map(str.strip, row)))
    names = next(rows, [])
    if strict and (twice := _repeated(filter(None, map(field_name, names)))):
        raise ValueError(say("files.same_field", field=twice))
    for row in rows:
        if strict and any(cell.strip() and not name.strip() for name, cell in zip_longest(names, row, fillvalue="")):
            raise ValueError(say("files.stray_cell", row=one_line(separator.join(row), 60)))
        yield dict(zip(names, row, strict=False))
