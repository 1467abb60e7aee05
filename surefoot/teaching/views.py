"""Which part of a graph each view shows, and where its nodes stand. The edges come from the compiled graph."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Any, NamedTuple

from surefoot.errors import InputError
from surefoot.messages import Language, say, shown
from surefoot.messages.labels import label
from surefoot.runtime.private import declared_edges
from surefoot.types.report import StepRecord

Point = tuple[float, float]
Pair = tuple[str, str]
Edges = dict[Pair, str]  # each with its label
START, END = "__start__", "__end__"
# kind: (fill, line)
COLOURS = {"main": ("#dbeafe", "#1d4ed8"), "guard": ("#dcfce7", "#15803d"), "recovery": ("#ffedd5", "#c2410c")}
_GUARDS = {"guard", "approve", "review", "look_up", "remind", "verify", "grade", "vet"}
_PASSED = {
    ("guard", "act"),
    ("guard", "finish"),
    ("guard", "review"),
    ("review", "finish"),
    ("verify", END),
    ("grade", "extract"),
    ("vet", "write"),
}
_RECOVERIES = {
    "retry",
    "fallback",
    "skip",
    "compact",
    "abort",
    "refuse",
    "read_calls",
    "narrow",
    "ask_which",
    "wrap_up",
    "reconcile",
    "undo",
}
_HOOK_ROW = 100
_HOOKS_STAND_BEFORE = {"before_agent": "plan", "before_model": "plan", "after_model": "guard", "after_agent": "finish"}
_STAND_BEFORE = _HOOKS_STAND_BEFORE | {
    "narrow": "plan",
    "read_calls": "guard",
    "ask_which": "guard",
    "review": "finish",
    "wrap_up": "abort",
    "remind": "abort",
}


class View(NamedTuple):
    places: dict[str, Point]
    paths: str = ""  # the edges that are shown, as "a>b>c d>e". With none named, all are


VIEWS = {
    "loop": View(
        {
            START: (0, 160),
            "recall": (140, 160),
            "plan": (300, 160),
            "guard": (520, 160),
            "finish": (740, 160),
            END: (880, 160),
            "act": (520, 380),
            "observe": (300, 380),
        },
        f"{START}>recall>plan>guard>act>observe>plan guard>finish>{END}",
    ),
    "guards": View(
        {
            "plan": (0, 170),
            "guard": (350, 170),
            "approve": (350, 390),
            "act": (760, 390),
            "finish": (760, 170),
            "abort": (560, 0),
        },
        "plan>guard>plan guard>act guard>finish guard>abort>finish guard>approve>act approve>guard approve>plan",
    ),
    "recovery": View(
        {
            "compact": (0, 30),
            "plan": (120, 260),
            "retry": (460, 40),
            "fallback": (480, 260),
            "skip": (480, 470),
            "act": (860, 20),
            "observe": (860, 260),
            "abort": (860, 470),
            "guard": (480, 380),
            "undo": (1120, 470),
        },
        "plan>compact>plan>retry>plan>fallback>plan act>observe>retry>act observe>fallback>guard observe>skip>plan "
        "observe>abort>undo",
    ),
    "careful": View(
        {
            "narrow": (-40, 500),
            "observe": (300, 500),
            "plan": (-40, 260),
            "read_calls": (270, 150),
            "guard": (580, 260),
            "review": (760, 460),
            "finish": (1010, 460),
            "ask_which": (1010, 200),
            "wrap_up": (270, -30),
            "abort": (760, -30),
        },
        "plan>guard>review>finish review>plan plan>read_calls>guard "
        "observe>narrow>plan guard>wrap_up>plan wrap_up>abort guard>ask_which>guard",
    ),
    "rules": View(
        {
            "plan": (0, 200),
            "guard": (400, 200),
            "look_up": (400, -20),
            "act": (400, 420),
            "observe": (0, 420),
            "remind": (60, -20),
            "undo": (800, 400),
            "finish": (800, 200),
        },
        "plan>guard>act>observe>plan guard>look_up>guard observe>guard "
        "guard>remind>plan guard>finish guard>undo>finish",
    ),
    "all": View(
        {
            START: (300, -40),
            "recall": (300, 36),
            "compact": (70, 96),
            "plan": (300, 180),
            "steer": (560, 80),
            "run_code": (590, 168),
            "fallback": (570, 240),
            "guard": (300, 340),
            "skip": (20, 340),
            "approve": (450, 450),
            "retry": (580, 580),
            "act": (300, 540),
            "observe": (300, 690),
            "reconcile": (580, 780),
            "look_up": (590, 350),
            "abort": (40, 730),
            "undo": (40, 850),
            "finish": (300, 830),
            END: (300, 906),
        }
    ),
    "rag": View(
        {
            START: (0, 100),
            "retrieve": (150, 100),
            "answer": (430, 100),
            "verify": (700, 100),
            "refuse": (430, 380),
            END: (840, 380),
        }
    ),
    "distill": View(
        {
            START: (0, 0),
            "grade": (160, 0),
            "extract": (410, 0),
            "merge": (740, 0),
            "vet": (740, 320),
            "write": (410, 320),
            END: (160, 320),
        }
    ),
}
AGENT_VIEWS = ("loop", "guards", "recovery", "careful", "rules", "all")


def view_of(graph: str, name: str) -> View:
    if name not in AGENT_VIEWS:
        raise InputError(say("diagrams.no_view", name=name, names=", ".join(AGENT_VIEWS)))
    if graph != "agent" and name != "all":
        raise InputError(say("diagrams.no_views", name=name))
    return VIEWS[name if graph == "agent" else graph]


def edges_of(graph: Any) -> Edges:
    """Of a compiled graph, the nodes of its hooks included."""
    return {(source, target): words for source, target, words in declared_edges(graph)}


def edge_label(name: str, language: Language) -> str:
    """An edge's label is its id. One that has no entry is shown as it is."""
    return shown(label("edges", name), language)


def edges_taken(records: Sequence[StepRecord]) -> list[Pair]:
    return [(START, records[0]["node"]), *((record["node"], record["edge"]) for record in records)]


def shown_in(view: View, edges: Edges) -> Edges:
    paths = [path.split(">") for path in view.paths.split()]
    wanted = {pair for path in paths for pair in pairwise(path)}
    return {pair: text for pair, text in edges.items() if pair in wanted or not wanted}


def places_of(view: View, edges: Edges) -> dict[str, Point]:
    """Each hook or careful node gets a row before the node that it leads to, and what stands below moves down."""
    places = dict(view.places)
    hooks = [node for node in dict.fromkeys(node for pair in edges for node in pair) if node not in places]
    onward = {source: target for (source, target), text in edges.items() if not text}

    def distance(node: str) -> int:
        steps = 0
        while node in hooks and steps <= len(hooks):
            node, steps = onward.get(node, ""), steps + 1
        return steps

    for hook in sorted(hooks, key=distance, reverse=True):
        x, row = places[_STAND_BEFORE.get(hook.rpartition(".")[2], "finish")]
        places = {node: (at[0], at[1] + _HOOK_ROW * (at[1] >= row)) for node, at in places.items()}
        places[hook] = (x, row)
    return places


def node_kind(node: str) -> str:
    return "guard" if node in _GUARDS else "recovery" if node in _RECOVERIES else "main"


def edge_kind(source: str, target: str) -> str:
    """Off the main loop, an edge has its source's colour, unless it starts a recovery."""
    if (source, target) in _PASSED:
        return "main"
    return "recovery" if target in _RECOVERIES else node_kind(source)


def step_numbers(taken: Sequence[Pair]) -> dict[Pair, str]:
    """For each edge, the steps that took it: "2", "2, 6" or "2, 6, 10 …". The start is no step."""
    numbers: dict[Pair, list[str]] = {}
    for number, pair in enumerate(taken[1:], 1):
        numbers.setdefault(pair, []).append(str(number))
    return {pair: ", ".join(own[:3]) + " …" * (len(own) > 3) for pair, own in numbers.items()}
