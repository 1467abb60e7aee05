"""Read a chart as a table of the numbers that it was last drawn from.

anydoc would move a chart's numbers to the wrong names where one is blank. So it is given a mark in the chart's place.
"""

from collections.abc import Iterator
from typing import Any
from xml.sax.saxutils import escape

from lxml import etree
from openpyxl.styles.numbers import is_date_format
from openpyxl.utils.datetime import from_excel

from surefoot.stores.documents.readers.blocks import Block
from surefoot.stores.documents.readers.spelling_out import parsed

CHART = "\ue000chart\ue000"  # followed by the name of its part


def marked(name: str, xml: bytes) -> bytes:
    """One XML part, or the mark if it is a chart."""
    if b"chartSpace" not in xml or not (root := parsed(xml)).tag.endswith("}chartSpace"):
        return xml
    chart = etree.QName(root).namespace or ""
    title = f'<p xmlns="{chart.replace("/chart", "/main")}"><r><t>{CHART}{escape(name)}</t></r></p>'
    return (
        f'<chartSpace xmlns="{chart}"><chart><title><tx><rich>{title}</rich></tx></title></chart></chartSpace>'.encode()
    )


def chart_blocks(xml: bytes) -> Iterator[Block]:
    """Its title and those of its axes, and then a row for each point."""
    root = parsed(xml)
    titles = ("".join(each.text or "" for each in title.iter("{*}t", "{*}v")) for title in root.iter("{*}title"))
    yield Block(f"Chart: {'; '.join(filter(None, titles))}".removesuffix(": "))
    for number, series in enumerate(root.iter("{*}ser"), 1):
        name = " ".join(each.text or "" for each in series.iterfind("{*}tx//{*}v")) or f"Series {number}"
        labels = _labels(series)
        sizes = {index: size for each in series.iterchildren("{*}bubbleSize") for index, size in _points(each).items()}
        header = f"Category | {name}" + " | Size" * bool(sizes)
        yield Block(header, header=header)
        for values in series.iterchildren("{*}val", "{*}yVal"):
            for index, value in _points(values).items():
                cells = [labels.get(index, str(index + 1)), value, sizes.get(index)]
                yield Block(" | ".join(filter(None, cells)), header=header)


def _labels(series: Any) -> dict[int, str]:
    """Of several levels, an outer label holds until the next one."""
    labels: dict[int, str] = {}
    for categories in series.iterchildren("{*}cat", "{*}xVal"):
        inner, *outer = map(_points, categories.findall(".//{*}lvl") or [categories])
        current = [""] * len(outer)
        for index, label in inner.items():
            current = [level.get(index, before) for level, before in zip(outer, current, strict=True)]
            labels[index] = " ".join([*reversed(current), label])
    return labels


def _points(values: Any) -> dict[int, str]:
    shown_as = values.findtext(".//{*}formatCode", "")
    texts = {int(point.get("idx", 0)): point.findtext("{*}v", "") for point in values.iter("{*}pt")}
    return {index: _shown(text, shown_as) for index, text in sorted(texts.items()) if text}


def _shown(text: str, shown_as: str) -> str:
    try:
        if shown_as and is_date_format(shown_as):
            return str(from_excel(float(text))).removesuffix(" 00:00:00")
        if shown_as.endswith("%"):
            return f"{float(text) * 100:.12g}%"
        return f"{float(text):.15g}" if shown_as else text
    except (ValueError, OverflowError):  # such as #N/A
        return text
