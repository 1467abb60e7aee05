"""Get vectors from any LangChain `Embeddings`, in batches that its server accepts."""

import time
from collections.abc import Callable, Iterator, Sequence

from langchain_core.embeddings import Embeddings

from surefoot.messages import say
from surefoot.models.failures import ModelError, classify
from surefoot.settings import Endpoint

FIRST_BATCH = 64
RETRY_DELAYS = (0.5, 1.0)
MAX_WAIT = 60
SHORTEST_TEXT = 100
# Servers refuse a large batch or a long text with these. llama.cpp says 500.
_TOO_BIG = (400, 413, 422, 500)
_NO_SUCH_SERVICE = (404, 405, 501)


class EndpointEmbeddings(Embeddings):
    """Unlike `OpenAIEmbeddings`, this sends text, downloads no tokenizer, and puts the reply in order."""

    def __init__(self, endpoint: Endpoint) -> None:
        import openai

        from surefoot.models.wire import client_options

        options = client_options(endpoint)
        self.endpoint, self.model, self.base_url = endpoint, endpoint.model, endpoint.base_url
        self._client = openai.OpenAI(
            **{name: options[name] for name in ("base_url", "api_key", "max_retries", "timeout", "http_client")}
        )

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        reply = self._client.embeddings.create(model=self.model, input=texts, encoding_format="float")
        return [item.embedding for item in sorted(reply.data, key=lambda item: item.index or 0)]

    def embed_query(self, text: str) -> list[float]:
        return self.embed_documents([text])[0]


class NoEmbeddings(Embeddings):
    """Stands for a provider that is known to offer none, so that the retriever says so."""

    def embed_documents(self, texts: list[str]) -> list[list[float]]:
        raise ModelError("not_found", say("documents.no_embeddings_here"))

    def embed_query(self, text: str) -> list[float]:
        return self.embed_documents([text])[0]


def embeddings_at(endpoint: Endpoint | None) -> Embeddings:
    return EndpointEmbeddings(endpoint) if endpoint else NoEmbeddings()


def identity(embeddings: Embeddings) -> str:
    """Vectors can be compared only while this stays the same."""
    names = ("model", "model_name", "model_id", "deployment", "dimensions", "size", "base_url", "openai_api_base")
    given = (getattr(embeddings, name, None) for name in (*names, "vector_version"))
    values = [value for value in given if isinstance(value, str | int)]
    return " ".join(map(str, [type(embeddings).__name__, *values]))


def offers_none(failure: ModelError) -> bool:
    return failure.kind == "not_found" or failure.status in _NO_SUCH_SERVICE


def embed_in_batches(embeddings: Embeddings, texts: Sequence[str]) -> Iterator[list[list[float]]]:
    """Yield each batch as it arrives, so that the caller can keep it. Raises `ModelError`."""
    size, done = FIRST_BATCH, 0
    while done < len(texts):
        batch = list(texts[done : done + size])
        try:
            vectors = _embed(embeddings, embeddings.embed_documents, batch)
        except ModelError as failure:
            if len(batch) == 1 or not _may_be_too_big(failure):
                raise
            size = len(batch) // 2
            continue
        done += len(batch)
        yield vectors


def embed_question(embeddings: Embeddings, question: str) -> list[float]:
    return _embed(embeddings, lambda texts: [embeddings.embed_query(texts[0])], [question])[0]


def _may_be_too_big(failure: ModelError) -> bool:
    if failure.status == 500:
        return _is_about_size(failure)
    return failure.status in _TOO_BIG or (failure.kind in ("invalid", "overflow") and not failure.status)


def _is_about_size(failure: ModelError) -> bool:
    return failure.status in _TOO_BIG and any(word in str(failure) for word in ("large", "long", "token"))


def _embed(
    embeddings: Embeddings, send: Callable[[list[str]], list[list[float]]], batch: list[str]
) -> list[list[float]]:
    """Wait out a transient failure. A single text that is refused is represented by its start."""
    retries_itself = bool(getattr(embeddings, "max_retries", 0))  # one layer of retries is enough
    delays = [] if retries_itself else list(RETRY_DELAYS)
    while True:
        try:
            vectors = send(batch)
            if len(vectors) != len(batch) or len({len(vector) for vector in vectors} - {0}) != 1:
                raise ModelError("invalid", say("documents.odd_vectors", count=len(batch)))
            return vectors
        except Exception as error:
            failure = classify(error)
        about_size = _is_about_size(failure)
        if (about_size or failure.kind == "overflow") and len(batch) == 1 and len(batch[0]) > SHORTEST_TEXT:
            batch = [batch[0][: len(batch[0]) * 2 // 3]]
        elif failure.kind == "transient" and not about_size and delays and failure.retry_after <= MAX_WAIT:
            time.sleep(max(delays.pop(0), failure.retry_after))
        else:
            raise failure
