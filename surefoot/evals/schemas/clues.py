"""What a tool's or a parameter's own words give away, in English and Chinese. Each errs towards silence."""

import re

_WHEN = re.compile(
    r"\b(?:use|call|invoke)[sd]?\b[^.]{0,40}\b(?:when(?:ever)?|if|for|to|after"
    r"|before)\b|\b(?:useful|only) (?:when|if|for)\b"
    r"|\bwhen (?:the user|you|asked)\b|[当在仅].{1,60}时|时[，,]?(?:才"
    r"|请)?(?:使用|调用)|适用于|用于|如果.{1,40}(?:使用|调用)",
    re.IGNORECASE,
)
_WHEN_NOT = re.compile(
    r"\b(?:do not|don['’]t|never|not|avoid)\b[^.]{0,12}\b(?:us(?:e|ed|ing)|call|invoke|for|meant|intended|suitable)"
    r"|\binstead\b|\bonly (?:when|if)\b|\bonly (?:use|call)\b"
    r"|(?:不要|不得|不应|请勿|切勿|无需|不必|不能|不|别|勿).{0,20}(?:使用|调用|用于|适用|用它|用本)|仅[在当]|只[在有].{1,40}才",
    re.IGNORECASE,
)
_QUANTITY = (
    "amount|count|quantity|qty|price|age|limit|total|width|height|weight|radius|latitude|longitude|lat|lon|lng"
    "|temperature|percent|percentage|seconds|minutes|hours|days|nights|offset|page|timeout|distance|salary|cost|score"
)
_QUANTITY_NAME = re.compile(
    rf"(?:^| )(?:{_QUANTITY})$|^(?:num|number of|n) |^(?:max|min) (?:results"
    rf"|items|tokens|retries)$|^top [kn]$|^page size$"
)
_QUANTITY_TEXT = re.compile(
    r"^(?:the |an? )?(?:(?:total|maximum|minimum|max) )?(?:number of|amount of|how many|how much|integer\b)",
    re.IGNORECASE,
)
_QUANTITY_CHINESE = re.compile(
    r"^[^，。,（(]{0,10}(?:金额|数量|数额|价格|年龄|个数|人数|天数|次数|条数|页码|重量|温度|经度|纬度)(?:$|[，。,（(])"
)
_NOT_PLAIN = re.compile(
    r"(?:e\.g\.,?|例如) ?[a-z]|\b(?:formula|format|range|units? (?:included|suffix)|including|expression|symbol"
    r"|such as ['\"]?[a-z$]|followed by|url|name)\b"
    r"|['\"][^'\" ]*(?:[a-z$%]|\d-\d| )[^'\"]*['\"]|\d\s?(?:[a-z]{1,2}|%)\b|格式|范围|含单位|带单位",
    re.IGNORECASE,
)
_ITEM = r"""(?:['"`“「][^'"`”」]{1,30}['"`”」]|[\w+#.-]{1,20})"""
_LIST = rf"{_ITEM}(?: ?\([^)]*\)| for [\w -]+?)?(?:\s*(?:,? or |,? and |[,，、/|]|或者?)\s*{_ITEM})+"
_CLOSED = re.compile(
    r"(?:\bone of(?: the following| these)?|\beither|\bmust be|\bcho(?:ose"
    r"|sen) (?:from|between)|\b(?:options|choices)(?: are)?"
    r"|\b(?:possible|valid|allowed|accepted|acceptable|supported|available) \w+(?: are|:)"
    rf"|\b(?:can|could|should) be(?= ['\"`])|可选值?[有为是]?|取值[为是]?|只能是"
    rf"|只?支持|必须是|可以是)\s*[:：]?\s*[\[(]?{_LIST}"
    rf"|{_LIST}\s*(?:之一|中的一个|[二三四]选一)"
    r"""|(?:^|[:：,(（]\s*)(?:['"][\w -]+['"],? )+or ['"][\w -]+['"]"""
    r"|(?:^|[:：，(（]\s*)\w{1,12}(?:(?:, |、)\w+)*(?:,? or | ?或者? ?)\w{1,12}[.。)）]?$"
    r"|(?:^|[:：(（]\s*)\w+(?: ?[/|] ?\w+){2,}[.。)）]?$|\d ?[-=:：] ?[^\W\d]+(?:[,，;；] ?\d ?[-=:：] ?[^\W\d]+)+",
    re.IGNORECASE,
)
_OPEN = re.compile(
    r"\be\.?g\b|such as|example|for instance|\betc\b|\blike\b|\binclud"
    r"|\bformat|\bother\b|\bany\b|\.\.\.|…|字母|数字|letters|digits|\bid\b"
    r"|\bname\b(?= or)|(?<=or )name|名称|yyyy|例如|比如|如[：: ]|等(?![舱级待])",
    re.IGNORECASE,
)
_CHOICE_NAME = re.compile(
    r"(?:^| )(?:currency|unit|status|mode|priority|direction|sort order|gender)$|币种|货币|单位|状态"
)


def says_when(description: str) -> tuple[bool, bool]:
    """Does it say when to use the tool, and when not?"""
    sentences = re.split(r"(?<=[.。；;])\s*", " ".join(description.split()))
    positive = [text for text in sentences if not re.match(r"(?i)do not|don['’]t|never|不要|请勿", text)]
    return any(map(_WHEN.search, positive)), any(map(_WHEN_NOT.search, sentences))


def is_quantity(name: str, description: str) -> bool:
    named = _QUANTITY_NAME.search(_words(name)) or _QUANTITY_CHINESE.search(name)
    described = _QUANTITY_TEXT.search(description) or _QUANTITY_CHINESE.search(description)
    return bool(named or described) and not _NOT_PLAIN.search(description)


def closed_choice(name: str, description: str) -> str | None:
    """The words that give it away. A mere name counts only where the description says next to nothing."""
    for sentence in re.split(r"(?<!e\.g)[.。]\s+", description[:1000]):
        if (found := _CLOSED.search(sentence)) and not _OPEN.search(sentence):
            return found[0].strip(":：,(（ ")
    is_bare = len(description.split()) <= 3 and len(description) <= 20 and not _OPEN.search(description)
    return name if is_bare and _CHOICE_NAME.search(_words(name)) else None


def _words(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[_.-]+", " ", name).lower()
