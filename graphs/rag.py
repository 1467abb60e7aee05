"""The rag graph: a cited answer from the documents, or a refusal."""

from pathlib import Path
from typing import Any

from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel
from langgraph.graph import END, StateGraph
from langgraph.graph.state import CompiledStateGraph

from surefoot.errors import InputError
from surefoot.models.client import Model
from surefoot.nodes.rag.answer import answer
from surefoot.nodes.rag.refuse import refuse
from surefoot.nodes.rag.retrieve import retrieve
from surefoot.nodes.rag.state import Rag, RagInput, RagOutput, RagState
from surefoot.nodes.rag.verify import verify
from surefoot.nodes.step import Edges, wire
from surefoot.stores.documents.borrowed import Docs, searcher_for
from surefoot.stores.documents.folder import SAMPLES
from surefoot.stores.documents.retriever import Retriever
from surefoot.types.limits import Limits

EDGES: Edges = {
    retrieve: {"answer": "a good passage", "refuse": "none"},
    answer: {"verify": "draft", "answer": "busy", "refuse": "model failed"},
    verify: {END: "cited", "answer": "fix once", "refuse": "unsupported"},
    refuse: {END: ""},
}


def build_rag(
    docs: Docs | None = None,
    model: BaseChatModel | str | None = None,
    embeddings: Embeddings | str | None = None,
    home: str | Path | None = None,
    *,
    limits: Limits | None = None,
    **search: Any,
) -> CompiledStateGraph[Any, Any, Any, Any]:
    """Build the graph that answers a question from documents alone, with citations, or refuses.

    Args:
        docs: A folder, a `Retriever` or a LangChain retriever. By default, the sample documents.
        model: Writes the answer. Without one, the answer is an extract.
        embeddings: Search by vectors too: any LangChain embedding model, or "local" for one in this process.
        home: Where the index is kept. Without one, it lives in memory.
        limits: Its timeouts and retries apply to the model.
        search: Options of the `Retriever`: `top`, `threshold`, `chunk_size` and `chunk_overlap`.
    """
    if isinstance(docs, str | Path | None):
        docs = Retriever(SAMPLES if docs is None else docs, embeddings=embeddings, home=home, **search)
    elif embeddings or home or search:
        raise InputError("docs is a Retriever already. Give it the embeddings, the home and the search options.")
    retriever = searcher_for(docs)
    assert retriever is not None
    limits = limits or Limits()
    rag = Rag(retriever, None if model is None else Model(model, limits), limits)
    return wire(StateGraph(RagState, input_schema=RagInput, output_schema=RagOutput), EDGES, rag).compile(name="rag")
