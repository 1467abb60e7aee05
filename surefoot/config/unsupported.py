"""The arguments of `create_agent` that `build_agent` lacks, each with what to do instead."""

from collections.abc import Mapping

from surefoot.errors import InputError

_INSTEAD = {
    "interrupt_before": "Use ToolPolicy(needs_approval=True), or call interrupt() in a hook",
    "interrupt_after": "Call interrupt() in a hook",
    "cache": "Give the model its own cache",
    "transformers": "Pass them to stream_events()",
}


def refuse_unsupported(arguments: Mapping[str, object]) -> None:
    """An empty value asks for nothing, so it passes."""
    for name, value in arguments.items():
        if name not in _INSTEAD:
            raise TypeError(f"build_agent() got an unexpected keyword argument {name!r}")
        if value not in (None, False, (), []):
            raise InputError(f"{name} is not supported. {_INSTEAD[name]}; see docs/from-create-agent.md.")
