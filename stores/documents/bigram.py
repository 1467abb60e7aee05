"""The offline index: BM25 over CJK unigrams and bigrams and stemmed words, on tantivy."""

import hashlib
import json
from collections.abc import Iterable, Iterator
from pathlib import Path

import tantivy
from tantivy import Occur, Query

from surefoot.stores.documents.scoring import boosts
from surefoot.text.terms import pairs, terms
from surefoot.types.passages import Hit


def key(chunk: Hit) -> str:
    """The same for the same words, wherever they move, so that their vector is paid for once."""
    return hashlib.sha256(f"{chunk['title']}\n{chunk['text']}".encode()).hexdigest()[:24]


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_text_field("source", tokenizer_name="raw", index_option="basic")
    builder.add_text_field("key", tokenizer_name="raw", index_option="basic")
    for field in ("terms", "title", "pairs"):
        builder.add_text_field(field, tokenizer_name="whitespace", index_option="freq")
    builder.add_bytes_field("chunk", stored=True, indexed=False)
    return builder.build()


class BigramIndex:
    def __init__(self, path: Path | None) -> None:
        """Open or create the index at `path`, or make one in memory."""
        self._schema = _schema()
        self._index = tantivy.Index(self._schema, path=str(path) if path else None)
        self._index.config_reader(reload_policy="manual")
        self._searcher = self._index.searcher()
        self.deleted = 0  # chunks that tantivy's statistics may still count

    def __len__(self) -> int:
        return self._searcher.num_docs

    def update(self, remove: Iterable[str], add: Iterable[Hit]) -> None:
        writer = self._index.writer(heap_size=50_000_000, num_threads=1)
        for source in remove:
            writer.delete_documents_by_term("source", source)
        for chunk in add:
            document = tantivy.Document()
            document.add_text("source", chunk["source"])
            document.add_text("key", key(chunk))
            title, text = terms(chunk["title"]), terms(chunk["text"])
            document.add_text("terms", " ".join(title + text))
            document.add_text("title", " ".join(title))
            document.add_text("pairs", " ".join(pairs(title) + pairs(text)))
            document.add_bytes("chunk", json.dumps(chunk, ensure_ascii=False).encode())
            writer.add_document(document)
        writer.commit()
        writer.wait_merging_threads()
        self._index.reload()
        self._searcher = self._index.searcher()

    def chunks(self) -> Iterator[Hit]:
        return self._find(Query.all_query(), len(self))

    def with_key(self, wanted: str) -> Iterator[Hit]:
        return self._find(Query.term_query(self._schema, "key", wanted), 1)

    def search(self, question: str, top: int) -> list[Hit]:
        searcher = self._searcher
        clauses = [
            (Occur.Should, Query.boost_query(Query.term_query(self._schema, field, term, "freq"), boost))
            for (field, term), boost in boosts(question, len(self) + self.deleted, searcher.doc_freq).items()
        ]
        return list(self._find(Query.boolean_query(clauses), top)) if clauses else []

    def _find(self, query: Query, top: int) -> Iterator[Hit]:
        searcher = self._searcher
        for score, address in searcher.search(query, min(max(top, 1), max(len(self), 1)), count=False).hits:
            chunk: Hit = json.loads(searcher.doc(address)["chunk"][0])
            chunk["score"] = round(score, 4)
            yield chunk
