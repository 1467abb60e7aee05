"""A structured answer: how it is asked for, and how it is read."""

import json
import re
from typing import Any

from pydantic import BaseModel, ValidationError

from surefoot.core.errors import InputError
from surefoot.tools.schemas import MAX_PROBLEMS, Checker

_FENCED = re.compile(r"```(?:json)?\s*(.*?)\s*```", re.DOTALL | re.IGNORECASE)


class AnswerFormat:
    def __init__(self, shape: type[BaseModel] | dict[str, Any]) -> None:
        if isinstance(shape, type) and issubclass(shape, BaseModel):
            self._model: type[BaseModel] | None = shape
            schema = shape.model_json_schema()
        elif isinstance(shape, dict) and shape.get("type") not in ("json_object", "json_schema"):
            self._model, schema = None, shape
        else:
            raise InputError("response_format must be a pydantic model or a JSON Schema itself, with no wrapper.")
        self.schema = schema
        self._checker = Checker(schema, "response_format", closed=False)
        self.instruction = (
            "Give your final answer as JSON alone, with no other text. It must fit this JSON Schema:\n"
            + json.dumps(schema, ensure_ascii=False)
        )

    def read(self, answer: str) -> Any:
        """The answer as an instance of the model, or as plain JSON. Raises `ValueError` with what does not fit."""
        if not answer.startswith(("{", "[", '"')) and len(fenced := _FENCED.findall(answer)) == 1:
            answer = fenced[0]
        try:
            value = json.loads(answer, parse_constant=_no_constant)
            if self._model:
                return self._model.model_validate_json(answer)
        except ValidationError as error:
            problems = [f"'{'.'.join(map(str, e['loc']))}': {e['msg']}" for e in error.errors()[:MAX_PROBLEMS]]
            raise ValueError("; ".join(problems)) from None
        except (json.JSONDecodeError, RecursionError) as error:
            raise ValueError(f"it is not JSON ({error})") from None
        except Exception as error:  # a validator of the user's may raise anything
            raise ValueError(str(error)) from None
        if problem := self._checker.problems(value):
            raise ValueError(problem)
        return value


def _no_constant(name: str) -> None:
    raise ValueError(f"{name} is not JSON")
