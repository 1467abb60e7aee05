"""Read a date in its usual spellings, and write it as 2024-03-01, which SQL can sort and take apart."""

import re
import unicodedata
from datetime import datetime
from functools import lru_cache
from typing import Literal

Order = Literal["day", "month"]  # which of the two comes first in 03/01/2024

_MONTHS = re.findall(r"\w+", "january february march april may june july august september october november december")
_YEAR = r"(?P<year>[0-9]{4}|[0-9]{2})"
_SECONDS = r"(?::(?P<second>[0-9]{2})(?P<rest>\.[0-9]+)?)?"
_TIME = rf"(?:[ t,]+(?P<hour>[0-9]{{1,2}}):(?P<minute>[0-9]{{2}}){_SECONDS} ?(?P<half>[ap]m)?)?"
_SPELLINGS = [
    re.compile(spelling + _TIME)
    for spelling in (
        r"(?P<year>[0-9]{4}) ?[-/.年] ?(?P<month>[0-9]{1,2}) ?[-/.月] ?(?P<day>[0-9]{1,2}) ?[日号]?",
        rf"(?P<first>[0-9]{{1,2}})(?P<between>[-/]|\.(?=[0-9]{{2}}\.|.*[0-9]{{4}}))(?P<next>[0-9]{{1,2}})(?P=between){_YEAR}",
        rf"(?P<day>[0-9]{{1,2}})(?:st|nd|rd|th)?[-. ]*(?P<name>[a-z]{{3,9}})[-., ]+{_YEAR}",
        rf"(?P<name>[a-z]{{3,9}})[. ]+(?P<day>[0-9]{{1,2}})(?:st|nd|rd|th)?[, ]+{_YEAR}",
    )
]


@lru_cache(maxsize=50_000)
def read_date(text: str, order: Order) -> str | None:
    """None if it is no date in that order."""
    folded = unicodedata.normalize("NFKC", text[:60]).lower()
    found = next((match.groupdict() for spelling in _SPELLINGS if (match := spelling.fullmatch(folded))), None)
    if found is None:
        return None
    if "first" in found:
        found["day"], found["month"] = (found["first"], found["next"])[:: 1 if order == "day" else -1]
    if "name" in found:
        found["month"] = next((n for n, name in enumerate(_MONTHS, 1) if name.startswith(found["name"])), 0)
    year = int(found["year"])
    year += 0 if len(found["year"]) == 4 else 2000 if year < 69 else 1900
    hour, minute, second = (int(found[name] or 0) for name in ("hour", "minute", "second"))
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"] == "pm")
    try:
        moment = datetime(year, int(found["month"]), int(found["day"]), hour, minute, second)
    except ValueError:
        return None
    return moment.isoformat(" ").removesuffix(" 00:00:00") + (found["rest"] or "")
