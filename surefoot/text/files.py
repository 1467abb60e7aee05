"""Read a text file that a user brings."""

import io
import re
from pathlib import Path

from surefoot.errors import InputError, cause_of
from surefoot.messages import say

# What people save in. With every encoding that chardet knows, a short text is often taken for a DOS or Mac one.
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("gb18030", "big5", "cp932", "euc-jp", "cp949", "cp874", "koi8-r", "iso8859-2"),
    *(f"cp{number}" for number in range(1250, 1258)),
)
# Two things mislead chardet, so its sample goes without them: the stray codes of a log or an export, and the middle of
# a long run of ASCII, which outvotes a few words of GBK. Bytes go in fours, so that UTF-16 and UTF-32 stay in step.
_STRAY = re.compile(rb"[\a\x1a\x1b]|\0(?<=[^\0]{3}[^\0\n\r]\0)(?=[^\0\n\r][^\0]{3})")
_LONG_ASCII = re.compile(rb"([\0-\x7f]{8})(?:[\0-\x7f]{4}(?=[\0-\x7f]{8}))++([\0-\x7f]{8})")


def decode(data: bytes) -> str:
    """Bytes as text, with `\\n` for each line end. Raises `ValueError` for what is not text."""
    import chardet

    sample = _STRAY.sub(b" ", data)
    if not sample.isascii():
        sample = _LONG_ASCII.sub(rb"\1\2", sample)
    found = chardet.detect(sample, max_bytes=len(sample) + 1, include_encodings=ENCODINGS, prefer_superset=False)
    if found["encoding"] is None:
        raise ValueError(say("files.not_text"))
    text = io.TextIOWrapper(io.BytesIO(data), found["encoding"], errors="replace").read()
    return text.replace("\0", "").rstrip("\x1a")


def read_text(path: Path, max_bytes: int) -> str:
    """Read a file that the user named."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
        if len(data) > max_bytes:
            raise ValueError(say("files.too_large", most=max_bytes))
        return decode(data)
    except (OSError, ValueError) as error:
        cause = cause_of(error) if isinstance(error, OSError) else error
        raise InputError(say("files.cannot_read", path=path, cause=cause)) from None
