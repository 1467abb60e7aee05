"""Cut a document into chunks that follow its headings, paragraphs, rows and sentences."""

import itertools
import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.stores.documents.readers.blocks import Block
from surefoot.text.strings import CJK, estimate_tokens, one_line
from surefoot.text.terms import sentence_spans
from surefoot.types.limits import check_count
from surefoot.types.passages import Hit

DEFAULT_TOKENS = 250  # 250 Chinese characters, or 1000 Latin ones
MIN_SIZE, MAX_SIZE = 20, 8000
MAX_HEADING_CHARS = 200  # of a longer one, the title holds only the start
MAX_CAPTION_CHARS = 150  # a text this short before a table says little without it
_WIDE = rf"[{CJK}，、；：（）《》“”。！？]"
_WRAP = re.compile(rf"(?<={_WIDE})\n[ \t]*(?={_WIDE})")


@dataclass(frozen=True)
class Chunking:
    """Both in characters. With no size, a chunk holds about as much in Chinese as in English."""

    size: int | None = None
    overlap: int = 0

    def __post_init__(self) -> None:
        check_count(say("documents.chunk_overlap"), self.overlap, least=0)
        if self.size is not None:
            check_count(say("documents.chunk_size"), self.size, least=MIN_SIZE)
            if self.size > MAX_SIZE:
                raise InputError(say("documents.large_chunks", most=MAX_SIZE, size=self.size))
        if self.overlap > (most := (self.size or DEFAULT_TOKENS) // 2):
            raise InputError(say("documents.large_overlap", most=most, overlap=self.overlap))

    def room(self, text: str) -> int:
        return self.size or DEFAULT_TOKENS * len(text) // estimate_tokens(text)


def chunks(source: str, blocks: Sequence[Block], chunking: Chunking) -> list[Hit]:
    """No chunk crosses a heading, a page, a sheet, a slide or a cell."""
    found: list[Hit] = []
    before = None
    for (titles, part, header), group in itertools.groupby(_titled(blocks), _section):
        names = titles or [PurePosixPath(source).stem]
        if part and part[0] == "sheet":
            names = [*names, str(part[1])]
        own = [block for _, block in group]
        names = [*names, *filter(None, [own[-1].caption])]
        blank: Hit = {"source": source, "title": " > ".join(dict.fromkeys(names)), "text": "", "score": 0.0}
        new = _table_chunks(blank, own, chunking) if header else _text_chunks(blank, own, chunking)
        if header and before == (titles, part, "") and len(found[-1]["text"]) <= MAX_CAPTION_CHARS:
            caption = found.pop()
            _join(caption, new[0], "\n\n", sys.maxsize)
            new[0] = {**new[0], **caption}
        found += new
        before = (titles, part, header)
    return found


def _section(titled: tuple[list[str], Block]) -> tuple[list[str], tuple[str, int | str] | None, str]:
    titles, block = titled
    return titles, block.part, block.header


def _titled(blocks: Sequence[Block]) -> Iterator[tuple[list[str], Block]]:
    """Each block of text, with the headings above it. A heading that has nothing under it is its own text."""
    headings: dict[int, str] = {}
    titles: list[str] = []
    kept = [block for block in blocks if block.level is not None or block.text.strip()]
    for block, following in itertools.zip_longest(kept, kept[1:]):
        if block.level is None:
            yield titles, block
            continue
        headings = {level: text for level, text in headings.items() if level < block.level}
        headings[block.level] = one_line(block.text, MAX_HEADING_CHARS)
        titles = list(filter(None, headings.values()))
        is_bare = following is None or (following.level is not None and following.level <= block.level)
        if block.text.strip() and (is_bare or len(block.text) > MAX_HEADING_CHARS):
            yield titles, replace(block, level=None)


def _text_chunks(blank: Hit, blocks: Iterable[Block], chunking: Chunking) -> list[Hit]:
    """A short paragraph, such as "Run this:", says little without the next. A slide or a cell stays together."""
    found: list[Hit] = []
    for block in blocks:
        room = chunking.room(block.text)
        first, *others = _pieces(blank, block, room, chunking.overlap)
        is_short = bool(found) and (len(found[-1]["text"]) < room / 4 or "slide" in first or "cell" in first)
        if not (is_short and _join(found[-1], first, "\n\n", room)):
            found.append(first)
        found += others
    return found


def _table_chunks(blank: Hit, rows: Sequence[Block], chunking: Chunking) -> list[Hit]:
    """As many rows as fit, under the header. The header does not count towards the size."""
    header = rows[0].header
    body = [row for row in rows if row.is_under_a_header]
    if not body:
        return _text_chunks(blank, rows, chunking)
    found: list[Hit] = []
    for row in body:
        room = chunking.room(row.text)
        first, *others = _pieces(blank, row, room, chunking.overlap)
        if not (found and _join(found[-1], first, "\n", room // 2)):
            found.append(first)
        found += others
    return [{**hit, "text": f"{header}\n{hit['text']}", "header": header} for hit in found]


def _join(hit: Hit, following: Hit, separator: str, room: int) -> bool:
    """Add `following` to `hit`, if it fits."""
    text = hit["text"] + separator + following["text"]
    if len(text) > room:
        return False
    hit["text"] = text
    if "lines" in hit:
        hit["lines"][1] = following["lines"][1]
    return True


def _pieces(blank: Hit, block: Block, room: int, overlap: int) -> Iterator[Hit]:
    text, line, counted = block.text, block.line, 0
    for start, end in _spans(text, room, overlap):
        piece = text[start:end].strip()
        if not piece:
            continue
        start = text.index(piece[0], start)
        line, counted = line + text.count("\n", counted, start), start
        hit: Hit = {**blank, "text": _unwrapped(piece)}
        if block.part:
            hit[block.part[0]] = block.part[1]
        if not block.part or block.part[0] == "sheet":
            hit["lines"] = [block.line, block.last_line] if block.last_line else [line, line + piece.count("\n")]
        yield hit


def _spans(text: str, room: int, overlap: int) -> Iterator[tuple[int, int]]:
    """Whole sentences while they fit. A longer one is cut at a line end, between cells, or at a space or a comma."""
    start = end = covered = 0
    for _, next_end in sentence_spans(text) if len(text) > room else [(0, len(text))]:
        while next_end - start > room:
            if end <= covered:
                window = text[start : start + room]
                breaks = [window.rfind(mark, room * 2 // 3) + 1 for mark in "\n| ，、,"]
                end = start + next(filter(None, breaks), room)
            yield start, end
            start, covered = max(end - overlap, start + 1) if end - start > overlap else end, end
        end = next_end
    if end > covered:
        yield start, end


def _unwrapped(text: str) -> str:
    """Join Chinese lines that were broken only because they were full. Short lines, as in a list, stay apart."""
    if "```" in text or not _WRAP.search(text):
        return text
    full = max(8, 0.6 * max(map(len, text.split("\n"))))

    def join(found: re.Match[str]) -> str:
        line_start = text.rfind("\n", 0, found.start()) + 1
        is_cut_sentence = line_start == 0 and text[found.start() - 1] not in "。！？："
        return "" if found.start() - line_start >= full or (is_cut_sentence and full > 8) else found[0]

    return _WRAP.sub(join, text)
