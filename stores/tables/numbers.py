"""Read a number as people write it: 1,234.50, 1.234,50 €, (80), 12% or ¥3.5万."""

import re
import unicodedata
from decimal import Decimal
from functools import lru_cache
from typing import Literal, NamedTuple

Mark = Literal[".", ","]  # the decimal mark
MAX_DIGITS = 15  # a longer whole number is a code, and a float would round it

_CODES = "USD|EUR|GBP|CNY|RMB|JPY|CHF|CAD|AUD|HKD|TWD|INR|KRW|SEK|NOK|DKK|PLN|CZK|BRL|MXN|SGD|NZD|RUB|ZAR|TRY"
_CURRENCY = rf"(?:[A-Z]{{1,2}})?[$€£¥₹₩₽]|{_CODES}|kr\.?|Rp|zł|Kč|人民币|[美欧日港]?元|円"
_WRITTEN = re.compile(
    rf"(?P<open>\()? ?(?P<sign>[-+])? ?(?P<before>{_CURRENCY})? ?(?P<inner_open>\()?(?P<inner_sign>[-+])? ?"
    r"(?P<digits>[.,]?[0-9](?:[0-9.,' ]*[0-9])?)(?P<power>[eE][-+][0-9]{1,3}|(?<=[.,][0-9])[eE][0-9]{1,2})?"
    rf" ?(?P<scale>[千百]?[万萬]|[亿億]|千)? ?(?P<after>%|{_CURRENCY})?(?P<last_sign>-)? ?(?P<close>\))?"
)
_DIGITS = {
    mark: re.compile(
        rf"(?:[0-9]*|[1-9][0-9]{{0,2}}([{other}' ])(?:[0-9]{{2,3}}\1)*[0-9]{{3}})(?:[{mark}][0-9]+)?"
    )  # in India a group has two digits
    for mark, other in (".,", ",.")
}
_SCALES = {"千": 3, "万": 4, "萬": 4, "百万": 6, "百萬": 6, "千万": 7, "千萬": 7, "亿": 8, "億": 8}
_SAME_UNIT = {"USD": "$", "US$": "$", "美元": "$", "EUR": "€", "欧元": "€", "GBP": "£", "日元": "JPY", "円": "JPY"}
_SAME_UNIT |= dict.fromkeys(("CNY", "RMB", "元", "人民币"), "¥")
_SIGNS = str.maketrans("−–’", "--'")
_ONLY_DIGITS = {".": str.maketrans("", "", "$€£¥ ,"), ",": str.maketrans(",", ".", "$€£¥ .")}
_SHAPE = str.maketrans("12345678", "99999999")


class Number(NamedTuple):
    value: Decimal
    unit: str  # a currency, "%", or nothing


def read_number(text: str, mark: Mark) -> Number | None:
    """None if it is no number with that decimal mark. A percentage is given as a fraction."""
    found = _WRITTEN.fullmatch(unicodedata.normalize("NFKC", text).translate(_SIGNS)) if len(text) <= 40 else None
    if not found or not _DIGITS[mark].fullmatch(found["digits"]) or re.search("[⁰¹²³⁴-⁹]", text):
        return None
    in_brackets = bool(found["open"] or found["inner_open"])
    if in_brackets != bool(found["close"]):
        return None
    digits = re.sub(rf"[^0-9{mark}]", "", found["digits"]).replace(",", ".")
    unit = found["before"] or found["after"] or ""
    value = Decimal(digits + (found["power"] or "")).scaleb(_SCALES.get(found["scale"], 0) - 2 * (unit == "%"))
    is_negative = in_brackets or "-" in (found["sign"], found["inner_sign"], found["last_sign"])
    return Number(-value if is_negative else value, _SAME_UNIT.get(unit, unit))


class Shape(NamedTuple):
    """What all texts have in common that differ only in their digits."""

    marks: str  # those with which it is a number
    depends_on_the_mark: bool  # as 1,234 does
    unit: str
    is_code: bool
    is_simple: bool  # its digits and its decimal mark say all


def value_of(text: str, mark: Mark) -> float | None:
    """With the other mark, if it is a number only with that. Most cells take the first way, which is much quicker."""
    shape = shape_of(text)
    if shape.is_simple and mark in shape.marks:
        return float(text.translate(_ONLY_DIGITS[mark]))
    number = read_number(text, mark) or read_number(text, "," if mark == "." else ".") if shape.marks else None
    return float(number.value) if number else None


def shape_of(text: str) -> Shape:
    return _shape(text[:41].translate(_SHAPE))


@lru_cache(maxsize=50_000)
def _shape(text: str) -> Shape:
    point, comma = read_number(text, "."), read_number(text, ",")
    either = point or comma
    is_code = bool(re.fullmatch(rf"0[0-9]+|[0-9]{{{MAX_DIGITS + 1},}}|\+[0-9 ]{{10,}}", text))
    is_simple = bool(re.fullmatch(r"[$€£¥]? ?[09][09., ]*[$€£¥]?", text))
    depends = bool(point and comma and point != comma)
    return Shape("." * bool(point) + "," * bool(comma), depends, either.unit if either else "", is_code, is_simple)
