"""What a guard may answer. To allow, it returns None."""

from dataclasses import KW_ONLY, dataclass

from surefoot.types.report import StopReason

# The causes of a `BadValue`.
INVENTED = "invented_value"
INVALID = "invalid_arguments"
AMBIGUOUS = "ambiguous_value"
UNCONFIRMED = "needs_a_yes"

# The reasons of a `Reject` for a declared rule.
STEP_MISSING = "requires"
FAILED_CHECK = "failed_check"

OVERTAKEN = "overtaken"  # the cause of a call that did not start, as the user had sent a new message


@dataclass(frozen=True)
class Ask:
    """Pause the run until a person decides whether this call may run."""

    why: str = "a guard asks for approval"
    """Shown to that person."""


@dataclass(frozen=True)
class Reject:
    """Do not run this call, or do not give this answer. The model may try again."""

    message: str
    """What is returned to the model. Say what is wrong, and what to do instead."""
    _: KW_ONLY
    reason: StopReason | str = "guard_stopped"
    """The stop reason, if the model does not do better."""
    note: str = ""
    """Advice that follows the message, and is left out of the report."""


@dataclass(frozen=True)
class Stop:
    """End the run now, with a report."""

    why: str = ""
    """Stands in the report."""
    _: KW_ONLY
    reason: StopReason | str = "guard_stopped"
    """The report's `stop_reason`: one of Surefoot's, or a name of your own."""


@dataclass(frozen=True, kw_only=True)
class BadValue(Reject):
    """A built-in rejection of a call's values, which a lookup may put right."""

    cause: str


@dataclass(frozen=True)
class Hold(Reject):
    """A built-in rule cannot tell yet. The call is judged again once the others of its turn have ended."""


Verdict = Ask | Reject | Stop | None
