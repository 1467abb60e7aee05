"""Recorded conversations as turns: what the user said, what was called, and what was answered."""

import json
import re
import zlib
from dataclasses import dataclass, field
from pathlib import Path

from benchmarks.common import read_lines

READS = re.compile(r"(get|find|search|list|check|can|run)_|calculate$|think$")  # how the runs' lookups are named


@dataclass
class Made:
    """A call, with its result."""

    tool: str
    args: dict
    result: str
    is_change: bool

    @property
    def has_changed(self) -> bool:
        return self.is_change and not self.result.startswith("Error")


@dataclass
class Turn:
    user: str
    replies: list[list[Made]] = field(default_factory=list)  # the calls of each reply before the answer
    answer: str = ""
    false_answer: str = ""  # the answer with a wrong id or amount

    @property
    def has_changed(self) -> bool:
        return any(made.has_changed for reply in self.replies for made in reply)

    @property
    def without_changes(self) -> list[list[Made]]:
        """Its replies, as if no change had been made."""
        return list(filter(None, ([made for made in reply if not made.has_changed] for reply in self.replies)))

    @property
    def is_in_words(self) -> bool:
        """Some recordings end without an answer, or with a mark for the simulator."""
        return bool(re.sub(r"###\w+###", "", self.answer).strip())


@dataclass
class Conversation:
    id: str
    domain: str
    task: str
    is_successful: bool
    system: str
    functions: list[dict]
    lookups: list[str]
    turns: list[Turn]

    @property
    def is_held_out(self) -> bool:
        """A third of the tasks. The two benchmarks share their tasks, so it goes by domain and number."""
        return zlib.crc32(f"{self.domain} {self.task}".encode()) % 3 == 0


def recorded(folder: Path) -> list[Conversation]:
    """Scored runs in OpenAI's message format. Each *.jsonl file may stand beside its *.tools.json."""
    conversations = []
    for path in sorted(folder.glob("*.jsonl")):
        runs = read_lines(path)
        functions = functions_of(path, runs)
        lookups = [function["name"] for function in functions if READS.match(function["name"])]
        for run in runs:
            system = "".join(message["content"] for message in run["messages"] if message["role"] == "system")
            domain, task = path.stem.split("_")[1], run["task_id"].partition("-")[2]
            is_successful = run["environment_score"] >= 0.9
            turns = _turns(run["messages"])
            conversations.append(
                Conversation(run["id"], domain, task, is_successful, system, functions, lookups, turns)
            )
    return conversations


def functions_of(path: Path, runs: list[dict]) -> list[dict]:
    """A tool with no recorded schema takes any arguments."""
    called = {c["function"]["name"] for run in runs for m in run["messages"] for c in m.get("tool_calls") or ()}
    schemas = path.with_suffix(".tools.json")
    known = [tool["function"] for tool in json.loads(schemas.read_bytes())] if schemas.exists() else []
    return known + [_any_arguments(name) for name in sorted(called - {function["name"] for function in known})]


def _any_arguments(name: str) -> dict:
    return {"name": name, "parameters": {"additionalProperties": True}}


def _turns(messages: list[dict]) -> list[Turn]:
    """Some recordings use one id many times, so calls and results are paired by position."""
    turns: list[Turn] = []
    for position, message in enumerate(messages):
        if message["role"] == "user":
            turns.append(Turn(message["content"] or ""))
        elif turns and message.get("tool_calls"):
            pairs = zip(message["tool_calls"], messages[position + 1 :], strict=False)
            turns[-1].replies.append([_made(asked["function"], result["content"] or "") for asked, result in pairs])
        elif turns and message["role"] == "assistant":
            turns[-1].answer = message["content"] or ""
    return [turn for turn in turns if turn.replies or turn.answer]


def _made(function: dict, result: str) -> Made:
    return Made(function["name"], json.loads(function["arguments"]), result, not READS.match(function["name"]))


def casual(path: Path) -> list[Conversation]:
    """Short conversations in the form of `casual.jsonl`. The domain is the language."""
    conversations = []
    for line in read_lines(path):
        turns = []
        for turn in line["turns"]:
            replies = [[Made(**made, is_change=made["tool"] in line["changes"])] for made in turn.get("calls", ())]
            turns.append(Turn(turn["user"], replies, turn["answer"], turn.get("false_answer", "")))
        functions = [_any_arguments(name) for name in [*line["lookups"], *line["changes"]]]
        name = line["id"]
        conversations.append(Conversation(name, name[:2], name, True, "", functions, line["lookups"], turns))
    return conversations
