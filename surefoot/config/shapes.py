"""The shape of a structured answer: its JSON Schema, and how JSON is read into it."""

import dataclasses
import json
import re
import types
import typing
from typing import Any, get_args, get_origin

import typing_extensions
from pydantic import BaseModel, TypeAdapter, ValidationError

from surefoot.errors import InputError
from surefoot.text.strings import one_line
from surefoot.tools.schemas import MAX_PROBLEMS, Checker

_FENCED = re.compile(r"```(?:json)?\s*(.*?)\s*```", re.DOTALL | re.IGNORECASE)


class Shape:
    """A pydantic model, a dataclass, a `TypedDict`, a union of those, or a JSON Schema."""

    def __init__(self, given: Any) -> None:
        self._adapter: TypeAdapter[Any] | None = None
        if isinstance(given, dict) and given.get("type") not in ("json_object", "json_schema"):
            self.schema: dict[str, Any] = given
        elif all(map(_is_record_class, variants(given))):
            try:
                self._adapter = TypeAdapter(_for_pydantic(given))
                self.schema = self._adapter.json_schema()
            except Exception as error:
                raise InputError(f"response_format has no JSON Schema: {one_line(str(error), 200)}") from None
        else:
            raise InputError(
                "response_format must be a pydantic model, a dataclass, a TypedDict, one of LangChain's strategies, "
                "or a JSON Schema itself, with no wrapper."
            )
        self.name = str(getattr(given, "__name__", self.schema.get("title", "")))
        self._checker = Checker(self.schema, "response_format", closed=False)

    def read(self, text: str) -> Any:
        """The JSON as an instance of the class, or as it is. Raises `ValueError` with what does not fit."""
        fenced = _FENCED.findall(text)
        if len(fenced) == 1 and not text.startswith(("{", "[", '"')):
            text = fenced[0]
        try:
            value = json.loads(text, parse_constant=_no_constant)
            if self._adapter:
                return self._adapter.validate_json(text)
        except ValidationError as error:
            problems = [f"'{'.'.join(map(str, e['loc']))}': {e['msg']}" for e in error.errors()[:MAX_PROBLEMS]]
            raise ValueError("; ".join(problems)) from None
        except (json.JSONDecodeError, RecursionError) as error:
            raise ValueError(f"it is not JSON ({error})") from None
        except Exception as error:  # a validator of the user's may raise anything
            raise ValueError(str(error)) from None
        problem = self._checker.problems(value)
        if problem:
            raise ValueError(problem)
        return value


def variants(given: Any) -> tuple[Any, ...]:
    """The members of a union, or else the one shape."""
    if get_origin(given) in (typing.Union, types.UnionType):
        return get_args(given)
    return (given,)


def _is_record_class(given: Any) -> bool:
    if not isinstance(given, type):
        return False
    return issubclass(given, BaseModel) or dataclasses.is_dataclass(given) or typing_extensions.is_typeddict(given)


def _for_pydantic(hint: Any) -> Any:
    """Before Python 3.12, pydantic reads a `TypedDict` only if it comes from typing_extensions."""
    if typing.is_typeddict(hint):
        hints = typing.get_type_hints(hint, include_extras=True)
        make: Any = typing_extensions.TypedDict
        copy = make(hint.__name__, {name: _for_pydantic(each) for name, each in hints.items()}, total=hint.__total__)
        copy.__doc__ = hint.__doc__
        return copy
    arguments = tuple(map(_for_pydantic, get_args(hint)))
    if arguments == get_args(hint):
        return hint
    origin: Any = typing.Union if get_origin(hint) is types.UnionType else get_origin(hint)
    return origin[arguments if len(arguments) > 1 else arguments[0]]


def _no_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")
