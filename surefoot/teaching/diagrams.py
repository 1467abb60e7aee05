"""Draw a graph from its compiled form, so that the picture cannot go stale."""

import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import surefoot
from surefoot.errors import InputError, needing_extra
from surefoot.messages import Language, say, shown
from surefoot.stores.files import write_named
from surefoot.stores.runs import SavedRun
from surefoot.teaching import views
from surefoot.teaching.picture import slide_svg
from surefoot.teaching.views import COLOURS, END, START, Edges, Pair, View
from surefoot.text.strings import one_line, visible
from surefoot.types.policies import ToolPolicy
from surefoot.types.rules import Requires

BUILDERS = {"agent": "build_agent", "rag": "build_rag", "distill": "build_distiller"}
MAX_RULE_CHARS = 130
PNG_WIDTH = 1920
LOOK = {
    "themeVariables": {"fontSize": "22px", "edgeLabelBackground": "#fff"},
    "flowchart": {"nodeSpacing": 34, "rankSpacing": 14},
}


def graph_edges(name: str, **options: object) -> Edges:
    if name not in BUILDERS:
        raise InputError(say("diagrams.no_graph", name=name, names=", ".join(BUILDERS)))
    return views.edges_of(getattr(surefoot, BUILDERS[name])(**options))


def example_edges(view: View) -> Edges:
    """Of an agent that has the options whose nodes this view is about."""
    if view is views.VIEWS["careful"]:
        return graph_edges("agent", careful=True)
    if view is views.VIEWS["recovery"]:
        return graph_edges("agent", rollback=True)
    if view is views.VIEWS["rules"]:
        policies = {"calculator": ToolPolicy(requires=[Requires("get_weather")])}
        return graph_edges("agent", policies=policies, required=["calculator"], rollback=True)
    return graph_edges("agent")


def run_edges(run: SavedRun) -> Edges:
    """The graph that a run ran on. An older run with hooks shows only those edges of theirs that it took."""
    edges = {(source, target): label for source, target, label in run.setup.get("edges", ())} or graph_edges("agent")
    return edges | {pair: "" for pair in views.edges_taken(run.step_records) if pair not in edges}


@dataclass(frozen=True)
class Diagram:
    view: View
    edges: Edges
    language: Language = "en"
    taken: Sequence[Pair] = ()  # these are numbered, and the rest fades
    rules: Sequence[str] = ()  # these are listed beside the graph

    def write(self, path: Path) -> None:
        """Pictures are drawn on this computer, by no web service."""
        suffix = path.suffix.lower()
        if suffix not in (".mmd", ".svg", ".png"):
            raise InputError(say("diagrams.unknown_format", path=path))
        if suffix == ".mmd":
            return write_named(path, self.mermaid() + "\n")
        svg = slide_svg(self.view, self.edges, self.language, self.taken, self._listed())
        if suffix == ".svg":
            return write_named(path, svg)
        with needing_extra("diagram"):
            import mermaidx  # type: ignore[import-untyped]
        return write_named(path, mermaidx.svg_to_png(svg, width=PNG_WIDTH))

    def mermaid(self) -> str:
        edges = views.shown_in(self.view, self.edges)
        nodes = list(dict.fromkeys([START, *(source for source, _ in edges), *(target for _, target in edges)]))
        nodes = [node for node in nodes if any(node in pair for pair in edges)]
        lines = ["flowchart LR", f"    %%{{init: {json.dumps(LOOK)}}}%%", *map(self._node, nodes)]
        links: dict[str, list[str]] = {}
        numbers = views.step_numbers(self.taken)
        for position, pair in enumerate(sorted(edges, key=lambda pair: [*map(nodes.index, pair)])):
            label = " · ".join(filter(None, [numbers.get(pair), views.edge_label(edges[pair], self.language)]))
            arrow = f'-->|"{label}"|' if label else "-->"
            lines.append(f"    {_id(pair[0])} {arrow} {_id(pair[1])}")
            links.setdefault(self._style(pair), []).append(str(position))
        if self.view.paths:
            lines += self._legend(nodes)
        if self.rules:
            listed = "<br>".join(map(_escaped, self._listed()))
            lines += [f'    rules["{listed}"]:::guard', "    rules -.- guard"]
        lines += [f"    classDef {kind} fill:{fill},stroke:{line},color:#111" for kind, (fill, line) in COLOURS.items()]
        if self.taken:
            lines.append("    classDef unused fill:#fafafa,stroke:#d4d4d8,color:#71717a")
        lines += [f"    linkStyle {','.join(positions)} {style}" for style, positions in links.items()]
        return "\n".join(lines)

    def _listed(self) -> list[str]:
        lines = [say("rules.heading"), *(say("marks.item", text=rule) for rule in self.rules)] if self.rules else []
        return [visible(one_line(shown(line, self.language), MAX_RULE_CHARS)) for line in lines]

    def _node(self, node: str) -> str:
        is_used = not self.taken or any(node in pair for pair in self.taken)
        kind = views.node_kind(node) if is_used else "unused"
        if node in (START, END):
            word = shown(say(f"diagrams.node.{node.strip('_')}"), self.language)
            return f'    {node}(["{word}"]):::{kind}'
        name = node if node == _id(node) else f'"{_escaped(node)}"'
        return f"    {_id(node)}({name}):::{kind}"

    def _style(self, pair: Pair) -> str:
        if self.taken and pair not in self.taken:
            return "stroke:#d4d4d8,stroke-width:1px"
        kind = views.edge_kind(*pair)
        return f"stroke:{COLOURS[kind][1]},stroke-width:{5 if self.taken or kind == 'main' else 2}px"

    def _legend(self, nodes: Sequence[str]) -> list[str]:
        kinds = {kind: say(f"diagrams.kind.{kind}") for kind in COLOURS if kind in map(views.node_kind, nodes)}
        keys = [f'        key_{kind}("{shown(words, self.language)}"):::{kind}' for kind, words in kinds.items()]
        return [f'    subgraph legend ["{shown(say("diagrams.legend"), self.language)}"]', *keys, "    end"]


def _escaped(text: str) -> str:
    return re.sub(r"[^\w. ]", lambda found: f"#{ord(found[0])};", text)


def _id(node: str) -> str:
    """A hook's name may hold what Mermaid's ids cannot."""
    return re.sub(r"\W", "_", node)
