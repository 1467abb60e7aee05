"""Draw a graph from its compiled form, so that the picture cannot go stale."""

import json
from collections.abc import Sequence
from pathlib import Path

from langchain_core.runnables.graph import Graph

import surefoot
from surefoot.core.errors import InputError, needing_extra
from surefoot.core.report import StepRecord
from surefoot.runs.read import own_steps
from surefoot.stores.files import write_named

BUILDERS = {"agent": "build_agent", "rag": "build_rag", "distill": "build_distiller"}
PNG_SCALE = 1.5
LOOK = {
    "themeVariables": {"fontSize": "22px", "edgeLabelBackground": "#fff"},
    "flowchart": {"nodeSpacing": 34, "rankSpacing": 14},
}
# kind: (fill, line)
COLOURS = {"main": ("#dbeafe", "#1d4ed8"), "guard": ("#dcfce7", "#15803d"), "recovery": ("#ffedd5", "#c2410c")}
_GUARDS = {"guard", "approve", "verify", "grade", "vet"}
_PASSED = {("guard", "act"), ("guard", "finish"), ("verify", "__end__"), ("grade", "extract"), ("vet", "write")}
_RECOVERIES = {"retry", "fallback", "skip", "compact", "abort", "refuse"}
_ENDS = {"__start__": "start", "__end__": "end"}


def drawn(name: str) -> Graph:
    if name.lower() not in BUILDERS:
        raise InputError(f"There is no graph {name!r}. The graphs are: {', '.join(BUILDERS)}.")
    graph: Graph = getattr(surefoot, BUILDERS[name.lower()])().get_graph()
    return graph


def node_kind(node: str) -> str:
    return "guard" if node in _GUARDS else "recovery" if node in _RECOVERIES else "main"


def edge_kind(source: str, target: str) -> str:
    """Off the main loop, an edge has its source's colour, unless it starts a recovery."""
    if (source, target) in _PASSED:
        return "main"
    return "recovery" if target in _RECOVERIES else node_kind(source)


def edges_taken(records: Sequence[StepRecord]) -> list[tuple[str, str]]:
    records = own_steps(records)
    return [("__start__", records[0]["node"]), *((record["node"], record["edge"]) for record in records)]


def write(text: str, path: Path) -> None:
    """Pictures are drawn on this computer, by no web service."""
    if (ending := path.suffix.lower()) not in (".mmd", ".svg", ".png"):
        raise InputError(f"Cannot tell the format of {path}. End its name in .mmd, .svg or .png.")
    if ending == ".mmd":
        return write_named(path, text + "\n")
    with needing_extra("diagram"):
        import mermaidx  # type: ignore[import-untyped]
    picture = mermaidx.render(text)
    return write_named(path, picture.svg() if ending == ".svg" else picture.png(scale=PNG_SCALE, background="white"))


def mermaid(name: str, taken: Sequence[tuple[str, str]] = ()) -> str:
    """With `taken`, those edges stand out and the rest fades."""
    graph = drawn(name)
    visited = {node for edge in taken for node in edge}
    lines = ["flowchart LR", f"    %%{{init: {json.dumps(LOOK)}}}%%"]
    for node in graph.nodes:
        kind = node_kind(node) if node in visited or not taken else "unused"
        lines.append(f'    {node}(["{_ENDS[node]}"]):::{kind}' if node in _ENDS else f"    {node}({node}):::{kind}")
    order = list(graph.nodes)
    links: dict[str, list[str]] = {}
    for number, edge in enumerate(sorted(graph.edges, key=lambda e: (order.index(e.source), order.index(e.target)))):
        label = f'|"{edge.data}"|' if edge.data else ""
        lines.append(f"    {edge.source} -->{label} {edge.target}")
        kind = edge_kind(edge.source, edge.target)
        style = f"stroke:{COLOURS[kind][1]},stroke-width:{5 if taken or kind == 'main' else 2}px"
        style = style if not taken or (edge.source, edge.target) in taken else "stroke:#d4d4d8,stroke-width:1px"
        links.setdefault(style, []).append(str(number))
    lines += [f"    classDef {kind} fill:{fill},stroke:{line},color:#111" for kind, (fill, line) in COLOURS.items()]
    lines += ["    classDef unused fill:#fafafa,stroke:#d4d4d8,color:#71717a"] if taken else []
    lines += [f"    linkStyle {','.join(numbers)} {style}" for style, numbers in links.items()]
    return "\n".join(lines)
