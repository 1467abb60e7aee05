"""The tables of a folder, in one SQLite file that is brought up to date before each use."""

import hashlib
import json
import os
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path, PurePosixPath

from filelock import FileLock

from surefoot.errors import InputError
from surefoot.messages import phrase_of, say
from surefoot.stores.database import explained
from surefoot.stores.documents.folder import Folder
from surefoot.stores.documents.readers.blocks import UnreadableError
from surefoot.stores.documents.readers.sheets import Sheet, delimited_rows, sheets_of
from surefoot.stores.documents.readers.tables import Heading, Note, find_tables
from surefoot.stores.documents.reading import READER_OF, suffix_of
from surefoot.stores.files import private_folder
from surefoot.stores.tables.loading import TableInfo, TableLoader, free_name, quoted
from surefoot.stores.tables.totals import lines
from surefoot.text.files import decode
from surefoot.text.secrets import redact
from surefoot.text.strings import one_line, well_formed

FORMAT = 1  # raise it whenever loading changes: a cache in another format is not used
MAX_FILE_BYTES = 500_000_000
MAX_TABLES = 2000
FILES = "surefoot_files"  # the cache's own table, which no query may read


@dataclass(frozen=True)
class Contents:
    tables: list[TableInfo]
    left_out: dict[str, str]  # by file, why it could not be read


class Tables:
    """A folder of CSV files and workbooks. Without a `home` for the cache, that lasts as long as this object."""

    def __init__(self, folder: str | Path, home: Path | None = None, beside: "Tables | None" = None) -> None:
        if not isinstance(folder, str | Path) or not str(folder).strip() or not Path(folder).expanduser().is_dir():
            raise InputError(say("tables.no_folder", folder=str(folder)))
        self.folders: list[Folder] = [*(beside.folders if beside else ()), Folder(folder)]
        self._temporary = None if home else tempfile.TemporaryDirectory(prefix="surefoot-", ignore_cleanup_errors=True)
        self._home = Path(self._temporary.name if self._temporary else home or "").absolute()
        name = hashlib.sha256(os.fsencode(self.folders[-1].root)).hexdigest()[:16]
        self.path = self._home / "tables" / f"{name}-{FORMAT}.db"

    def refreshed(self) -> Contents:
        """Load each file that is new or has changed, whole or not at all."""
        found = {
            name: (Path(path), f"{status.st_size} {status.st_mtime_ns} {status.st_ctime_ns} {status.st_ino}")
            for folder in self.folders
            for name, path, status in folder.files()
            if READER_OF.get(suffix_of(name), "").startswith("sheets.")
        }
        with explained(self.path):
            private_folder(self._home)
            self.path.parent.mkdir(exist_ok=True, mode=0o700)
            with FileLock(self.path.with_suffix(".lock")), closing(_opened(self.path)) as database:
                for file, stamp, tables, _ in _files_in(database):
                    if file not in found or found[file][1] != stamp:
                        _forget(database, file, tables)
                known = {file for file, *_ in _files_in(database)}
                for file in sorted(found.keys() - known, key=lambda name: (name.count("/"), not _is_text(name), name)):
                    _load(database, file, *found[file])
                files = _files_in(database)
        tables = [table for _, _, tables, _ in files for table in tables]
        return Contents(tables, {file: problem for file, _, _, problem in files if problem})


def _opened(path: Path) -> sqlite3.Connection:
    database = sqlite3.connect(path, timeout=60)
    database.execute("PRAGMA synchronous = NORMAL")
    database.execute("PRAGMA secure_delete = ON")
    database.execute(
        f"CREATE TABLE IF NOT EXISTS {FILES} (file TEXT PRIMARY KEY, stamp TEXT, tables TEXT, problem TEXT)"
    )
    return database


def _files_in(database: sqlite3.Connection) -> list[tuple[str, str, list[TableInfo], str]]:
    rows = database.execute(f"SELECT * FROM {FILES} ORDER BY file")
    return [(file, stamp, json.loads(tables), problem) for file, stamp, tables, problem in rows]


def _forget(database: sqlite3.Connection, file: str, tables: list[TableInfo]) -> None:
    with database:
        database.execute(f"DELETE FROM {FILES} WHERE file = ?", [file])
        for table in tables:
            database.execute(f"DROP TABLE {quoted(table['name'])}")


def _load(database: sqlite3.Connection, file: str, path: Path, stamp: str) -> None:
    """A file that cannot be read is noted, with the reason. It is tried again once it changes."""
    note = f"INSERT INTO {FILES} VALUES (?, ?, ?, ?)"
    try:
        with database:
            database.execute("BEGIN")
            tables = _named(database, file, list(_tables_in(database, file, path)))
            database.execute(note, [file, stamp, json.dumps(tables), "" if tables else str(say("documents.empty"))])
    except sqlite3.Error:
        raise
    except Exception as error:  # the parsers raise almost anything on a damaged file
        is_ours = isinstance(error, UnreadableError)
        why = phrase_of(error) if is_ours else say("documents.damaged", cause=one_line(str(error), 80))
        with database:
            database.execute(note, [file, "" if isinstance(error, OSError) else stamp, "[]", str(why)])


def _is_text(file: str) -> bool:
    return READER_OF[suffix_of(file)] == "sheets.read_delimited"


def _sheets(file: str, path: Path) -> Iterator[Sheet]:
    if path.stat().st_size > MAX_FILE_BYTES:
        raise UnreadableError(say("documents.too_large", most=MAX_FILE_BYTES // 1_000_000))
    if not _is_text(file):
        return sheets_of(path.read_bytes())
    try:
        text = redact(decode(path.read_bytes()))
    except ValueError as error:
        raise UnreadableError(phrase_of(error)) from None
    return iter([Sheet("", delimited_rows(text))])


def _tables_in(database: sqlite3.Connection, file: str, path: Path) -> Iterator[TableInfo]:
    """Under passing names, as a table's real one depends on how many its file has."""
    count = len(_names_in(database))
    for sheet in _sheets(file, path):
        own: list[TableInfo] = []
        notes: list[int] = []
        for loader in _loaders(sheet, notes):
            count += 1
            if count > MAX_TABLES:
                raise UnreadableError(say("tables.too_many", most=MAX_TABLES))
            own.append(loader.write(database, f"{FILES}_{count}", file, sheet.name or None))
        for table in own:
            table["notes"] += [f"Not all of the file could be read: {gap.notice}." for gap in sheet.gaps]
            inside = [line for line in notes if table["lines"][0] < line < table["lines"][1]]
            if inside:
                table["notes"].append(f"Line {lines(inside)} was taken for a note, and is not counted as a row.")
            if len(own) > 1:
                first, last = table["lines"]
                table["notes"].append(
                    f"It is only lines {first}-{last}: {len(own)} tables stand one under another there."
                )
        yield from own


def _loaders(sheet: Sheet, notes: list[int]) -> Iterator[TableLoader]:
    """One for each table, with all its rows. The lines that belong to none are added to `notes`."""
    loader = None
    for found in find_tables(sheet.rows):
        if isinstance(found, Note):
            notes.append(found.row.line)
        elif isinstance(found, Heading) and found.section and loader:
            loader.start_section(found.section)
        elif isinstance(found, Heading):
            yield from filter(None, [loader])
            loader = TableLoader(found)
        elif loader:
            loader.add(found)
    yield from filter(None, [loader])


def _named(database: sqlite3.Connection, file: str, tables: list[TableInfo]) -> list[TableInfo]:
    """After the file's stem, and after the sheet too if several hold tables. A name that is taken gets a number."""
    has_sheets = len({table["sheet"] for table in tables}) > 1
    taken = _names_in(database)
    for table in tables:
        wanted = well_formed(PurePosixPath(file).stem + (f"_{table['sheet']}" if has_sheets else ""))
        name = free_name(f"_{wanted}" if wanted.lower().startswith(("sqlite_", FILES)) else wanted, taken)
        database.execute(f"ALTER TABLE {quoted(table['name'])} RENAME TO {quoted(name)}")
        table["name"] = name
        taken.append(name)
    return tables


def _names_in(database: sqlite3.Connection) -> list[str]:
    return [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
