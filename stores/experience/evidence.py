"""What is kept of each run, and the lessons that follow from all of it."""

import re
from collections.abc import Iterable
from typing import Literal, NotRequired

from typing_extensions import TypedDict

from surefoot.messages import Language
from surefoot.text.terms import STOP_WORDS, is_cjk, query_terms, terms

Section = Literal["capabilities", "applies_when", "procedures", "example", "strategies", "mistakes", "exceptions"]
ENOUGH = 2  # tasks to recommend a strategy or to retire it, and runs to call an error recurring
_COURTESY = frozenset(
    terms(
        "hi hello hey thanks help need want like d m ve ll t re just some any about get make also am will use task "
        "kind request one two all out up into 你好 谢谢 帮我 一下 需要 想要 可以 一个 这个 任务 请求"
    )
)


class Fix(TypedDict):
    how: Literal["again", "change", "first", "instead"]
    what: str  # the arguments that changed, or the other tool


class ToolError(TypedDict):
    tool: str
    pattern: str
    mend: Fix | None  # what was tried next
    mended: bool


class Step(TypedDict):
    tool: str
    origins: dict[str, str]  # by argument: "the user", the tool whose result held it, or "" if the model chose it


class Way(TypedDict):
    """How a successful run went, with no value of its own left in it."""

    request: str
    steps: list[Step]


class Evidence(TypedDict):
    """It holds none of the run's messages. Of its question it holds the start, scrubbed."""

    id: str
    task: str
    score: float
    date: str  # when it was added
    round: int  # 0, or the number of the `verify` that brought it
    language: Language
    question_key: str
    words: list[str]
    lists: dict[str, list[str]]
    proposed: NotRequired[dict[str, list[str]]]  # by a model
    tools: list[str]  # in the order of their first good call
    choices: dict[str, list[str]]  # for each tool, the arguments of its last good call that look like a closed choice
    errors: list[ToolError]
    way: NotRequired[Way]
    grouped: NotRequired[bool]  # its family was found, and not given
    request: NotRequired[str]  # of a run that has no `way`


class Lesson(TypedDict):
    section: Section
    text: str
    runs: list[str]
    verified: str
    instead: NotRequired[str]  # of a mistake: what to do, or "" if the runs do not show it
    retired: NotRequired[str]  # why


class Trial(TypedDict):
    """How tasks that were not learnt from went with a document, and without."""

    date: str
    of: str  # a digest of the advice that was tried
    tasks: int
    helped: int
    harmed: int
    score_with: float
    score_without: float
    scores: dict[str, list[float]]  # by task: without, and with
    newest: list[str]  # the tasks that came last


class Document(TypedDict):
    task_family: str
    language: Language
    last_verified: str
    lessons: list[Lesson]
    retired: list[Lesson]
    waiting: int  # strategies that still lack a second run
    runs: dict[str, str]  # id: grade
    trial: NotRequired[Trial]
    asked: NotRequired[dict[str, list[str]]]  # by question key, the words of each task that `learn` was given
    by_name_only: NotRequired[bool]  # an earlier text of it helped no task, and this one has not been tried
    withdrawn: NotRequired[str]  # why no agent is given it
    markdown: str
    path: str | None


def is_by_name_only(document: Document) -> bool:
    """A document that helped no task in its trial has shown nothing, so only a `task_family` recalls it."""
    return not document["trial"]["helped"] if "trial" in document else document.get("by_name_only", False)


def identity(run: Evidence) -> tuple[str, str]:
    """What tells a run from all others, whatever its family."""
    return run["id"], run["question_key"]


def request_of(run: Evidence) -> str:
    return run["way"]["request"] if "way" in run else run.get("request", "")


def tasks(runs: Iterable[Evidence]) -> int:
    """A run whose task is not known counts as a task of its own."""
    return len({run["task"] or (run["id"],) for run in runs})


def listed(run: Evidence, name: str) -> list[str]:
    """One of a run's lists: its own texts, then those that a model proposed."""
    return [*run["lists"].get(name, ()), *run.get("proposed", {}).get(name, ())]


def topic_words(text: str) -> list[str]:
    """What a text is about. Ids and numbers say nothing about that."""
    plain = re.sub(r"\S+@\S+|[A-Za-z_#-]*\d[\w-]*", " ", text[:2000], flags=re.ASCII)
    found = (term for term in query_terms(plain) if term not in STOP_WORDS and term not in _COURTESY)
    return sorted(term for term in found if len(term) > 1 or not (is_cjk(term) or term.isascii()))
