"""A policy's fields are checked by their declared types, so a new field needs no check of its own."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import pytest

from surefoot import InputError, ToolPolicy


@dataclass(frozen=True, kw_only=True)
class WiderPolicy(ToolPolicy):
    audited: bool = False
    weight: float = 1
    level: Literal["low", "high"] = "low"
    undo: Callable[[], None] | None = None


def test_a_new_boolean_refuses_a_word():
    with pytest.raises(InputError, match="audited must be True or False, not 'no'"):
        WiderPolicy(audited="no")


@pytest.mark.parametrize(("name", "value"), [("weight", True), ("level", "middle"), ("undo", "refund"), ("serial", 1)])
def test_a_field_refuses_a_value_of_another_type(name, value):
    with pytest.raises(InputError, match=f"{name} must be"):
        WiderPolicy(**{name: value})


def test_values_of_the_declared_types_are_kept():
    policy = WiderPolicy(audited=True, weight=2, level="high", undo=print, timeout=3)

    assert policy.audited
    assert policy.weight == 2
