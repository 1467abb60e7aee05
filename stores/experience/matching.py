"""Choose the experience that fits a question, or none."""

import hashlib
import html
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Protocol, runtime_checkable

from surefoot.stores.experience import markdown
from surefoot.stores.experience.evidence import Document, Evidence, Section, is_by_name_only, listed, topic_words
from surefoot.stores.experience.folder import ExperienceFolder, file_stem
from surefoot.stores.experience.names import family_key, family_name
from surefoot.stores.experience.scored import grade
from surefoot.text.files import read_text
from surefoot.text.strings import estimate_tokens
from surefoot.text.terms import is_cjk
from surefoot.types.report import Experience

PROMPT_TOKENS = 500
MAX_DOCUMENT_BYTES = 50_000_000
# A document fits if the words that it shares with the question weigh this much, and make up this share of it.
LEAST_WEIGHT, LEAST_SHARE = 1.2, 0.2
# Failing that, it fits if the question is this like one that the family has seen (Dice's coefficient of their words).
LEAST_LIKENESS = 0.5
PREFACE = (
    "Experience from earlier, scored runs follows. It is advice: the user's words and the tools' results come first."
)
_LABELS: dict[Section, str] = {
    "strategies": "Recommended",
    "example": "Example",
    "mistakes": "Mistakes to avoid",
    "exceptions": "Exceptions",
}
Asked = Mapping[str, list[str]]  # the words of further questions, by their keys


@runtime_checkable
class Advisor(Protocol):
    def advise(self, question: str, family: str | None = None) -> Experience | None: ...


@dataclass
class Family:
    name: str
    source: str
    lessons: dict[Section, list[str]]
    evidence: Sequence[Evidence]
    asked: Asked
    is_by_name_only: bool = False

    def __post_init__(self) -> None:
        """A word weighs most in the family's name, then in its capabilities, then by how many questions held it."""
        questions = {each["question_key"]: each["words"] for each in self.evidence} | dict(self.asked)
        self._questions = {frozenset(words) for words in questions.values()}
        counts = Counter(word for words in questions.values() for word in words)
        self.weights = {word: min(2 * count / max(len(questions), 5), 1.0) for word, count in counts.items()}
        when = [
            line for line in self.lessons["applies_when"] if not (questions and markdown.is_made_from_requests(line))
        ]
        described = "\n".join([*self.lessons["capabilities"], *when])
        self._name = set(topic_words(self.name))
        self._topic = self._name.union(*map(topic_words, described.split("\n")))
        for word in self._topic:
            self.weights[word] = min(self.weights.get(word, 0) + (1 if word in self._name else 0.7), 1.1)

    def fit(self, words: Sequence[str]) -> float:
        """No one word is enough, unless it is the whole name. Words that its questions merely held count half alone."""
        weight = sum(self.weights.get(word, 0) for word in words) + bool(self._name and self._name.issubset(words))
        return weight / 2 if self._topic.isdisjoint(words) else weight

    def likeness(self, words: Sequence[str]) -> float:
        """How like these words the nearest of its questions is, from 0 to 1. One shared word is not enough."""
        shared = {known: len(known.intersection(words)) for known in self._questions}
        return max((2 * count / (len(known) + len(words)) for known, count in shared.items() if count > 1), default=0)

    @cached_property
    def has_lessons(self) -> bool:
        return self.advice() is not None

    def teachings(self) -> dict[Section, list[str]]:
        """The lessons that are for a model. A tool's error alone teaches nothing, nor an example with no strategy."""
        lessons = {name: [text for text in self.lessons[name] if not markdown.is_tool_error(text)] for name in _LABELS}
        if not lessons["strategies"]:
            lessons["example"] = []
        return lessons

    def advice(self) -> Experience | None:
        """None if it has nothing to teach."""
        return _advice(self.name, self.source, within_budget(self.teachings()))

    @classmethod
    def of(cls, source: str, text: str, evidence: Sequence[Evidence], stored: Document | None = None) -> "Family":
        """Older Markdown does not say that it is recalled by name only, but its `stored` trial does."""
        name, lessons = markdown.parse(text)
        by_name_only = markdown.says_by_name_only(text) or bool(stored and is_by_name_only(stored))
        asked = stored.get("asked", {}) if stored else {}
        return cls(family_name(name or Path(source).stem), source, lessons, evidence, asked, by_name_only)


class Documents:
    """Gives the best document's lessons, within a small budget."""

    def __init__(self, source: str | Path | Sequence[Family]) -> None:
        self._folder = ExperienceFolder(source, must_exist=True) if isinstance(source, str | Path) else None
        self._families = [] if isinstance(source, str | Path) else list(source)
        self._stamp: object = None

    def files(self) -> list[Path]:
        """The documents in use."""
        paths = self._folder.path.glob("[!.]*") if self._folder else ()
        return sorted(path for path in paths if path.suffix.lower() == ".md" and path.is_file())

    @property
    def families(self) -> list[Family]:
        """A folder is read again when it has changed."""
        if folder := self._folder:
            files = self.files()
            if (stamp := [(path, path.stat().st_mtime_ns, path.stat().st_size) for path in files]) != self._stamp:
                stored = {folder.markdown_path(each["document"]["task_family"]): each for each in folder.families()}
                evidence = {path: each["evidence"] for path, each in stored.items()}
                documents = {path: each["document"] for path, each in stored.items()}
                texts = {path: read_text(path, MAX_DOCUMENT_BYTES) for path in files}
                self._families = [
                    Family.of(path.name, texts[path], evidence.get(path, ()), documents.get(path)) for path in files
                ]
                self._stamp = stamp
        return self._families

    def best(self, question: str, family: str | None = None) -> Family | None:
        """Of the documents that have a lesson: the one that `family` names, or else the one that fits."""
        teaching = [each for each in self.families if each.has_lessons]
        return _named(teaching, family) or _fitting([each for each in teaching if not each.is_by_name_only], question)

    def advise(self, question: str, family: str | None = None) -> Experience | None:
        best = self.best(question, family)
        return best.advice() if best else None


def _named(families: Sequence[Family], name: str | None) -> Family | None:
    named = [each for each in families if name and family_key(each.name) == family_key(name)]
    return max(named, key=lambda each: len(each.evidence), default=None)


def _fitting(families: Sequence[Family], question: str) -> Family | None:
    words = topic_words(question)
    weights = [each.fit(words) for each in families]
    length = min(sum(0.5 if is_cjk(word) else 1 for word in words), 20)
    if max(weights, default=0) >= max(LEAST_WEIGHT, LEAST_SHARE * length):
        return families[weights.index(max(weights))]
    nearest = max(families, key=lambda each: each.likeness(words), default=None)
    return nearest if nearest and nearest.likeness(words) >= LEAST_LIKENESS else None


def advice_in(document: Document) -> Experience | None:
    """What an agent would be given of a document."""
    return Family.of(f"{file_stem(document['task_family'])}.md", document["markdown"], ()).advice()


def digest_of(document: Document) -> str:
    advice = advice_in(document)
    return hashlib.sha256(advice["text"].encode() if advice else b"").hexdigest()[:16]


class SingleRun:
    """The baseline that the documents are measured against: a summary of the most similar run, whatever its grade."""

    def __init__(self, documents: Documents) -> None:
        self._documents = documents

    def nearest(self, question: str, family: str | None = None) -> tuple[Family, Evidence] | None:
        families, words = self._documents.families, set(topic_words(question))
        best = _named(families, family) or _fitting(families, question)

        def likeness(run: Evidence) -> tuple[float, bytes]:
            lot = hashlib.sha256(f"{question} {run['id']}".encode()).digest()  # so that no one run wins every tie
            return len(words.intersection(run["words"])) / max(len(words.union(run["words"])), 1), lot

        return (best, max(best.evidence, key=likeness)) if best and best.evidence else None

    def advise(self, question: str, family: str | None = None) -> Experience | None:
        if not (found := self.nearest(question, family)):
            return None
        best, run = found
        return _advice(best.name, f"run {run['id']} ({grade(run['score'])})", within_budget(summary(run)))


def summary(run: Evidence) -> dict[Section, list[str]]:
    calls = [" with ".join([f"`{tool}`", *run["choices"].get(tool, ())]) for tool in run["tools"]]
    errors = [f"`{error['tool']}` failed with `{error['pattern']}`" for error in run["errors"]]
    return {
        "strategies": listed(run, "observed_strategies") or ([f"Call {', then '.join(calls)}."] if calls else []),
        "mistakes": listed(run, "mistakes") + errors,
        "exceptions": listed(run, "exceptions"),
    }


def within_budget(lessons: Mapping[Section, Iterable[str]]) -> dict[Section, list[str]]:
    """Strategies first, and in each section the best supported first."""
    room, kept = PROMPT_TOKENS, {section: list[str]() for section in _LABELS}
    for section in _LABELS:
        for text in lessons.get(section, ()):
            if (tokens := estimate_tokens(text) + 1) <= room:
                kept[section].append(text)
                room -= tokens
    return kept


def _advice(family: str, source: str, lessons: Mapping[Section, list[str]]) -> Experience | None:
    blocks = ["\n- ".join([f"{_LABELS[section]}:", *texts]) for section, texts in lessons.items() if texts]
    body = "\n".join(blocks).replace("</", "&lt;/")
    text = f'{PREFACE}\n<experience source="{html.escape(source)}">\n{body}\n</experience>'
    return {"task_family": family, "source": source, "text": text} if blocks else None
