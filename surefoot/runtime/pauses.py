"""Tell a pause from a failure. Both reach a node as an exception."""

from langgraph.errors import GraphInterrupt, is_invalid_resume

from surefoot.errors import InputError
from surefoot.messages import say


class UnclearAnswerError(InputError):
    """The answer to an approval cannot be understood. The run still waits."""


class TakenOverError(InputError):
    """Another `invoke` has taken the run up. This one must write nothing more."""

    def __init__(self, thread_id: str) -> None:
        super().__init__(say("setup.taken_over", thread=thread_id))


def is_pause(error: BaseException) -> bool:
    """Is the run to stay as it is? It then waits for a person, or for whoever has taken it over."""
    return isinstance(error, GraphInterrupt | UnclearAnswerError | TakenOverError) or is_invalid_resume(error)
