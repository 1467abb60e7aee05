"""The ids and the amounts that a sentence names."""

import re

from surefoot.nodes.agent.careful import detector
from surefoot.origins.quantities import MONTH
from surefoot.text.numerals import in_digits
from surefoot.text.strings import folded

MAX_VALUES = 20  # of one text

_NUMBER = r"\d{1,12}(?:\.\d{1,6})?"
_AMOUNT = re.compile(
    rf"(?:[$€£¥]|\b(?:usd|eur|gbp|cny|rmb)) ?({_NUMBER})"
    rf"|(?<![\w.-])({_NUMBER}) ?(?:[$€£]|美?元|欧元|块|dollars?|bucks|euros?|pounds?|quid|yuan|usd|eur|gbp|cny|rmb)"
    r"|(?<![\w.-])(\d{1,12}\.\d\d)(?![\w%]|\.\d)",
    re.ASCII,
)
_MOMENT = re.compile(
    rf"{MONTH} \d+(?:[-–]\d+)?(?:, \d{{4}})?|\b\d+ {MONTH}(?: \d{{4}})?|\b\d{{1,4}}[-/:–]\d\d?(?:[-/:]\d{{1,4}})?\b"
    r"|\b(?:at|until|till|by|in) \d+\b|\d+[年月日点]\d*号?|\d+(?:[:.]\d+)? ?[ap]m\b",
    re.ASCII,
)
_WORD = re.compile(r"[a-z\d]+(?:[-_.@+][a-z\d]+)*")
_MEASURE = re.compile(r"[\d.]+-?[a-z]+|\d+\.\d+")  # such as "2gb", "3rd" or "10-minute"
# A small number names something only if it counts nothing: "order 7 and", but not "7 days".
_ENDS_A_NAME = re.compile(r" ?(?:$|[^\w %°-]|(?:and|to|for|from|ha[sv]e?|is|are|was|were)\b|[和与已号])")
_FORMER = re.compile(r"(?:\b(?:from|was|instead of|replacing)|[从原由]) ?#?[a-z\d][a-z\d_.@-]*")
_CLAUSE_END = re.compile(r"[,;(—]|(?= (?:but|while|and) )")


def amounts_in(text: str) -> list[str]:
    return ["".join(groups) for groups in _AMOUNT.findall(in_digits(_plain(text)))][:MAX_VALUES]


def ids_in(text: str) -> list[str]:
    """Addresses, and words with a digit that are no amount, measure, date or time."""
    text = _MOMENT.sub(" ~ ", _AMOUNT.sub(" ~ ", _plain(text)))
    text = re.sub(r"^\W*\d+[.)] ", "", text)  # the number of a list's item
    ids = []
    for word in _WORD.finditer(text):
        is_a_count = word[0].isdecimal() and len(word[0]) < 5 and not _ENDS_A_NAME.match(text, word.end())
        if re.search(r"[\d@]", word[0]) and not _MEASURE.fullmatch(word[0]) and not is_a_count:
            ids.append(word[0][:100])
    return ids[:MAX_VALUES]


def kind_of(identifier: str) -> str:
    """What ids of one kind have in common: "a-0" for both A-1001 and B-7."""
    if "@" in identifier:
        return "@"
    if identifier.isalnum():
        return f"{len(identifier)} characters" if not identifier.isdecimal() else f"{max(len(identifier), 3)} digits"
    return re.sub(r"\d+", "0", re.sub(r"[a-z]+", "a", identifier))


def without_asides(claim: str) -> str:
    """Leave out what a claim only mentions: "from A-1", or a clause such as "but A-2 is still open"."""
    first, *others = _CLAUSE_END.split(_FORMER.sub(" ", _plain(claim)))
    clauses = [first, *others] if others else []
    kept = [clause for clause in clauses if _only_lists_ids(clause) or detector.claim_score(clause) > 0]
    return (
        " , ".join(kept) if any(detector.claim_score(clause) > 0 for clause in kept) else " , ".join([first, *others])
    )


def _only_lists_ids(clause: str) -> bool:
    """As "and order A-2" does."""
    return len(re.findall(r"[a-z]+|[^\x00-\x7f]{1,2}", re.sub(r"\S*[\d@]\S*", " ", clause))) <= 2


def _plain(text: str) -> str:
    """In lower case, with "1,200" as one number, and "1，200" as two."""
    return folded(re.sub(r"(?<=\d),(?=\d{3}(?!\d))", "", text).replace("，", "， "))
