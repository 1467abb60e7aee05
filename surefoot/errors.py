"""The two exceptions that cross Surefoot's boundary."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from surefoot.messages import entries, say


class TransientError(Exception):
    """Raise this in a tool to say: nothing happened, try again.

    The agent then retries even a tool with side effects, so raise it only when that is true.
    """


class InputError(ValueError):
    """Bad usage, settings or input. The message names the cause and the fix."""


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        raise InputError(say("errors.extra", extra=extra, error=error)) from None


class Notice(UserWarning):
    """Something that the user should know, though the work goes on. The command line prints it as one line."""


class StorageError(InputError):
    """Stored data cannot be read or written. Nothing was overwritten."""


class UnwritableError(StorageError):
    """The disk is full or read-only. What is there is intact."""


def readable(value: dict[str, Any], newest: int, what: str) -> dict[str, Any]:
    if value.get("format", 0) > newest:
        raise StorageError(say("stores.newer", what=what))
    return value


def cause_of(error: OSError) -> str:
    """What the system says went wrong. The common causes have their Chinese."""
    code, words = errno.errorcode.get(error.errno or 0), error.strerror or str(error)
    return say(f"errors.system.{code}", words=words) if f"system.{code}" in entries("errors") else words
