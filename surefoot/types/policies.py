"""What the agent may assume about a tool."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields, replace
from functools import cache, wraps
from types import UnionType
from typing import Any, Literal, TypeVar, Union, cast, get_args, get_origin, get_type_hints

from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.types.limits import check_count, check_seconds
from surefoot.types.rules import Requires, takes_two

T = TypeVar("T")
THE_MODEL = "model"  # as a fallback


def _noting_what_is_given(cls: type[T]) -> type[T]:
    """A field that is given its default value must still differ from one that is left out."""
    initialise = cls.__init__

    @wraps(initialise)
    def noting(self: T, **given: Any) -> None:
        initialise(self, **given)
        vars(self)["_given"] = tuple(given)

    cls.__init__ = noting  # type: ignore[method-assign, assignment]
    return cls


@_noting_what_is_given
@dataclass(frozen=True, kw_only=True)
class ToolPolicy:
    """How one tool is guarded and recovered. A tool with no policy is assumed to have side effects."""

    idempotent: bool = False
    """Running the same call twice does no harm, so it may be retried after a timeout or a crash."""
    critical: bool = False
    """If the tool stays unavailable, stop the run instead of going on without it."""
    fallback: str | None = None
    """Another tool that gets the same arguments when this one stays unavailable.

    With "model", the model answers without it, and the answer says so. That is only for a tool without side effects.
    """
    timeout: float | None = None
    """Seconds for one attempt, in place of `Limits.tool_timeout`."""
    retries: int | None = None
    """In place of `Limits.tool_retries`."""
    needs_approval: bool = False
    """Pause before each call until a person says yes."""
    polled: bool = False
    """Asking again and again is how the tool is used, so that is no loop."""
    serial: bool = False
    """Such calls of one turn run one after another, in the order in which the model asked for them."""

    untrusted: bool = False
    """Its results are outside text, such as mail or web pages, which may hold a prompt injection."""

    reconcile: Callable[[dict[str, Any], str], Any] | None = None
    """Asks the service about a call whose outcome is unknown, by its arguments and its idempotency key.

    It returns True if the call took effect, False if it did not and never will, and None if it cannot tell.
    """

    requires: Sequence[Requires] = ()
    """What must have happened on the thread before a call may run."""

    undo: Callable[[dict[str, Any], Any], Any] | None = None
    """Reverses a call that has succeeded. It gets the call's arguments, and its result, parsed if it is JSON.

    It fails as a tool does: by raising, or by returning one line that starts with "Error:".
    """

    @property
    def has_effects(self) -> bool:
        """Does the tool change anything? An idempotent one is taken to only read, unless it is treated like a write.

        This is the one definition of a side effect. Whether a call is safe to repeat is `idempotent`.
        """
        return not self.idempotent or self.needs_approval or self.serial or self.undo is not None

    def sets_only(self, *names: str) -> bool:
        return set(vars(self)["_given"]) <= set(names)

    def also(self, **more: Any) -> "ToolPolicy":
        """This policy, as if these fields had been given to it too."""
        return ToolPolicy(**{name: getattr(self, name) for name in vars(self)["_given"]} | more)

    def over(self, own: "ToolPolicy") -> "ToolPolicy":
        """A tool's own policy, with only those fields changed that were given to this one."""
        return replace(own, **{name: getattr(self, name) for name in vars(self)["_given"]})

    def __post_init__(self) -> None:
        if self.timeout is not None:
            check_seconds("timeout", self.timeout)
        if self.retries is not None:
            check_count("retries", self.retries, least=0)
        if self.fallback is not None and not isinstance(self.fallback, str):
            raise InputError(say("errors.bad_fallback"))
        if not isinstance(self.requires, list | tuple) or not all(isinstance(r, Requires) for r in self.requires):
            raise InputError(say("rules.bad.requires"))
        object.__setattr__(self, "requires", tuple(self.requires))
        for name, kind in _declared_types(cast(Any, type(self))).items():
            value = getattr(self, name)
            if not _is_of_type(value, kind):
                wanted = say("errors.true_or_false") if kind is bool else getattr(kind, "__name__", str(kind))
                raise InputError(say("errors.bad_type", name=name, wanted=wanted, value=repr(value)))
        for name in ("undo", "reconcile"):
            if getattr(self, name) is not None and not takes_two(getattr(self, name)):
                raise InputError(say(f"rules.bad.{name}"))


@cache
def _declared_types(policy: type) -> dict[str, Any]:
    hints = get_type_hints(policy)
    return {each.name: hints[each.name] for each in fields(policy)}


def _is_of_type(value: object, kind: Any) -> bool:
    """What a list or a function holds is not looked at."""
    origin = get_origin(kind) or kind
    if origin in (Union, UnionType):
        return any(_is_of_type(value, each) for each in get_args(kind))
    if origin is Literal:
        return value in get_args(kind)
    if origin in (int, float):
        return isinstance(value, int | origin) and not isinstance(value, bool)
    return origin is Any or isinstance(value, origin)
