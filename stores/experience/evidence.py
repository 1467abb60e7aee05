"""What is kept of each run, and the lessons that follow from all of it."""

import re
from typing import Literal, NotRequired

from typing_extensions import TypedDict

from surefoot.core.terms import STOP_WORDS, is_cjk, query_terms, terms
from surefoot.core.text import Language

Section = Literal["capabilities", "applies_when", "strategies", "mistakes", "exceptions"]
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


class Evidence(TypedDict):
    """It holds neither the run's messages nor its question."""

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


class Lesson(TypedDict):
    section: Section
    text: str
    runs: list[str]
    verified: str
    retired: NotRequired[str]  # why


class Document(TypedDict):
    task_family: str
    language: Language
    last_verified: str
    lessons: list[Lesson]
    retired: list[Lesson]
    waiting: int  # strategies that still lack a second run
    runs: dict[str, str]  # id: grade
    markdown: str
    path: str | None


def listed(run: Evidence, name: str) -> list[str]:
    """One of a run's lists: its own texts, then those that a model proposed."""
    return [*run["lists"].get(name, ()), *run.get("proposed", {}).get(name, ())]


def topic_words(text: str) -> list[str]:
    """What a text is about. Ids and numbers say nothing about that."""
    plain = re.sub(r"\S+@\S+|[A-Za-z_#-]*\d[\w-]*", " ", text[:2000], flags=re.ASCII)
    found = (term for term in query_terms(plain) if term not in STOP_WORDS and term not in _COURTESY)
    return sorted(term for term in found if len(term) > 1 or not (is_cjk(term) or term.isascii()))
