"""Read a file with the reader for its suffix. One that cannot be read raises `UnreadableError` with the reason."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from importlib import import_module
from pathlib import Path
from typing import Any

from surefoot.errors import cause_of
from surefoot.messages import SEMICOLON, joined, phrase_of, say
from surefoot.stores.documents.readers.blocks import MAX_BLOCKS, Block, Found, Gap, UnreadableError
from surefoot.text.files import decode
from surefoot.text.secrets import redact
from surefoot.text.strings import one_line, well_formed

MAX_TEXT_BYTES = 20_000_000
MAX_PACKED_BYTES = 100_000_000  # PDF, Office files and notebooks, whose size is mostly pictures
MAX_LINES = 500_000
_CODE = (
    ".py .pyi .js .jsx .mjs .cjs .ts .tsx .vue .svelte .css .scss .java .kt .kts .scala .groovy .gradle .c .h .cc .cpp "
    ".cxx .hpp .cs .go .rs .swift .m .rb .php .pl .lua .r .jl .dart .ex .exs .erl .hs .clj .sh .bash .zsh .ps1 .bat "
    ".sql .proto .graphql .tf .tex .toml .yaml .yml .ini .cfg"
)
# Each reader is named by its module and function, since its library is loaded only when such a file turns up.
_READERS = {
    "text.read_markdown": ".md .markdown .mdx .rmd .qmd",
    "text.read_plain": ".txt .text .rst .adoc",
    "text.read_code": _CODE,
    "html.read_html": ".html .htm .xhtml",
    "sheets.read_delimited": ".csv .tsv",
    "sheets.read_workbook": ".xlsx .xlsm .xlsb .xls .ods",
    "notebook.read_notebook": ".ipynb",
    "office.read_word": ".docx .docm",
    "office.read_slides": ".pptx .pptm .ppsx",
    "pdf.read_pdf": ".pdf",
}
READER_OF = {suffix: reader for reader, suffixes in _READERS.items() for suffix in suffixes.split()}
_PACKED = ("sheets.read_workbook", "office.read_word", "office.read_slides", "pdf.read_pdf")
SAVE_AS = {
    **dict.fromkeys((".doc", ".rtf", ".odt", ".wps"), ".docx"),
    ".et": ".xlsx",
    **dict.fromkeys((".ppt", ".odp", ".dps"), ".pptx"),
}
_CONTROLS = re.compile(r"[\x00-\x06\x0e-\x19]")
_INSTALLED = {"node_modules", "site-packages"}  # the code in these is other people's


@dataclass
class Reading:
    blocks: list[Block] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)  # what could not be read


def is_document(name: str) -> bool:
    """Is a file of this name read, or else named as one to save in another format?"""
    suffix = suffix_of(name)
    if READER_OF.get(suffix) == "text.read_code":
        return _INSTALLED.isdisjoint(name.split("/"))
    return suffix in READER_OF or suffix in SAVE_AS


def suffix_of(name: str) -> str:
    return os.path.splitext(name)[1].lower()


def is_legible(path: Path) -> bool:
    """Can a person read the file's own text?"""
    return READER_OF.get(path.suffix.lower()) not in (*_PACKED, "notebook.read_notebook")


def read(path: Path) -> Reading:
    reader = READER_OF.get(path.suffix.lower(), "text.read_plain")
    content = _bytes(path) if reader in _PACKED else read_legible(path)
    module, function = reader.split(".")
    parse: Callable[[Any], Found] = getattr(import_module(f"surefoot.stores.documents.readers.{module}"), function)
    try:
        reading = _gathered(parse(content)) if content else Reading()
    except UnreadableError:
        raise
    except Exception as error:  # the parsers raise almost anything on a damaged file
        raise UnreadableError(say("documents.damaged", cause=one_line(str(error), 80))) from None
    if not any(block.text.strip() for block in reading.blocks):
        nothing = say("documents.empty") if is_legible(path) else say("documents.no_text")
        raise UnreadableError(joined(reading.gaps, SEMICOLON) or nothing)
    return reading


def read_legible(path: Path) -> str:
    """A text file's own text."""
    data = _bytes(path)
    try:
        text = redact(decode(data))
    except ValueError as error:
        raise UnreadableError(phrase_of(error)) from None
    if len(_CONTROLS.findall(text, 0, 20_000)) > min(len(text), 20_000) / 20:
        raise UnreadableError(say("files.not_text"))
    if text.count("\n") > MAX_LINES:
        raise UnreadableError(say("documents.too_many_lines", most=MAX_LINES))
    return text


def _gathered(found: Found) -> Reading:
    reading, size = Reading(), 0
    for each in found:
        if isinstance(each, Gap):
            reading.gaps.append(each.notice)
            continue
        size += len(each.text)
        if size > 2 * MAX_TEXT_BYTES or len(reading.blocks) >= MAX_BLOCKS:
            raise UnreadableError(say("documents.too_many_blocks", blocks=MAX_BLOCKS, characters=2 * MAX_TEXT_BYTES))
        text, header = redact(well_formed(each.text)), redact(well_formed(each.header))
        if each.caption and each.caption != redact(well_formed(each.caption)):
            each = replace(each, caption="")
        reading.blocks.append(
            each if (text, header) == (each.text, each.header) else replace(each, text=text, header=header)
        )
    if not reading.gaps and any("\ufffd" in block.text for block in reading.blocks):
        reading.gaps.append(say("documents.lost_characters"))
    return reading


def _bytes(path: Path) -> bytes:
    if path.suffix.lower() in SAVE_AS:
        raise UnreadableError(say("documents.other_format", suffix=SAVE_AS[path.suffix.lower()]))
    limit = MAX_TEXT_BYTES if is_legible(path) else MAX_PACKED_BYTES
    try:
        if path.stat().st_size > limit:
            raise UnreadableError(say("documents.too_large", most=limit // 1000000))
        return path.read_bytes()
    except OSError as error:
        raise UnreadableError(say("documents.cannot_open", cause=cause_of(error))) from None
