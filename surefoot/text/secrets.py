"""Keep keys out of everything that is printed or stored."""

import os
import re
from collections.abc import Mapping
from typing import Any

# Providers echo a refused key, often with its middle starred out. An address may hold a password, or a token.
_KEY_LIKE = re.compile(
    r"\bsk-[\w*.-]{8,}|(?<=Bearer )[\w*.~+/=-]{8,}|(?<=://)[^\s/?#'\"]+(?=@)"
    r"|(?i:([?&][\w.-]{0,40}(?:key|token|secret|password|passwd|pwd|sig|signature|credential|auth)=))[^\s&#'\"]+"
)
# A placeholder, such as "ollama" or "not-needed", or a password such as "postgres". Redacting it would alter prose.
_MIN_LENGTH = 8
_ORDINARY = re.compile(r"(?!sk-)(?:[A-Za-z][a-z]{0,15}(?:[-_ ][a-z]{1,12})?|[A-Z]{1,16})")
_known: set[str] = set()


def protect(secret: str | None) -> None:
    """From now on, redact this."""
    if secret and len(secret) >= _MIN_LENGTH and not _ORDINARY.fullmatch(secret):
        _known.add(secret)


def protect_environment(variables: Mapping[str, str] = os.environ) -> None:
    for name, value in variables.items():
        if name.endswith("_API_KEY"):
            protect(value.strip())


def redact(text: str) -> str:
    """Remove the keys that this process knows."""
    for secret in sorted(_known, key=len, reverse=True):
        text = text.replace(secret, "[key]")
    return text


def redact_all(value: Any) -> Any:
    """Redact each text in a value, however it is nested."""
    if not _known:
        return value
    if isinstance(value, str):
        return redact(value)
    if type(value) is dict:
        return {redact_all(key): redact_all(item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(map(redact_all, value))
    return value


def redact_bytes(data: bytes) -> bytes:
    """Redact serialized data. The length stays the same, so it can still be read."""
    for secret in sorted(_known, key=len, reverse=True):
        encoded = secret.encode(errors="replace")
        data = data.replace(encoded, b"[key]".ljust(len(encoded), b"*"))
    return data


def possible_start(text: str) -> int:
    """Where a key may be starting at the end of a text that is still being written. Else the text's length."""
    starts = [len(text)]
    for secret in tuple(_known):
        for position in range(max(len(text) - len(secret) + 1, 0), len(text)):
            if secret.startswith(text[position:]):
                starts.append(position)
    return min(starts)


def redact_error(text: str) -> str:
    """Remove whatever looks like a key, too. That is right for an error message, but would alter a user's data."""
    return _KEY_LIKE.sub(lambda found: f"{found[1] or ''}[key]", redact(text))
