"""A scored run, from any of the forms that users bring."""

import hashlib
import json
import re
import unicodedata
from collections import deque
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.stores.experience import aworld
from surefoot.stores.experience.evidence import topic_words
from surefoot.stores.experience.names import family_name
from surefoot.text.arguments import MAX_DEPTH, parse_arguments
from surefoot.text.records import Record, read_records
from surefoot.text.strings import one_line, well_formed

Grade = Literal["success", "partial", "failure"]
LISTS = ("capabilities", "applies_when", "observed_strategies", "mistakes", "exceptions")
EARLIER_MESSAGES = "earlier_messages"  # of an exported run: those before it on its thread, if they hold calls
MAX_NAME_CHARS = 1000
MAX_LESSON_CHARS = 1000
_ERROR = re.compile(
    r"\W*(?:\w*(?:error|exception)(?:[:：\]]|$| (?:\d|code|in|at|on|when|while"
    r"|\w+ing\b))|traceback \(|failed\b|unable to\b"
    r"|(?:permission|access) denied|not found\b|(?:HTTP )?[45]\d\d (?:Bad"
    r"|Unauth|Forbid|Not|Too|Internal|Service|Gateway)"
    r"|错误|[^\x00-\x7f]{0,8}(?:失败|出错|异常|不存在|超时)(?:[:：，。！]|$))",
    re.IGNORECASE,
)


class Call(TypedDict):
    tool: str
    args: dict[str, Any]
    result: str
    error: str | None
    heard: int  # how many of the user's messages came before it
    reply: int  # the position of the message that asked for it


class ScoredRun(TypedDict):
    id: str
    task: str  # empty where it is not known
    family: str  # empty where it is not known
    question: str
    score: float
    lists: dict[str, list[str]]
    calls: list[Call]
    said: list[str]  # by the user
    steps: str  # `trajectory_steps`, which only a model can read
    grouped: NotRequired[bool]  # its family was found, and not given


def grade(score: float) -> Grade:
    return "success" if score >= 0.9 else "partial" if score >= 0.4 else "failure"


def opening_of(run: ScoredRun) -> str:
    """The question, or in a conversation that starts with a greeting, the first message that asks for something."""
    return next((text for text in [run["question"], *run["said"]] if topic_words(text)), run["question"])


def question_key(question: str) -> str:
    """The same whatever the case, spacing and punctuation. Signs inside a sum are kept."""
    text = unicodedata.normalize("NFKC", question).casefold()
    return hashlib.sha256("".join(re.findall(r"\w|[+*^]|(?<=\d)[./-](?=\d)", text)).encode()).hexdigest()[:20]


def read_runs(paths: Sequence[Path], family: str | None = None) -> list[Record]:
    """From files, and from the JSON files in folders. `family` is for records that name none; "" leaves them so."""
    records = []
    for path in paths:
        inside = (
            sorted(p for p in path.rglob("*") if p.suffix.lower() in (".json", ".jsonl")) if path.is_dir() else [path]
        )
        if not inside:
            raise InputError(say("experience.no_files", path=path))
        for file in inside:
            found = read_records(file, "learning_trajectories", "trajectories", "runs", "results")
            is_other = path.is_dir() and not any(r.get("question") or aworld.is_step(r) for r in found)
            records += [] if is_other else [(file, record) for record in found]
    joined = aworld.join(records)
    for record in joined:
        default = "gaia" if family is None and aworld.is_result(record) else family
        record.fields["task_family"] = record.get("task_family") or default
    return joined


def distinct_runs(records: Iterable[Record]) -> list[ScoredRun]:
    """A run that is given twice counts once."""
    return [run for run, _ in distinct_records(records)]


def distinct_records(records: Iterable[Record]) -> list[tuple[ScoredRun, Record]]:
    """The same runs, each with the record that it was read from."""
    found: dict[tuple[str, str], tuple[ScoredRun, Record]] = {}
    for record in records:
        try:
            run = _scored(record)
        except RecursionError:
            record.fail(say("experience.too_deep", most=MAX_DEPTH))
        first, where = found.setdefault((run["family"], run["id"]), (run, record))
        if first != run:
            record.fail(say("experience.same_id", where=where.where))
    return [found[key] for key in sorted(found)]


def _scored(record: Record) -> ScoredRun:
    score = record.get("environment_score")
    try:
        score = float(score)
    except (TypeError, ValueError, OverflowError):
        record.fail(say("experience.no_score"))
    if not 0 <= score <= 1:
        record.fail(say("experience.bad_score", score=score))
    messages = record.get("messages") or []
    if not isinstance(messages, list) or not all(isinstance(message, dict) for message in messages):
        record.fail(say("experience.bad_messages"))
    said = [_text(message.get("content")) for message in messages if message.get("role") == "user"]
    lists = {name: record.texts(name) for name in LISTS}
    if any(len(text) > MAX_LESSON_CHARS for texts in lists.values() for text in texts):
        record.fail(say("experience.long_lesson", most=MAX_LESSON_CHARS))
    run_id, family = record.text("id", required=True), record.text("task_family")
    if max(len(run_id), len(family)) > MAX_NAME_CHARS:
        record.fail(say("experience.long_name", most=MAX_NAME_CHARS))
    try:
        calls = calls_among(messages)
    except (AttributeError, KeyError, TypeError):
        record.fail(say("experience.bad_call"))
    return ScoredRun(
        id=" ".join(run_id.split()),
        task=record.text("task_id"),
        family=family_name(family),
        question=record.text("question", required=not any(said)) or next(filter(None, said)),
        score=score,
        lists={name: [" ".join(text.split()) for text in texts] for name, texts in lists.items()},
        calls=calls,
        said=said,
        steps=_text(record.get("trajectory_steps")),
    )


def calls_among(messages: list[dict[str, Any]]) -> list[Call]:
    """A result belongs to the first open call of the latest reply with its id, else to the first open one."""
    calls: list[Call] = []
    waiting: deque[tuple[object, dict[str, Any]]] = deque()
    heard = reply = 0
    for position, message in enumerate(messages):
        heard += message.get("role") == "user"
        if message.get("role") == "assistant":
            reply = position
            waiting = deque((call.get("id"), call.get("function", call)) for call in message.get("tool_calls") or ())
        elif message.get("role") == "tool" and waiting:
            waiting.remove(asked := next((w for w in waiting if w[0] == message.get("tool_call_id")), waiting[0]))
            args, result = _json(asked[1].get("arguments")), _text(message.get("content"))
            tool, error = one_line(well_formed(str(asked[1]["name"])), 100), _error(result, message.get("status"))
            calls.append(Call(tool=tool, args=_arguments(args), result=result, error=error, heard=heard, reply=reply))
    return calls


def _arguments(value: object) -> dict[str, Any]:
    try:
        return parse_arguments(value)
    except ValueError:
        return {}


def _error(result: str, status: object) -> str | None:
    if result.lstrip().startswith("{") and len(result) < 4000 and isinstance(body := _json(result), dict):
        said, code = body.get("error") or body.get("message") or body.get("msg"), body.get("code")
        failed = body.get("error") or False in (body.get("success"), body.get("ok")) or body.get("status") == "error"
        if failed or (said and isinstance(code, int) and 400 <= code < 600):
            return _text(said or "failed")
        return None
    if _ERROR.match(result) or (status == "error" and result.strip()):
        return result.strip().splitlines()[-1 if result.lstrip().startswith("Traceback") else 0]
    return None


def _json(value: object) -> Any:
    try:
        return json.loads(value) if isinstance(value, str) else value
    except (ValueError, RecursionError):
        return None


def _text(content: object, depth: int = 0) -> str:
    if depth > MAX_DEPTH:
        raise RecursionError
    if isinstance(content, list):
        return "\n".join(
            _text(part.get("text", part) if isinstance(part, dict) else part, depth + 1) for part in content
        )
    return well_formed(
        content if isinstance(content, str) else json.dumps(content, ensure_ascii=False) if content else ""
    )
