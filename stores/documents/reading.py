"""Read a file of any supported kind. A file that cannot be read raises `UnreadableError` with the reason."""

import io
import logging
import re
import unicodedata
import zipfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from surefoot.core.decoding import decode
from surefoot.core.secrets import redact
from surefoot.core.text import one_line, well_formed
from surefoot.stores.documents.blocks import Block, html_blocks, text_blocks

MAX_TEXT_BYTES = 20_000_000
MAX_PACKED_BYTES = 100_000_000  # PDF and Word, whose size is mostly pictures
MAX_PAGES = 5_000
MARKDOWN = (".md", ".markdown", ".mdx")
HTML = (".html", ".htm", ".xhtml")
PACKED = (".pdf", ".docx")
# Old word-processor files are listed so that they are named as skipped, not passed over in silence.
OLD = (".doc", ".rtf", ".odt", ".wps")
INDEXED = (*MARKDOWN, ".txt", ".text", ".rst", *HTML, *PACKED, *OLD)


class UnreadableError(ValueError):
    pass


def read_blocks(path: Path) -> list[Block]:
    ending = path.suffix.lower()
    if ending in PACKED:
        blocks = _packed_blocks(path)
    elif ending in HTML:
        blocks = html_blocks(read_plain(path))
    else:
        blocks = text_blocks(read_plain(path), markdown=ending in MARKDOWN)
    if not any(block.text.strip() for block in blocks):
        raise UnreadableError("it has no text; if it is a scan, run OCR first" if ending == ".pdf" else "it is empty")
    return blocks


def read_plain(path: Path) -> str:
    """The file as one text. A Word file has a line for each paragraph, which is what its citations count."""
    if path.suffix.lower() in PACKED:
        return "\n".join(f"[page {b.page}]\n{b.text}" if b.page else b.text for b in read_blocks(path))
    data = _bytes(path, MAX_TEXT_BYTES)
    try:
        return redact(decode(data))
    except ValueError as error:
        raise UnreadableError(str(error)) from None


def _bytes(path: Path, limit: int) -> bytes:
    if path.suffix.lower() in OLD:
        raise UnreadableError("this format is not read; save it as .docx")
    try:
        if path.stat().st_size > limit:
            raise UnreadableError(f"it is larger than the limit of {limit // 1_000_000} MB; split it")
        return path.read_bytes()
    except OSError as error:
        raise UnreadableError(f"it cannot be opened ({error.strerror})") from None


def _packed_blocks(path: Path) -> list[Block]:
    if not (data := _bytes(path, MAX_PACKED_BYTES)):
        return []
    blocks, size = [], 0
    try:
        for block in (_pdf if path.suffix.lower() == ".pdf" else _word)(io.BytesIO(data)):
            if (size := size + len(block.text)) > MAX_TEXT_BYTES:
                raise UnreadableError(f"it holds more than {MAX_TEXT_BYTES:,} characters; split it")
            blocks.append(replace(block, text=redact(block.text)))
    except UnreadableError:
        raise
    except Exception as error:  # the parsers raise almost anything on a damaged file
        raise UnreadableError(f"it is damaged or protected ({one_line(str(error), 80)}); save it again") from None
    return blocks


def _pdf(file: io.BytesIO) -> Iterator[Block]:
    from pypdf import PdfReader

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it logs each small flaw that it repairs
    reader = PdfReader(file)
    if reader.is_encrypted and not reader.decrypt(""):
        raise UnreadableError("it needs a password; save a copy without one")
    if len(reader.pages) > MAX_PAGES:
        raise UnreadableError(f"it has more than {MAX_PAGES:,} pages; split it")
    for number, page in enumerate(reader.pages, 1):
        # Fonts often map to ligatures and look-alike radicals.
        text = re.sub(r"[\u2f00-\u2fdf\ufb00-\ufb06]", _plain_form, well_formed(page.extract_text()))
        if text := text.replace("\x00", "").strip():
            yield Block(text, page=number)


def _plain_form(found: re.Match[str]) -> str:
    return unicodedata.normalize("NFKC", found[0])


def _word(file: io.BytesIO) -> Iterator[Block]:
    import docx

    with zipfile.ZipFile(file) as archive:
        if sum(part.file_size for part in archive.infolist()) > 2 * MAX_PACKED_BYTES:
            raise UnreadableError(f"it unpacks to more than {2 * MAX_PACKED_BYTES // 1_000_000} MB; split it")
    document = docx.Document(file)
    styles = {style.style_id: style.name or "" for style in document.styles}
    line = 0
    # By XPath, so that tracked insertions and content controls are read too. A table's row is one paragraph.
    for element in document.element.body.xpath("(.//w:p | .//w:tr)[not(ancestor::w:tr or ancestor::w:p)]"):
        is_row = element.tag.endswith("}tr")
        text = " | ".join(map(_word_text, element.xpath("./w:tc"))) if is_row else _word_text(element)
        if text.strip(" |"):
            line += 1
            style = re.fullmatch(r"Title|Heading (\d)", "" if is_row else styles.get(element.style, ""), re.IGNORECASE)
            yield Block(text, line, level=int(style[1] or 0) if style else None)


def _word_text(element: Any) -> str:
    parts = element.xpath(".//w:t | .//w:tab | .//w:br | .//w:p")
    return " ".join("".join((part.text or "") if part.tag.endswith("}t") else " " for part in parts).split())
