"""Draw a graph as plain SVG. The exported pictures, a run's page and the chat page all use this one drawing."""

import html
import math
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from surefoot.messages import Language, say, shown
from surefoot.teaching import views
from surefoot.teaching.geometry import Box, Curve, label_box, route
from surefoot.teaching.views import COLOURS, END, START, Edges, Pair, View

NODE_FONT, HOOK_FONT, LABEL_FONT = 23, 16, 18
FONTS = "Noto Sans CJK SC, PingFang SC, Microsoft YaHei, DejaVu Sans, sans-serif"
FADED = ("#fafafa", "#d4d4d8")
MARGIN = 24


def page_svg(edges: Edges) -> str:
    """The whole agent, for a page that lights it up. A label shows when the pointer rests on its edge."""
    return _page_svg(tuple(item for item in edges.items() if START not in item[0] and END not in item[0]))


@lru_cache(maxsize=16)
def _page_svg(edges: tuple[tuple[Pair, str], ...]) -> str:
    inner = dict(edges)
    nodes, curves = _laid_out(views.VIEWS["all"], inner)
    parts = [_edge(pair, curve, inner[pair]) for pair, curve in curves.items()]
    parts += [_node(name, box, "en") for name, box in nodes.items()]
    left, top, width, height = _frame(list(nodes.values()), curves)
    about = f'viewBox="{left:.0f} {top:.0f} {width:.0f} {height:.0f}" role="img" aria-label="The agent graph"'
    return f'<svg class="graph" {about}>{_arrowheads()}{"".join(parts)}</svg>'


def slide_svg(
    view: View, edges: Edges, language: Language, taken: Sequence[Pair] = (), notes: Sequence[str] = ()
) -> str:
    """With labels, a legend and `notes` below. With `taken`, those steps are numbered and the rest fades."""
    edges = views.shown_in(view, edges)
    if view == views.VIEWS["all"]:  # with room for its labels
        view = View({name: (x * 1.7, y * 1.25) for name, (x, y) in view.places.items()})
    nodes, curves = _laid_out(view, edges)
    used = set(taken) or set(edges)
    visited = {node for pair in used for node in pair}
    parts = [_edge(pair, curves[pair], "", is_faded=pair not in used) for pair in sorted(curves, key=used.__contains__)]
    parts += [_node(name, box, language, is_faded=name not in visited) for name, box in nodes.items()]

    boxes, numbers = list(nodes.values()), views.step_numbers(taken)
    lines = {pair: curve.points() for pair, curve in curves.items() if pair in used}
    boxes += [Box(*curves[pair].end, 13, 9) for pair in lines]  # the arrowheads
    for pair in lines:
        text = " · ".join(filter(None, [numbers.get(pair), views.edge_label(edges[pair], language)]))
        if text:
            others = [point for other, points in lines.items() if other != pair for point in points]
            boxes.append(label_box(curves[pair], (_width(text, LABEL_FONT) / 2 + 4, 12), boxes, others))
            parts.append(_label(text, boxes[-1], COLOURS[views.edge_kind(*pair)][1]))

    left, top, width, height = _frame(boxes, curves)
    parts += _legend({views.node_kind(name) for name in nodes}, left + MARGIN, top + height + 16, language)
    height += 52
    for note in notes:
        parts.append(_text(note, left + MARGIN, top + height + 6, LABEL_FONT, "#111", "start"))
        width, height = max(width, _width(note, LABEL_FONT) + 2 * MARGIN), height + 28
    if width > 1.3 * height:  # fill a 16:9 slide
        wide, high = max(width, height * 16 / 9), max(height, width * 9 / 16)
        left, top, width, height = left - (wide - width) / 2, top - (high - height) / 2, wide, high
    size = f'width="{width:.0f}" height="{height:.0f}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} viewBox="{left:.0f} {top:.0f} {width:.0f} {height:.0f}" '
        f'font-family="{FONTS}"><rect x="{left:.0f}" y="{top:.0f}" {size} fill="#fff"/>{_arrowheads()}\n'
        + "\n".join(parts)
        + "</svg>\n"
    )


def _laid_out(view: View, edges: Edges) -> tuple[dict[str, Box], dict[Pair, Curve]]:
    """Short edges go first, so that they stay straight."""
    places = views.places_of(view, edges)
    named = {node for pair in edges for node in pair}
    nodes = {name: _box(name, *at) for name, at in places.items() if name in named}
    curves: dict[Pair, Curve] = {}
    drawn: list[tuple[float, float]] = []
    for source, target in sorted(edges, key=lambda pair: (math.dist(places[pair[0]], places[pair[1]]), pair)):
        is_two_way = (target, source) in edges
        curves[source, target] = route(nodes[source], nodes[target], nodes.values(), drawn, is_two_way=is_two_way)
        drawn += curves[source, target].points()
    return nodes, curves


def _box(name: str, x: float, y: float) -> Box:
    if name in (START, END):
        return Box(x, y, 36, 19)
    if "." in name:
        return Box(x, y, max(_width(line, HOOK_FONT) for line in name.rsplit(".", 1)) / 2 + 12, 25)
    return Box(x, y, 58, 23)


def _width(text: str, font: int) -> float:
    return font * sum(1 if unicodedata.east_asian_width(character) in "WF" else 0.56 for character in text)


def _frame(boxes: Sequence[Box], curves: dict[Pair, Curve]) -> tuple[float, float, float, float]:
    points = [point for curve in curves.values() for point in curve.points()]
    points += [(box.x + side * box.half_width, box.y + side * box.half_height) for box in boxes for side in (1, -1)]
    across, down = zip(*points, strict=True)
    left, top = min(across) - MARGIN, min(down) - MARGIN
    return left, top, max(across) + MARGIN - left, max(down) + MARGIN - top


def _arrowheads() -> str:
    return "".join(
        f'<marker id="arrow-{kind}" viewBox="0 0 8 8" refX="7" refY="4" markerWidth="14" markerHeight="14" '
        f'orient="auto" markerUnits="userSpaceOnUse"><path d="M0 0L8 4L0 8z" fill="{line}"/></marker>'
        for kind, (_, line) in {**COLOURS, "faded": FADED}.items()
    )


def _edge(pair: Pair, curve: Curve, title: str, *, is_faded: bool = False) -> str:
    kind = "faded" if is_faded else views.edge_kind(*pair)
    line, width = COLOURS.get(kind, FADED)[1], 3.5 if kind == "main" else 2
    path = "M{:.0f} {:.0f} Q{:.0f} {:.0f} {:.0f} {:.0f}".format(*curve.start, *curve.control, *curve.end)
    return (
        f'<path class="edge" id="{html.escape("-".join(["edge", *pair]))}" d="{path}" fill="none" stroke="{line}" '
        f'stroke-width="{width}" marker-end="url(#arrow-{kind})"><title>{html.escape(title)}</title></path>'
    )


def _node(name: str, box: Box, language: Language, *, is_faded: bool = False) -> str:
    fill, line = FADED if is_faded else COLOURS[views.node_kind(name)]
    ink = "#71717a" if is_faded else "#111"
    if name in (START, END):
        words = _text(shown(say(f"diagrams.node.{name.strip('_')}"), language), box.x, box.y, LABEL_FONT, ink)
    elif "." in name:
        middleware, hook = name.rsplit(".", 1)
        words = _text(middleware, box.x, box.y - 10, HOOK_FONT, ink) + _text(hook, box.x, box.y + 10, HOOK_FONT, ink)
    else:
        words = _text(name, box.x, box.y, NODE_FONT, ink)
    shape = _rectangle(box, f'rx="{19 if name in (START, END) else 10}" fill="{fill}" stroke="{line}" stroke-width="2"')
    return f'<g class="node" id="node-{html.escape(name)}">{shape}{words}</g>'


def _label(text: str, box: Box, colour: str) -> str:
    words = _text(text, box.x, box.y, LABEL_FONT, colour)
    return '<g class="label">' + _rectangle(box, 'rx="5" fill="#fff"') + words + "</g>"


def _legend(kinds: set[str], x: float, y: float, language: Language) -> list[str]:
    parts = []
    for kind in filter(kinds.__contains__, COLOURS):
        text, (fill, line) = shown(say(f"diagrams.kind.{kind}"), language), COLOURS[kind]
        parts.append(_rectangle(Box(x + 14, y, 14, 9), f'rx="4" fill="{fill}" stroke="{line}" stroke-width="2"'))
        parts.append(_text(text, x + 38, y, LABEL_FONT, "#3f3f46", "start"))
        x += _width(text, LABEL_FONT) + 70
    return parts


def _rectangle(box: Box, look: str) -> str:
    place = f'x="{box.x - box.half_width:.0f}" y="{box.y - box.half_height:.0f}"'
    return f'<rect {place} width="{2 * box.half_width:.0f}" height="{2 * box.half_height:.0f}" {look}/>'


def _text(text: str, x: float, y: float, font: int, colour: str, anchor: str = "middle") -> str:
    look = f'font-size="{font}" text-anchor="{anchor}" fill="{colour}"'
    return f'<text x="{x:.0f}" y="{y + font / 3:.0f}" {look}>{html.escape(text)}</text>'
