"""Run a model's SQL, which may only read, within limits on time, memory and rows."""

import json
import re
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from surefoot.messages import say
from surefoot.stores.tables import worker
from surefoot.stores.tables.catalog import FILES, Contents, Tables
from surefoot.stores.tables.loading import TableInfo, quoted

SECONDS = 10
MAX_MEMORY_BYTES = 512_000_000
MAX_VALUE_BYTES = 10_000_000
MAX_ANSWER_CHARS = 200_000_000
MAX_NAMED_CHARS = 1500
_TOKENS = re.compile(r"""'(?:[^']|'')*'|--[^\n]*|/\*.*?\*/|`[^`]*`|\[[^\]]*\]|"((?:[^"]|"")*)\"""", re.DOTALL)


@dataclass(frozen=True)
class Answer:
    columns: list[str]
    rows: list[list[Any]]
    has_more: bool
    tables: list[TableInfo]  # those that were read
    notes: list[str]  # on those, and on the columns that were read


def query(tables: Tables, sql: str, max_rows: int, max_chars: int = MAX_ANSWER_CHARS) -> Answer:
    """Raises `ValueError` with what the model needs to write a better query."""
    contents = tables.refreshed()
    order = {"path": str(tables.path), "sql": _with_strict_names(sql), "hidden": FILES, "seconds": SECONDS}
    order |= {"bytes": MAX_MEMORY_BYTES, "value_bytes": MAX_VALUE_BYTES, "rows": max_rows, "chars": max_chars}
    command = [sys.executable, "-I", "-S", worker.__file__]
    try:
        done = subprocess.run(command, input=json.dumps(order), capture_output=True, text=True, timeout=3 * SECONDS)
    except subprocess.TimeoutExpired:  # inside one long function, SQLite does not look at the clock
        raise ValueError(say("tables.too_slow", seconds=SECONDS)) from None
    given: Any = json.loads(done.stdout) if done.returncode == 0 else {"error": "", "code": "SQLITE_NOMEM"}
    if "error" in given:
        raise ValueError(_explained(given, sql, contents))
    if not given["columns"]:
        raise ValueError(say("tables.only_select"))

    used = [table for table in contents.tables if table["name"].lower() in given["read"]]
    notes = [note for table in used for note in notes_on(table, given["read"][table["name"].lower()])]
    if re.search(r"/(?!\s*\d+\.)", _TOKENS.sub("x", sql)) and not re.search(r"(?i)\d\.\d|\breal\b|\bfloat\b", sql):
        notes.append("SQLite drops the remainder when it divides two whole numbers. To keep it, write 1.0 * a / b.")
    rows = [[float(f"{value:.15g}") if isinstance(value, float) else value for value in row] for row in given["rows"]]
    return Answer(given["columns"], rows, given["has_more"], used, notes)


def notes_on(table: TableInfo, columns: Sequence[str] | None = None) -> list[str]:
    """All that whoever uses the table must know, of these columns or of all."""
    notes = [f"{quoted(table['name'])}: {note}" for note in table["notes"]]
    for column in table["columns"]:
        if columns is None or column["name"] in columns:
            notes += [f"{quoted(column['name'])} {note}" for note in column["notes"]]
    return notes


def _with_strict_names(sql: str) -> str:
    """SQLite takes a misspelt "name" for a text, and goes on in silence. With `name` it does not."""

    def strict(token: re.Match[str]) -> str:
        return token[0] if token[1] is None else "`" + token[1].replace('""', '"').replace("`", "``") + "`"

    return _TOKENS.sub(strict, sql)


def _explained(failure: dict[str, Any], sql: str, contents: Contents) -> str:
    if failure.get("not_numbers"):
        return say("tables.not_a_number", value=failure["not_numbers"][0])
    match failure["code"]:
        case "SQLITE_INTERRUPT":
            return say("tables.too_slow", seconds=SECONDS)
        case "SQLITE_NOMEM" | "SQLITE_TOOBIG":
            return say("tables.too_much_memory", megabytes=MAX_MEMORY_BYTES // 1_000_000)
        case "SQLITE_AUTH" | "SQLITE_READONLY":
            return say("tables.only_select")
    named = [table for table in contents.tables if table["name"].lower() in sql.lower()]
    shown = contents.tables if "no such table" in failure["error"] or not named else named
    listed = "; ".join(
        f"{quoted(each['name'])} ({', '.join(quoted(c['name']) for c in each['columns'])})" for each in shown
    )
    listed = listed if len(listed) <= MAX_NAMED_CHARS else listed[:MAX_NAMED_CHARS] + "… (see list_tables)"
    left_out = "".join(f" {file} could not be read: {why}." for file, why in list(contents.left_out.items())[:3])
    return say("tables.bad_query", error=failure["error"][:200], tables=listed or "none", left_out=left_out)
