"""Bend each edge around the nodes, and put each label where it covers nothing."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from surefoot.teaching.views import Point

BENDS = [sign * size for size in (0, 40, 70, 100, 150, 210, 280, 360, 460) for sign in (1, -1)]
TWO_WAY_BEND = 40  # each to its own left, so that an edge and its return part
SAMPLES = 28
SPOTS = (0.5, 0.42, 0.58, 0.34, 0.66, 0.26, 0.74, 0.18, 0.82)  # along an edge, where its label may stand


class Box(NamedTuple):
    x: float
    y: float
    half_width: float
    half_height: float

    def holds(self, point: Point, margin: float = 0) -> bool:
        is_across = abs(point[0] - self.x) < self.half_width + margin
        return is_across and abs(point[1] - self.y) < self.half_height + margin

    def overlaps(self, other: "Box") -> bool:
        grown = Box(self.x, self.y, self.half_width + other.half_width, self.half_height + other.half_height)
        return grown.holds((other.x, other.y), 2)

    def border_towards(self, point: Point) -> Point:
        across, down = point[0] - self.x, point[1] - self.y
        share = 1 / max(abs(across) / (self.half_width + 3), abs(down) / (self.half_height + 3), 1e-9)
        return self.x + across * share, self.y + down * share


class Curve(NamedTuple):
    start: Point
    control: Point
    end: Point

    def at(self, share: float) -> Point:
        weights = ((1 - share) ** 2, 2 * share * (1 - share), share**2)
        x, y = (sum(weight * point[axis] for weight, point in zip(weights, self, strict=True)) for axis in (0, 1))
        return x, y

    def points(self) -> list[Point]:
        return [self.at(step / SAMPLES) for step in range(SAMPLES + 1)]


def route(source: Box, target: Box, nodes: Iterable[Box], drawn: Sequence[Point], *, is_two_way: bool) -> Curve:
    """The least bent curve that passes through no node, and keeps clear of the edges that are `drawn`."""
    if source == target:
        top = source.y - source.half_height - 3
        return Curve((source.x - 30, top), (source.x, top - 130), (source.x + 30, top))
    others = [node for node in nodes if node not in (source, target)]
    taken = {(round(x / 16), round(y / 16)) for x, y in drawn}

    def cost(bend: int) -> float:
        points = _bent(source, target, bend).points()
        through_nodes = sum(node.holds(point, 10) for point in points for node in others)
        along_edges = sum((round(x / 16), round(y / 16)) in taken for x, y in points)
        meets_its_return = is_two_way and bend < TWO_WAY_BEND
        return 100 * through_nodes + 30 * meets_its_return + 2 * along_edges + abs(bend) / 25

    return _bent(source, target, min(BENDS, key=cost))


def _bent(source: Box, target: Box, bend: float) -> Curve:
    across, down = target.x - source.x, target.y - source.y
    length = math.hypot(across, down)
    control = (source.x + across / 2 + bend * down / length, source.y + down / 2 - bend * across / length)
    return Curve(source.border_towards(control), control, target.border_towards(control))


def label_box(curve: Curve, half_size: Point, boxes: Sequence[Box], lines: Sequence[Point]) -> Box:
    """On its own curve, or else beside it: clear of the `boxes`, and if it can be of the other `lines`."""
    on_it = [Box(*curve.at(share), *half_size) for share in SPOTS]
    middle = on_it[0]
    beside = [middle._replace(y=middle.y + step) for step in (-22, 22, -40, 40)]
    beside += [middle._replace(x=middle.x + side * (middle.half_width + 12)) for side in (1, -1)]

    def cost(box: Box) -> float:
        return 100 * sum(map(box.overlaps, boxes)) + 20 * (box in beside) + sum(box.holds(point, 4) for point in lines)

    return min([*on_it, *beside], key=cost)
