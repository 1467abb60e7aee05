"""`evaluate`: run each case, some number of times, and say which fail and where."""

import hashlib
import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from langchain_core.globals import get_llm_cache, set_llm_cache

from surefoot.errors import InputError
from surefoot.evals.cases.case import Case
from surefoot.evals.cases.checks import Problem, problems_in, spent_in
from surefoot.evals.cases.comparing import compared, read_result
from surefoot.evals.cases.conversation import Conversation, converse, outage_in
from surefoot.evals.cases.figures import figures_of
from surefoot.evals.cases.names import check_names
from surefoot.evals.cases.reading import read_cases
from surefoot.evals.journal import Journal
from surefoot.evals.outages import Outages
from surefoot.evals.pool import run_each
from surefoot.evals.progress import Progress, show_progress
from surefoot.evals.scoring import check_repeat, check_share
from surefoot.graphs.compiled import AgentGraph
from surefoot.messages import stored
from surefoot.runs.save import save_run
from surefoot.stores.runs import Runs
from surefoot.text.strings import one_line
from surefoot.types.limits import check_count
from surefoot.types.report import why_of

MAX_PROBLEMS = 20  # that are kept of one repeat


def evaluate(
    agent: AgentGraph | Callable[[], AgentGraph],
    cases: str | Path | Iterable[Any],
    *,
    repeat: int = 1,
    min_pass: float = 1.0,
    against: str | Path | Mapping[str, Any] | None = None,
    workers: int = 1,
    runs: Runs | None = None,
    journal: str | Path | None = None,
    label: str = "",
    configurable: Mapping[str, Any] | None = None,
    context: Any = None,
    progress: Progress | None = show_progress,
) -> dict[str, Any]:
    """Test an agent on conversations. Its tools really run, unless a case gives recorded `results`.

    Args:
        agent: What `build_agent` gave. Or a function that builds it, if each repeat needs fresh tools or data.
        cases: A file of cases, or dicts of the same shape. A `check` may then be a function.
        repeat: How many times each case runs. No reply is taken from a cache.
        min_pass: The `pass_rate` from which the result is `ok`.
        against: An earlier result, or its file, to compare with case by case.
        workers: How many conversations may run at once.
        runs: Where to save the runs that fail, such as `open_runs()`, so that `surefoot runs show` opens them.
        journal: A file that lets the same call go on after an interruption. It is deleted once all have run.
        label: Names your set-up. What the journal holds under another label is run anew.
        configurable: More for each run's config, such as a `user_id`.
        context: Is passed to each run.
        progress: Is told what is being done, how many conversations have ended and how many there are. None is silent.

    Returns:
        `ok`, `pass_rate`, `pass_all`, their intervals, the `cost`, how many repeats are `unscored` as the provider
        failed, and under `cases` how each went. With `against`, also what has changed.
    """
    check_repeat(repeat)
    check_share("min_pass", min_pass)
    check_count("workers", workers)
    is_read = isinstance(cases, list) and cases and all(isinstance(case, Case) for case in cases)
    known: list[Case] = cases if is_read else read_cases(cases)  # type: ignore[assignment]
    before = None if against is None else read_result(against)
    build = (lambda: agent) if isinstance(agent, AgentGraph) else agent
    toolbox = _built(build).parts.toolbox
    for case in known:
        check_names(case, toolbox)

    done = Journal(None if journal is None else Path(journal))
    evaluation = _Evaluation(build, done, runs, configurable or {}, context, Outages())
    wanted = {_name(case, number, label): (case, number) for case in known for number in range(1, repeat + 1)}
    pending = [(name, *job) for name, job in wanted.items() if name not in done.records]
    with _without_a_cache():
        run_each(evaluation.attempt, pending, workers, evaluation.outages.cancel, progress or (lambda *_: None))

    repeats = [done.records[name] for name in wanted if name in done.records]
    result = figures_of(known, [*repeats, *evaluation.unscored], repeat, min_pass)
    result |= {"resumed": len(wanted) - len(pending), "problem": evaluation.outages.problem}
    if not result["unscored"]:
        done.delete()
    return result if before is None else result | {"against": compared(before, result)}


def _name(case: Case, number: int, label: str) -> str:
    return hashlib.sha256(json.dumps([label, case.id, case.digest, number]).encode()).hexdigest()[:20]


def _built(build: Any) -> AgentGraph:
    agent = build() if callable(build) else None
    if not isinstance(agent, AgentGraph):
        raise InputError("evaluate takes what build_agent returned, or a function without arguments that returns it.")
    model: Any = agent.parts.main.given
    if getattr(model, "cache", None):
        return agent.rebuilt(model=model.model_copy(update={"cache": False}))
    return agent


@contextmanager
def _without_a_cache() -> Iterator[None]:
    """With LangChain's cache, every repeat would get the first one's replies."""
    cache = get_llm_cache()
    set_llm_cache(None)
    try:
        yield
    finally:
        set_llm_cache(cache)


@dataclass
class _Evaluation:
    build: Callable[[], AgentGraph]
    journal: Journal
    runs: Runs | None
    configurable: Mapping[str, Any]
    context: Any
    outages: Outages

    def __post_init__(self) -> None:
        self.unscored: list[dict[str, Any]] = []  # these are not journalled, so they run again

    def attempt(self, job: tuple[str, Case, int]) -> None:
        name, case, number = job
        options = {**self.configurable, "cancel": self.outages.cancel}
        conversation = converse(_built(self.build), case, options, self.context)
        reports = [state["report"] for state in conversation.states]
        record = {"id": name, "condition": "case", "case": case.id, "repeat": number, **spent_in(reports)}
        outage = outage_in(conversation.states[-1])
        self.outages.note(outage or reports[-1])
        if outage:
            self.unscored.append(record | {"passed": None})
            return

        problems = problems_in(conversation, case)
        if problems:
            record["failure"] = _failure(problems, conversation) | {"repeat": number, "is_saved": bool(self.runs)}
            for state in conversation.states if self.runs else ():
                save_run(conversation.agent, state, self.runs)
        self.journal.add(record | {"passed": not problems})


def _failure(problems: list[Problem], conversation: Conversation) -> dict[str, Any]:
    """What went wrong, with the first wrong step and the run that holds it."""
    turn, step = problems[0].place
    state = conversation.states[turn]
    record = state["step_records"][step]
    why = why_of(record)
    return {
        "run_id": state["report"]["run_id"],
        "step": {"turn": turn + 1, "number": step + 1, "node": record["node"], "why": why, "said": stored(why)},
        "problems": [
            {"check": each.check, "turn": each.place.turn + 1, "text": each.text, "said": stored(each.text)}
            for each in problems[:MAX_PROBLEMS]
        ],
        "answer": one_line(conversation.states[-1]["report"]["answer"], 500),
    }
