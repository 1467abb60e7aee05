"""The schemas and questions of a comparison: the user's, the bundled ones, or one schema with a rule broken."""

import copy
import json
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from surefoot.evals.schemas.lint import parts
from surefoot.evals.schemas.reading import Function
from surefoot.messages import say
from surefoot.text.records import Record, read_records

_TOOL_FIELDS = ("tool", "name", "expected_tool")
NO_TOOL = ("none", "无")
Schemas = dict[str, list[Function]]


@dataclass(frozen=True)
class Question:
    text: str
    should_call: bool | None  # None: nothing is expected, so nothing is scored
    tool: str  # the one that it needs, if that is known
    arguments: dict[str, Any] | None


def read_questions(path: Path) -> list[Question]:
    return [_question(record) for record in read_records(path, "questions")]


def bundled(lang: str) -> tuple[Schemas, list[Question]]:
    """A currency converter, with a careless and a careful schema."""
    experiment = json.loads(Path(__file__).with_name("currency.json").read_bytes())[lang]
    questions = [_question(Record.of(each, lang)) for each in experiment["questions"]]
    return {name: [experiment[name]] for name in ("careless", "careful")}, questions


def bundled_choice(lang: str) -> tuple[Schemas, list[Question]]:
    """Three searches, whose descriptions differ only in whether they say when to use the tool."""
    experiment = json.loads(Path(__file__).with_name("choice.json").read_bytes())[lang]
    query = {"query": {"type": "string", "description": experiment["query"]}}
    parameters = {"type": "object", "properties": query, "required": ["query"]}
    schemas = {
        name: [
            {"name": tool, "description": " ".join(sentences[:count]), "parameters": parameters}
            for tool, sentences in experiment["tools"].items()
        ]
        for name, count in (("no when", 1), ("with when", 2))
    }
    return schemas, [_question(Record.of(each, lang)) for each in experiment["questions"]]


def recording(lang: str | None, *, choice: bool = False) -> dict[str, Any]:
    """What `schema compare --live --json` gave on a real model: its first answer to each question, not a chosen one."""
    recorded: dict[str, Any] = json.loads(
        Path(__file__).with_name("recorded_choice.json" if choice else "recorded.json").read_bytes()
    )
    return recorded | {
        "experiments": {name: each for name, each in recorded["experiments"].items() if lang in (None, name)}
    }


def ablated(functions: Sequence[Function]) -> Schemas:
    """The schema as it is, and without each rule that it keeps."""
    schemas = {"as given": list(functions)}
    for name, spoil in _SPOILERS.items():
        spoilt = copy.deepcopy(list(functions))
        for function in spoilt:
            spoil(function)
        if spoilt != list(functions):
            schemas[name] = spoilt
    return schemas


def _question(record: Record) -> Question:
    call = record.get("call", "expected_call")
    expected = Record.of(call, record.where) if isinstance(call, dict) else record
    arguments = expected.get("arguments", "args", "expected_arguments", "expected_args")
    try:
        arguments = json.loads(arguments) if isinstance(arguments, str) else arguments
    except ValueError:
        arguments = ""
    if not isinstance(arguments, dict | None):
        record.fail(say("lint.bad_arguments"))
    tool, should_call = expected.text(*_TOOL_FIELDS), None
    needs_none = tool.lower() in NO_TOOL or (not tool and expected.fields.get("tool", "") is None)
    tool = "" if needs_none else tool
    if needs_none and expected.text(*_TOOL_FIELDS) and (record.flag("should_call") or arguments):
        record.fail(say("lint.call_or_none"))
    if record.get("should_call") is not None:
        should_call = record.flag("should_call")
    elif needs_none and arguments is None:
        should_call = False
    elif tool or arguments is not None or record.fields.keys() & {"call", "expected_call"}:
        should_call = bool(tool or arguments is not None or call)
    return Question(record.text("question", "query", required=True), should_call, tool, arguments)


def _each(function: Function) -> Iterator[dict[str, Any]]:
    return (part for _, part, _ in list(parts(function["parameters"])))


def _without_when(function: Function) -> None:
    text = (function.get("description") or "").replace("。", ". ").partition(". ")[0]
    function["description"] = " ".join(text.split()[:2])[: 40 if text.isascii() else 4]


def _numbers_as_text(function: Function) -> None:
    for part in _each(function):
        if part.get("type") in ("number", "integer") and "enum" not in part:
            part["type"] = "string"


def _without_keyword(keyword: str, function: Function) -> None:
    for part in _each(function):
        part.pop(keyword, None)


_SPOILERS: dict[str, Callable[[Function], None]] = {
    "no when": _without_when,
    "numbers as text": _numbers_as_text,
    "no required": partial(_without_keyword, "required"),
    "no enum": partial(_without_keyword, "enum"),
}
