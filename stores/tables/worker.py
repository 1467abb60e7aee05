"""Run one query, in a process of its own: SQLite can limit only a whole process's memory.

This file is run as a program, and imports nothing of Surefoot. It reads its order as JSON, and prints JSON.
"""

import json
import re
import sqlite3
import sys
import time
from pathlib import Path
from typing import Any

_ALLOWED = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)
_FORBIDDEN_FUNCTIONS = ("load_extension", "fts3_tokenizer")
_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,15}(?:\.[0-9]+)?")
not_numbers: list[str] = []  # SQLite does not pass on what an aggregate raises


class Sum:
    """In place of SQLite's own, which takes the text "1,200" for 1 and "n/a" for 0, and lets rounding errors add up."""

    def __init__(self) -> None:
        self.total: float = 0
        self.lost: float = 0  # by rounding
        self.count = 0

    def step(self, value: Any, sign: int = 1) -> None:
        if value is None:
            return
        if not isinstance(value, int | float):
            if not _PLAIN_NUMBER.fullmatch(str(value)):
                not_numbers.append(str(value)[:40])
                raise ValueError
            value = float(value)
        value *= sign
        total = self.total + value
        self.lost += (self.total - total) + value if abs(self.total) >= abs(value) else (value - total) + self.total
        self.total, self.count = total, self.count + sign

    def inverse(self, value: Any) -> None:
        self.step(value, -1)

    def value(self) -> float | None:
        total = self.total + self.lost
        return None if not self.count else total if abs(total) < 2**63 else float(total)

    def finalize(self) -> float | None:
        return self.value()


class Total(Sum):
    def value(self) -> float:
        return float(super().value() or 0)


class Average(Sum):
    def value(self) -> float | None:
        return (self.total + self.lost) / self.count if self.count else None


def run(order: dict[str, Any]) -> dict[str, Any]:
    database = sqlite3.connect(f"{Path(order['path']).as_uri()}?mode=ro", uri=True, timeout=order["seconds"])
    database.execute(f"PRAGMA hard_heap_limit = {int(order['bytes'])}")
    database.execute("PRAGMA temp_store = MEMORY")  # or a sort would fill the disk instead
    database.setlimit(sqlite3.SQLITE_LIMIT_LENGTH, order["value_bytes"])
    for name, kind in (("sum", Sum), ("total", Total), ("avg", Average)):
        database.create_window_function(name, 1, kind)
    read: dict[str, list[str]] = {}

    def authorize(action: int, first: str | None, second: str | None, *where: str | None) -> int:
        if action not in _ALLOWED or (action == sqlite3.SQLITE_FUNCTION and second in _FORBIDDEN_FUNCTIONS):
            return sqlite3.SQLITE_DENY
        if action == sqlite3.SQLITE_READ:
            if (first or "").lower().startswith((order["hidden"], "pragma_")):
                return sqlite3.SQLITE_DENY
            read.setdefault((first or "").lower(), []).append(second or "")
        return sqlite3.SQLITE_OK

    names = dict(database.execute("SELECT rootpage, lower(name) FROM sqlite_master"))
    deadline = time.monotonic() + order["seconds"]
    database.set_progress_handler(lambda: time.monotonic() > deadline, 10_000)
    database.set_authorizer(authorize)
    cursor = database.execute(order["sql"])
    for _, operation, _, page, *_ in database.execute(f"EXPLAIN {order['sql']}") if cursor.description else ():
        if operation == "OpenRead" and page in names:  # the authorizer misses a table that is only joined by USING
            read.setdefault(names[page], [])
    rows: list[list[Any]] = []
    size, has_more = 0, False
    for row in cursor:
        size += len(str(row))
        has_more = len(rows) == order["rows"] or size > order["chars"]
        if has_more:
            break
        rows.append([value.hex() if isinstance(value, bytes) else value for value in row])
    return {"columns": [each[0] for each in cursor.description or ()], "rows": rows, "has_more": has_more, "read": read}


def main() -> None:
    try:
        answer = run(json.loads(sys.stdin.buffer.read()))
    except MemoryError:
        answer = {"error": "", "code": "SQLITE_NOMEM"}
    except (sqlite3.Error, ValueError) as error:
        answer = {"error": str(error), "code": getattr(error, "sqlite_errorname", ""), "not_numbers": not_numbers}
    json.dump(answer, sys.stdout)


if __name__ == "__main__":
    main()
