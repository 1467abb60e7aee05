"""Tell a pause from a failure. Both reach a node as an exception."""

from langgraph.errors import GraphInterrupt, is_invalid_resume

from surefoot.core.errors import InputError


class UnclearAnswerError(InputError):
    """The answer to an approval cannot be understood. The run still waits."""


def is_pause(error: BaseException) -> bool:
    """Is the run to wait for a person, either for the first time or because their answer did not fit?"""
    return isinstance(error, GraphInterrupt | UnclearAnswerError) or is_invalid_resume(error)
