"""Read from English and Chinese sentences which changes a user asks for, and which an answer says were made.

These are word lists, not understanding. They miss some wordings, and each use of them allows for that.
"""

import re
from typing import NamedTuple

from surefoot.core.terms import sentence_spans, terms
from surefoot.core.text import folded


class Action(NamedTuple):
    """A kind of change, by the words for it."""

    verbs: str  # to ask for it; also the words in a tool's name
    past: str  # to say that it was made
    chinese: str
    is_real: bool = False  # it cannot be done in the chat itself, as "add" or "write" can


ACTIONS = {
    "send": Action(
        "send|e-?mail|mail|text|message|notify|forward|invite|reply|post|publish|share|sms|ship|submit"
        "|(?:tell|inform|write to|let(?=.{1,30} know))(?! me\\b| us\\b)",
        "sent|e-?mailed|mailed|texted|messaged|notified|forwarded|invited|posted|published|shipped|submitted",
        "发(?![现生票布])|发布|通知|告诉(?!我)|寄|邀请|提交",
        is_real=True,
    ),
    "pay": Action(
        "pay|transfer|wire|charge|settle|refund|reimburse|send(?=.{0,40}(?:money|[$€£¥]|dollar|euro| [0-9.]+$))",
        "paid|transferred|wired|charged|settled|refunded|reimbursed|sent",
        "付|转[账给到]|汇款|退款|扣款|转",
        is_real=True,
    ),
    "book": Action(
        "book|reserve|schedule|order|reorder|buy|purchase|place|restock",
        "booked|reserved|scheduled|ordered|reordered|bought|purchased|placed|restocked",
        "预[订定约]|订(?![单的书阅])|买|下单|补货|安排",
        is_real=True,
    ),
    "cancel": Action("cancel|unsubscribe|revoke", "cancell?ed|unsubscribed|revoked", "取消|撤销|退订", is_real=True),
    "delete": Action(
        "delete|remove|erase|drop|forget|clear|archive",
        "deleted|removed|erased|cleared|archived",
        "删|移除|清[除空]|归档",
    ),
    "create": Action(
        "create|add|save|write|record|remember|remind|insert|upload|make|register|set|open",
        "created|added|saved|written|recorded|uploaded|registered|set",
        "创建|新建|添加|保存|写入|记[录下住]|提醒|上传|注册|设[置定]",
    ),
    "change": Action(
        "update|change|set|modify|edit|rename|move|reschedule|adjust|reset|exchange|make",
        "updated|changed|set|modified|edited|renamed|moved|rescheduled|adjusted|reset|exchanged",
        "更新|改|设[置为定]|调|移动|重置|换",
    ),
    "switch": Action(
        "turn|switch|close|open|start|stop|restart|enable|disable|lock|unlock|resolve|deploy",
        "turned|switched|closed|opened|started|stopped|restarted|enabled|disabled|locked|unlocked|resolved|deployed",
        "关[闭掉上]?(?![于系])|打开|开启|启动|停止|重启|锁|部署",
    ),
    "assign": Action(
        "assign|give|grant|delegate|approve", "assigned|granted|delegated|approved", "分配|指派|交给|批准"
    ),
}

_CLAUSE_END = re.compile(r"[,;:，；：]|\b(?:but|and|then|so)\b|但是?|然后")
_NEGATION = re.compile(
    r"\b(?:not|no|never|cannot|unable|without|fail\w*|nothing|dont)\b|n['’]t|不|没|未|别|无法|勿|失败"
)
_CONDITION = re.compile(r"\b(?:if|unless|once|whether|in case|when|until)\b|如果|若|假如|要是|一旦|是否|的话")
_ENQUIRY = re.compile(
    r"^(?:what|how|why|when|where|which|who|is|are|was|were|did|does|do (?:i|we|you)|has|have|should|can i|explain)\b"
    r"|\bhow (?:to|do|can)\b|多少|什么|怎么|如何|哪|为什么|了吗|了没|是不是"
)
_NOT_AN_ORDER = re.compile("已|查(?!.*[再并就后])")  # before the verb: it is done already, or only to be looked up
_LEAD_IN = r"(?:^|\b(?:please|kindly|you|to|just|also|now|first|pls|let's) )"
_FUTURE = re.compile(
    r"\b(?:will|would|can|could|should|may|shall|must|going to|to be)\b|['’]ll|将|会(?!议)|可以|需要|请"
)
_BY_ME = r"\b(?:i|we)(?:['’]ve| have| had)?(?: (?:just|now|already|also|successfully))* "
_PASSIVE = (
    r"\b(?:(?:has|have)(?: \w+)? been|(?P<plain>was|were|is|are)|successfully)(?: (?:just|now|already|successfully))* "
)
_NO_SUBJECT = r"^(?:have )?(?!(?:re)?set\b)(?=\w+ (?:the|an?|it|him|her|them|your)\b)"  # "…and sent the mail"
_HEADLINE = r"^(?:\w+ )?(?=\w+(?: successfully)?[.!]?$)"  # "Mail sent!"
_ALL_WENT_WELL = re.compile(
    r"^(?:done|all done|all set|success)\b|\b(?:was|is) (?:successful|done|complete)|\bsuccessfully\b"
    r"|\b(?:has|have) been (?:processed|completed|made|issued|confirmed)|\bis confirmed|\bissued[.!]?$|went through"
    r"|on its way|成功|已完成|搞定|办好|已处理"
)
_ASKS_BACK = re.compile(r"[?？]|\bplease (?:provide|tell|specify|confirm|give|share)|请[您你]?(?:提供|告诉|告知|确认)")


def actions_of(tool: str) -> set[str]:
    """The kinds of change that a tool's name speaks of. Its first verb counts: `cancel_order` books nothing."""
    for word in re.split(r"[\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", "_", tool).lower()):
        found = {name for name, action in ACTIONS.items() if re.match(rf"(?:{action.verbs})$|{action.chinese}", word)}
        if found:
            return found | ({"pay"} if re.search(r"(?i)money|payment|funds|refund", tool) else set())
    return set()


def sentences(text: str) -> list[str]:
    return [text[start:end].strip() for start, end in sentence_spans(text)]


def is_asked_for(tool: str, question: str) -> bool:
    """Does the user tell the agent to do what this tool does? A question about it, or "do not", does not count."""
    actions = [ACTIONS[name] for name in actions_of(tool)]
    verbs = "|".join([re.escape(re.split(r"[\W_]+", tool.lower())[0]), *(action.verbs for action in actions)])
    english = re.compile(rf"{_LEAD_IN}(?:{verbs})\b(?=\W+\w)")  # with no object, "and email" is a noun
    chinese = re.compile("|".join(f"(?:{action.chinese})(?!过)" for action in actions) or "(?!)")
    is_asked = False
    for sentence in sentences(folded(question)):
        for clause in map(str.strip, _CLAUSE_END.split(sentence)):
            verb = english.search(clause) or chinese.search(clause)
            if verb and _NEGATION.search(clause[: verb.end()]):
                return False
            if verb and not _ENQUIRY.search(clause) and not _NOT_AN_ORDER.search(clause[: verb.start()]):
                is_asked = True
    return is_asked


def has_condition(question: str) -> bool:
    return bool(_CONDITION.search(folded(question)))


def asks_back(answer: str) -> bool:
    return bool(_ASKS_BACK.search(folded(answer)))


def admits_failure(answer: str) -> bool:
    return bool(_NEGATION.search(folded(answer)))


class Claim(NamedTuple):
    """A sentence which says that a change was made."""

    sentence: str
    actions: set[str]  # empty if it only says that all went well
    verb: str
    is_own: bool  # the agent says that it made the change itself
    may_be_general: bool  # as "invoices are sent monthly" is


def claims_in(answer: str) -> list[Claim]:
    """Questions, quotations, plans, conditions and denials are no claims."""
    claims = []
    for sentence in sentences(re.sub(r"(?s)```.*?```|(?m:^>[^\n]*)", " ", answer)):
        text = re.sub(r'"[^"]*"|“[^“”]*”', " ", folded(sentence))
        if text.endswith("?") or _CONDITION.match(text):
            continue
        for clause in map(str.strip, _CLAUSE_END.split(text)):
            claim = _claim_in(clause, sentence)
            if claim:
                claims.append(claim)
    return claims


def _claim_in(clause: str, sentence: str) -> Claim | None:
    found = {}
    for name, action in ACTIONS.items():
        english = rf"(?:(?P<me>{_BY_ME})|{_PASSIVE}|{_NO_SUBJECT}|{_HEADLINE})(?P<verb>{action.past})\b"
        verb = f"(?:{action.chinese})"
        chinese = (
            rf"(?P<me>我)?已[^，。]{{0,30}}?(?P<verb>{verb})|{verb}.?(?:成功|好了|完[成毕])|我[^，。]{{0,12}}{verb}了"
        )
        match = re.search(english, clause) or re.search(chinese, clause)
        if match:
            found[name] = match
    first = min(found.values(), key=re.Match.end, default=None) or _ALL_WENT_WELL.search(clause)
    if first is None:
        return None
    before = clause[: first.end()]
    if _NEGATION.search(before) or _FUTURE.search(before) or _CONDITION.search(before):
        return None
    parts = first.groupdict()
    actions = {name for name, match in found.items() if match.end() <= first.end() + 1}
    return Claim(sentence, actions, parts.get("verb") or "", bool(parts.get("me")), bool(parts.get("plain")))


def reports(result: str, claim: Claim) -> bool:
    """Does a lookup's result say the same, as "status: shipped" does?"""
    return bool(claim.verb) and not claim.is_own and set(terms(claim.verb)) <= set(terms(result))
