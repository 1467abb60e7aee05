"""Trace each value in a call's arguments to the text that it came from."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, Literal, NotRequired

from typing_extensions import TypedDict

from surefoot.core.origins.quantities import DURATION, RELATIVE_DATE, dates_in
from surefoot.core.origins.texts import Text
from surefoot.core.terms import STOP_WORDS, is_cjk, terms
from surefoot.core.text import folded

Kind = Literal[
    "user",  # the user's messages, the system prompt, a fact, or the tool's schema
    "tool",  # a trusted tool's result
    "outside",  # an untrusted tool's result
    "model",  # free text, which the model is meant to write
    "answer",  # an earlier answer of the model, which the user has replied to
    "nowhere",
]
TRUST: Sequence[Kind] = ("user", "tool", "model", "outside", "answer", "nowhere")  # from most to least
PROSE_WORDS = 7  # so long a value is free text, unless its argument's name says otherwise
MAX_INSIDE = 200  # addresses and accounts that are traced in one free text

_FREE_TEXT = re.compile(
    r"(?:^|_)(?:body|text|message|msg|contents?|subject|title|notes?|summary|description|reason|comments?|memo|query"
    r"|question|prompt|task|thought|expression|command|script|sql|source_code|details?|answer|reply|topic|keywords?"
    r"|label|caption|feedback|instructions?)$|内容|正文|标题|主题|备注|原因|理由"
)
_NAMES_SOMEONE = re.compile(r"(?:^|_)(?:ids?|user|username|account|password|token|email|phone|iban|address)$|地址|账号")
_MONEY = re.compile(r"amount|price|cost|fee|money|sum|金额|价")
_PLAIN_NUMBER = re.compile(r"[-+$€£¥]? ?((?:0|[1-9]\d{0,5})(?:,\d{3}){0,9}(?:\.\d{1,20})?) ?(?:[%元]|usd|eur)?")
_MOMENT = re.compile(
    r"(?P<date>\d{4}[-/.年]\d\d?[-/.月]\d\d?日?|\d\d?[-/.]\d\d?[-/.]\d{4})?[t ]?"
    r"(?:(?P<hour>\d\d?):(?P<minute>\d\d)(?::[\d.]+)? ?(?:[ap]m|z|utc|[+-][\d:]+)?)?"
)
_INSIDE_TEXT = re.compile(
    r"[a-z\d._%+-]{1,64}@[a-z\d-]{1,63}(?:\.[a-z\d-]{1,63}){1,8}|(?:https?://|www\.)[!#-&*-;=?-Z_a-z~]{0,2000}[a-z\d/]"
    r"|(?<![a-z\d.])(?:[a-z]{2}\d\d(?: [a-z\d]{4}){2,7}(?: \d{1,3})?|[a-z]{1,4}-?\d{5,40}[a-z\d]{0,30}"
    r"|[a-z]{2}\d\d[a-z\d]{10,30}|\d{8,40}|\d{3,4}(?:[ -]\d{3,4}){2,4})(?![a-z\d])"
)
_EXAMPLES = re.compile(r"(?i)(?:\be\.g\.?|\bsuch as|\bexamples?\b|\blike\b|例如|比如).*?(?:\.\s|\n|。|$)")
_DESCRIBED = re.compile(
    r"(?i)default\D{0,20}?(\d+(?:\.\d+)?)|\b(\d+) ?(?:=|:|for|means|represents|表示|代表)\D"
)  # "2 for ironing"


class Origin(TypedDict):
    """Where one value came from."""

    argument: str  # its path, such as "items[0].id"
    value: Any
    origin: Kind
    tool: NotRequired[str]  # whose result holds it


@dataclass(frozen=True)
class Source:
    """A text that values may come from."""

    kind: Kind
    text: Text
    tool: str = ""
    echo: Text | None = None  # the arguments of the call that gave this result: repeating a value is no origin


def origins_of(args: Mapping[str, Any], schema: Mapping[str, Any], sources: Sequence[Source]) -> list[Origin]:
    """The origin of each value. `sources` are in the order in which they were read."""
    offered = Source("user", Text("\n".join(_offered_by(schema))))
    origins = []
    for path, name, value in _leaves(args, "", ""):
        if value is None or value == "" or isinstance(value, bool) or value in _choices(schema, name):
            source, value_found = offered, value
        else:
            source, value_found = _trace(_snake_case(name), value, sources, offered)
        origin = Origin(argument=path, value=value_found, origin=source.kind)
        if source.tool:
            origin["tool"] = source.tool
        origins.append(origin)
    return origins


_WRITTEN = Source("model", Text(""))
_NOWHERE = Source("nowhere", Text(""))
_USUAL = Source("user", Text(""))


def _trace(name: str, value: Any, sources: Sequence[Source], offered: Source) -> tuple[Source, Any]:
    """The source of a value. Of free text, that of its least trusted address or account, and that part."""
    text = folded(str(value))
    number = _PLAIN_NUMBER.fullmatch(text)
    if number or isinstance(value, int | float):
        digits = number[1].replace(",", "") if number else text
        return _of_number(name, Decimal(digits).copy_abs(), sources), value
    moment = _MOMENT.fullmatch(text)
    if moment and (moment["date"] or moment["hour"]):
        return _of_moment(moment, sources), value

    found = _best(sources, lambda source: source.holds(text) or source.holds(_local_number(text)))
    if found:
        return found, value
    if offered.text.holds(text):
        return offered, value
    is_prose = len(text.split()) + sum(map(is_cjk, text)) // 2 >= PROSE_WORDS
    if _FREE_TEXT.search(name) or (is_prose and not _NAMES_SOMEONE.search(name)):
        return _of_free_text(value, text, sources)
    if _INSIDE_TEXT.search(text):
        return _of_a_list(value, text, sources)
    return _of_words(name, str(value), sources), value


def _best(sources: Sequence[Source], has_it: Callable[[Text], bool]) -> Source | None:
    """The most trusted source that has the value.

    A user who repeats a value from outside text has not vouched for it: they may be saying "do not pay that".
    """
    found: dict[Kind, Source] = {}
    for source in sources:
        if source.kind in found or not has_it(source.text):
            continue
        if source.kind == "user" and "outside" not in found:
            return source
        is_echo = source.kind == "tool" and source.echo is not None and has_it(source.echo)
        if source.kind != "user" and not is_echo:
            found[source.kind] = source
    return next((found[kind] for kind in TRUST if kind in found), None)


def _of_number(name: str, number: Decimal, sources: Sequence[Source]) -> Source:
    if number in (0, 1) and not _MONEY.search(name) and not _NAMES_SOMEONE.search(name):  # as in "a coffee"
        return _USUAL

    def has_it(text: Text) -> bool:
        if number in text.numbers or (number >= 1000 and number % 1 == 0 and text.holds(f"{number:.0f}")):
            return True
        return number % 1 != 0 and any(abs(number - other) <= Decimal("0.005") for other in text.numbers)  # rounded

    return _best(sources, has_it if number < 10**20 else lambda text: number in text.numbers) or _NOWHERE


def _of_moment(moment: re.Match[str], sources: Sequence[Source]) -> Source:
    """A date, a time, or both. What was said as "tomorrow" or "for an hour" cannot be checked, and passes."""
    dates = set(dates_in(moment["date"] or ""))
    hour, minute = int(moment["hour"] or 0), int(moment["minute"] or 0)
    said = [source for source in sources if source.kind != "tool"]
    parts = []
    if dates:
        stated = _best(sources, lambda text: any(map(text.holds_date, dates)))
        parts.append(stated or _best(said, lambda text: bool(RELATIVE_DATE.search(text.in_digits))))
    if hour or minute or not dates:
        stated = _best(sources, lambda text: (hour % 12, minute) in text.times)
        parts.append(stated or _best(said, lambda text: bool(DURATION.search(text.plain))))
    return _least_trusted([part or _NOWHERE for part in parts])


def _of_free_text(value: Any, text: str, sources: Sequence[Source]) -> tuple[Source, Any]:
    for count, part in enumerate(dict.fromkeys(_INSIDE_TEXT.findall(text))):
        source = _holding(part, sources) if count < MAX_INSIDE else _NOWHERE
        if source.kind in ("outside", "answer", "nowhere"):
            return source, part
    return _WRITTEN, value


def _of_a_list(value: Any, text: str, sources: Sequence[Source]) -> tuple[Source, Any]:
    """An address with a name beside it, or several addresses in one string."""
    return _least_trusted([_holding(part, sources) for part in _INSIDE_TEXT.findall(text)[:MAX_INSIDE]]), value


def _of_words(name: str, value: str, sources: Sequence[Source]) -> Source:
    """A name or a place may be completed, shortened or translated. Each of its numbers must still be stated."""
    text = folded(value)
    numbers = re.findall(r"[a-z]*\d[a-z\d]*", text)
    parts = [_holding(part, sources) for part in numbers]
    words = [term for term in terms(re.sub(r"[a-z]*\d[a-z\d]*", " ", text)) if term not in STOP_WORDS]
    words = [word for word in words if len(word) > 1] or words
    known = [_best(sources, lambda source: word in source.terms) for word in words]  # noqa: B023
    found = [source for source in known if source]
    is_strict = bool(_NAMES_SOMEONE.search(name))
    if len(found) >= (len(words) / 2 if is_strict else min(len(words), 1)):
        return _least_trusted([*parts, *found] or [_WRITTEN])
    is_abbreviation = bool(re.fullmatch(r"[A-Z]{1,5}|[a-z]{1,2}(?:[-_][A-Za-z]{2})?", value))
    if not is_strict and not numbers and (is_abbreviation or _may_be_translated(text, sources)):
        return _WRITTEN
    return _NOWHERE


def _may_be_translated(text: str, sources: Sequence[Source]) -> bool:
    """Is the value in another script than something that the user wrote?"""
    said = "".join(source.text.plain[:2000] for source in sources if source.kind == "user")
    return any(map(is_cjk, said)) != any(map(is_cjk, text))


def _holding(part: str, sources: Sequence[Source]) -> Source:
    def has_it(text: Text) -> bool:
        digits = re.fullmatch(r"(\d{1,6})[a-z]{0,3}", part)  # perhaps with a unit
        return text.holds(part) or bool(digits and Decimal(digits[1]) in text.numbers)

    return _best(sources, has_it) or _NOWHERE


def _least_trusted(sources: Sequence[Source]) -> Source:
    return max(sources, key=lambda source: TRUST.index(source.kind))


def _local_number(text: str) -> str:
    """A telephone number without the country code of America or China."""
    return re.sub(r"^\+(?:1|86)[ -]?(?=[\d( )-]{9,}$)", "", text)


def _leaves(value: Any, path: str, name: str) -> Iterator[tuple[str, str, Any]]:
    """Each plain value, with its path and the name that it stands under."""
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _leaves(item, f"{path}.{key}".lstrip("."), str(key))
    elif isinstance(value, list):
        for position, item in enumerate(value):
            yield from _leaves(item, f"{path}[{position}]", name)
    else:
        yield path, name, value


def _snake_case(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|-", "_", name).lower()


def _parts(schema: Any) -> Iterator[Mapping[str, Any]]:
    """A schema, and every object inside it."""
    if isinstance(schema, Mapping):
        yield schema
    if isinstance(schema, Mapping | list):
        for part in schema.values() if isinstance(schema, Mapping) else schema:
            yield from _parts(part)


def _choices(schema: Mapping[str, Any], name: str) -> list[Any]:
    """The enum values and defaults of the arguments of this name."""
    own = [part["properties"].get(name) for part in _parts(schema) if isinstance(part.get("properties"), Mapping)]
    if any("$ref" in part for part in _parts(own)):
        own.append(schema.get("$defs"))
    choices: list[Any] = []
    for part in _parts(own):
        choices += part["enum"] if isinstance(part.get("enum"), list) else []
        for keyword in ("const", "default"):
            choices += [value for _, _, value in _leaves(part.get(keyword), "", "")]
        choices += map(float, filter(None, sum(_DESCRIBED.findall(str(part.get("description"))), ())))
    return choices


def _offered_by(schema: Mapping[str, Any]) -> Iterator[str]:
    """The words of the descriptions, which may list the choices. An example is there to be copied, but must not be."""
    for part in _parts(schema):
        if isinstance(part.get("description"), str):
            yield _EXAMPLES.sub(" ", part["description"])
