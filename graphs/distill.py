"""The distill graph: many scored runs of a task family become one document."""

from collections.abc import Callable
from datetime import date
from pathlib import Path
from typing import Any

from langchain_core.language_models import BaseChatModel
from langgraph.graph import END, StateGraph
from langgraph.graph.state import CompiledStateGraph

from surefoot.config.agent import checked_flag
from surefoot.models.client import Model
from surefoot.nodes.distill.extract import extract
from surefoot.nodes.distill.grade import grade
from surefoot.nodes.distill.merge import merge
from surefoot.nodes.distill.proposals import TOOL
from surefoot.nodes.distill.state import Distiller, DistillInput, DistillOutput, DistillState
from surefoot.nodes.distill.vet import vet
from surefoot.nodes.distill.write import write
from surefoot.nodes.step import Edges, handing, wire, with_edge
from surefoot.stores.experience.folder import ExperienceFolder
from surefoot.types.limits import Limits

MODEL_CALLS_AT_ONCE = 8
EDGES: Edges = {
    grade: {"extract": "each run"},
    extract: {"merge": "evidence"},
    merge: {"vet": "candidates", "extract": "more, or retry"},
    vet: {"write": "lessons"},
    write: {END: "", "merge": "folder changed"},
}


def build_distiller(
    model: BaseChatModel | str | None = None,
    *,
    out: str | Path | None = None,
    group: bool = False,
    limits: Limits | None = None,
    today: Callable[[], date] = date.today,
) -> CompiledStateGraph[Any, Any, Any, Any]:
    """Build the graph that turns scored runs into experience documents.

    Args:
        model: Proposes further lessons. Without one, lessons come from the runs' errors and habits alone.
        out: The folder for the documents. Without one, they are only returned.
        group: Find the families of the runs that name none. The `model` may then propose merges and names.
        limits: Its timeouts and retries apply to the model.
        today: Gives the date that is written into a document.
    """
    limits = limits or Limits()
    folder = None if out is None else ExperienceFolder(out)
    proposer = None if model is None else Model(model, limits, [TOOL])
    distiller = Distiller(folder, proposer, limits, today, checked_flag("group", group))
    edges = _with_grouping(model, limits) if group else EDGES
    graph = wire(StateGraph(DistillState, input_schema=DistillInput, output_schema=DistillOutput), edges, distiller)
    return graph.compile(name="distill").with_config(max_concurrency=MODEL_CALLS_AT_ONCE, recursion_limit=1_000_000)


def _with_grouping(model: BaseChatModel | str | None, limits: Limits) -> Edges:
    from surefoot.nodes.distill.grouping import advice
    from surefoot.nodes.distill.grouping.group import group

    edges = with_edge(EDGES, grade, "group", "unnamed")
    edges[group] = {"extract": "each run", "merge": "none"}
    return handing(edges, group, model=None if model is None else Model(model, limits, [advice.TOOL]))
