"""Go on from where a long thread was last read, so that a turn does not cost more as the thread grows."""

import operator
import threading
from collections import OrderedDict
from collections.abc import Callable, Hashable, Sequence
from typing import Any, Generic, TypeVar

from langchain_core.messages import AnyMessage

T = TypeVar("T")
LONG = 100  # messages. A shorter thread is simply read again
MAX_THREADS = 16  # that one process remembers, for each purpose


class Latest(Generic[T]):
    """What is remembered of the threads that were used last."""

    def __init__(self) -> None:
        self._values: OrderedDict[Hashable, T] = OrderedDict()
        self._lock = threading.Lock()

    def get(self, key: Hashable) -> T | None:
        return self._values.get(key)

    def put(self, key: Hashable, value: T) -> None:
        with self._lock:
            self._values[key] = value
            self._values.move_to_end(key)
            if len(self._values) > MAX_THREADS:
                self._values.popitem(last=False)

    def forget(self, key: Hashable) -> None:
        with self._lock:
            self._values.pop(key, None)


_readings: Latest[dict[Callable[..., Any], tuple[list[AnyMessage], tuple[Any, ...], Any]]] = Latest()


def read_on(read: Callable[..., T], nothing: T, messages: Sequence[AnyMessage], *given: Any) -> T:
    """The same as `read(nothing, messages, *given)`, but messages that it has read before are not read again.

    `read` takes what it has found so far and the further messages. It gives a new value, and changes no old one.
    """
    if len(messages) < LONG:
        return read(nothing, messages, *given)
    of_the_thread = _readings.get(messages[0].id) or {}
    known, given_before, found = of_the_thread.get(read, ([], given, nothing))
    if given_before != given or not starts_with(messages, known):
        known, found = [], nothing
    elif len(known) == len(messages):
        return found  # type: ignore[no-any-return]
    result = read(found, messages[len(known) :], *given)
    _readings.put(messages[0].id, {**of_the_thread, read: (list(messages), given, result)})
    return result


def starts_with(messages: Sequence[AnyMessage], first: Sequence[AnyMessage]) -> bool:
    """With these very objects."""
    return len(first) <= len(messages) and all(map(operator.is_, first, messages))


def forget(messages: Sequence[AnyMessage]) -> None:
    """For messages that their owner may have changed in place."""
    if messages:
        _readings.forget(messages[0].id)
