"""Private folders and whole-or-nothing writes."""

import os
import uuid
from pathlib import Path

from surefoot.errors import InputError, cause_of
from surefoot.messages import say


def private_folder(path: Path) -> Path:
    """Create a folder that only this user can open and that git ignores. A user's own folder is left as it is."""
    path.mkdir(parents=True, exist_ok=True, mode=0o700)
    if not any(path.iterdir()):
        path.chmod(0o700)
        (path / ".gitignore").write_text("*\n", encoding="utf-8")
    return path


def write_named(path: Path, content: str | bytes) -> None:
    """Write a file that the user named."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content)
    except OSError as error:
        raise InputError(say("files.cannot_write", path=path, cause=cause_of(error))) from None


def write_atomically(path: Path, content: str | bytes) -> None:
    """A reader, or a crash, finds the old file or the new one, never a part."""
    temporary = path.parent / f".writing-{uuid.uuid4().hex}"
    try:
        with temporary.open("xb") as file:
            file.write(content.encode("utf-8", "replace") if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
