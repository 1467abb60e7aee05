"""Tell what is particular to one run (ids, names, addresses) from what may go into a lesson."""

import json
import re
from collections.abc import Iterator
from typing import Any

from surefoot.stores.experience.scored import ScoredRun
from surefoot.text.secrets import redact_error
from surefoot.text.strings import HAN

_PERSONAL = re.compile(
    r"name|addr|street|city|state|country|zip|mail|phone|query|pass|key|token|location|place|origin|destination"
    r"|user|customer|client|assignee|owner|author|recipient|sender|person|member|contact|guest|agent|account"
    r"|(?:^|[_.])(?:ids?|to|from|by|who|for)$|[名人户址市地]",
    re.IGNORECASE,
)
_STATUS = r"[45]\d\d(?:(?: [A-Z][a-z]+)+|(?<=^\d{3})|(?<=(?:ode|TTP|tus|ror)[ :=]\d{3})|(?<=ror: \d{3}))(?![\w.-]*\d)"
_SURNAMES = "王李张刘陈杨黄赵吴周徐孙马朱胡郭何林罗郑梁谢宋唐许韩冯邓曹彭曾肖田董潘袁蔡蒋余杜叶程魏苏吕丁沈"
_PARTICULAR = re.compile(
    r"(?P<address>[\w.+-]+@[\w.-]*\w|\w+://\S*[\w/]|(?<![\w/])(?:[A-Z]:\\|~?/)[\w./\\-]*\w|\b[\w-]+(?:\.[a-z][\w-]+){2,}"
    r"|\b\d+ (?:[A-Z]\w+ )+(?:St|Street|Road|Rd|Ave|Avenue|Lane|Drive|Way)\b"
    rf"|[{HAN}]{{2}}[省市区县](?:[{HAN}]{{1,6}}?[市区县镇路街道巷村])+(?:\d+[号栋室楼])*)"
    rf"|(?P<keep>\b{_STATUS}|<\w+>)"
    r"|(?P<date>\b\d{4}-\d\d-\d\d(?:[T ]\d\d:[\d:]*\d)?\b)"
    r"|(?P<number>(?<![\w#-])-?\d+(?:[.,]\d+)*(?![\w-]))"
    r"|(?P<id>#?\b[\w-]*\d[\w-]*)",
    re.ASCII,
)
_AFTER_A_ROLE = re.compile(
    r"(\b(?:[Uu]ser|[Cc]ustomer|[Aa]ccount|[Mm]ember) )(?!(?:id|account|name|profile|balance|is|was|does|has)\b)"
    r"['\"]?[a-z][\w.]*['\"]?(?= (?:is|was|has|does|not|already)\b)"
    rf"|((?:用户|客户|顾客|乘客|旅客|患者|员工|会员"
    rf"|[件系款有]人)[:： ]?)[{_SURNAMES}](?![额票量号])(?:(?![的不已未无没账])[{HAN}]){{1,2}}"
)
_CAPITALISED = re.compile(r"(?<=[\w,>] )[A-Z][a-z]+(?: [A-Z][a-z]+)*")
_OF_A_PERSON = re.compile(
    r"(?i)(?:^|[_.])(?:(?:first|last|full|user|customer|contact)_?)?name$|addr|street|city|customer$|person|recipient|guest"
    r"|owner|姓名|地址"
)
_FIELD = re.compile(r'"(\w{1,40})": ?"([^"\\]{2,80})"')
_INTRODUCED = re.compile(
    rf"((?i:my name is|name['’]s) |我[是叫]|[给替帮](?=[{_SURNAMES}]))"
    rf"(?:[A-Za-z]+(?: [A-Z][a-z]+)?|[{_SURNAMES}][{HAN}]{{1,2}})"
)
_STRING = re.compile(r'"([^"\\\n]{2,100})"(?!\s*:)')


def as_pattern(error: str, run: ScoredRun) -> str:
    text = _PARTICULAR.sub(_placeholder, _without_values(error, run))
    text = _without_names(text, run, is_prose=len(re.findall(r"\b[a-z]+\b(?!>)", text)) >= 2)
    return re.sub(r"(<\w+>)(?:[ ,]*<\w+>)+", r"\1", text).replace("`", "'")


def without_particulars(text: str, run: ScoredRun) -> str:
    """For a model's sentence, in which a plain number or a product's name may well be the lesson."""
    text = _PARTICULAR.sub(
        lambda found: found[0] if found.lastgroup == "number" and len(found[0]) < 5 else _placeholder(found),
        _without_values(text, run),
    )
    return _without_names(text, run, is_prose=False)


def as_request(question: str, run: ScoredRun) -> str:
    """A question for an example. A value that a call took from it becomes that argument's placeholder."""
    calls = sorted(run["calls"], key=lambda call: bool(call["error"]))  # a good call's argument names a value best
    given = [leaf for call in calls for leaf in _leaves(call["args"], "", lists=True)]
    for name, value in sorted(given, key=lambda leaf: -len(str(leaf[1]))):
        text = f"{value:g}" if isinstance(value, float) else str(value)
        if text.strip() and not isinstance(value, bool) and re.fullmatch(r"[\w.]{1,60}", name):
            question = _replaced(question, text, f"<{name.rpartition('.')[2]}>")
    question = _PARTICULAR.sub(_placeholder, without_people(redact_error(question), run))
    question = _without_names(question, run, is_prose=True).replace("`", "'")
    return re.sub(r"(<\w+>)(?: \1)+", r"\1", question)


def without_people(text: str, run: ScoredRun) -> str:
    """Replace each word that the run's calls or results show to be a name, a part of an address, or the like."""
    leaves = [leaf for call in run["calls"] for leaf in _leaves(call["args"], "", lists=True)]
    leaves += [leaf for call in run["calls"] for leaf in _FIELD.findall(call["result"][:20_000])]
    values = {str(value) for name, value in leaves if isinstance(value, str) and _OF_A_PERSON.search(name)}
    words = {word for value in values if len(value) < 80 for word in re.findall(r"[^\W\d_]{2,}", value)}
    lower = text.lower()
    for word in sorted((word for word in words if word.lower() in lower), key=lambda word: (-len(word), word)):
        text = _replaced(text, word, "<name>")
    return _INTRODUCED.sub(r"\1<name>", text)


def _replaced(text: str, value: str, placeholder: str) -> str:
    return re.sub(rf"(?i)(?<![A-Za-z\d_<]){re.escape(value)}(?![A-Za-z\d_>])", placeholder, text)


def choices(args: dict[str, Any]) -> list[str]:
    """Arguments that look like one of a closed set, such as unit="kg": a truth value, a digit or one plain word."""
    word = rf"[a-z]{{1,20}}(?:_[a-z]{{1,12}})?|[{HAN}]{{1,4}}"
    return sorted(
        f"{name}={json.dumps(value, ensure_ascii=False)}"
        for name, value in _leaves(args, "", lists=False)
        if (isinstance(value, int) and 0 <= value < 10) or (isinstance(value, str) and re.fullmatch(word, value))
        if re.fullmatch(r"[\w.]{1,60}", name) and not _PERSONAL.search(name)
    )


def _placeholder(found: re.Match[str]) -> str:
    return found[0] if found.lastgroup == "keep" else f"<{found.lastgroup}>"


def _known(run: ScoredRun) -> list[str]:
    return [*run["said"], run["question"], *(call["result"] for call in run["calls"] if not call["error"])]


def _without_values(text: str, run: ScoredRun) -> str:
    """What the run's arguments or results also hold is particular to it, unless it is an ordinary word."""
    text, given = redact_error(text), (leaf for call in run["calls"] for leaf in _leaves(call["args"], "", lists=True))
    values = {
        v for name, v in given if isinstance(v, str) and (_PERSONAL.search(name) or not re.fullmatch("[a-z ]+", v))
    }
    values |= {v for known in _known(run) for v in _STRING.findall(known) if re.search(rf"^[{HAN}]{{2,4}}$|\d.* ", v)}
    for value in sorted((v for v in values if len(v) > 1 and v in text), key=lambda value: (-len(value), value)):
        if not _PARTICULAR.fullmatch(value):
            text = re.sub(rf"(?<![A-Za-z\d_<]){re.escape(value)}(?![A-Za-z\d_>])", "<value>", text)
    return text


def _without_names(text: str, run: ScoredRun, *, is_prose: bool) -> str:
    """In a message of plain words, any capital in mid-sentence marks a name. Elsewhere the run must hold it too."""

    def name(found: re.Match[str]) -> str:
        is_name = is_prose or any(word in known for word in found[0].split() for known in _known(run))
        return "<name>" if is_name and not re.search(r"\b[45]\d\d $", text[: found.start()]) else found[0]

    return _AFTER_A_ROLE.sub(r"\1\2<name>", _CAPITALISED.sub(name, text))


def _leaves(value: object, name: str, *, lists: bool) -> Iterator[tuple[str, object]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, f"{name}.{key}".lstrip("."), lists=lists)
    elif isinstance(value, list):
        yield from (leaf for item in value if lists for leaf in _leaves(item, name, lists=lists))
    else:
        yield name, value
