"""The live index: vectors kept in SQLite as they are paid for, and searched with FAISS.

This is the only module that imports langchain-community, which is slow to load and being sunset. Its `save_local`
writes a pickle and its relevance scores are wrong for inner product, so neither is used.
"""

import warnings
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path

import faiss
import numpy as np
from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings

from surefoot.errors import StorageError, UnwritableError
from surefoot.messages import Language, say
from surefoot.models.embeddings import embed_in_batches, embed_question, identity
from surefoot.models.failures import ModelError
from surefoot.stores.database import connect, explained
from surefoot.stores.documents.cache import IndexStatus, Progress
from surefoot.stores.documents.calibration import PROBES

with warnings.catch_warnings(record=True):
    from langchain_community.docstore.in_memory import InMemoryDocstore
    from langchain_community.vectorstores.faiss import FAISS
    from langchain_community.vectorstores.utils import DistanceStrategy

FORMAT = 1
MAX_FLOOR = 0.98  # so that a perfect match always passes
_PROBE_KEYS = {probe for own in PROBES.values() for probe in own}  # a probe is its own key
SCHEMA = "CREATE TABLE IF NOT EXISTS vectors (key TEXT PRIMARY KEY, model TEXT NOT NULL, vector BLOB NOT NULL)"
Vector = np.ndarray[tuple[int, ...], np.dtype[np.float32]]


class WrongDimensionError(ValueError):
    pass


class VectorIndex:
    def __init__(self, embeddings: Embeddings, path: Path | None) -> None:
        self.embeddings, self.path = embeddings, path
        self._model = identity(embeddings)
        self._vectors: dict[str, Vector] = {}
        self._store: FAISS | None = None
        self._floors: dict[Language, float] = {}

    def sync(self, texts: Mapping[str, str], status: IndexStatus, progress: Progress) -> None:
        """Have a vector for exactly these texts, by key. Raises `ModelError`, or `WrongDimensionError`."""
        known = self._load(status)
        self._vectors = {key: vector for key, vector in known.items() if key in texts or key in _PROBE_KEYS}
        missing = [key for key in texts if key not in known]
        if missing:
            status.index = "built" if not known else "updated" if status.index == "cache" else status.index
        self._write("DELETE FROM vectors WHERE key = ?", [(key,) for key in known.keys() - self._vectors.keys()])
        done = 0
        for batch in embed_in_batches(self.embeddings, [texts[key] for key in missing]):
            new = dict(zip(missing[done : done + len(batch)], map(self._unit, batch), strict=True))
            self._keep(new)
            done = status.embedded = done + len(batch)
            progress(say("documents.embedding"), done, len(missing))
        self._store = self._faiss(list(texts)) if texts else None
        self._floors = {}

    def floor(self, language: Language) -> float:
        """The best cosine that a question finds by chance. The median, as a probe may be on the documents' subject."""
        if self._store and language not in self._floors:
            probes = PROBES[language]
            for probe in probes:
                if probe not in self._vectors:
                    self._ask(probe)
            best = [max(self.cosines(self._vectors[probe].tolist(), 1, ()).values()) for probe in probes]
            self._floors[language] = float(np.clip(np.median(best), 0, MAX_FLOOR))
        return self._floors.get(language, 0)

    def _ask(self, probe: str) -> None:
        vector = embed_question(self.embeddings, probe)
        if not self.fits(vector):
            raise ModelError("invalid", say("documents.changing_size"))
        with suppress(StorageError):  # the next process then asks again
            self._keep({probe: self._unit(vector)})

    def _keep(self, new: Mapping[str, Vector]) -> None:
        rows = [(key, self._model, vector.tobytes()) for key, vector in new.items()]
        self._vectors |= new
        self._write("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)

    def clear(self) -> None:
        self._vectors, self._store, self._floors = {}, None, {}
        for file in self.path.parent.glob(f"{self.path.name}*") if self.path else ():
            file.unlink()

    def cosines(self, query: Sequence[float], top: int, also: Sequence[str]) -> dict[str, float]:
        """The cosine of the `top` nearest keys, and of the keys in `also`."""
        vector, vectors = self._unit(query), self._vectors
        nearest = self._store.similarity_search_with_score_by_vector(vector.tolist(), top) if self._store else []
        found = {document.page_content: float(score) for document, score in nearest}
        return found | {key: float(vectors[key] @ vector) for key in also if key in vectors}

    def fits(self, vector: Sequence[float]) -> bool:
        return len(vector) == len(next(iter(self._vectors.values()), vector))

    def _unit(self, values: Sequence[float]) -> Vector:
        if not self.fits(values):
            raise WrongDimensionError
        vector = np.nan_to_num(np.asarray(values, dtype=np.float32))
        return vector / (np.linalg.norm(vector) or np.float32(1))

    def _faiss(self, passages: Sequence[str]) -> FAISS:
        matrix = np.stack([self._vectors[key] for key in passages])
        index = faiss.IndexFlatIP(matrix.shape[1])
        index.add(matrix)
        keys = InMemoryDocstore({key: Document(key) for key in passages})
        rows = dict(enumerate(passages))
        return FAISS(self.embeddings, index, keys, rows, distance_strategy=DistanceStrategy.MAX_INNER_PRODUCT)

    def _load(self, status: IndexStatus) -> dict[str, Vector]:
        if not self.path:
            return self._vectors
        try:
            with explained(self.path), closing(connect(self.path, FORMAT, SCHEMA)) as database:
                rows = database.execute("SELECT key, model, vector FROM vectors").fetchall()
            vectors = {key: np.frombuffer(blob, dtype=np.float32) for key, _, blob in rows}
            if any(model != self._model for _, model, _ in rows):
                problem = say("documents.model_changed")
            elif len({len(vector) for vector in vectors.values()}) > 1:
                problem = say("documents.wrong_dimension")
            else:
                return vectors
        except UnwritableError:
            raise
        except (StorageError, ValueError, TypeError):
            problem = say("documents.vectors_damaged")
        status.notices.append(problem)
        self.clear()
        return {}

    def _write(self, statement: str, rows: Sequence[tuple[object, ...]]) -> None:
        if self.path and rows:
            with explained(self.path), closing(connect(self.path, FORMAT, SCHEMA)) as database, database:
                database.executemany(statement, rows)
