"""Split a CSV or TSV text into rows, whichever separator it was saved with."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator

from surefoot.messages import say

SEPARATORS = "\t;,|"  # in a tie the first wins, as commas also stand in numbers and prose
SAMPLE_CHARS = 20_000
LEAST_SHARE = 0.25  # of the rows; with fewer, it is a list of one column in which a comma happens to stand
_EXCELS_HINT = re.compile(r"sep=(.)\n", re.IGNORECASE)


def numbered_rows(text: str, separator: str = "") -> Iterator[tuple[int, int, list[str]]]:
    """The first line, the last line and the cells of each row. Raises `ValueError` for a quote that is left open."""
    hint = _EXCELS_HINT.match(text)
    if hint:
        separator, text = hint[1], text[hint.end() - 1 :]
    elif not separator:
        shares = {each: _regularity(text[:SAMPLE_CHARS], each) for each in SEPARATORS}
        separator = max(shares, key=shares.__getitem__) if max(shares.values()) >= LEAST_SHARE else "\t"
    end = "\ue000"  # a last row of our own, which an open quote would swallow
    reader = csv.reader(io.StringIO(f"{text}\n{end}"), delimiter=separator, skipinitialspace=separator != "\t")
    first = 1
    try:
        for cells in reader:
            if cells == [end]:
                return
            if cells and cells[-1].endswith(end):
                break
            yield first, reader.line_num, cells
            first = reader.line_num + 1
    except csv.Error:  # the cell has grown too long
        pass
    raise ValueError(say("files.open_quote", line=first, most=csv.field_size_limit()))


def _regularity(sample: str, separator: str) -> float:
    """The share of rows that this separator cuts into the same number of cells, two at the least."""
    rows = csv.reader(io.StringIO(sample), delimiter=separator, skipinitialspace=separator != "\t")
    widths = Counter(len(row) for row in rows if row)
    return max((count / widths.total() for width, count in widths.items() if width > 1), default=0)
