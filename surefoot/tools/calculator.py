"""Arithmetic on a parsed expression. Nothing is ever given to `eval`."""

import ast
import decimal
import math
import operator
import re
import unicodedata
import warnings
from collections.abc import Callable
from fractions import Fraction
from typing import Annotated, Any

from langchain_core.tools import tool
from pydantic import Field

from surefoot.messages import say
from surefoot.tools.tool import POLICY_KEY
from surefoot.types.policies import ToolPolicy

MAX_CHARS = 500
MAX_DIGITS = 1000
_OPERATORS: dict[type[ast.operator], Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
}
_SYMBOLS = str.maketrans({"×": "*", "÷": "/", "−": "-", "^": "**", "\n": " ", "²": "**2", "³": "**3"})
_ONLY = say("tools.only_arithmetic")
_TOO_LARGE = say("tools.too_many_digits", most=MAX_DIGITS)


@tool
def calculator(
    expression: Annotated[str, Field(description="Numbers, parentheses and + - * / // % **, such as (12 + 3) * 2.")],
) -> str:
    """Work out an arithmetic expression exactly. Use it for any sum, instead of calculating in your head.

    Do not use it for variables, functions, units or dates.
    """
    if len(expression) > MAX_CHARS:
        raise ValueError(say("tools.long_expression", most=MAX_CHARS))
    source = unicodedata.normalize("NFKC", expression.translate(_SYMBOLS)).translate(_SYMBOLS).strip()
    source = re.sub(r"(?<![\d.eE_])0+(?=\d)", "", source)  # Python refuses "007"
    if re.search(r"[^\d\s.+\-*/%()eE_]", source):
        raise ValueError(_ONLY)
    try:
        with warnings.catch_warnings(action="ignore"):
            tree = ast.parse(source, mode="eval")
        return _written(_value(tree.body))
    except (SyntaxError, RecursionError, MemoryError):
        raise ValueError(say("tools.incomplete_expression", allowed=_ONLY)) from None
    except ZeroDivisionError:
        raise ValueError(say("tools.division_by_zero")) from None
    except OverflowError:
        raise ValueError(say("tools.number_too_large")) from None


calculator.metadata = {POLICY_KEY: ToolPolicy(idempotent=True)}  # also when it is offered beside a user's own tools


def _value(node: ast.expr) -> Fraction:
    """In fractions, so that 0.1 + 0.2 is 0.3."""
    match node:
        case ast.Constant(value=int() | float() as number):
            if number == math.inf:
                raise OverflowError
            return Fraction(str(number))
        case ast.UnaryOp(op=ast.USub() | ast.UAdd() as sign, operand=operand):
            return -_value(operand) if isinstance(sign, ast.USub) else _value(operand)
        case ast.BinOp(op=op) if type(op) in _OPERATORS:
            left, right = _value(node.left), _value(node.right)
            if isinstance(op, ast.Pow) and _digits(left) * abs(right) > MAX_DIGITS:
                if left < 0 or abs(math.log10(left) * right) > 300:
                    raise ValueError(_TOO_LARGE)
                return Fraction(float(left) ** float(right))  # such as 1.0001 ** 3650: small, but long if exact
            result = _OPERATORS[type(op)](left, right)
            if isinstance(result, complex):
                raise ValueError(say("tools.not_real"))
            if _digits(Fraction(result)) > MAX_DIGITS:
                raise ValueError(_TOO_LARGE)
            return Fraction(result)
    raise ValueError(_ONLY)


def _digits(value: Fraction) -> float:
    return math.log10(max(abs(value.numerator), value.denominator))


def _written(value: Fraction) -> str:
    if value.denominator == 1:
        return str(value.numerator)
    context = decimal.Context(prec=max(12, len(str(abs(int(value)))) + 6))
    number = context.divide(value.numerator, value.denominator).normalize(context)
    return f"{number:f}" if number.adjusted() > -12 else f"{number:e}"
