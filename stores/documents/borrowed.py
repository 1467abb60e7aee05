"""Search with a LangChain retriever that the user already has."""

from pathlib import Path
from typing import Any

from langchain_core.documents import Document
from langchain_core.embeddings import Embeddings
from langchain_core.runnables import Runnable

from surefoot.errors import InputError
from surefoot.stores.documents.retriever import MAX_QUESTION_CHARS, MAX_TOP, Found, Retriever, Searcher
from surefoot.text.secrets import redact
from surefoot.text.strings import cut, one_line, well_formed
from surefoot.types.passages import Hit

MAX_PASSAGE_CHARS = 8000


Docs = str | Path | Retriever | Runnable[str, list[Document]]


def searcher_for(docs: Docs | None, embeddings: Embeddings | str | None = None) -> Searcher | None:
    """What searches a folder, or whatever else was given as `docs`."""
    if isinstance(docs, str | Path):
        return Retriever(docs, embeddings=embeddings)
    if embeddings is not None:
        raise InputError(
            "embeddings needs a folder as docs. A Retriever takes its own: Retriever(DIR, embeddings=...)."
        )
    if isinstance(docs, Runnable):
        return BorrowedRetriever(docs)
    if not isinstance(docs, Retriever | None):
        raise InputError("docs must be a folder, a Retriever, or a LangChain retriever such as store.as_retriever().")
    return docs


class BorrowedRetriever:
    """Whatever the retriever returns counts as a match: its own settings decide how many, and how good."""

    def __init__(self, retriever: Runnable[str, list[Document]]) -> None:
        self._retriever = retriever

    def search(self, question: str) -> Found:
        documents = self._retriever.invoke(question[:MAX_QUESTION_CHARS])
        hits = [_hit(document) for document in documents[:MAX_TOP] if document.page_content.strip()]
        return Found(hits, threshold=0, index="cache")


def _hit(document: Document) -> Hit:
    about = document.metadata
    hit: Hit = {
        "source": _short(about.get("source") or document.id or "document"),
        "title": _short(about.get("title", "")),
        "text": cut(well_formed(redact(document.page_content.strip())), MAX_PASSAGE_CHARS),
        "score": 1.0,
    }
    page = str(about.get("page_label", about.get("page", "")))  # PDF loaders count `page` from 0, and label from 1
    if page.isdecimal():
        hit["page"] = int(page)
    return hit


def _short(value: Any) -> str:
    return one_line(well_formed(str(value)), 300)
