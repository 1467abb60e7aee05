"""Markdown, plain text and source code. A block keeps the file's own words and marks."""

import itertools
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from markdown_it import MarkdownIt
from markdown_it.token import Token

from surefoot.stores.documents.readers.blocks import Block, Found
from surefoot.stores.documents.readers.html import read_html
from surefoot.stores.documents.readers.tables import Row, table_blocks

MAX_UNDERLINED = 80  # a longer line above dashes is a paragraph, and the dashes are a rule
_MARKDOWN = MarkdownIt().enable("table").disable(["inline", "reference"])
_PLAIN = MarkdownIt("zero").enable(["lheading", "hr"]).disable("inline")
_FRONT_MATTER = re.compile(r"\s*(---|\+\+\+)[ \t]*\n((?:[\w\"-]+ *[:=].*\n)(?:.*\n)*?)(?:\1|\.\.\.)[ \t]*(?:\n|\Z)")
_TITLE = re.compile(r"^title *[:=] *[\"']?(.*?)[\"']? *$", re.MULTILINE | re.IGNORECASE)
_SENTENCE = re.compile(r"(?:\w+,? ){3}\w|[^\x00-\x7f]{8}")
_TIGHT_HEADING = re.compile(r"^(#{1,6})\u3000*(?=[^\x00-\x7f])", re.MULTILINE)  # as in "#标题"
_RULE = re.compile(r" {0,3}(?:={3,}|-{3,})\s*")
_EMBEDDED = re.compile(r"(data:[\w.+-]{1,40}/[\w.+-]{1,40};base64,)[A-Za-z0-9+/=]+")
_ONLY_HTML = re.compile(r"<!--|<(?:table|script|style)\b", re.IGNORECASE)


def read_markdown(text: str) -> Found:
    """Of front matter, the title and the sentences are read, and the settings are not."""
    front = _FRONT_MATTER.match(text[:20_000])
    if front:
        yield from (Block(title, level=0) for title in _TITLE.findall(front[2])[:1])
        lines = front[0].split("\n")
        kept = [line if _SENTENCE.search(line) and not _TITLE.match(line) else "" for line in lines]
        text = "\n".join(kept) + text[front.end() :]
    yield from _blocks(text, _MARKDOWN)


def read_plain(text: str) -> Found:
    """A line that is underlined is a heading."""
    return _blocks(text, _PLAIN)


def read_code(text: str) -> Found:
    return _paragraphs(without_pictures(text).split("\n"), 1)


def without_pictures(text: str) -> str:
    return _EMBEDDED.sub(r"\1…", text)


def _blocks(text: str, parser: MarkdownIt) -> Found:
    """The parser finds headings, tables, code and HTML. All other lines are paragraphs, so none can be lost."""
    text = without_pictures(text)
    lines = text.split("\n")
    tokens = parser.parse(_TIGHT_HEADING.sub(r"\1 ", text))
    done = 0
    for position, token in enumerate(tokens):
        blocks = _special(tokens, position, lines) if token.map else None
        if token.map and blocks is not None:
            yield from _paragraphs(lines[done : token.map[0]], done + 1)
            yield from blocks
            done = token.map[1]
    yield from _paragraphs(lines[done:], done + 1)


def _special(tokens: Sequence[Token], position: int, lines: Sequence[str]) -> Found | None:
    token = tokens[position]
    start, end = token.map or (0, 0)
    if token.type == "heading_open":
        return _heading(token, tokens[position + 1].content, lines[start:end], start + 1)
    if token.type == "table_open":
        return table_blocks(_rows(tokens, position, lines))
    if token.type == "fence":
        return iter([Block("\n".join(line.rstrip() for line in lines[start:end]), start + 1)])
    if token.type == "html_block" and _ONLY_HTML.search(token.content):
        return (_moved(each, start) if isinstance(each, Block) else each for each in read_html(token.content))
    if token.type == "hr" and _RULE.fullmatch(lines[start]):
        return iter(())
    return None


def _heading(token: Token, title: str, lines: Sequence[str], number: int) -> Found | None:
    if token.level:  # it is inside a list or a quote
        return None
    if not token.markup.startswith("#"):
        if not _RULE.fullmatch(lines[-1]):
            return None
        title = title.removeprefix(lines[-1].strip()).strip()  # it may have the same line above it
        if "\n" in title or len(title) >= MAX_UNDERLINED or title.endswith((".", "。")):
            return _paragraphs(lines[:-1], number)
    return iter([Block(title, number, level=int(token.tag[1]))])


def _rows(tokens: Sequence[Token], position: int, lines: Sequence[str]) -> Iterator[Row]:
    cells: list[str] = []
    line = 0
    while (token := tokens[position]).type != "table_close":
        if token.type == "tr_open" and token.map:
            cells, line = [], token.map[0] + 1
        elif token.type == "inline":
            cells.append(token.content)
        elif token.type == "tr_close":
            written = re.split(r"(?<!\\)\|", lines[line - 1].lstrip(" >").strip().strip("|"))
            if len(written) > len(cells):  # the parser drops what stands beyond the header's columns
                cells[-1] = "|".join(written[len(cells) - 1 :])
            yield Row(cells, line, line)
        position += 1


def _moved(block: Block, lines: int) -> Block:
    return replace(block, line=block.line + lines, last_line=block.last_line and block.last_line + lines)


def _paragraphs(lines: Sequence[str], number: int) -> Iterator[Block]:
    for has_text, group in itertools.groupby(map(str.rstrip, lines), bool):
        own = list(group)
        if has_text:
            yield Block("\n".join(own), number)
        number += len(own)
