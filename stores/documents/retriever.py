"""The one retriever behind `recall`, `search_docs` and the `rag` graph."""

import hashlib
import math
import os
import threading
import time
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Literal, Protocol

from filelock import FileLock
from langchain_core.embeddings import Embeddings

from surefoot.errors import InputError, Notice, UnwritableError
from surefoot.messages import joined, phrase_of, say
from surefoot.models.embeddings import embed_question, offers_none
from surefoot.models.failures import ModelError
from surefoot.models.local_embeddings import LocalEmbeddings, embeddings_from
from surefoot.stores.documents import bigram, scoring
from surefoot.stores.documents.cache import CachedIndex, IndexStatus, Progress
from surefoot.stores.documents.chunking import Chunking
from surefoot.stores.documents.folder import Folder
from surefoot.stores.files import private_folder
from surefoot.text.secrets import protect_environment
from surefoot.text.strings import language
from surefoot.types.limits import check_count
from surefoot.types.passages import Hit

if TYPE_CHECKING:
    from surefoot.stores.documents.vectors import VectorIndex

# Shares of the way from the floor to the threshold.
FOLLOWER_SHARE, NEAR_MISS_SHARE = 0.6, 0.3
CANDIDATES = 50
MAX_TOP = 50
MAX_QUESTION_CHARS = 2000  # only this much of a question is searched for
# A search first looks for changed files. Among more than a few, that gets at most a twentieth of the time.
FEW_FILES, LOOK_EVERY = 200, 20


@dataclass(frozen=True)
class Found:
    hits: list[Hit]  # best first, good enough or not
    threshold: float
    index: str  # how it was come by: built, updated or cache
    notice: str | None = None
    floor: float = 0  # what an unrelated question scores by chance
    by: Literal["words", "meaning"] = "meaning"  # words alone cannot find a paraphrase

    @property
    def good(self) -> list[Hit]:
        """Once the best hit passes, the next ones come along unless they are far behind."""
        answerable = self.hits and self.hits[0]["score"] >= self.threshold
        return [hit for hit in self.hits if answerable and self._reaches(hit, FOLLOWER_SHARE)]

    @property
    def near_misses(self) -> list[Hit]:
        """If no hit is good enough: those that are still better than chance, marked as weak."""
        return [{**hit, "weak": self.by} for hit in self.hits if not self.good and self._reaches(hit, NEAR_MISS_SHARE)]

    def _reaches(self, hit: Hit, share: float) -> bool:
        return hit["score"] >= min(self.floor + share * (self.threshold - self.floor), self.threshold)


class Searcher(Protocol):
    """Anything that finds passages for a question."""

    def search(self, question: str) -> Found: ...


class Retriever:
    """Searches a folder of documents: by bigrams, and by vectors too if it is given `embeddings`.

    Nothing is read until the first search.

    Args:
        docs: The folder.
        embeddings: A LangChain embedding model, or "local" for one that runs in this process.
        home: Where the index is kept. Without one, it lives in memory.
        top: How many passages a search gives.
        threshold: The score below which a passage is not good enough. By default it is calibrated.
        chunk_size: The most characters in a passage.
        chunk_overlap: How many characters two neighbouring passages share.
    """

    def __init__(
        self,
        docs: str | Path,
        *,
        embeddings: Embeddings | str | None = None,
        home: str | Path | None = None,
        top: int = 2,
        threshold: float | None = None,
        chunk_size: int | None = None,
        chunk_overlap: int = 0,
    ) -> None:
        protect_environment()  # a key in a document must not reach the index
        check_count("top", top)
        if top > MAX_TOP:
            raise InputError(say("documents.large_top", most=MAX_TOP, top=top))
        if threshold is not None and not (math.isfinite(threshold) and threshold >= 0):
            raise InputError(say("documents.bad_threshold", threshold=threshold))
        self.folder, self.top, self.threshold = Folder(docs), top, threshold
        self.embeddings = embeddings_from(embeddings)
        is_local = isinstance(self.embeddings, LocalEmbeddings)
        self.status = IndexStatus()
        self._home = Path(home).absolute() if home else None
        name = hashlib.sha256(os.fsencode(self.folder.root)).hexdigest()[:16]
        kind = "live" if embeddings else "offline"
        path = self._home / "index" / f"{name}-{'local' if is_local else kind}" if self._home else None
        self._cache = CachedIndex(self.folder, Chunking(chunk_size, chunk_overlap), path)
        self._vectors: VectorIndex | None = None
        self._without_vectors: str | None = None
        self._lock = threading.RLock()
        self._next_look = 0.0
        self._news = "cache"  # what the next search says of the index

    def refresh(self, progress: Progress = lambda *_: None) -> IndexStatus:
        """Bring the index up to date with the folder."""
        with self._lock:
            status, started = IndexStatus(), time.monotonic()
            try:
                self._sync(status, progress)
            except (OSError, ValueError) as error:  # tantivy reports a full disk as a ValueError
                if not self._cache.path or (isinstance(error, InputError) and not isinstance(error, UnwritableError)):
                    raise
                notice = say("documents.in_memory", home=self._home, error=phrase_of(error))
                self._cache, self._vectors = CachedIndex(self.folder, self._cache.chunking, None), None
                self._sync(status := IndexStatus(notices=[notice]), progress)
            took = time.monotonic() - started
            self._next_look = time.monotonic() + LOOK_EVERY * (took if status.index == "cache" else status.files * 1e-5)
            before, self.status = self.status, status
            left_out = status.left_out()
            if left_out != before.left_out():
                for line in left_out:
                    warnings.warn(line, Notice, stacklevel=1)
            self._news = self._news if status.index == "cache" else status.index
            return status

    def search(self, question: str) -> Found:
        """Find the best passages for a question, after a look for changed files."""
        question = question[:MAX_QUESTION_CHARS]
        with self._lock:
            if self.status.files <= FEW_FILES or time.monotonic() >= self._next_look:
                self.refresh()
            index, self._news = self._news, "cache"
            left_out = self.status.left_out()
        problem = self._without_vectors or self.status.error
        if self._vectors and self.embeddings and not problem and question.strip():
            try:
                found = self._by_vectors(question, embed_question(self.embeddings, question))
                return replace(found, index=index, notice=joined(left_out, "\n") or None)
            except ModelError as failure:
                problem = _failed(phrase_of(failure))
        # A threshold that was chosen for cosines means nothing for bigram scores.
        threshold = scoring.THRESHOLD if self.threshold is None or self.embeddings else self.threshold
        notice = joined([problem, *left_out] if problem else left_out, "\n") or None
        return Found(self._cache.index.search(question, self.top), threshold, index, notice, by="words")

    def _by_vectors(self, question: str, vector: list[float]) -> Found:
        from surefoot.stores.documents import calibration
        from surefoot.stores.documents.vectors import WrongDimensionError

        assert self._vectors
        index = self._cache.index
        lexical = {bigram.key(hit): hit for hit in reversed(index.search(question, CANDIDATES))}
        try:
            cosines = self._vectors.cosines(vector, CANDIDATES, list(lexical))
        except WrongDimensionError:
            with self._lock, self._file_lock():
                self._embed(self.status, lambda *_: None, wrong_dimension=True)
            if self.status.error or self._without_vectors or not self._vectors.fits(vector):
                raise ModelError("invalid", say("documents.sizes_differ")) from None
            cosines = self._vectors.cosines(vector, CANDIDATES, list(lexical))
        # A threshold that a user chose for a model of their own stays on that model's plain scale.
        calibrates = self.threshold is None or isinstance(self.embeddings, LocalEmbeddings)
        with self._lock:
            floor = self._vectors.floor(language(question)) if calibrates else 0
        by_words = {key: hit["score"] for key, hit in lexical.items()}
        scores = {key: calibration.combined(cosine, by_words.get(key, 0), floor) for key, cosine in cosines.items()}
        best = sorted(scores, key=scores.__getitem__, reverse=True)[: self.top]
        hits: list[Hit] = [{**hit, "score": round(scores[key], 4)} for key in best for hit in index.with_key(key)]
        threshold = calibration.threshold_for(floor, len(index)) if self.threshold is None else self.threshold
        return Found(hits, threshold, "cache", floor=floor)

    @contextmanager
    def _file_lock(self) -> Iterator[None]:
        if self._home and (path := self._cache.path):
            private_folder(self._home)
            path.mkdir(parents=True, exist_ok=True, mode=0o700)
            with FileLock(path.with_suffix(".lock")):
                yield
        else:
            yield

    def _sync(self, status: IndexStatus, progress: Progress) -> None:
        with self._file_lock():
            before = self._cache.version
            self._cache.sync(status, progress)
            if self.embeddings and not self._without_vectors:
                if self._vectors and before == self._cache.version and not self.status.error:
                    status.retriever = "faiss+bigram"
                else:
                    self._embed(status, progress)

    def _embed(self, status: IndexStatus, progress: Progress, *, wrong_dimension: bool = False) -> None:
        from surefoot.stores.documents.vectors import VectorIndex, WrongDimensionError

        assert self.embeddings
        path = self._cache.path
        if isinstance(self.embeddings, LocalEmbeddings):
            self.embeddings.load()  # a model that cannot be had is the user's to fix, not a failure to wait out
        file = path / "vectors.db" if path else None
        self._vectors = self._vectors or VectorIndex(self.embeddings, file)
        if wrong_dimension:
            self._vectors.clear()
            status.notices.append(say("documents.wrong_dimension"))
        texts = {bigram.key(chunk): f"{chunk['title']}\n{chunk['text']}" for chunk in self._cache.index.chunks()}
        try:
            self._vectors.sync(texts, status, progress)
            status.retriever = "faiss+bigram"
        except WrongDimensionError:
            if wrong_dimension:
                status.error = _failed(say("documents.changing_size"))
            else:
                self._embed(status, progress, wrong_dimension=True)
        except ModelError as failure:
            if offers_none(failure):
                self._without_vectors = say("documents.no_embeddings", failure=phrase_of(failure))
                status.notices.append(self._without_vectors)
            else:
                status.error = _failed(phrase_of(failure))


def _failed(cause: str) -> str:
    return say("documents.embedding_failed", cause=cause)
