"""Write one table that was found into SQLite. Its rows wait in a temporary file until every column has its type."""

import marshal
import re
import sqlite3
import tempfile
from bisect import bisect
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise, zip_longest
from typing import Any, TypedDict

from surefoot.messages import say
from surefoot.stores.documents.readers.blocks import UnreadableError
from surefoot.stores.documents.readers.headers import Row, is_a_number
from surefoot.stores.documents.readers.tables import Heading
from surefoot.stores.tables.columns import Column
from surefoot.stores.tables.totals import Totals, is_a_total, lines
from surefoot.text.strings import one_line

BATCH = 2000
MAX_COLUMNS = 900  # SQLite takes 2,000, and each may need a second for its text
MAX_ROWS = 10_000_000
SHOWN_ROWS = 3
ROWS_OF_A_REPORT = 2000  # among so many, totals are also looked for by their numbers alone
_OF_WHICH = re.compile(r"(?i)\W*(?:其中|of which\b|thereof\b|davon\b|うち|в том числе)")


class ColumnInfo(TypedDict):
    name: str
    type: str
    examples: list[Any]
    notes: list[str]


class TableInfo(TypedDict):
    name: str
    file: str
    sheet: str | None
    caption: str
    lines: list[int]  # the first and the last
    rows: int
    columns: list[ColumnInfo]
    notes: list[str]


def quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def free_name(wanted: str, taken: Collection[str]) -> str:
    """SQL does not tell names apart by letter case."""
    lowered, name, number = {each.lower() for each in taken}, wanted, 1
    while name.lower() in lowered:
        number += 1
        name = f"{wanted}_{number}"
    return name


class TableLoader:
    """Takes a table's rows one by one, and then `write`s them."""

    def __init__(self, heading: Heading) -> None:
        self.caption = " ".join(row.text for row in heading.caption)
        self.notes: list[str] = []
        self.count = 0
        self._heading = heading
        self._columns = [Column(name) for name in heading.names]
        self._batch: list[Row] = []
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._batches = 0
        self._sections: list[tuple[int, str]] = []  # each with the line that it starts at
        self._odd: dict[str, list[int]] = {"long": [], "label": [], "merged": [], "part": []}  # doubtful lines
        self._last_line = heading.header[-1].last_line
        if _is_data(heading.header[0]):
            self._columns = []
            self.notes.append("Its first row holds numbers, so it was taken as data, and the columns have no names.")
            for row in heading.header:
                self.add(row)
        elif any(map(is_a_number, heading.header[0].cells)):
            self.notes.append("Its first row holds numbers, and was taken as the header. No sum counts it.")

    def start_section(self, label: Row) -> None:
        """The rows before the first label stand under the caption."""
        if not self._sections and self.count:
            self._sections.append((0, " ".join(row.text for row in self._heading.caption[-1:])))
        self._sections.append((label.line, label.text))

    def add(self, row: Row) -> None:
        self._batch.append(row)
        self.count += 1
        if len(self._batch) == BATCH:
            self._put_aside()

    def _put_aside(self) -> None:
        rows, self._batch = self._batch, []
        cells: list[list[Any]] = [list(column) for column in zip_longest(*(row.cells for row in rows), fillvalue="")]
        cells = [[cell or "" for cell in column] if None in column else column for column in cells]
        if len(cells) > MAX_COLUMNS or self.count > MAX_ROWS:
            raise UnreadableError(say("tables.too_large", columns=MAX_COLUMNS, rows=MAX_ROWS))
        named = len(self._heading.names)
        self._columns += [Column("") for _ in cells[len(self._columns) :]]
        for position, row in enumerate(rows):
            if len(row.cells) > named:
                self._odd["long"].append(row.line)
            elif len(row.cells) == 1 < named and not is_a_total(row.cells[0] or ""):
                self._odd["label"].append(row.line)
            for column in row.repeats:  # the first column mostly names a group, and no amount
                if column and column < len(cells) and is_a_number(cells[column][position]):
                    cells[column][position] = ""
                    self._odd["merged"].append(row.line)
        if parts := set(filter(_OF_WHICH.match, set(cells[0]))):
            self._odd["part"] += [row.line for row in rows if row.cells[0] in parts]
        for column in {column for row in rows for column in row.numbers if column < len(cells)}:
            self._columns[column].has_real_numbers = True
        for each, own in zip(self._columns, cells, strict=False):
            each.see(own)
        data = marshal.dumps(([row.line for row in rows], cells))
        self._file.write(len(data).to_bytes(8) + data)
        self._batches += 1
        self._last_line = rows[-1].last_line

    def write(self, database: sqlite3.Connection, name: str, file: str, sheet: str | None) -> TableInfo:
        """Each row's `rowid` is its line in the file."""
        with self._file:
            if self._batch:
                self._put_aside()
            has_commas = sum(each.cells_with(",") - each.cells_with(".") for each in self._columns) > 0
            for each in self._columns:
                each.decide("," if has_commas else ".")
            names, kinds = self._stored_columns()
            declared = [
                f"{quoted(one)} {'NUMERIC' if kind == 'number' else 'TEXT'}"
                for one, kind in zip(names, kinds, strict=True)
            ]
            database.execute(f"CREATE TABLE {quoted(name)} ({', '.join(declared)})")
            totals = self._insert(database, name, names)

        first_rows = database.execute(f"SELECT * FROM {quoted(name)} LIMIT 200").fetchall()
        columns: list[ColumnInfo] = []
        for position, (own, kind) in enumerate(zip(names, kinds, strict=True)):
            values = dict.fromkeys(row[position] for row in first_rows if row[position] is not None)
            examples = [one_line(value, 40) if isinstance(value, str) else value for value in list(values)[:SHOWN_ROWS]]
            column = self._columns[position] if position < len(self._columns) else Column(own)
            notes = [*column.notes, *[f"is kept as written in {quoted(own + ' (text)')}."] * column.keeps_the_text]
            type_name = {"number": "REAL" if column.has_fractions else "INTEGER", "date": "DATE", "text": "TEXT"}[kind]
            columns.append(ColumnInfo(name=own, type=type_name, examples=examples, notes=notes))
        return TableInfo(
            name=name,
            file=file,
            sheet=sheet,
            caption=self.caption,
            lines=[self._heading.header[0].line, self._last_line],
            rows=self.count - len(totals.left_out),
            columns=columns,
            notes=self.notes + self._notes_on_rows(),
        )

    def _stored_columns(self) -> tuple[list[str], list[str]]:
        """The table's own, then the texts that numbers do not fully say, then any sections."""
        wanted = [(each.name.replace("\0", "") or f"column_{n}", each.kind) for n, each in enumerate(self._columns, 1)]
        wanted += [
            (f"{name} (text)", "text")
            for (name, _), each in zip(wanted, self._columns, strict=True)
            if each.keeps_the_text
        ]
        names: list[str] = []
        for name, _ in [*wanted, *[("section", "text")] * bool(self._sections)]:
            names.append(free_name(name, [*names, "_rowid_"]))
        return names, [*(kind for _, kind in wanted), *["text"] * bool(self._sections)]

    def _insert(self, database: sqlite3.Connection, name: str, names: Sequence[str]) -> Totals:
        statement = (
            f"INSERT INTO {quoted(name)} (_rowid_, {', '.join(map(quoted, names))}) VALUES (?{', ?' * len(names)})"
        )
        numeric = [position for position, each in enumerate(self._columns) if each.kind == "number"]
        totals = Totals(len(numeric))
        last: tuple[int, list[Any], bool] | None = None
        for numbers, cells in self._put_back():
            values: list[Sequence[Any]] = [each.converted(own) for each, own in zip(self._columns, cells, strict=True)]
            values += [own for each, own in zip(self._columns, cells, strict=True) if each.keeps_the_text]
            if self._sections:
                values.append(self._sections_of(numbers))
            database.executemany(statement, zip(numbers, *values, strict=True))

            labelled = _labelled_rows(cells) if numeric else []
            for after, position in pairwise([-1, *labelled, len(numbers)]):
                totals.add([values[column][after + 1 : position] for column in numeric], position - after - 1)
                if position < len(numbers):
                    totals.add_labelled(numbers[position], [values[column][position] for column in numeric])
            words = [own[-1] for each, own in zip(self._columns, cells, strict=True) if each.kind != "number"]
            last = (numbers[-1], [values[column][-1] for column in numeric], bool(words) and not any(words))
        if self._is_two_tables():
            self.notes.append(
                "It may be two tables side by side, with a blank column between. No total row was left out."
            )
            return Totals(0)
        if last:
            wanted = ", ".join(["_rowid_", *(quoted(names[column]) for column in numeric)])
            rows = database.execute(f"SELECT {wanted} FROM {quoted(name)} LIMIT {ROWS_OF_A_REPORT}").fetchall()
            self.notes += totals.finish(rows, last[0], last[1], last_is_bare=last[2])
        database.executemany(f"DELETE FROM {quoted(name)} WHERE _rowid_ = ?", zip(totals.left_out))
        return totals

    def _is_two_tables(self) -> bool:
        """Then one's total shares a line with the other's data. Each has labels and then numbers."""
        kinds = "".join("_" if each.is_blank else "n" if each.kind == "number" else "t" for each in self._columns)
        return bool(re.search("n.*_t.*n", kinds))

    def _put_back(self) -> Iterator[tuple[list[int], list[list[str]]]]:
        self._file.seek(0)
        for _ in range(self._batches):
            numbers, cells = marshal.loads(self._file.read(int.from_bytes(self._file.read(8))))
            yield numbers, cells + [[""] * len(numbers)] * (len(self._columns) - len(cells))

    def _sections_of(self, numbers: Sequence[int]) -> list[str | None]:
        return [self._sections[bisect(self._sections, (line,)) - 1][1] or None for line in numbers]

    def _notes_on_rows(self) -> list[str]:
        texts = {
            "long": "Line {} has more cells than the header has names. Its values may stand in the wrong columns.",
            "label": "Line {} fills only its first cell. It may be a note, and is counted as a row.",
            "merged": "On line {}, a number from a merged cell above is not repeated, so that it counts once.",
            "part": "Line {} is part of a row above it, and the next lines may be. A sum counts that part twice.",
        }
        if len(self._columns) <= 2:  # there such a row mostly lacks its one value
            self._odd["label"] = [line for line in self._odd["label"] if line == self._last_line]
        notes = [texts[kind].format(lines(numbers)) for kind, numbers in self._odd.items() if numbers]
        if self._sections:
            notes.append('Labels between its rows are in the column "section". A sum without it adds all sections.')
        return notes


def _is_data(header: Row) -> bool:
    """A file may have no header. Numbers that count up, as months do, name columns."""
    numbers = [cell or "" for cell in header.cells if is_a_number(cell)]
    amounts = [
        cell for cell in numbers if not re.fullmatch(r"\d{4}[-/.]\d\d?(?:[-/.]\d\d?)?|\d+ ?[-–] ?\d+\W?|\d+\+", cell)
    ]
    counts_up = len(numbers) > 1 and all(cell.isdecimal() for cell in numbers)
    counts_up = counts_up and all(int(one) + 1 == int(other) for one, other in pairwise(numbers))
    return bool(amounts) and not counts_up and not header.is_bold


def _labelled_rows(cells: Sequence[Sequence[str]]) -> list[int]:
    """The positions of those with a label such as "Total" in one of their first cells."""
    positions: set[int] = set()
    for column in cells[:3]:
        labels = set(filter(is_a_total, set(column)))
        positions.update(position for position, text in enumerate(column if labels else ()) if text in labels)
    return sorted(positions)
