"""Read an age such as "90d"."""

import re
from datetime import UTC, datetime, timedelta

from surefoot.errors import InputError
from surefoot.messages import say
from surefoot.text.strings import folded

DAY = 86_400
MAX_YEARS = 100
# "m" is left out: some mean minutes by it and some months, and a mistake would delete too much.
SECONDS = {"s": 1, "min": 60, "h": 3600, "d": DAY, "w": 7 * DAY, "y": 365 * DAY, "天": DAY}
_WORDS = {"second": "s", "minute": "min", "hour": "h", "day": "d", "week": "w", "year": "y"}


def moment_before(age: str) -> datetime:
    """The moment that lies this long ago."""
    match = re.fullmatch(r"([0-9]{1,10}(?:\.[0-9]{1,6})?) ?(\w+)", folded(age))
    unit = _WORDS.get(match[2].removesuffix("s"), match[2]) if match else ""
    if match is None or unit not in SECONDS or float(match[1]) * SECONDS[unit] > MAX_YEARS * SECONDS["y"]:
        raise InputError(say("pruning.bad_age", age=age, most=MAX_YEARS))
    return datetime.now(UTC) - timedelta(seconds=float(match[1]) * SECONDS[unit])
