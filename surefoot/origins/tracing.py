"""Trace each value in a call's arguments to the text that it came from."""

import re
from collections.abc import Mapping, Sequence
from decimal import Decimal
from functools import partial
from typing import Any, NotRequired

from typing_extensions import TypedDict

from surefoot.origins.arguments import (
    choices_for,
    is_free_text,
    is_identifier,
    is_in_cents,
    is_money,
    is_recipient,
    leaves,
    offered_by,
)
from surefoot.origins.quantities import DURATION, RELATIVE_DATE, dates_in
from surefoot.origins.sources import NOWHERE, TRUSTED, Kind, Source, least_trusted, most_trusted
from surefoot.origins.sums import states, sum_for
from surefoot.origins.texts import Text
from surefoot.text.strings import folded
from surefoot.text.terms import STOP_WORDS, is_cjk, terms

PROSE_WORDS = 7  # so long a value is free text, unless its argument's name says otherwise
MAX_SUMS = 20  # values of one call for which a sum is looked for
MAX_AMOUNT = 10**12
MAX_INSIDE = 200  # addresses and accounts that are traced in one free text

_PLAIN_NUMBER = re.compile(r"[-+$€£¥]? ?((?:0|[1-9]\d{0,5})(?:,\d{3}){0,9}(?:\.\d{1,20})?) ?(?:[%元]|usd|eur)?")
_WITH_A_DIGIT = re.compile(r"(?<![a-z])[a-z]*\d[a-z\d]*")
_TIME = re.compile(r"(?<![\d:])\d\d?:\d\d(?![\d:])")
_MOMENT = re.compile(
    r"(?P<date>\d{4}[-/.年]\d\d?[-/.月]\d\d?日?|\d\d?[-/.]\d\d?[-/.]\d{4})?[t ]?"
    r"(?:(?P<hour>\d\d?):(?P<minute>\d\d)(?::[\d.]+)? ?(?:[ap]m|z|utc|[+-][\d:]+)?)?"
)
_INSIDE_TEXT = re.compile(
    r"[a-z\d._%+-]{1,64}@[a-z\d-]{1,63}(?:\.[a-z\d-]{1,63}){1,8}|(?:https?://|www\.)[!#-&*-;=?-Z_a-z~]{0,2000}[a-z\d/]"
    r"|(?<![a-z\d./-])[a-z\d-]{2,63}(?:\.[a-z\d-]{1,63}){0,4}\.[a-z]{3,12}/[a-z\d/_-]{0,200}[a-z\d]"
    r"|(?<![a-z\d.])(?:[a-z]{2}\d\d(?: [a-z\d]{4}){2,7}(?: \d{1,3})?|[a-z]{1,4}-?\d{5,40}[a-z\d]{0,30}"
    r"|[a-z]{2}\d\d[a-z\d]{10,30}|\d{8,40}|\d{3,4}(?:[ -]\d{3,4}){2,4})(?![a-z\d])"
)


class Origin(TypedDict):
    """Where one value came from."""

    argument: str  # its path, such as "items[0].id"
    value: Any
    origin: Kind
    tool: NotRequired[str]  # whose result holds it
    sum: NotRequired[str]  # the arithmetic by which it follows from stated numbers


def origins_of(args: Mapping[str, Any], schema: Mapping[str, Any], sources: Sequence[Source]) -> list[Origin]:
    """Which source states each value. `sources` are in the order in which they were read."""
    offered = Source("user", Text("\n".join(offered_by(schema))))
    origins = []
    for path, name, value in leaves(args, "", ""):
        if value is None or value == "" or isinstance(value, bool) or value in choices_for(schema, name):
            origins.append(_origin(path, value, offered))
        else:
            source, part = _trace(name, value, sources, offered)
            cents = _as_number(value) if source is NOWHERE and is_in_cents(name, schema) else None
            if cents is not None and cents < MAX_AMOUNT:
                source = _of_number("amount", cents / 100, sources)
            origins.append(_origin(path, part, source))
        if _INSIDE_TEXT.fullmatch(folded(name)) and "@" in name:  # an address may be a key, too
            origins.append(_origin(path, name, _holding(name, sources)))
    return origins


def explained(origins: Sequence[Origin], sources: Sequence[Source]) -> list[Origin]:
    """The same origins, but a value that no source states may follow from a sum, or stand in an attachment."""
    attachment = next((source for source in sources if source.kind == "attachment"), None)
    origins = list(origins)
    unstated = [position for position, origin in enumerate(origins) if origin["origin"] == "nowhere"]
    for count, position in enumerate(unstated):
        origin = origins[position]
        calculated = _calculated(origin, sources) if count < MAX_SUMS else None
        origins[position] = calculated or _origin(origin["argument"], origin["value"], attachment or NOWHERE)
    return origins


def _calculated(origin: Origin, sources: Sequence[Source]) -> Origin | None:
    """A sum is trusted no more than the least trusted of its numbers. Nobody calculates an id."""
    path, value = origin["argument"], origin["value"]
    name = re.sub(r"\[\d+\]", "", path).rpartition(".")[2]
    number = _as_number(value)
    if number is None or number >= MAX_AMOUNT or is_identifier(name):
        return None
    if isinstance(value, str) and not is_money(name) and "." not in value:
        return None
    found = sum_for(number / 100 if name.lower().endswith("cents") else number, sources)
    if found is None:
        return None
    source = least_trusted(most_trusted(sources, partial(states, operand=each)) or NOWHERE for each in found.operands)
    return _origin(path, value, source) | {"sum": found.text}


def _origin(path: str, value: Any, source: Source) -> Origin:
    origin = Origin(argument=path, value=value, origin=source.kind)
    if source.tool:
        origin["tool"] = source.tool
    return origin


def _as_number(value: Any) -> Decimal | None:
    """Without its sign, or None if the value is no number."""
    text = folded(str(value))
    written = _PLAIN_NUMBER.fullmatch(text)
    if written:
        return Decimal(written[1].replace(",", ""))
    return Decimal(text).copy_abs() if isinstance(value, int | float) else None


_WRITTEN = Source("model", Text(""))
_USUAL = Source("user", Text(""))


def _trace(name: str, value: Any, sources: Sequence[Source], offered: Source) -> tuple[Source, Any]:
    """The source of a value. Of free text, that of its least trusted address or account, and that part."""
    number = _as_number(value)
    if number is not None:
        return _of_number(name, number, sources), value
    text = folded(str(value))
    moment = _MOMENT.fullmatch(text)
    if moment and (moment["date"] or moment["hour"]):
        return _of_moment(moment, sources), value

    found = most_trusted(sources, lambda source: source.holds(text) or source.holds(_local_number(text)))
    if found:
        return found, value
    if offered.text.holds(text):
        return offered, value
    is_prose = len(text.split()) + sum(map(is_cjk, text)) // 2 >= PROSE_WORDS
    if is_free_text(name) or (is_prose and not is_identifier(name) and not is_recipient(name)):
        return _of_free_text(value, text, sources)
    if _INSIDE_TEXT.search(text):
        return _of_a_list(value, text, sources)
    return _of_words(name, str(value), sources), value


def _of_number(name: str, number: Decimal, sources: Sequence[Source]) -> Source:
    if number in (0, 1) and not is_money(name) and not is_identifier(name):  # as in "a coffee"
        return _USUAL

    def has_it(text: Text) -> bool:
        numbers = text.stated_numbers if is_money(name) else text.numbers  # "refund half" is not 50 cents
        if number in numbers or (number >= 1000 and number % 1 == 0 and text.holds(f"{number:.0f}")):
            return True
        return number % 1 != 0 and any(abs(number - other) <= Decimal("0.005") for other in numbers)  # rounded

    return most_trusted(sources, has_it if number < 10**20 else lambda text: number in text.numbers) or NOWHERE


def _of_moment(moment: re.Match[str], sources: Sequence[Source]) -> Source:
    """A date, a time, or both. What was said as "tomorrow" or "for an hour" cannot be checked, and passes."""
    dates = set(dates_in(moment["date"] or ""))
    hour, minute = int(moment["hour"] or 0), int(moment["minute"] or 0)
    said = [source for source in sources if source.kind != "tool"]
    parts = []
    if dates:
        stated = most_trusted(sources, lambda text: any(map(text.holds_date, dates)))
        parts.append(stated or most_trusted(said, lambda text: bool(RELATIVE_DATE.search(text.in_digits))))
    if hour or minute or not dates:
        stated = most_trusted(sources, lambda text: (hour % 12, minute) in text.times)
        parts.append(stated or most_trusted(said, lambda text: bool(DURATION.search(text.plain))))
    return least_trusted([part or NOWHERE for part in parts])


def _of_free_text(value: Any, text: str, sources: Sequence[Source]) -> tuple[Source, Any]:
    for count, part in enumerate(dict.fromkeys(_INSIDE_TEXT.findall(text))):
        source = _holding(part, sources) if count < MAX_INSIDE else NOWHERE
        if source.kind not in TRUSTED:
            return source, part
    return _WRITTEN, value


def _of_a_list(value: Any, text: str, sources: Sequence[Source]) -> tuple[Source, Any]:
    """An address with a name beside it, or several addresses in one string."""
    return least_trusted([_holding(part, sources) for part in _INSIDE_TEXT.findall(text)[:MAX_INSIDE]]), value


def _of_words(name: str, value: str, sources: Sequence[Source]) -> Source:
    """A name or a place may be completed, shortened or translated. Each of its numbers must still be stated."""
    times = [_MOMENT.fullmatch(time) for time in dict.fromkeys(_TIME.findall(value))]  # as in "Sunday 09:00"
    text = _TIME.sub(" ", folded(value))
    numbers = _WITH_A_DIGIT.findall(text)
    parts = [_holding(part, sources) for part in dict.fromkeys(numbers)]
    parts += [_of_moment(time, sources) for time in times if time]
    words = [term for term in terms(_WITH_A_DIGIT.sub(" ", text)) if term not in STOP_WORDS]
    words = [word for word in words if len(word) > 1] or words
    known = [most_trusted(sources, lambda source: word in source.terms) for word in words]  # noqa: B023
    found = [source for source in known if source]
    is_strict = is_identifier(name)
    if len(found) >= (len(words) / 2 if is_strict else min(len(words), 1)):
        return least_trusted([*parts, *found] or [_WRITTEN])
    is_abbreviation = bool(re.fullmatch(r"[A-Z]{1,5}|[a-z]{1,2}(?:[-_][A-Za-z]{2})?", value))
    if not is_strict and not numbers and (is_abbreviation or _may_be_translated(text, sources)):
        return _WRITTEN
    return NOWHERE


def _may_be_translated(text: str, sources: Sequence[Source]) -> bool:
    """Is the value in another script than something that the user wrote?"""
    said = "".join(source.text.plain[:2000] for source in sources if source.kind == "user")
    return any(map(is_cjk, said)) != any(map(is_cjk, text))


def _holding(part: str, sources: Sequence[Source]) -> Source:
    def has_it(text: Text) -> bool:
        digits = re.fullmatch(r"(\d{1,6})[a-z]{0,3}", part)  # perhaps with a unit
        return text.holds(part) or bool(digits and Decimal(digits[1]) in text.numbers)

    return most_trusted(sources, has_it) or NOWHERE


def _local_number(text: str) -> str:
    """A telephone number without the country code of America or China."""
    return re.sub(r"^\+(?:1|86)[ -]?(?=[\d( )-]{9,}$)", "", text)
