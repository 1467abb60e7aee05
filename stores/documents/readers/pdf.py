"""PDF files: the text of each page by PDFium, and the values of a form by pypdf."""

import ctypes
import io
import logging
import re
import threading
import unicodedata
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

import pypdfium2 as pdfium

from surefoot.messages import say
from surefoot.stores.documents.readers.blocks import Block, Found, Gap, UnreadableError, lowered, named, raised

MAX_PAGES = 5_000
MAX_CHARS = 20_000_000
STAMP_CHARS = 40  # a scan may carry this much real text: a page number, or the scanner's name
_ONE_AT_A_TIME = threading.Lock()  # PDFium is not safe for threads
_CUT = "\x02"  # PDFium's mark for a hyphen at the end of a line
_CUT_WORD = re.compile(rf"(?<!\w)(\w*){_CUT}\s*(\w*)")
_UNKNOWN = re.compile("[\x00\x01\x03-\x08\x0b\x0e-\x1f\ufffe\uffff]")
_LOOK_ALIKES = re.compile("[\u2f00-\u2fdf\ufb00-\ufb06]")  # fonts often map to radicals and ligatures
_MAY_BE_SHIFTED = re.compile(r"(?<=[\dA-Za-z])(\r\n)?[-−]?\d")


def read_pdf(data: bytes) -> Found:
    with _ONE_AT_A_TIME:
        pages, scanned, has_form = _pages(data)
        if any("\ufffd" in text for text in pages):
            with suppress(Exception):  # pypdf may fail where PDFium did not, and the gaps are named below
                pages = list(map(_repaired, pages, _pages(_by_glyph_names(data))[0]))
    fields = _fields(data) if has_form else {}
    if not fields and not any(pages):
        raise UnreadableError(say("documents.scan"))
    words = set(re.findall(r"\w+(?:-\w+)*", _CUT_WORD.sub(" ", " ".join(pages)).lower()))
    for number, text in enumerate(pages, 1):
        yield Block(_CUT_WORD.sub(lambda cut: _joined(cut[1], cut[2], words), text), part=("page", number))
        yield Block("\n".join(fields.get(number, ())), part=("page", number))

    scanned = [number for number in scanned if number not in fields]
    if scanned:
        yield Gap(say("documents.scanned_pages", pages=named("page", scanned)))
    garbled = [number for number, text in enumerate(pages, 1) if "\ufffd" in text]
    if garbled:
        yield Gap(say("documents.garbled", pages=named("page", garbled)))


def _pages(data: bytes) -> tuple[list[str], list[int], bool]:
    """The text of each page, the numbers of those that have none to speak of, and whether there is a form."""
    try:
        document = pdfium.PdfDocument(data)
    except pdfium.PdfiumError as error:
        if error.err_code == pdfium.raw.FPDF_ERR_PASSWORD:
            raise UnreadableError(say("documents.password")) from None
        raise
    with closing(document):
        if len(document) > MAX_PAGES:
            raise UnreadableError(say("documents.too_many_pages", most=MAX_PAGES))
        texts, scanned, size = [], [], 0
        for number in range(1, len(document) + 1):
            with closing(document[number - 1]) as page:
                texts.append(_text(page.get_textpage()))
                pictures = page.get_objects([pdfium.raw.FPDF_PAGEOBJ_IMAGE])
                if not texts[-1] or (len(texts[-1]) <= STAMP_CHARS and any(pictures)):
                    scanned.append(number)
            size += len(texts[-1])
            if size > MAX_CHARS:
                raise UnreadableError(say("documents.too_many_characters", most=MAX_CHARS))
        return texts, scanned, bool(document.get_formtype())


def _text(page: Any) -> str:
    """One character at a time, so that each keeps the index by which its place on the page is found."""
    codes = (pdfium.raw.FPDFText_GetUnicode(page.raw, index) for index in range(page.count_chars()))
    characters = [chr(min(code, 0x10FFFF)) for code in codes]
    for found in _MAY_BE_SHIFTED.finditer("".join(characters)):
        _shift(page.raw, characters, found.start(), found.start() + len(found[1] or ""))
    text = "".join(characters).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    text = _LOOK_ALIKES.sub(lambda found: unicodedata.normalize("NFKC", found[0]), text)
    return _UNKNOWN.sub("\ufffd", text).replace("\r\n", "\n").replace("\r", "\n").strip()


def _shift(page: Any, characters: list[str], end_of_base: int, start: int) -> None:
    """Small digits that leave the line are an exponent or an index: 10⁶, not 106. PDFium may put a line end first."""
    if not characters[end_of_base - 1].isascii() or pdfium.raw.FPDFText_GetCharAngle(page, start) > 0:
        return
    line, size = _place(page, end_of_base - 1)
    for index in range(start, len(characters)):
        height, own_size = _place(page, index)
        if not (size / 10 < abs(height - line) < size and own_size < size and characters[index].strip()):
            return
        characters[end_of_base:start] = [""] * (start - end_of_base)
        characters[index] = raised(characters[index]) if height > line else lowered(characters[index])
        if characters[index].isalpha() or len(characters[index]) > 1:
            characters[index] = characters[index][-1]
            return


def _place(page: Any, index: int) -> tuple[float, float]:
    """The height of a character's baseline, and its size."""
    x, y, box = ctypes.c_double(), ctypes.c_double(), pdfium.raw.FS_RECTF()
    pdfium.raw.FPDFText_GetCharOrigin(page, index, x, y)
    pdfium.raw.FPDFText_GetLooseCharBox(page, index, box)
    return y.value, box.top - box.bottom


def _by_glyph_names(data: bytes) -> bytes:
    """A font's table of letters often lacks ligatures such as "ffi". Without the table, its glyphs' names are read."""
    writer, file = _pypdf().PdfWriter(clone_from=io.BytesIO(data)), io.BytesIO()
    for page in writer.pages:
        resources = page.get_inherited("/Resources", {})
        for reference in resources["/Font"].values() if "/Font" in resources else ():
            font = reference.get_object()
            if "/Encoding" in font and "/Differences" in font["/Encoding"]:
                font.pop("/ToUnicode", None)
    writer.write(file)
    return file.getvalue()


def _repaired(text: str, other: str) -> str:
    """Take a word from the other reading only where all its known letters agree."""
    words, others = re.split(r"(\s+)", text), re.split(r"(\s+)", other)
    if len(words) != len(others):
        return text
    for position, word in enumerate(words):
        if 0 < word.count("\ufffd") <= 3 and re.fullmatch(
            re.escape(word).replace("\ufffd", ".{1,3}"), others[position]
        ):
            words[position] = others[position]
    return "".join(words)


def _pypdf() -> Any:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # it logs each small flaw that it repairs
    return pypdf


def _joined(start: str, end: str, words: set[str]) -> str:
    """The document's other words tell "reim-bursement", which was cut, from "open-domain", which has a hyphen."""
    whole, with_hyphen = start + end, f"{start}-{end}"
    if whole.lower() in words:
        return whole
    are_words = {start.lower(), end.lower()} <= words
    if are_words or with_hyphen.lower() in words or not (start.isalpha() and end[:1].islower()):
        return with_hyphen
    return whole


def _fields(data: bytes) -> dict[int, list[str]]:
    """By page, "name: value" for each field that is filled in."""
    pages = _pypdf().PdfReader(io.BytesIO(data)).pages
    found = {number: list(_filled(page)) for number, page in enumerate(pages, 1)}
    return {number: list(dict.fromkeys(lines)) for number, lines in found.items() if lines}


def _filled(page: Any) -> Iterator[str]:
    for annotation in page.annotations or ():
        field = annotation.get_object()
        if not hasattr(field, "get_inherited") or field.get("/Subtype") != "/Widget":
            continue
        value = field.get_inherited("/V", "")
        if hasattr(value, "get_data"):
            value = value.get_data().decode(errors="replace")
        options = [each for each in field.get_inherited("/Opt", ()) if isinstance(each, list)]
        value = next((shown for stored, shown in options if stored == value), value)
        if isinstance(value, list):
            value = ", ".join(map(str, value))
        if isinstance(value, str) and value.strip() and value != "/Off":
            shown = value.removeprefix("/") if field.get_inherited("/FT", "") == "/Btn" else value
            yield f"{field.get_inherited('/TU', '') or field.get_inherited('/T', 'Field')}: {shown}"
