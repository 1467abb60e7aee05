"""Keep a bigram index in step with a folder, reading only what changed."""

import itertools
import json
import shutil
import uuid
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from surefoot.messages import COMMA, SEMICOLON, joined, phrase_of, restored, say, stored
from surefoot.stores.documents.bigram import BigramIndex
from surefoot.stores.documents.chunking import Chunking, chunks
from surefoot.stores.documents.folder import Folder
from surefoot.stores.documents.readers.blocks import UnreadableError
from surefoot.stores.documents.reading import is_document, read, suffix_of
from surefoot.stores.files import write_atomically
from surefoot.types.passages import Hit

FORMAT = 4  # raise it whenever reading, chunking or terms change: an index in another format is rebuilt
# tantivy's term statistics go on counting deleted chunks. Past this share, they are cleared out.
MAX_DELETED_SHARE = 0.02
MAX_NAMED, MAX_KINDS = 20, 40  # files, and suffixes, in a notice

Progress = Callable[[str, int, int], None]  # what is being done, how many are done, of how many


@dataclass
class IndexStatus:
    index: Literal["built", "updated", "cache"] = "cache"
    retriever: Literal["bigram", "faiss+bigram"] = "bigram"
    files: int = 0
    passages: int = 0
    read: int = 0
    embedded: int = 0
    skipped: dict[str, str] = field(default_factory=dict)  # by file, why it could not be read
    incomplete: dict[str, str] = field(default_factory=dict)  # by file, what of it could not be read
    other_files: dict[str, int] = field(default_factory=dict)  # by suffix, how many are of a kind that is not read
    notices: list[str] = field(default_factory=list)
    error: str | None = None

    def left_out(self, most: int | None = MAX_NAMED) -> list[str]:
        """Sentences that name what the index lacks: `most` files, and a count of the rest."""
        lines: list[str] = [say("documents.skipped", name=name, why=why) for name, why in self.skipped.items()]
        lines += [say("documents.incomplete", name=name, why=why) for name, why in self.incomplete.items()]
        if most is not None and len(lines) > most:
            lines[most:] = [say("documents.more_skipped", count=len(lines) - most)]
        if self.other_files:
            kinds: list[str] = [
                say("documents.kind", count=count, suffix=suffix) for suffix, count in self.other_files.items()
            ]
            if len(kinds) > MAX_KINDS:
                kinds[MAX_KINDS:] = ["…"]
            lines.append(say("documents.other_files", kinds=joined(kinds, COMMA)))
        return lines

    def __str__(self) -> str:
        shown = ("index", "retriever", "files", "passages", "read", *(["embedded"] if self.embedded else []))
        return " ".join(f"{name}={getattr(self, name)}" for name in shown)


class CachedIndex:
    """With a `path`, call `sync` only while holding that folder's lock."""

    def __init__(self, folder: Folder, chunking: Chunking, path: Path | None) -> None:
        self.folder, self.chunking, self.path = folder, chunking, path
        self.index = BigramIndex(None)
        self._recipe = [FORMAT, chunking.size, chunking.overlap]
        self._manifest: dict[str, Any] = {}
        self._saved = b""
        self.version = 0  # goes up whenever the index may hold something else

    def sync(self, status: IndexStatus, progress: Progress) -> None:
        self._load(status)
        present, others = {}, Counter[str]()
        for name, path, info in self.folder.files():
            if is_document(name):
                present[name] = (path, [info.st_size, info.st_mtime_ns, info.st_ctime_ns])
            else:
                others[suffix_of(name) or say("documents.no_suffix")] += 1
        known: dict[str, dict[str, Any]] = self._manifest.get("files", {})
        kept = {name: entry for name, entry in known.items() if name in present and entry["stamp"] == present[name][1]}
        changed = [name for name in present if name not in kept]
        gone = known.keys() - kept.keys()

        def read_changed() -> Iterator[Hit]:
            for done, name in enumerate(changed, 1):
                path, stamp = present[name]
                try:
                    reading = read(Path(path))
                    found = chunks(name, reading.blocks, self.chunking)
                    kept[name] = {"stamp": stamp, "chunks": len(found), "gaps": [*map(_with_id, reading.gaps)]}
                    yield from found
                except UnreadableError as error:
                    kept[name] = {"stamp": stamp, "chunks": 0, "skipped": _with_id(phrase_of(error))}
                progress(say("documents.reading"), done, len(changed))

        if changed or gone or not self._manifest:
            status.index, status.read = "updated" if self._manifest else "built", len(changed)
            deleted = self._manifest.get("deleted", 0) + sum(known[name]["chunks"] for name in gone)
            if self._manifest and deleted <= len(self.index) * MAX_DELETED_SHARE:
                generation = self._manifest["generation"]
                self.index.update(gone, read_changed())
            else:
                old = (chunk for chunk in self.index.chunks() if chunk["source"] not in gone)
                generation, deleted = self._build(itertools.chain(old if known else (), read_changed())), 0
            self._save({"recipe": self._recipe, "generation": generation, "deleted": deleted, "files": kept})
        self.index.deleted = self._manifest["deleted"]
        status.skipped = {name: restored(*entry["skipped"]) for name, entry in kept.items() if "skipped" in entry}
        gaps = {name: entry["gaps"] for name, entry in kept.items() if entry.get("gaps")}
        status.incomplete = {name: joined([restored(*gap) for gap in own], SEMICOLON) for name, own in gaps.items()}
        status.other_files = dict(others.most_common())
        status.files, status.passages = len(kept) - len(status.skipped), len(self.index)

    def _build(self, everything: Iterator[Hit]) -> str:
        """Build beside the old index, which another process may still be reading."""
        generation = f"bigram-{uuid.uuid4().hex[:8]}"
        if self.path:
            (self.path / generation).mkdir()
        index = BigramIndex(self.path / generation if self.path else None)
        index.update((), everything)
        self.index = index
        return generation

    def _load(self, status: IndexStatus) -> None:
        if not self.path:
            return
        try:
            saved = (self.path / "manifest.json").read_bytes()
            if saved == self._saved:
                return
            self._manifest = {}
            manifest = json.loads(saved)
            if manifest["recipe"] != self._recipe:
                status.notices.append(say("documents.recipe_changed"))
                return
            if manifest["checksum"] != _checksum(self.path, manifest):
                raise ValueError("checksum")
            self.index = BigramIndex(self.path / manifest["generation"])
            self._manifest, self._saved, self.version = manifest, saved, self.version + 1
        except (OSError, ValueError, LookupError, TypeError):
            if (self.path / "manifest.json").exists():
                status.notices.append(say("documents.index_damaged"))
            self._manifest = {}

    def _save(self, manifest: dict[str, Any]) -> None:
        self._manifest, self.version = manifest, self.version + 1
        if self.path:
            text = json.dumps({**manifest, "checksum": _checksum(self.path, manifest)})
            write_atomically(self.path / "manifest.json", text)
            self._saved = text.encode()
            for old in self.path.glob("bigram-*"):
                if old.name != manifest["generation"]:
                    shutil.rmtree(old, ignore_errors=True)


def _with_id(why: str) -> list[Any]:
    """For the manifest, so that the next process can give the reason in either language."""
    return [why, stored(why)]


def _checksum(path: Path, manifest: dict[str, Any]) -> int:
    """tantivy finds some damage only in mid-search, as a panic. This finds all of it first."""
    checksum = zlib.crc32(json.dumps([manifest["files"], manifest["deleted"]]).encode())
    for part in sorted((path / manifest["generation"]).glob("[!.]*")):
        with part.open("rb") as file:
            while piece := file.read(1 << 20):
                checksum = zlib.crc32(piece, checksum)
    return checksum
