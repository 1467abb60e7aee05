"""Write experience documents as Agent Skills, for this agent's `skills=` or for any other that reads them."""

import hashlib
import json
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from surefoot.errors import InputError
from surefoot.messages import say, shown
from surefoot.stores.experience import markdown
from surefoot.stores.experience.evidence import Document, is_by_name_only
from surefoot.stores.experience.folder import ExperienceFolder
from surefoot.stores.experience.matching import MAX_DOCUMENT_BYTES, Family
from surefoot.stores.files import write_named
from surefoot.text.files import read_text
from surefoot.text.strings import one_line, printable

MAX_NAME_CHARS, MAX_DESCRIPTION_CHARS = 64, 1024  # as the format has them
_OURS = re.compile(r'^  surefoot-digest: "(\w+)"\n', re.MULTILINE)


def export_skills(source: Path, target: Path, *, everything: bool = False) -> dict[str, Any]:
    """By default only the documents that helped in a trial. One that is withdrawn, or has no lesson, is never written.

    Gives the `skills`, the families `left_out` with the reason, and the earlier skills that are now `outdated`.
    """
    folder = ExperienceFolder(source, must_exist=True)
    texts: dict[Path, str] = {}
    skills: list[dict[str, str]] = []
    left_out = []
    for document in (family["document"] for family in folder.families()):
        path = folder.path_of(document)
        family = Family.of(path.name, read_text(path, MAX_DOCUMENT_BYTES) if path.exists() else "", ())
        if why := _objection(document, family, everything):
            left_out.append({"task_family": document["task_family"], "why": why})
            continue
        name = _skill_name(document["task_family"], [skill["name"] for skill in skills])
        texts[target / name / "SKILL.md"] = _skill(name, family, document)
        skills.append({"name": name, "task_family": document["task_family"], "path": str(target / name / "SKILL.md")})

    for path in texts:
        if path.exists() and not _is_as_exported(path):
            raise InputError(say("experience.skill_is_yours", path=path))
    for path, text in texts.items():
        write_named(path, text)
    outdated = [
        str(path.parent) for path in sorted(target.glob("*/SKILL.md")) if path not in texts and _is_as_exported(path)
    ]
    return {"skills": skills, "left_out": left_out, "outdated": outdated}


def _objection(document: Document, family: Family, everything: bool) -> str:
    if "withdrawn" in document:
        return "withdrawn"
    if not family.has_lessons:
        return "empty"
    if everything:
        return ""
    if is_by_name_only(document):
        return "unhelpful"
    return "" if "trial" in document else "untried"


def _skill_name(family: str, taken: Collection[str]) -> str:
    """Lowercase letters and digits, with single hyphens between."""
    name = "-".join(re.findall(r"[^\W_]+", family))[: MAX_NAME_CHARS - 9].strip("-")
    return name if name and name not in taken else f"{name or 'skill'}-{_digest(family)}"


def _skill(name: str, family: Family, document: Document) -> str:
    """The lessons as the Markdown has them, so a line that a person has struck stays out. It names no run."""
    language, when = document["language"], " ".join(family.lessons["applies_when"])
    about = shown(say("lessons.skill.description", family=family.name, when=when), language)
    about = re.sub(r"-{3,}", "-", re.sub(r"<(\w+)>", r"[\1]", about))  # three hyphens would end the header
    description = one_line(printable(about).replace("<", "").replace(">", ""), MAX_DESCRIPTION_CHARS - 1)
    header = f'---\nname: "{name}"\ndescription: {json.dumps(description, ensure_ascii=False)}\nmetadata:\n'
    body = f"---\n\n{markdown.as_instructions(family.name, family.teachings(), document)}"
    return f'{header}  surefoot-digest: "{_digest(header + body)}"\n{body}'


def _is_as_exported(path: Path) -> bool:
    """Not if a person has written it, or edited it since."""
    text = read_text(path, MAX_DOCUMENT_BYTES)
    mark = _OURS.search(text)
    return mark is not None and mark[1] == _digest(text.replace(mark[0], "", 1))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:8]
