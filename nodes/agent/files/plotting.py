"""A query's rows as a bar, line or scatter chart. The first column is x, and each further one is a series."""

import io
import math
import re
import threading
import warnings
from collections.abc import Sequence
from datetime import datetime
from typing import Any, Literal

from matplotlib import font_manager, rc_context
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font

from surefoot.messages import say
from surefoot.stores.tables.querying import Answer
from surefoot.text.strings import estimate_tokens, one_line

Kind = Literal["bar", "line", "scatter"]
MAX_ROWS = {"bar": 100, "line": 50_000, "scatter": 50_000}
MAX_SERIES = 10
MAX_TICKS = 24
MAX_LABEL_CHARS = 30
_drawing = threading.Lock()  # matplotlib's settings belong to the whole process


def as_chart(answer: Answer, kind: Kind, title: str) -> tuple[bytes, str]:
    """The PNG, and the characters that no installed font has."""
    series = list(zip(*answer.rows, strict=True))[1:]
    are_numbers = all(value is None or _is_a_number(value) for values in series for value in values)
    if answer.has_more or not 0 < len(series) <= MAX_SERIES or not are_numbers:
        raise ValueError(say("tables.bad_chart", rows=MAX_ROWS[kind], series=MAX_SERIES))
    xs = [row[0] for row in answer.rows]
    families, missing = _fonts_for("".join([title, *answer.columns, *map(_label, xs)]))
    settings: Any = {"font.family": families, "text.parse_math": False, "text.usetex": False}

    with _drawing, rc_context(settings), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # the tool's result says so instead
        figure = Figure(figsize=(9, 5.5), dpi=120, layout="constrained")
        axes = figure.subplots()
        places = _places(xs, kind, axes)
        drawn = []
        for number, values in enumerate(series):
            ys = [math.nan if value is None else value for value in values]
            drawn.append(_draw(axes, kind, places, ys, number, len(series)))
        axes.set(title=title, xlabel=_label(answer.columns[0]))
        if len(series) > 1:
            axes.legend(drawn, map(_label, answer.columns[1:]))
        else:
            axes.set_ylabel(_label(answer.columns[1]))
        axes.yaxis.set_major_formatter("{x:,.10g}")
        axes.spines[["top", "right"]].set_visible(False)
        file = io.BytesIO()
        figure.savefig(file, format="png")
    return file.getvalue(), missing


def _draw(axes: Any, kind: Kind, places: Sequence[Any], ys: Sequence[float], number: int, count: int) -> Any:
    if kind == "bar":
        width = 0.8 / count
        return axes.bar([place + (number - (count - 1) / 2) * width for place in places], ys, width)
    if kind == "scatter":
        return axes.scatter(places, ys, s=18, alpha=0.7)
    points = sorted(zip(places, ys, strict=True), key=lambda point: point[0])
    return axes.plot(*zip(*points, strict=True), marker="o" if len(points) <= 40 else None)[0]


def _places(xs: Sequence[Any], kind: Kind, axes: Any) -> Sequence[Any]:
    """Numbers and dates keep their distances. Labels stand side by side, in the order of the rows."""
    if kind != "bar" and all(map(_is_a_number, xs)):
        axes.ticklabel_format(axis="x", useOffset=False)
        axes.xaxis.get_major_locator().set_params(integer=all(isinstance(x, int) for x in xs))
        return xs
    if kind != "bar" and all(re.fullmatch(r"\d{4}-\d\d-\d\d(?: [\d:]{8})?", str(x)) for x in xs):
        axes.xaxis.set_major_locator(locator := AutoDateLocator(minticks=2))  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
        return [datetime.fromisoformat(x) for x in xs]
    ticks = range(0, len(xs), 1 if kind == "bar" else math.ceil(len(xs) / MAX_TICKS))
    labels = [_label(xs[tick]) for tick in ticks]
    is_crowded = len(labels) * max(map(estimate_tokens, labels)) > 30
    slant = {"rotation": 90 if len(labels) > 40 else 40, "ha": "right", "rotation_mode": "anchor"} if is_crowded else {}
    axes.set_xticks(ticks, labels, fontsize=10 if len(labels) <= 40 else 5, **slant)
    return range(len(xs))


def _is_a_number(value: Any) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)


def _label(value: Any) -> str:
    return one_line("" if value is None else str(value), MAX_LABEL_CHARS)


def _fonts_for(text: str) -> tuple[list[str], str]:
    """matplotlib's own font has no Chinese, so installed ones are tried until every character has one."""
    families, missing = [], {ord(character) for character in text if not character.isspace()}
    for path in _font_files():
        if not missing:
            break
        try:
            font = FT2Font(path)
            covered = missing & font.get_charmap().keys()
            if covered and font.scalable:
                font_manager.fontManager.addfont(path)  # matplotlib's list may be older than the font
                families.append(font.family_name)
                missing -= covered
        except (OSError, RuntimeError):
            continue
    return families or ["DejaVu Sans"], "".join(map(chr, sorted(missing)))


def _font_files() -> Any:
    yield font_manager.findfont("DejaVu Sans")
    usual = ("sanscjk-regular", "msyh", "pingfang", "hei")
    yield from sorted(
        font_manager.findSystemFonts(), key=lambda path: (not any(each in path.lower() for each in usual), path)
    )
