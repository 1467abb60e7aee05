"""Run a snippet on pydantic-monty, up to its next call of a tool or to its end.

Monty is an interpreter for a part of Python, in a process of its own. It reaches the outside only by asking us, and
we answer nothing but calls of tools: no files, no network and no environment.
"""

import base64
import datetime
import json
import time
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from decimal import Decimal
from typing import Any

import pydantic_monty as monty

from surefoot.messages import say
from surefoot.text.arguments import parse_arguments

MAX_MEMORY_BYTES = 256_000_000
MAX_OUTPUT_CHARS = 100_000
MAX_PAUSED_BYTES = 5_000_000  # its variables are stored at each call
MAX_ARGUMENT_CHARS = 1_000_000
_POLICY: monty.OSPolicy = {"sleep": "zero"}

Functions = Mapping[str, Sequence[str]]  # by name, the names of the parameters


@dataclass(frozen=True)
class Progress:
    """How far a snippet has come."""

    printed: str = ""
    seconds: float = 0  # that it has computed for
    snapshot: str = ""  # while it waits for a call
    function: str = ""  # that call's
    args: Mapping[str, Any] | None = None
    value: str | None = None  # of its last expression
    error: str | None = None

    def stored(self) -> str:
        return json.dumps(asdict(self))

    @classmethod
    def of(cls, stored: str) -> "Progress":
        return cls(**json.loads(stored))


def advance(code: str, before: Progress, answer: Any, functions: Functions, seconds: float) -> Progress:
    """Start the code, or go on from `before` with this `answer` to its call. `seconds` are for the whole snippet."""
    output, started = _Output(before.printed), time.monotonic()
    left = max(seconds - before.seconds, 0.01)
    limits: monty.ResourceLimits = {"max_turn_duration_secs": left, "max_memory": MAX_MEMORY_BYTES}
    given: dict[str, Any] = {"external_lookup": {name: _named(name) for name in functions}, "print_callback": output}
    try:
        with monty.Monty(request_timeout=left + 1) as pool, pool.checkout(limits=limits, os_policy=_POLICY) as session:
            started = time.monotonic()
            if before.snapshot:
                paused: Any = session.load_snapshot(base64.b64decode(before.snapshot), **given)
                stop = paused.resume(answer)
            else:
                stop = session.feed_start(code, **given)
            now = _up_to_a_call(stop, functions, deadline=started + left)
    except (monty.MontyRuntimeError, monty.MontySyntaxError) as error:
        now = Progress(error=error.display()[-2000:])
    except monty.MontyError as error:
        is_late = getattr(error, "timed_out", False)
        now = Progress(
            error=say("code.too_slow", seconds=seconds) if is_late else say("code.crashed", error=str(error))
        )
    except TimeoutError:
        now = Progress(error=say("code.too_slow", seconds=seconds))
    return replace(now, printed=output.text, seconds=before.seconds + time.monotonic() - started)


def _up_to_a_call(stop: Any, functions: Functions, deadline: float) -> Progress:
    while not isinstance(stop, monty.MontyComplete):
        if time.monotonic() > deadline:
            raise TimeoutError
        if not isinstance(stop, monty.FunctionSnapshot) or stop.is_os_function or stop.function_name not in functions:
            stop = stop.resume_auto()  # a name that is not known, or a file: either raises in the code
            continue
        try:
            args = _arguments(stop, functions[stop.function_name])
        except (TypeError, ValueError) as error:
            stop = stop.resume({"exc_type": "TypeError", "message": f"{stop.function_name}: {error}"})
            continue
        snapshot = stop.dump()
        if len(snapshot) > MAX_PAUSED_BYTES:
            return Progress(error=say("code.too_large", megabytes=MAX_PAUSED_BYTES // 1_000_000))
        return Progress(snapshot=base64.b64encode(snapshot).decode(), function=stop.function_name, args=args)
    value = stop.output
    output = _Output("")
    output("stdout", value if isinstance(value, str) else repr(value))
    return Progress(value=None if value is None else output.text)


def _arguments(call: Any, parameters: Sequence[str]) -> dict[str, Any]:
    """As the JSON that a model would have sent."""
    positional = dict(zip(parameters, call.args, strict=False))
    if len(call.args) > len(parameters) or positional.keys() & call.kwargs.keys():
        raise TypeError(f"it takes {', '.join(parameters) or 'no arguments'}")
    text = json.dumps(positional | call.kwargs, default=_as_json)
    if len(text) > MAX_ARGUMENT_CHARS:
        raise ValueError(f"its arguments may have at most {MAX_ARGUMENT_CHARS:,} characters")
    return parse_arguments(text)


def _as_json(value: Any) -> Any:
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, Decimal):
        return float(value)
    if isinstance(value, set | frozenset):
        return sorted(value, key=repr)
    raise TypeError(f"a {type(value).__name__} cannot be passed to a tool")


def _named(name: str) -> Any:
    """Stands for a tool where the code uses its name as a value. It is never called."""

    def function() -> None: ...

    function.__name__ = name
    return function


class _Output:
    """What is printed, up to the limit."""

    def __init__(self, text: str) -> None:
        self.text = text

    def __call__(self, stream: str, more: str) -> None:
        if len(self.text) <= MAX_OUTPUT_CHARS < len(self.text) + len(more):
            self.text = (self.text + more)[:MAX_OUTPUT_CHARS] + f"\n[The output ends here, at {MAX_OUTPUT_CHARS:,}.]"
        elif len(self.text) <= MAX_OUTPUT_CHARS:
            self.text += more
