"""The states that a claim names, such as "cancelled", so that they can be looked for in a record.

Nothing here finds a claim. It can only clear one, where a result says the same.
"""

import re
from collections.abc import Collection, Sequence

from surefoot.text.terms import in_one_form

# A record may use another word than the answer, or another language.
_SAME = [
    "cancelled|canceled|voided|取消|撤销|作废",
    "refunded|reimbursed|退款|退回|退还",
    "returned|退货",
    "sent|emailed|发送|发出",
    "shipped|dispatched|in transit|on its way|on the way|发货|寄出|发出",
    "delivered|送达|签收",
    "paid|charged|settled|支付|付款|扣款|缴|结清",
    "completed|complete|processed|succeeded|successful|done|gone through|went through|完成|成功|处理|到账",
    "booked|reserved|confirmed|scheduled|预订|预约|确认|安排",
    "approved|批准|通过",
    "submitted|提交",
    "created|opened|创建",
    "updated|changed|modified|更新|修改",
    "deleted|removed|删除",
    "closed|resolved|off|关闭|解决",
    "enabled|activated|active|on|开启|打开|生效",
    "locked|frozen|suspended|锁|冻结",
    "assigned|分配",
    "set|设置|设为|调",
]
_PAST = r"([a-z]{2,}ed|sent|paid|made|set|sold|done|put|taken|given|[a-z]{3,}[wz]e?n|(?:gone|went) through)\b"
_ADVERBS = r"(?: (?:[a-z]+ly|now|just|already|also|still|all|been|being))*"
# From the surest way to find what a claim says of its subject, to the loosest.
_PREDICATES = [
    re.compile(rf"(?:\b(?:ha[sv]e?|was|were|is|are|got|i|we)|['’](?:ve|s|re)){_ADVERBS} {_PAST}"),
    re.compile(rf"\b{_PAST}"),
    re.compile(rf"(?:\b(?:is|are)|['’]s){_ADVERBS} (on its way|[a-z]{{2,}})\b(?<! the| set)"),
]
_CHINESE_VERB = re.compile(r"(?<=已)[^\W\da-z经]{2}|(?<=已经)[^\W\da-z]{2}|[^\W\da-z]{1,2}(?=[了啦])")
_BY_ME = re.compile(
    r"\b(?:i|we)(?:['’]ve| have)?(?: \w+ly| just| already| also)* "
    r"(?!see|check|look|found|find|can\b|confirm|ha[dv]|just|already|also|\w+ly)\w"
    r"|(?:我们?已|我把|[帮为给替][你您])(?!经?(?:[帮为给替][你您])?(?:查|看|核|确认))"
)
_NOT_YET = r"(?<!not )(?<!not_)(?<!n't )(?<!yet )(?<!be )(?<![未不没待可以需要能])"
_DENIED = r"(?!: ?(?:no|false|none|否)| within| if)"


def named_in(claim: str) -> list[set[str]]:
    """For each state that the claim names, all the words for it."""
    text = in_one_form(claim).replace("all set", "")
    groups = [set(group.split("|")) for group in _SAME]
    chinese = [group for group in groups if any(word in text for word in group if not word.isascii())]
    if chinese or _CHINESE_VERB.search(text):  # its verbs cannot be told from its nouns, so any one will do
        return [set(_CHINESE_VERB.findall(text)).union(*chinese)]
    words = next(filter(None, (pattern.findall(text) for pattern in _PREDICATES)), [])
    return [{word}.union(*(group for group in groups if word in group)) for word in words]


def all_are_in(states: Sequence[Collection[str]], record: str) -> bool:
    """Does a record say that they hold? "Not cancelled" and "can be cancelled" do not."""
    text = in_one_form(record)
    choices = ["|".join(map(re.escape, sorted(words))) for words in states]
    return all(re.search(rf"{_NOT_YET}(?<![a-z])(?:{words})(?![a-z]){_DENIED}", text) for words in choices)


def done_by(tool: str) -> str:
    """The ways in which a claim may spell the verb of a tool's name, such as "updated" for `update_address`."""
    verb = re.split(r"[\W_]", tool)[0]
    return f"{verb} {verb}d {verb}ed"


def is_by_me(claim: str) -> bool:
    """Does the agent say that it made the change itself? Then no lookup can bear it out."""
    return bool(_BY_ME.search(in_one_form(claim)))
