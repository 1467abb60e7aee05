"""Copy what a user's function is shown, so that it cannot change the run."""

from typing import Any

from langchain_core.messages import BaseMessage

from surefoot.types.calls import Call


def copied(value: Any) -> Any:
    """Copy lists, dicts, calls and messages, however they are nested. Other objects may not survive copying."""
    match value:
        case list():
            return [copied(item) for item in value]
        case dict():
            return {key: copied(item) for key, item in value.items()}
        case Call():
            return Call(**copied(value.stored()))
        case BaseMessage():
            return value.model_copy(update=copied(vars(value)))
    return value
