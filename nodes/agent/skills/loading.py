"""Find the skills in a folder, and read each one's name and description."""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

import yaml

from surefoot.errors import InputError, cause_of
from surefoot.messages import say
from surefoot.stores.documents.folder import Folder, is_hidden
from surefoot.text.files import read_text
from surefoot.text.strings import one_line

MAX_SKILLS = 500
MAX_BYTES = 1_000_000  # of a SKILL.md
MAX_HEADER_CHARS = 20_000
MAX_NAME_CHARS = 64
MAX_DESCRIPTION_CHARS = 1024
_HEADER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*$\n?", re.DOTALL | re.MULTILINE)
_NAME = re.compile(r"[^\W_]+(?:-[^\W_]+)*")


@dataclass(frozen=True)
class Skill:
    name: str
    description: str
    instructions: str
    folder: Folder
    file: str  # the name of its SKILL.md


def load_skills(given: object) -> dict[str, Skill]:
    """By name, from a folder or a list of folders. Of two with one name, the later counts."""
    files = [
        file
        for folder in (given if isinstance(given, list | tuple) and given else [given])
        for file in _files_of(folder)
    ]
    if len(files) > MAX_SKILLS:
        raise InputError(say("skills.too_many", most=MAX_SKILLS))
    return {skill.name: skill for skill in map(_read, files)}


def _files_of(given: object) -> list[Path]:
    """The folder is one skill, or has one in each subfolder that holds a SKILL.md."""
    if not isinstance(given, str | Path) or not str(given).strip() or not Path(given).expanduser().is_dir():
        raise InputError(say("skills.no_folder", folder=str(given)))
    root = Path(given).expanduser().resolve()
    try:
        folders = [root] if _file_in(root) else sorted(each for each in root.iterdir() if not is_hidden(each.name))
        files = [file for folder in folders if (file := _file_in(folder))]
    except OSError as error:
        raise InputError(say("files.cannot_read", path=error.filename, cause=cause_of(error))) from None
    if not files:
        raise InputError(say("skills.none", folder=root))
    return files


def _file_in(folder: Path) -> Path | None:
    files = sorted(folder.iterdir()) if folder.is_dir() else []
    return next((file for file in files if file.name.lower() == "skill.md"), None)


def _read(file: Path) -> Skill:
    folder = Folder(file.parent)
    try:
        text = read_text(folder.locate(file.name), MAX_BYTES)
    except PermissionError:
        raise InputError(say("skills.leads_outside", file=file)) from None
    match = _HEADER.match(text[:MAX_HEADER_CHARS])
    if match is None:
        raise InputError(say("skills.no_header", file=file))

    name, description = (_value_of(field, match[1], file) for field in ("name", "description"))
    name = unicodedata.normalize("NFKC", name).partition(" #")[0].strip() if isinstance(name, str) else ""
    if not _NAME.fullmatch(name) or name != name.lower() or len(name) > MAX_NAME_CHARS:
        raise InputError(say("skills.bad_name", file=file, most=MAX_NAME_CHARS))
    if name != unicodedata.normalize("NFKC", file.parent.name).lower():
        raise InputError(say("skills.other_name", file=file, name=name))
    if not isinstance(description, str) or not 0 < len(description.strip()) <= MAX_DESCRIPTION_CHARS:
        raise InputError(say("skills.bad_description", file=file, most=MAX_DESCRIPTION_CHARS))
    return Skill(name, " ".join(description.split()), text[match.end() :].strip(), folder, file.name)


def _value_of(field: str, header: str, file: Path) -> object:
    """Other fields are never parsed, and plain words stay as they are: many skills in use are not strict YAML."""
    entry = re.search(rf"^[\"']?{field}[\"']? *:(.*(?:\n(?:[ \t].*)?$)*)", header, re.MULTILINE | re.IGNORECASE)
    text = entry[1] if entry else ""
    if not text.strip().startswith(tuple("\"'>|[{")):
        return text
    try:
        return yaml.load(f"value: {text}", yaml.BaseLoader)["value"]  # no tag builds an object
    except (yaml.YAMLError, RecursionError) as error:
        problem = one_line(str(getattr(error, "problem", None) or error))
        raise InputError(say("skills.bad_header", file=file, field=field, problem=problem)) from None
