"""Read a text file that a user brings."""

import io
import re
from pathlib import Path

from surefoot.core.errors import InputError

# What people save in. With every encoding that chardet knows, a short text is often taken for a DOS or Mac one.
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("gb18030", "big5", "cp932", "euc-jp", "cp949", "cp874", "koi8-r"),
    *(f"cp{number}" for number in range(1250, 1258)),
)
# chardet is shown only the ends of a long run of ASCII, which would outvote a few words of GBK. Pairs of bytes are
# left out, so that UTF-16 stays in step.
_ENGLISH = re.compile(rb"([\0-\x7f]{8})(?:[\0-\x7f]{2}(?=[\0-\x7f]{8}))++([\0-\x7f]{8})")
_TERMINAL_CODES = bytes.maketrans(b"\a\x1a\x1b", b"   ")  # a log has these, and is still text


def decode(data: bytes) -> str:
    """Bytes as text, with `\\n` for each line end. Raises `ValueError` for what is not text."""
    import chardet

    sample = data.translate(_TERMINAL_CODES)
    if not sample.isascii():
        sample = _ENGLISH.sub(rb"\1\2", sample)
    found = chardet.detect(sample, max_bytes=len(sample) + 1, include_encodings=ENCODINGS, prefer_superset=True)
    if found["encoding"] is None:
        raise ValueError("it is not a text file")
    return io.TextIOWrapper(io.BytesIO(data), found["encoding"], errors="replace").read().rstrip("\x1a\0")


def read_text(path: Path, max_bytes: int) -> str:
    """Read a file that the user named."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
        if len(data) > max_bytes:
            raise ValueError(f"it is larger than the limit of {max_bytes:,} bytes")
        return decode(data)
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InputError(f"Cannot read {path}: {cause}. Check the path, and that it is a text file.") from None
