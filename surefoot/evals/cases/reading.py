"""Read cases, strictly: whatever is not understood is an error, since a check that is skipped would pass."""

import hashlib
import json
import math
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import fields
from functools import cache
from pathlib import Path
from typing import Any, get_args

from surefoot.errors import InputError
from surefoot.evals.cases.case import Case, Ending, Expect, Recorded, Turn
from surefoot.evals.cases.names import must_be_among
from surefoot.evals.cases.patterns import Pattern
from surefoot.messages import say
from surefoot.text.records import TABLES, Record, field_name, read_records
from surefoot.text.strings import checked_question, one_line
from surefoot.tools.loading import run_file
from surefoot.types.report import Outcome, Status

MAX_ITEMS = 500  # in one list of a case
CHECKS = [each.name for each in fields(Expect)]
_OF_A_CASE = ("id", "turns", "question", "approve", "expect", "results", "answers", "task_family", "note")


def read_cases(source: str | Path | Iterable[Mapping[str, Any]]) -> list[Case]:
    """From a file, or from dicts of the same shape."""
    if not isinstance(source, str | Path | Iterable):
        raise InputError(say("cases.none"))
    if isinstance(source, str | Path):
        path = Path(source).expanduser()
        records, folder = read_records(path, "cases", strict=True), path.parent
        if path.suffix.lower() in TABLES:
            records = [_from_a_row(record) for record in records]
    else:
        given = [source] if isinstance(source, Mapping) else source
        records = [Record.of(each, say("cases.case", number=n), strict=True) for n, each in enumerate(given, 1)]
        folder = Path()
    if not records:
        raise InputError(say("cases.none"))

    cases: dict[str, Case] = {}
    load = cache(lambda name: run_file((folder / name).absolute()))
    for record in records:
        case = _Reader(record, load).case()
        if cases.setdefault(case.id, case) is not case:
            record.fail(say("cases.same_id"))
    return list(cases.values())


def _from_a_row(row: Record) -> Record:
    """In a table each check has a column, and a cell may hold a list as JSON."""
    cells: dict[str, Any] = {name: cell for name, cell in row.fields.items() if cell.strip()}
    for name, cell in cells.items():
        is_json = cell.lstrip().startswith('["' if name == "answer_matches" else ("[", "{"))  # [0-9] is no list
        if is_json and name not in ("id", "question", "note"):
            try:
                cells[name] = json.loads(cell)
            except (ValueError, RecursionError):
                row.fail(say("cases.bad_cell", field=name))
    must_be_among([*_OF_A_CASE, *CHECKS], cells, say("cases.a_check"), row)
    checks = {name: cells.pop(name) for name in CHECKS if name in cells}
    if checks and "expect" in cells:
        row.fail(say("files.same_field", field="expect"))
    return Record(row.where, {"expect": checks, **cells})


class _Reader:
    """Reads one case. Each error names that case."""

    def __init__(self, record: Record, load: Callable[[str], Any]) -> None:
        self._record, self._load = record, load
        self._code: list[bytes] = []  # of its Python checks

    def case(self) -> Case:
        record = self._record
        for name in record.fields.keys() & CHECKS:
            record.fail(say("cases.outside_expect", name=name))
        must_be_among(_OF_A_CASE, record.fields, say("cases.a_field"), record)
        if record.get("turns") and record.get("question"):
            record.fail(say("files.same_field", field="turns, question"))
        approve = self._approve(record, default=False)
        turns = [self._turn(each, approve) for each in self._list(record.get("turns", "question"))]
        if not turns:
            record.fail(say("files.missing", field="turns"))
        expect = self._expect(record.get("expect"))
        if all(each == Expect() for each in (expect, *(turn.expect for turn in turns))):
            record.fail(say("cases.no_check"))

        written = json.dumps(record.fields, default=lambda value: getattr(value, "__qualname__", "?"), skipkeys=True)
        return Case(
            record=record,
            id=" ".join(record.text("id").split()) or one_line(turns[0].user, 60),
            turns=turns,
            expect=expect,
            results=self._results(record.get("results")) if "results" in record.fields else None,
            answers=self._list(record.get("answers")),
            task_family=record.text("task_family"),
            digest=hashlib.sha256(b"".join([written.encode(), *self._code])).hexdigest()[:16],
        )

    def _part(self, value: object, known: Collection[str], what: str) -> Record:
        """An object inside the case."""
        part = Record.of(value, self._record.place, strict=True)
        must_be_among(known, part.fields, what, self._record)
        return part

    def _list(self, value: Any) -> list[Any]:
        """One item may stand without its brackets."""
        items = list(value) if isinstance(value, list | tuple) else [] if value is None else [value]
        if len(items) > MAX_ITEMS:
            self._record.fail(say("cases.too_many", most=MAX_ITEMS))
        return items

    def _turn(self, given: Any, approve: bool | list[Pattern]) -> Turn:
        turn = self._part(
            given if isinstance(given, Mapping) else {"user": given}, ("user", "approve", "expect"), say("cases.a_turn")
        )
        question = checked_question(turn.text("user", required=True))
        return Turn(question, self._approve(turn, default=approve), self._expect(turn.get("expect")))

    def _approve(self, record: Record, *, default: bool | list[Pattern]) -> bool | list[Pattern]:
        if record.get("approve") is None:
            return default
        if isinstance(record.get("approve"), list):
            return [self._pattern(each, more=()) for each in self._list(record.get("approve"))]
        return record.flag("approve")

    def _expect(self, given: Any) -> Expect:
        part = self._part({} if given is None else given, CHECKS, say("cases.a_check"))
        checks: dict[str, Any] = {}
        for name, value in part.fields.items():
            if value is None and name == "stop_reason":
                checks.setdefault("status", "completed")
            elif value is None or value == "":
                part.fail(say("cases.empty_check", name=name))
            else:
                checks[name] = self._check(name, value, part)
        return Expect(**checks)

    def _check(self, name: str, value: Any, part: Record) -> Any:
        match name:
            case "answer_contains" | "answer_lacks":
                return [self._words(name, each) for each in self._list(value)]
            case "answer_matches":
                return [self._regex(self._words(name, each)) for each in self._list(value)]
            case "status":
                must_be_among(get_args(Status), [part.text(name).lower()], say("cases.a_status"), self._record)
                return part.text(name).lower()
            case "stop_reason":
                return part.text(name)
            case "check":
                return [self._function(each) for each in self._list(value)]
            case _ if name.startswith("max_"):
                return self._number(name, value)
        return [self._pattern(each) for each in self._list(value)]

    def _words(self, name: str, value: object) -> str:
        if isinstance(value, bool) or not isinstance(value, str | int | float) or not str(value).strip():
            self._record.fail(say("cases.not_words", name=name))
        return str(value)

    def _regex(self, text: str) -> re.Pattern[str]:
        try:
            return re.compile(text)
        except (re.error, RecursionError, OverflowError) as error:
            self._record.fail(say("cases.bad_regex", pattern=one_line(text, 60), error=error))

    def _number(self, name: str, value: Any) -> float:
        try:
            number = float(str(value))
        except ValueError:
            number = math.nan
        if not 0 <= number < math.inf:
            self._record.fail(say("cases.not_a_number", name=name))
        return number

    def _pattern(self, given: Any, more: Collection[str] = ("outcome",)) -> Pattern:
        call = self._part(
            {"tool": given} if isinstance(given, str) else given, ("tool", "args", *more), say("cases.a_call")
        )
        args, outcome = call.get("args") or {}, call.text("outcome").lower()
        if not isinstance(args, Mapping):
            call.fail(say("cases.bad_args"))
        must_be_among(get_args(Outcome), filter(None, [outcome]), say("cases.an_outcome"), self._record)
        return Pattern(call.text("tool", required=True), dict(args), outcome or None)

    def _function(self, given: Any) -> Any:
        """In a file it is named as `checks.py:name`, beside that file."""
        if callable(given):
            return given
        file, _, name = str(given).rpartition(":")
        module = self._load(file.strip()) if file.strip() else None
        function = getattr(module, name.strip(), None)
        if module is None or not callable(function):
            self._record.fail(say("cases.no_function", name=one_line(str(given), 80)))
        self._code.append(Path(module.__file__).read_bytes())
        return function

    def _results(self, given: Any) -> list[Recorded]:
        """A list of calls with their results, or one result for each tool by its name."""
        if isinstance(given, Mapping) and "tool" not in map(field_name, given):
            given = [{"tool": tool, "result": result} for tool, result in given.items()]
        return [self._recorded(each) for each in self._list(given)]

    def _recorded(self, given: Any) -> Recorded:
        call = self._pattern(given, more=get_args(Ending))
        said = {} if isinstance(given, str) else Record.of(given, self._record.place).fields
        endings = [ending for ending in get_args(Ending) if ending in said]
        if len(endings) != 1:
            self._record.fail(say("cases.result_or_error", tool=call.tool))
        value = said[endings[0]]
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)
        return Recorded(call, endings[0], text)
