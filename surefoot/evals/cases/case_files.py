"""Test the agent that the options describe on a file of cases, and add a case to such a file."""

import hashlib
import json
import threading
import warnings
from collections.abc import Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import Any

from langgraph.checkpoint.memory import InMemorySaver
from langgraph.store.memory import InMemoryStore

from surefoot import settings
from surefoot.assembly import agent_arguments
from surefoot.errors import InputError, Notice
from surefoot.evals.cases.evaluation import evaluate
from surefoot.evals.cases.reading import read_cases
from surefoot.evals.task_files import keep_the_answers_hidden, label_of
from surefoot.graphs.agent import build_agent
from surefoot.graphs.compiled import AgentGraph
from surefoot.messages import say
from surefoot.options import Options
from surefoot.runs.save import open_runs
from surefoot.stores.experience.folder import file_stem
from surefoot.stores.files import write_named
from surefoot.text.files import read_text
from surefoot.text.records import MAX_BYTES
from surefoot.text.secrets import redact


def run_cases(
    path: Path, options: Options, resources: ExitStack, *, fresh_tools: bool, restart: bool, **how: Any
) -> dict[str, Any]:
    """`how` goes to `evaluate`. Each conversation starts with no facts, and leaves none."""
    keep_the_answers_hidden(path, options)
    cases = read_cases(path)
    arguments, one_at_a_time = agent_arguments(options, resources), threading.Lock()

    def build() -> AgentGraph:
        with one_at_a_time:
            own = agent_arguments(options, resources) if fresh_tools else arguments
        return build_agent(**own, checkpointer=InMemorySaver(), store=InMemoryStore())

    really_run = sum(case.results is None for case in cases)
    if really_run and (options.tools or options.mcp):
        warnings.warn(Notice(say("cases.really_run", count=really_run, repeat=how["repeat"])), stacklevel=1)
    runs = open_runs(user=options.user) if options.save else None
    label = json.dumps([label_of(options), options.experience, fresh_tools])
    journal = _journal_of(path, label) if options.save else None
    if journal and restart:
        journal.unlink(missing_ok=True)
    return evaluate(
        build, cases, runs=runs, journal=journal, label=label, configurable={"user_id": options.user}, **how
    )


def _journal_of(path: Path, label: str) -> Path:
    """Each file has one for each set-up, so two models can be tested at once."""
    digest = hashlib.sha256(json.dumps([str(path.resolve()), label]).encode()).hexdigest()[:12]
    return settings.home() / "evals" / f"{file_stem(path.stem)}-{digest}.unfinished"


def add_case(path: Path, case: Mapping[str, Any]) -> None:
    """Add a line to a file of JSON Lines, or start one."""
    text = read_text(path, MAX_BYTES).rstrip() if path.exists() and path.stat().st_size else ""
    if path.suffix.lower() not in (".jsonl", *([] if text else [".json"])):
        raise InputError(say("cases.not_json_lines", file=path))
    if text and any(known.id == case["id"] for known in read_cases(path)):
        raise InputError(say("cases.id_is_taken", case=case["id"], file=path))
    line = redact(json.dumps(case, ensure_ascii=False, default=str))
    write_named(path, f"{text}\n{line}\n".lstrip("\n"))
