"""Numbers in words, in English and Chinese, rewritten as digits."""

import re
from decimal import Decimal

_SMALL = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen"
)
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_VALUES = (
    {word: n for n, word in enumerate(_SMALL.split())}
    | {word: n * 10 for n, word in enumerate(_TENS.split(), 2)}
    | {char: n for n, char in enumerate("零一二三四五六七八九")}
    | {"两": 2, "〇": 0}
)
_UNITS = {"十": 10, "百": 100, "千": 1000, "hundred": 100}
_GROUPS = {"万": 10**4, "亿": 10**8, "thousand": 10**3, "million": 10**6, "billion": 10**9}
_DIGITS = r"\d{1,30}(?:\.\d{1,30})?"
_WORD = rf"(?:{'|'.join(word for word in (*_VALUES, *_UNITS, *_GROUPS) if word.isascii())})\b"
_ENGLISH = re.compile(
    rf"\b(?:{_DIGITS} (?=hundred|thousand|[mb]illion))?{_WORD}(?:(?:[ -]|(?<=hundred) and ){_WORD}){{0,40}}"
)
_CHINESE = re.compile(
    rf"(?:{_DIGITS}(?=[百千万亿]))?(?:(?!百分之)[零〇一二两三四五六七八九十百千万亿]){{1,40}}(?:点([零一二三四五六七八九]{{1,30}}+)(?![十分刻]))?"
)
_PART = re.compile(rf"{_DIGITS}|[a-z]+|[^\x00-\x7f]")


def in_digits(text: str) -> str:
    """`text` is in lower case."""
    text = re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", text.replace("一下", " "))
    text = re.sub(r"(?<![a-z\d.])(\d+(?:\.\d+)?)k\b", r"\1 thousand", text)
    return _CHINESE.sub(_number, _ENGLISH.sub(_number, text))


def _number(found: re.Match[str]) -> str:
    whole, _, decimals = found[0].partition("点")
    total = group = pending = Decimal(0)
    for part in _PART.findall(whole):
        if part in _UNITS:
            group, pending = group + (pending or 1) * _UNITS[part], Decimal(0)
        elif part in _GROUPS:
            size = _GROUPS[part]
            total = (total + group + pending or Decimal(1)) * size if total < size else total + (group + pending) * size
            group = pending = Decimal(0)
        elif part != "and":
            pending = (pending if part.isascii() else pending * 10) + Decimal(_VALUES.get(part, part))
    if len(whole) > 2 and whole[-2] in "百千万" and whole[-1] in _VALUES:  # 一百五 is 150
        pending *= (_UNITS | _GROUPS)[whole[-2]] // 10
    fraction = "".join(str(_VALUES[char]) for char in decimals)
    return f"{(total + group + pending).normalize():f}" + (f".{fraction}" if fraction else "")
