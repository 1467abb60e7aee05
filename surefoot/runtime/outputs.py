"""The shapes in which LangGraph's `invoke` and `stream` give the state."""

from collections.abc import Sequence
from typing import Any

from langgraph.types import Interrupt


def wants_the_state(options: dict[str, Any]) -> bool:
    """For that, version 1 also streams every update, only to find the interrupts. Version 2 does without."""
    return (options.get("stream_mode", "values"), options.get("version", "v1")) == ("values", "v1")


def in_version_2(options: dict[str, Any]) -> dict[str, Any]:
    return {**options, "version": "v2"}


def as_dict(output: Any) -> Any:
    """The output of version 2 as version 1 gives it."""
    if not output.interrupts:
        return output.value
    state = output.value if isinstance(output.value, dict) else {}
    return {**state, "__interrupt__": list(output.interrupts)}


def pause_without_report(event: Any) -> tuple[dict[str, Any], Sequence[Interrupt]] | None:
    """The state and its interrupts, if this output or event shows a run that a tool or a hook has paused."""
    state, interrupts = event, None
    if isinstance(event, tuple):  # (mode, data), (namespace, data) or (namespace, mode, data)
        state = None if isinstance(event[0], tuple) and event[0] else event[-1]
    elif isinstance(event, dict) and event.get("type") == "values" and event.get("ns") == ():  # version 2
        state, interrupts = event["data"], event.get("interrupts")
    if not isinstance(state, dict) or state.get("report", ...) is not None:
        return None
    interrupts = interrupts or state.get("__interrupt__")
    return (state, interrupts) if interrupts else None
