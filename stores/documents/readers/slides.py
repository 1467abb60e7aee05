"""Prepare a deck for reading: mark where each slide starts, put its boxes in the order they are seen, add its comments.

A file holds a slide's boxes in the order in which they were added, which says nothing of where they stand.
"""

import posixpath
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from lxml import etree

from surefoot.stores.documents.readers.spelling_out import attribute, parsed

NEW_SLIDE = "\ue000slide\ue000"  # anydoc does not say where a slide starts, so each gets this as its first text
MAX_BOXES = 300  # of a slide or a group; more are a drawing, and stay in the file's order
MIN_GRID_ROWS = 3  # two rows are headings over their texts, unless the first column is narrow
_MARGIN = 0.15  # the share of a box, at each side, that may lie over its neighbour
_ACROSS, _DOWN = 0, 1


class Box(NamedTuple):
    shape: Any
    start: tuple[float, float]  # across, down
    end: tuple[float, float]


def as_seen(name: str, parts: Mapping[str, bytes]) -> bytes:
    """One XML part of a deck, rewritten if it is a slide."""
    if b"spTree" not in parts[name] or not (slide := parsed(parts[name])).tag.endswith("}sld"):
        return parts[name]
    layouts = _linked(name, "slideLayout", parts)
    masters = [master for layout in layouts for master in _linked(layout, "slideMaster", parts)]
    templates = [parsed(parts[each]) for each in (*layouts, *masters)]
    tree = slide.find(".//{*}spTree")
    for group in list(tree.iter("{*}spTree", "{*}grpSp")):
        _sort(group, templates)
    tree.insert(0, _text_box(tree, NEW_SLIDE))
    for comments in _linked(name, "comments", parts):
        tree.extend(_text_box(tree, f"Comment: {text}") for text in _comments(parts[comments]))
    return bytes(etree.tostring(slide))


def _sort(group: Any, templates: list[Any]) -> None:
    shapes = [each for each in group.iterchildren(etree.Element) if _has_content(each) and not _is_title(each)]
    boxes = [box for shape in shapes[:MAX_BOXES] if (box := _box(shape, templates))]
    if len(boxes) == len(shapes):
        group.extend([box.shape for box in _in_order(boxes)])  # lxml moves an element that is added again


def _in_order(boxes: list[Box]) -> list[Box]:
    """Column by column where there are columns, else from the top. Short lines that form a grid are a table."""
    columns, rows = _bands(boxes, _ACROSS), _bands(boxes, _DOWN)
    has_labels = len(columns) > 1 and 2 * _width(columns[0]) <= _width(columns[1])
    if (
        len(columns) > 1
        and (len(rows) >= MIN_GRID_ROWS or has_labels)
        and all(_is_a_row(row, len(columns)) for row in rows)
    ):
        return [box for row in rows for box in _as_one_line(row)]
    bands = columns if len(columns) > 1 else _with_columns_whole(rows)
    if len(bands) <= 1:
        return sorted(boxes, key=lambda box: box.start[::-1])
    return [box for band in bands for box in _in_order(band)]


def _bands(boxes: list[Box], axis: int) -> list[list[Box]]:
    """The boxes, parted wherever a straight line fits between them."""
    bands: list[list[Box]] = []
    reach = float("-inf")
    for box in sorted(boxes, key=lambda box: box.start[axis]):
        if box.start[axis] > reach:
            bands.append([])
        bands[-1].append(box)
        reach = max(reach, box.end[axis])
    return bands


def _with_columns_whole(rows: list[list[Box]]) -> list[list[Box]]:
    """Under a wide heading, columns go on from row to row."""
    joined: list[list[Box]] = []
    for row in rows:
        if joined and len(_bands(joined[-1], _ACROSS)) > 1 and len(_bands(joined[-1] + row, _ACROSS)) > 1:
            joined[-1] = joined[-1] + row
        else:
            joined.append(row)
    return joined


def _width(column: list[Box]) -> float:
    return max(box.end[_ACROSS] - box.start[_ACROSS] for box in column)


def _is_a_row(row: list[Box], width: int) -> bool:
    return len(row) == width and all(len(box.shape.findall("{*}txBody/{*}p")) == 1 for box in row)


def _as_one_line(row: list[Box]) -> list[Box]:
    first, *others = sorted(row, key=lambda box: box.start)
    line = first.shape.find("{*}txBody/{*}p")
    for box in others:
        line.append(_text_box(first.shape, " | ").find(".//{*}r"))
        line.extend(box.shape.findall("{*}txBody/{*}p/{*}r"))
    return [first, *others]


def _has_content(shape: Any) -> bool:
    return shape.find(".//{*}t") is not None or shape.find(".//{*}chart") is not None


def _is_title(shape: Any) -> bool:
    return any(holder.get("type") in ("title", "ctrTitle") for holder in shape.iterfind("*/*/{*}ph"))


def _box(shape: Any, templates: list[Any]) -> Box | None:
    for source in (shape, *_placeholders_for(shape, templates)):
        corner, size = source.find(".//{*}xfrm/{*}off"), source.find(".//{*}xfrm/{*}ext")
        if corner is not None and size is not None:
            x, y = float(corner.get("x", 0)), float(corner.get("y", 0))
            width, height = float(size.get("cx", 0)), float(size.get("cy", 0))
            start = (x + width * _MARGIN, y + height * _MARGIN)
            return Box(shape, start, (x + width * (1 - _MARGIN), y + height * (1 - _MARGIN)))
    return None


def _placeholders_for(shape: Any, templates: list[Any]) -> Iterator[Any]:
    """One that was never moved stands where its layout says, by its number, or else its master, by its type."""
    for own in shape.iterfind("*/*/{*}ph"):
        for template, (key, default) in zip(templates, [("idx", "0"), ("type", "body")], strict=False):
            for other in template.iter("{*}sp"):
                if any(each.get(key, default) == own.get(key, default) for each in other.iterfind("*/*/{*}ph")):
                    yield other


def _comments(xml: bytes) -> Iterator[str]:
    """In the older format and in the newer one, where a comment's replies stand before it."""
    for comment in parsed(xml).iter("{*}cm", "{*}reply"):
        paragraphs = [*comment.iterfind("{*}text"), *comment.iterfind("{*}txBody/{*}p")]
        if text := " ".join("".join(paragraph.itertext()) for paragraph in paragraphs).strip():
            yield text


def _linked(name: str, kind: str, parts: Mapping[str, bytes]) -> list[str]:
    folder, file = posixpath.split(name)
    links = parsed(parts.get(f"{folder}/_rels/{file}.rels", b"<none/>")).iter("{*}Relationship")
    targets = [attribute(link, "Target") for link in links if attribute(link, "Type").endswith(f"/{kind}")]
    names = [posixpath.normpath(posixpath.join(folder, target)).lstrip("/") for target in targets]
    return [each for each in names if each in parts]


def _text_box(beside: Any, text: str) -> Any:
    presentation = etree.QName(beside).namespace or ""
    drawing = presentation.replace("presentationml", "drawingml")
    box = parsed(f'<sp xmlns="{presentation}"><txBody><p xmlns="{drawing}"><r><t/></r></p></txBody></sp>'.encode())
    box.find(".//{*}t").text = text
    return box
