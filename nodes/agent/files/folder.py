"""Write a new file inside the folder, under a name that a model chose. Nothing is ever overwritten."""

import re
from collections.abc import Sequence
from itertools import count
from pathlib import Path

from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.stores.items import DEFAULT_USER, namespace

MAX_NAME_CHARS = 60  # in Chinese that is 180 bytes, and a file's name may have 255
_UNSAFE = re.compile(r'[/\\:*?"<>|]|^[.~ -]|[. ]$|^(?:con|prn|aux|nul|com\d|lpt\d)(?:\.|$)', re.IGNORECASE)


def checked_folder(given: object) -> Path:
    """It is made only when the first file is written."""
    if not isinstance(given, str | Path) or not str(given).strip() or Path(given).expanduser().is_file():
        raise InputError(say("tables.not_a_folder", folder=str(given)))
    return Path(given).expanduser().resolve()


def folder_of(root: Path, user: str) -> Path:
    """Each named user has a subfolder, so that nobody learns the names of another's files."""
    return root if user == DEFAULT_USER else root / f"user-{namespace(user, '')[1]}"


def checked_name(name: str, endings: Sequence[str]) -> str:
    """Without an ending, it gets the first."""
    ending = Path(name).suffix.lower()
    has_none = not re.fullmatch(r"\.[a-z][a-z0-9]{0,4}", ending)
    is_plain = name.isprintable() and not _UNSAFE.search(name) and 0 < len(name) <= MAX_NAME_CHARS
    if not is_plain or not (has_none or ending in endings):
        raise ValueError(say("tables.bad_file_name", most=MAX_NAME_CHARS, endings=", ".join(endings)))
    return name + endings[0] if has_none else name.removesuffix(Path(name).suffix) + ending


def write_new(folder: Path, name: str, data: bytes) -> Path:
    """If the name is taken, even by a link, the file gets a number."""
    folder.mkdir(parents=True, exist_ok=True)
    for number in count(1):
        path = folder / (name if number == 1 else f"{Path(name).stem}-{number}{Path(name).suffix}")
        try:
            file = path.open("xb")
        except FileExistsError:
            continue
        try:
            with file:
                file.write(data)
        except OSError:
            path.unlink()
            raise
        break
    return path
