"""Skills for remembering, forgetting, and answering from the facts in the prompt."""

import re

from surefoot.messages import say
from surefoot.models.offline.small_talk import ASKING, FIRST_PERSON, closest
from surefoot.models.offline.talk import Talk

_POLITE = r"\W*(?:(?:please|can you|could you|now)\s+|请你?|帮我)*"
REMEMBER = re.compile(
    rf"{_POLITE}(?:(?:remember|do(?:n't| not) forget)\b(?: that\b)?"
    rf"|[记記]住|记一下|记下|(?:别|不要)忘[了记])[\s,:]*(\S.*)",
    re.IGNORECASE | re.DOTALL,
)
_FORGET = re.compile(rf"{_POLITE}(?:forget\b(?: that\b| about\b)?|忘记|忘掉|忘了)[\s,:]*(\S.*)", re.IGNORECASE)
_EVERYTHING = re.compile(
    r"(?:know|remember) about me|what do you remember|记[得住]了?我?(?:什么|哪些)|关于我", re.IGNORECASE
)
# Of these a person has one, so a new fact replaces the old. Any other fact is named by its words, and replaces none.
_SINGLE = re.compile(
    r"my ((?:\S+ ){0,2}?(?:name|age|birthday|address|city|email|number|job|favou?rite \w+)) is "
    r"|我的?(.{0,4}?(?:名字|生日|地址|邮箱|电话|最喜欢的.{1,4}?))是|我(叫)|i (live) in ",
    re.IGNORECASE,
)


def remember(request: str, talk: Talk) -> str | None:
    if not (asked := REMEMBER.match(request)) or ASKING.match(asked[1]) or _EVERYTHING.search(request):
        return None
    if not talk.has("remember", "id", "content"):
        return say("offline.cannot_remember")
    content, single = talk.as_written(asked[1].strip()), _SINGLE.match(asked[1])
    name = single[single.lastindex or 0] if single else content[:80]
    result = talk.call("remember", id="-".join(re.findall(r"\w+", name.lower())) or "note", content=content)
    if result.ok and result.note:  # the user has changed the call, so other words were kept
        return say("offline.remembered_as_changed")
    return say("offline.remembered", content=content) if result.ok else result.failure


def forget(request: str, talk: Talk) -> str | None:
    if not (asked := _FORGET.match(request)) or ASKING.search(asked[1].rstrip("?")) or not talk.has("forget", "id"):
        return None
    if re.fullmatch(r"(?i)(?:everything|all|it all|所有|全部|一切).{0,10}", asked[1]):
        return say("offline.one_at_a_time")
    # Once it is forgotten, it is no longer in the prompt.
    if not (name := talk.earlier_argument("forget", "id") or _closest_fact(asked[1], talk, 0.75)):
        return say("offline.no_such_fact")
    result = talk.call("forget", id=name)
    return say("offline.forgotten", name=name) if result.ok else result.failure


def from_facts(request: str, talk: Talk) -> str | None:
    facts = talk.facts
    if facts and _EVERYTHING.search(request):
        return say("offline.i_remember", facts="; ".join(facts.values()))
    about = re.sub(r"(?i)do you (?:remember|know)|你?还?(?:记得|知道)", " ", request)
    if name := _closest_fact(about, talk, 0.5 if FIRST_PERSON.search(request) else 0.6):
        return say("offline.i_remember", facts=facts[name])
    if re.fullmatch(r"(?i)\W*(?:what(?:'s| is) my name|who am i|我叫什么(?:名字)?|我是谁)\W*", about):
        return say("offline.not_told")
    return None


def _closest_fact(request: str, talk: Talk, share: float) -> str | None:
    notes = {f"{content} {name}": name for name, content in talk.facts.items()}
    return notes.get(closest(request, list(notes), share) or "")
