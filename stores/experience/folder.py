"""The folder that is the whole store: for each family, its evidence as JSON and its document as Markdown."""

import hashlib
import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock

from surefoot.errors import InputError, StorageError, cause_of, readable
from surefoot.messages import say
from surefoot.stores.experience.evidence import Document, Evidence, identity
from surefoot.stores.experience.names import family_key
from surefoot.stores.files import write_atomically
from surefoot.text.files import read_text
from surefoot.text.records import MAX_BYTES

FORMAT = 2
WITHDRAWN = "withdrawn"  # the subfolder for documents that no agent is given
UNGROUPED, UNGROUPED_FORMAT = ".ungrouped.json", 1  # the evidence of runs that have no family yet
SUFFIX = ".evidence.json"
_RESERVED = re.compile(r"con|prn|aux|nul|com\d|lpt\d")  # Windows has no such files


def file_stem(family: str) -> str:
    stem = re.sub(r"[^\w-]+", "-", family).strip("-")[:60]
    is_safe = stem == family and not _RESERVED.fullmatch(stem)
    return stem if is_safe else f"{stem or 'family'}{_mark(family)}"


def _mark(family: str) -> str:
    return f"-{hashlib.sha256(family.encode()).hexdigest()[:8]}"


class ExperienceFolder:
    def __init__(self, path: str | Path, *, must_exist: bool = False) -> None:
        self.path = Path(path).expanduser().absolute()
        if self.path.is_file() or (must_exist and not self.path.is_dir()):
            raise InputError(say("experience.no_folder", path=path))

    def markdown_path(self, family: str) -> Path:
        return self.path / f"{file_stem(family)}.md"

    def path_of(self, document: Mapping[str, Any]) -> Path:
        """Where a document's Markdown is."""
        path = self.markdown_path(document["task_family"])
        return self.path / WITHDRAWN / path.name if "withdrawn" in document else path

    def families(self) -> list[dict[str, Any]]:
        """Each one's `document` and `evidence`."""
        return [self._read(path) for path in sorted(self.path.glob(f"*{SUFFIX}"))]

    def sizes(self, names: Iterable[str]) -> dict[str, int]:
        """How many runs each stored family has that may be another spelling of one of these."""
        keys = {family_key(file_stem(name).removesuffix(_mark(name))) for name in names}
        stems = {
            path: re.sub(r"-[0-9a-f]{8}$", "", path.name.removesuffix(SUFFIX)) for path in self.path.glob(f"*{SUFFIX}")
        }
        stored = [self._read(path) for path, stem in stems.items() if family_key(stem) in keys]
        return {each["document"]["task_family"]: len(each["evidence"]) for each in stored}

    def stored(self, family: str) -> dict[str, Any]:
        path, markdown = self.path / f"{file_stem(family)}{SUFFIX}", self.markdown_path(family)
        if not path.exists() and markdown.exists():
            raise StorageError(say("experience.no_evidence", path=markdown))
        return self._read(path) if path.exists() else {"evidence": [], "document": None}

    def stamp(self, families: Iterable[str]) -> list[str]:
        """It changes whenever one of these families does."""
        paths = [self.path / f"{file_stem(family)}{SUFFIX}" for family in families]
        return [hashlib.sha256(path.read_bytes()).hexdigest() if path.exists() else "" for path in paths]

    def write(self, document: Document, evidence: Sequence[Evidence]) -> None:
        """The evidence goes first: the Markdown can be made again from it."""
        family = document["task_family"]
        kept = {name: value for name, value in document.items() if name not in ("markdown", "path")}
        text = json.dumps(
            {"format": FORMAT, "document": kept, "evidence": evidence}, ensure_ascii=False, sort_keys=True
        )
        write_atomically(self.path / f"{file_stem(family)}{SUFFIX}", text + "\n")
        path, in_use = self.path_of(document), self.markdown_path(family)
        for other in {in_use, self.path / WITHDRAWN / in_use.name} - {path}:
            other.unlink(missing_ok=True)
        path.parent.mkdir(exist_ok=True)
        write_atomically(path, document["markdown"])

    def remove(self, family: str) -> None:
        in_use = self.markdown_path(family)
        for path in (in_use, self.path / WITHDRAWN / in_use.name, self.path / f"{file_stem(family)}{SUFFIX}"):
            path.unlink(missing_ok=True)

    def has_been_grouped(self) -> bool:
        return (self.path / UNGROUPED).exists()

    def grouped_families(self, runs: Collection[tuple[str, str]]) -> list[str]:
        """Those that any of these runs was sorted into."""
        families = self.families() if runs and self.has_been_grouped() else []
        holding = [
            each for each in families if any("grouped" in run and identity(run) in runs for run in each["evidence"])
        ]
        return [each["document"]["task_family"] for each in holding]

    def ungrouped(self) -> list[Evidence]:
        path = self.path / UNGROUPED
        return self._read(path, UNGROUPED_FORMAT)["evidence"] if path.exists() else []

    def set_aside(self, runs: Sequence[Evidence], placed: Sequence[Evidence]) -> None:
        """Keep these runs until others like them arrive, and drop those that have been `placed` in a family."""
        gone = set(map(identity, placed))
        by_id = {run["id"]: run for run in (*self.ungrouped(), *runs) if identity(run) not in gone}
        stored = {"format": UNGROUPED_FORMAT, "evidence": [by_id[name] for name in sorted(by_id)]}
        write_atomically(self.path / UNGROUPED, json.dumps(stored, ensure_ascii=False, sort_keys=True) + "\n")

    @contextmanager
    def writing(self) -> Iterator[None]:
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            with FileLock(self.path / ".lock"):
                yield
        except OSError as error:
            raise StorageError(say("experience.cannot_write", path=self.path, cause=cause_of(error))) from None

    def cached(self, key: str) -> Any:
        try:
            return json.loads((self.path / ".proposals" / key).read_bytes())
        except (OSError, ValueError):
            return None

    def cache(self, key: str, value: object) -> None:
        with self.writing():
            (self.path / ".proposals").mkdir(exist_ok=True)
            write_atomically(self.path / ".proposals" / key, json.dumps(value))

    @staticmethod
    def _read(path: Path, newest: int = FORMAT) -> dict[str, Any]:
        text = read_text(path, MAX_BYTES)
        try:
            stored = readable(json.loads(text), newest, str(path))
            is_named = path.name == UNGROUPED or stored["document"]["task_family"]
            if is_named and all(Evidence.__required_keys__ <= run.keys() for run in stored["evidence"]):
                return stored
        except StorageError:
            raise
        except (ValueError, LookupError, TypeError, AttributeError):
            pass
        raise StorageError(say("experience.damaged", path=path))
