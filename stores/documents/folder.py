"""The one rule for which files of the documents folder may be seen, shared by the file tools and the indexes."""

import os
import stat
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath

from surefoot import corpus
from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.text.files import decode

MAX_FILES = 200_000
SAMPLES = Path(corpus.__file__).parent
_SAMPLES_ROOT = SAMPLES.resolve()
_MACHINERY = {"__pycache__", "__MACOSX"}


def is_hidden(name: str) -> bool:
    return name.startswith((".", "~$")) or name in _MACHINERY  # Word keeps a `~$` file beside an open one


class Folder:
    def __init__(self, root: str | Path) -> None:
        self.root = Path(root).expanduser().resolve()
        if not str(root).strip() or not self.root.is_dir():
            problem = say("documents.is_a_file") if self.root.is_file() else say("documents.does_not_exist")
            raise InputError(say("documents.bad_folder", root=root, problem=problem))

    def locate(self, name: str) -> Path:
        """The real path of `name`. Raises `PermissionError` unless it is visible and inside the folder."""
        written = PureWindowsPath(name)  # reads both kinds of slash, and drives, on every system
        if written.anchor or "\x00" in name or any(map(is_hidden, written.parts)):
            raise _denied(name)
        real = Path(os.path.realpath(self.root.joinpath(*written.parts)))
        if not real.is_relative_to(self.root) or any(map(is_hidden, real.relative_to(self.root).parts)):
            raise _denied(name)
        return real

    def files(self, start: str = "") -> Iterator[tuple[str, str, os.stat_result]]:
        """The name inside the folder, the path and the status of each visible file."""
        top = self.locate(start)
        pending = [(str(top), "".join(f"{part}/" for part in top.relative_to(self.root).parts))]
        count = 0
        while pending:
            folder, prefix = pending.pop()
            for entry in _entries(folder):
                name = prefix + (entry.name if entry.name.isprintable() else _readable(entry.name))
                try:
                    # Windows junctions are links too, but only their attributes say so.
                    attributes = getattr(entry.stat(follow_symlinks=False), "st_file_attributes", 0)
                    is_link = entry.is_symlink() or attributes & stat.FILE_ATTRIBUTE_REPARSE_POINT
                    if is_hidden(entry.name) or attributes & stat.FILE_ATTRIBUTE_HIDDEN:
                        continue
                    if entry.name == "__init__.py" and (self.root == _SAMPLES_ROOT or not entry.stat().st_size):
                        continue  # it only makes its folder a package
                    if is_link:
                        self.locate(name)
                    if entry.is_dir() and not entry.is_symlink():
                        pending.append((entry.path, f"{name}/"))
                    elif entry.is_file():
                        if (count := count + 1) > MAX_FILES:
                            raise InputError(say("documents.too_many_files", root=self.root, most=MAX_FILES))
                        yield name, entry.path, entry.stat()
                except OSError:
                    continue


def _entries(folder: str) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return sorted(entries, key=lambda entry: entry.name)
    except OSError:
        return []


def _readable(name: str) -> str:
    """Archives made on Chinese Windows unpack to names in GBK."""
    try:
        return decode(os.fsencode(name))
    except ValueError:
        return ascii(name)[1:-1]


def _denied(name: str) -> PermissionError:
    return PermissionError(say("tools.denied", name=name))
