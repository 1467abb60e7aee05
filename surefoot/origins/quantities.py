"""The numbers, dates and times that a text states, however it writes them."""

import re
from collections.abc import Iterator
from decimal import Decimal

_NUMBER = re.compile(
    r"(?<![a-z\d.])\d{1,30}(?:\.\d{1,30})?(?:e[-+]?\d{1,3}(?!\d))?|(?<![\w.])\.\d{1,30}|(?<=\dx)\d{1,30}"
)
_GROUPED = re.compile(r"(?<![\d.,])\d{1,3}(?:[. ]\d{3}){0,9},\d{1,2}(?!\d)|(?<![\d.,])\d{1,3}(?:[. ]\d{3}){1,9}(?!\d)")
_CENTS = re.compile(
    r"(?<![\d.])(\d{1,12}) ?(?:(?:dollars?|euros?) (?:and )?(\d\d?) cents|[块元](\d)(?!\d)(?:[毛角](\d))?)"
)
_IN_WORDS = {
    r"\b(?:twice|double|both|pair|couple|second)\b|[俩双]": "2",
    r"\b(?:triple|third)\b": "3",
    r"\bdozen\b|1打": "12",
    r"\bhalf\b|半": "0.5 30",
    r"\bquarter\b|1刻": "0.25 15",
    r"\b(?:an|per|past|last|next) hour\b|\bhourly\b": "60 3600",
    r"\ba day\b|\bdaily\b": "24",
    r"\ba week\b|\bweekly\b": "7",
    r"\b(?:a|per) (?:month|year)\b|\bmonthly\b": "12 30 365",
}
# What a quantity is multiplied by when a tool wants it in another unit.
_UNITS = {
    r"%|percent|per cent": "0.01",
    r"cents?|分钱": "0.01",
    r"seconds?|secs?\b|s\b|秒": "1000",
    r"minutes?|mins?\b|分": "60 60000 1/60",
    r"hours?|hrs?\b|h\b|个?小时": "60 3600 3600000",
    r"days?|天": "24 1440 86400",
    r"weeks?|周|个?星期": "7",
    r"months?|个月": "30 1/12",
    r"years?|年": "12 365",
    r"k[gmw]\b|kilo|lit[er]{2}|l\b|tons?|公[斤里]|千[克米]|[升吨]": "1000",
    r"m[aghlmsvw]\b|milli|g\b|grams?|毫|克": "0.001",
    r"cm\b|centi|厘米": "0.01 10",
    r"m\b|met[er]{2}|米": "100 1000 0.001 1000000",
    r"[kmgt]b\b": "1000 1024",
    r"斤": "0.5 500",
    r"折": "0.1 10",
}
_UNIT_AFTER = [(re.compile(rf"[ -]?(?:{unit})"), factors.split()) for unit, factors in _UNITS.items()]

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
MONTH = rf"\b({'|'.join(_MONTHS)})(?:uary|ruary|ch|il|e|y|ust|t|tember|ober|ember)?\b\.?"
_DAY = r"(?<!\d)(\d\d?)(?!\d)(?:st|nd|rd|th)?"
_YEAR = r"(?:,? ?(\d{4})(?!\d))?"
_YEAR_FIRST = re.compile(r"(?<!\d)(\d{4}) ?[-/.年] ?(\d\d?) ?[-/.月] ?(\d\d?)(?!\d)")
_NUMERIC_DATE = re.compile(r"(?<![\d/.-])(\d\d?)[-/.](\d\d?)(?:[-/.](\d{4}|\d\d))?(?![\d/-])")
_MONTH_FIRST = re.compile(rf"{MONTH} (?:the )?{_DAY}(?: ?(?:-|–|to|and|until) ?(?:the )?{_DAY})?{_YEAR}")
_DAY_FIRST = re.compile(rf"{_DAY} (?:of )?{MONTH}{_YEAR}")
_CHINESE_DATE = re.compile(r"(?<![\d年])(\d\d?) ?月 ?(\d\d?)(?!\d)")
_DAY_ALONE = re.compile(r"\bthe (\d\d?)(?:st|nd|rd|th)\b(?! of)|(?<![\d月])(\d\d?)[日号]")
_ORDINALS = "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth".split()  # noqa: SIM905
RELATIVE_DATE = re.compile(
    r"\b(?:today|tonight|tomorrow|yesterday|now|(?:mon|tues|wednes|thurs|fri|satur|sun)day|weekend"
    r"|(?:next|last|this|following) (?:\d+ )?(?:day|week|month|year)|in (?:\d+|an?) (?:minute|hour|day|week|month|year)"
    r"|(?:day|week|month)s? (?:later|earlier|after|before|ago|from))"
    r"|[今明后昨前][天晚早日]|现在|[下本这上]个?(?:周|月|星期)|(?:周|星期|礼拜)[\d日天末]|(?:天|周|月|小时|分钟)之?后"
)
_TIME = re.compile(r"(?<![\d.])(\d\d?)(?: ?[:.点时] ?(\d\d?|半))?(?!\d)")
DURATION = re.compile(r"\b(?:hours?|minutes?|mins)\b|小时|分钟")

# A number that stands alone, and so is no part of an id, a date or a time.
_AMOUNT = re.compile(
    r"(?:(?<![a-z_])([a-z_]{1,40})\W{1,4}?)?(?<![a-z\d_#@/.])(?<![a-z\d]-)(?<!\d:)"
    r"((?:0|[1-9]\d{0,6})(?:\.\d{1,6})?)"
    r"(?![\d_@%折年月日号点]|成(?![功交])|[-/.:]\d|[a-z]+\d|分之| ?(?:percent|[ap]m|st|nd|rd|th)\b)"
)
_NO_AMOUNT = re.compile(rf"(?:^|_)(?:ids?|zip|number|no|code|phone|year)$|{MONTH}")  # after such a word
_PERCENT = re.compile(r"(?<![\d.])(\d{1,3}(?:\.\d{1,4})?) ?(?:%|per ?cent)|百分之(\d{1,3}(?:\.\d{1,4})?)")
_TENTHS = re.compile(r"(?<![\d.])(\d)\.?(\d?) ?(?:折|成(?![功交]))")  # 八折 is 80%, and 八五折 is 85%
_FRACTION = re.compile(r"(?<![\d/.])([1-9])/([1-9]\d?)(?![\d/])")
_CHINESE_FRACTION = re.compile(r"(?<!\d)([1-9]\d?)分之([1-9])(?!\d)")
_NAMED_PARTS = {
    r"\bhal(?:f|ve)\b|半|对折": 2,
    r"\bthirds?\b": 3,
    r"\bquarters?\b": 4,
    r"\bfifths?\b": 5,
    r"\btenths?\b": 10,
}
_MULTIPLES = {r"\b(?:twice|double|both)\b|[俩双]|[翻加]倍": "2", r"\btriple\b": "3", r"\bdozen\b": "12"}

Date = tuple[int | None, int | None, int]  # year and month may be unsaid


def numbers_in(text: str) -> set[Decimal]:
    """`text` is in lower case, with its number words as digits."""
    found = set()
    for number in _NUMBER.finditer(text):
        value = Decimal(number[0])
        found.add(value)
        if "cents" in text[max(number.start() - 9, 0) : number.start()]:
            found.add(value / 100)
        if text.endswith("100分之", 0, number.start()) or text.endswith("百分之", 0, number.start()):
            found.add(value / 100)
        for unit, factors in _UNIT_AFTER:
            if unit.match(text, number.end()):
                found |= {_times(value, factor) for factor in factors}
    for grouped in _GROUPED.findall(text):  # as in "1.234,50"
        found.add(Decimal(re.sub(r"[. ]", "", grouped).replace(",", ".")))
    for whole, cents, tenths, hundredths in _CENTS.findall(text):
        amount = int(whole) + Decimal(cents or f"{tenths}{hundredths or 0}") / 100
        found.add(amount)
    return found


def implied_by(text: str) -> set[Decimal]:
    """What a word may stand for, as "half" does for 0.5 or for 30 minutes."""
    return {Decimal(value) for words, values in _IN_WORDS.items() if re.search(words, text) for value in values.split()}


def amounts_in(text: str) -> list[tuple[str, str]]:
    """Each number that stands alone, after the word before it, such as ("total", "62.44")."""
    text = re.sub(r"\b(?:usd|eur|gbp|cny|rmb)(?=\d)", "$", re.sub(r"(?<=\d),(?=\d\d ?(?:€|eur))", ".", text))
    amounts = [(label, digits) for label, digits in _AMOUNT.findall(text) if not _NO_AMOUNT.search(label)]
    return amounts + [(words, digits) for words, digits in _MULTIPLES.items() if re.search(words, text)]


def shares_in(text: str) -> dict[str, float]:
    """The percentages and fractions, such as {"15%": 0.15, "1/2": 0.5}."""
    percents = [english or chinese for english, chinese in _PERCENT.findall(text)]
    percents += [tens + (ones or "0") for tens, ones in _TENTHS.findall(text)]
    fractions = _FRACTION.findall(text) + [(top, bottom) for bottom, top in _CHINESE_FRACTION.findall(text)]
    fractions += [(1, parts) for words, parts in _NAMED_PARTS.items() if re.search(words, text)]
    shares = {f"{percent}%": float(percent) / 100 for percent in percents}
    return shares | {f"{top}/{bottom}": int(top) / int(bottom) for top, bottom in fractions}


def _times(value: Decimal, factor: str) -> Decimal:
    top, _, bottom = factor.partition("/")
    return value * Decimal(top) / Decimal(bottom or 1)


def dates_in(text: str) -> Iterator[Date]:
    """Where day and month could be either way round, both readings are given."""
    for number, word in enumerate(_ORDINALS, 1):
        text = text.replace(f" {word}", f" {number}th")
    for year, month, day in _YEAR_FIRST.findall(text):
        yield int(year), int(month), int(day)
    for one, other, year in _NUMERIC_DATE.findall(text):
        whole_year = int(year) % 2000 + 2000 if len(year) == 2 else _year(year)
        yield from [(whole_year, int(one), int(other)), (whole_year, int(other), int(one))]
    for month, day, last_day, year in _MONTH_FIRST.findall(text):
        yield from [(_year(year), _MONTHS.index(month) + 1, int(each)) for each in (day, last_day) if each]
    for day, month, year in _DAY_FIRST.findall(text):
        yield _year(year), _MONTHS.index(month) + 1, int(day)
    for month, year in re.findall(rf"{MONTH},? (\d{{4}})", text):  # a whole month is given by its first day
        yield int(year), _MONTHS.index(month) + 1, 1
    for month, day in _CHINESE_DATE.findall(text):
        yield None, int(month), int(day)
    for english, chinese in _DAY_ALONE.findall(text):
        yield None, None, int(english or chinese)


def _year(digits: str) -> int | None:
    return int(digits) if digits else None


def times_in(text: str) -> set[tuple[int, int]]:
    """Hours, on a clock of twelve, and minutes."""
    times = {(int(hour) % 12, 30 if minute == "半" else int(minute or 0)) for hour, minute in _TIME.findall(text)}
    if re.search(r"noon|midnight|中午|午夜", text):
        times.add((0, 0))
    return times
