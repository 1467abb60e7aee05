"""A thread that has attachments is run by its own copy of the agent, which knows them."""

import tempfile
import threading
import weakref
from collections.abc import Mapping
from pathlib import Path
from shutil import rmtree

from surefoot.attachments.keeping import fetch
from surefoot.graphs.compiled import AgentGraph

MAX_KEPT = 20  # threads, whose files stay indexed


class AgentsByThread:
    def __init__(self) -> None:
        self._kept: dict[str, tuple[object, AgentGraph]] = {}
        self._lock = threading.Lock()

    def get(self, graph: AgentGraph, thread_id: str, documents: Mapping[str, str]) -> AgentGraph:
        if not documents:
            return graph
        made_from = (graph.checkpointer, dict(documents))
        with self._lock:
            kept = self._kept.pop(thread_id, None)
        agent = kept[1] if kept and kept[0] == made_from else _knowing(graph, thread_id, documents)
        with self._lock:
            self._kept[thread_id] = (made_from, agent)
            if len(self._kept) > MAX_KEPT:
                del self._kept[next(iter(self._kept))]
        return agent

    def forget(self, thread_id: str) -> None:
        with self._lock:
            self._kept.pop(thread_id, None)


def _knowing(graph: AgentGraph, thread_id: str, documents: Mapping[str, str]) -> AgentGraph:
    """The readers need real files. These are in a private folder, which lasts as long as the copy."""
    files = {name: fetch(graph.ledger or graph.checkpointer, thread_id, each)[1] for name, each in documents.items()}
    folder = tempfile.mkdtemp(prefix="surefoot-")
    for name, data in files.items():
        Path(folder, name).write_bytes(data)
    agent = graph.rebuilt(attachments=folder, checkpointer=graph.checkpointer, store=graph.store)
    agent = agent.copy({"config": graph.config})
    weakref.finalize(agent, rmtree, folder, ignore_errors=True)
    return agent
