"""The runs' entries as three tables, so that one SQL query serves every database.

In SQLite they are real, and triggers keep them true to the store, whoever writes to it. PostgreSQL reads its JSON fast
enough, so there they are only names in each query.
"""

import sqlite3

# column: its type, and where an entry has it
_COLUMNS = {
    "id": ("text", "id"),
    "saved_at": ("text", "saved_at"),
    "thread_id": ("text", "thread_id"),
    "question": ("text", "question"),
    "status": ("text", "status"),
    "stop_reason": ("text", "stop_reason"),
    "input_tokens": ("bigint", "input_tokens"),
    "output_tokens": ("bigint", "output_tokens"),
    "cost": ("float", "cost"),
    "score": ("float", "score"),
    "task_family": ("text", "task_family"),
    "user_id": ("text", "summary.user"),
    "seconds": ("float", "summary.seconds"),
    "flagged": ("bigint", "summary.flagged"),
    "failed": ("bigint", "summary.failed"),
}
COLUMNS = list(_COLUMNS)
_IS_AN_ENTRY = "{row}.prefix LIKE 'surefoot.%.runs'"
_JSON = "CAST({row}.value AS TEXT)"
_OF_THE_ROW = "SELECT run FROM run_list WHERE prefix = {row}.prefix AND key = {row}.key"
_VALUES = ", ".join(f"json_extract({_JSON}, '$.{path}')" for _, path in _COLUMNS.values())
_OF_A_CALL = ", ".join(f"json_extract(call.value, '$[{position}]')" for position in range(5))

_TABLES = [
    f"""CREATE TABLE run_list (
        run INTEGER PRIMARY KEY, prefix text, key text,
        {", ".join(f"{name} {kind}" for name, (kind, _) in _COLUMNS.items())},
        UNIQUE (prefix, key))""",
    "CREATE INDEX run_list_by_time ON run_list (saved_at)",
    "CREATE TABLE run_words (run INTEGER PRIMARY KEY, words)",
    """CREATE TABLE run_calls (
        run integer, tool text, outcome text, calls integer, ran integer, seconds float,
        PRIMARY KEY (tool, outcome, run)) WITHOUT ROWID""",
    "CREATE INDEX run_calls_by_run ON run_calls (run)",
]
_ADD = [
    f"INSERT INTO run_list SELECT NULL, new.prefix, new.key, {_VALUES}",
    f"INSERT INTO run_words SELECT ({_OF_THE_ROW}), json_extract({_JSON}, '$.summary.words')",
    f"""INSERT OR IGNORE INTO run_calls SELECT ({_OF_THE_ROW}), {_OF_A_CALL}
        FROM json_each({_JSON}, '$.summary.calls') AS call""",
]
_REMOVE = [f"DELETE FROM {table} WHERE run IN ({_OF_THE_ROW})" for table in ("run_words", "run_calls", "run_list")]


def keep_tables(connection: sqlite3.Connection) -> None:
    """Make the tables and their triggers, unless they are there, and fill them."""
    exists = "SELECT 1 FROM sqlite_master WHERE name = 'run_list'"
    if connection.execute(exists).fetchone():
        return
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        if connection.execute(exists).fetchone():  # another process was first
            return
        for statement in _TABLES:
            connection.execute(statement)
        for event, row in (("INSERT", "new"), ("UPDATE", "new"), ("DELETE", "old")):
            steps = "; ".join(_REMOVE if event == "DELETE" else _REMOVE + _ADD)  # a REPLACE fires no DELETE
            trigger = f"CREATE TRIGGER run_list_{event} AFTER {event} ON store WHEN {_IS_AN_ENTRY} BEGIN {steps}; END"
            connection.execute(trigger.format(row=row))
        connection.execute(f"UPDATE store SET key = key WHERE {_IS_AN_ENTRY.format(row='store')}")


def _in_postgres(kind: str, path: str) -> str:
    return f"(value #>> '{{{path.replace('.', ',')}}}')::{kind}"


_NAMED_VALUES = ", ".join(f"{_in_postgres(*where)} AS {name}" for name, where in _COLUMNS.items())
_ENTRIES = "store WHERE prefix LIKE 'surefoot.%%.runs'"
IN_POSTGRES = f"""
    WITH run_list AS NOT MATERIALIZED (
        SELECT ctid AS run, prefix, key, {_NAMED_VALUES}
        FROM {_ENTRIES}
    ), run_words AS NOT MATERIALIZED (
        SELECT ctid AS run, value #>> '{{summary,words}}' AS words FROM {_ENTRIES}
    ), run_calls AS NOT MATERIALIZED (
        SELECT store.ctid AS run, call ->> 0 AS tool, call ->> 1 AS outcome,
            (call -> 2)::int AS calls, (call -> 3)::int AS ran, (call -> 4)::float AS seconds
        FROM store, jsonb_array_elements(store.value #> '{{summary,calls}}') AS call
        WHERE prefix LIKE 'surefoot.%%.runs'
    )
"""
