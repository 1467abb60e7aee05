"""An experience document as Markdown, and back. The Markdown is what the agent reads, so a person can strike a line."""

import re
from collections.abc import Mapping, Sequence

from surefoot.messages import Language, in_both, joined, say, shown
from surefoot.stores.experience.evidence import Document, Lesson, Section, is_by_name_only
from surefoot.text.strings import printable

# These are read back, so they are a part of the format: in English, in Chinese, and as older documents have it.
# The lessons come first.
HEADINGS: dict[Section, tuple[str, ...]] = {
    "strategies": ("Recommended strategies", "推荐策略"),
    "example": ("Example", "示例"),
    "mistakes": ("Common mistakes", "常见误区", "常见错误"),
    "exceptions": ("Exceptions", "例外条件", "例外情况"),
    "applies_when": ("Applies when", "适用场景", "适用条件"),
    "capabilities": ("Capabilities", "能力"),
}
MAX_MARKS = 3  # runs that one line names
MAX_ERRORS = 5  # tool errors in one section
FEW_RUNS = 12  # so many are all listed, whether or not a line names them
_SOURCES = re.compile(r" \[\d+(?:, \d+)*(?: \+\d+)?\]$| \((?:runs|来源): (?!.* \((?:runs|来源): ).*\)$")
_TOOL_ERROR = re.compile(r"[^`]+ (?:failed with|报错) `[^`]*`(?:$|[.。])")
_CODE_OR_MARKUP = re.compile(r"(`[^`]*`)|(<|(?<=\])\(|^[#>])")


def render(document: Document) -> str:
    """Each line ends with the numbers of some of its runs. Their ids stand once, at the end."""
    language = document["language"]
    marks: dict[str, int] = {}
    lines = [f"# {_escaped(document['task_family'])}"]
    if "withdrawn" in document:
        lines += ["", say("lessons.document.withdrawn", reason=_escaped(document["withdrawn"]))]
    for section, headings in HEADINGS.items():
        items = _items(_lessons_of(section, document), marks, language)
        if items or section != "example":
            lines += ["", f"## {headings[language == 'zh']}", "", *(items or [say("lessons.document.none")])]
    lines += _trial_lines(document)
    if is_by_name_only(document) and "withdrawn" not in document:
        lines += ["", say("lessons.document.by_name_only")]
    lines += ["", say("lessons.document.verified"), "", document["last_verified"]]
    lines += ["", say("lessons.document.runs"), "", *_run_lines(document["runs"], marks), ""]
    return shown(joined(lines, "\n"), language)


def as_instructions(family: str, lessons: Mapping[Section, Sequence[str]], document: Document) -> str:
    """These lessons of a document, and its trial, for a model to read."""
    language = document["language"]
    lines = [f"# {_escaped(family)}", "", say("lessons.skill.preface")]
    for section, texts in lessons.items():
        if texts:
            lines += ["", f"## {HEADINGS[section][language == 'zh']}", "", *(f"- {_escaped(text)}" for text in texts)]
    return shown(joined([*lines, *_trial_lines(document), ""], "\n"), language)


def _trial_lines(document: Document) -> list[str]:
    trial = (
        say("lessons.document.tried", **document["trial"]) if "trial" in document else say("lessons.document.untried")
    )
    return ["", say("lessons.document.trial"), "", trial]


def _lessons_of(section: Section, document: Document) -> list[Lesson]:
    """Procedures lead the strategies."""
    kinds = ["procedures", section] if section == "strategies" else [section]
    return [lesson for kind in kinds for lesson in document["lessons"] if lesson["section"] == kind]


def _items(lessons: Sequence[Lesson], marks: dict[str, int], language: Language) -> list[str]:
    if lessons and all(lesson["section"] == "capabilities" and lesson["text"].startswith("`") for lesson in lessons):
        runs = list(dict.fromkeys(run for lesson in lessons for run in lesson["runs"]))
        lessons = [{**lessons[0], "text": ", ".join(lesson["text"] for lesson in lessons), "runs": runs}]
    rare = [lesson for lesson in lessons if is_tool_error(lesson["text"])][MAX_ERRORS:]
    items = [f"- {_text(lesson, language)} {_marks(lesson['runs'], marks)}" for lesson in lessons if lesson not in rare]
    if rare:
        items += ["", say("lessons.document.more_errors", count=len(rare))]
    return items


def _text(lesson: Lesson, language: Language) -> str:
    text = _escaped(lesson["text"])
    if "instead" not in lesson:
        return text
    instead = _escaped(lesson["instead"])
    advice = say("lessons.document.instead", advice=instead) if instead else say("lessons.document.unshown")
    return f"{text.rstrip('.。')}{'。' if language == 'zh' else '.'} {shown(advice, language)}"


def _marks(runs: Sequence[str], marks: dict[str, int]) -> str:
    """Runs that have a number already are named first, so that the list at the end stays short."""
    named = sorted(runs, key=lambda run: run not in marks)[:MAX_MARKS]
    numbers = sorted(marks.setdefault(run, len(marks) + 1) for run in named)
    more = f" +{len(runs) - len(named)}" if len(runs) > len(named) else ""
    return f"[{', '.join(map(str, numbers))}{more}]"


def _run_lines(grades: Mapping[str, str], marks: dict[str, int]) -> list[str]:
    listed = list(dict.fromkeys([*marks, *grades])) if len(grades) <= FEW_RUNS else list(marks)
    lines: list[str] = [
        say(f"lessons.grade.{grades[run]}", number=number, run=_escaped(run)) for number, run in enumerate(listed, 1)
    ]
    if len(grades) > len(listed):
        lines += ["", say("lessons.document.more_runs", count=len(grades) - len(listed))]
    return lines


def parse(text: str) -> tuple[str, dict[Section, list[str]]]:
    """The task family, and each section's lessons without their runs."""
    sections = {heading.lower(): section for section, headings in HEADINGS.items() for heading in headings}
    family, lessons = "", {section: list[str]() for section in HEADINGS}
    current: Section | None = None
    unshown = "|".join(f"[.。] {words}" for words in in_both(say("lessons.document.unshown")).values())
    for line in map(str.strip, re.sub(r"\\([<(#>])", r"\1", text).split("\n")):
        if line.startswith("# "):
            family = family or line[2:].strip()
        elif line.startswith("## "):
            current = sections.get(line[3:].strip().lower())
        elif current and line.startswith(("- ", "* ")):
            lessons[current].append(re.sub(unshown, "", _SOURCES.sub("", line[2:])))
    return family, lessons


def says_by_name_only(text: str) -> bool:
    return any(words in text for words in in_both(say("lessons.document.by_name_only")).values())


def is_made_from_requests(line: str) -> bool:
    """Such a line of "Applies when" only repeats what the evidence holds."""
    forms = [say("lessons.requests_about", words="\0", examples=""), say("lessons.requests_like", examples="\0")]
    return line.startswith(tuple(text.partition("\0")[0] for form in forms for text in in_both(form).values()))


def is_tool_error(lesson: str) -> bool:
    """Such a line is for people. What a model can do about the error stands among the strategies."""
    return bool(_TOOL_ERROR.match(lesson))


def _escaped(text: str) -> str:
    """A lesson may come from a model or a tool, and must not become a tag, a link or a heading."""
    return _CODE_OR_MARKUP.sub(lambda found: found[1] or f"\\{found[2]}", printable(text))
