"""Skills that need no tool: greetings, and what the user said earlier."""

import re

from surefoot.messages import joined, say
from surefoot.models.offline.talk import Talk
from surefoot.text.terms import query_terms, terms

ASKING = re.compile(
    r"^\W*(?:(?:please|also|then|now|and) )*(?:what|where|when|which|who|why|how|is|are|do|does|can|could"
    r"|should|tell|explain)\b"
    r"|[?]|什么|什麼|怎么|怎麼|怎样|如何|哪|多少|多久|几|吗|呢|谁|是否",
    re.IGNORECASE,
)
_HELLO = re.compile(
    r"(?:hi|hello|hey|good (?:morning|afternoon|evening)|how are you|who are you|what are you|what can you do"
    r"|help|there"
    r"|today|你好吗?|您好|嗨|哈喽|在吗|早上好|晚上好|你是谁|你[能会]做?什么|你可以做什么|帮助|介绍一下你?自己"
    r"|[啊呀]|\W)+",
    re.IGNORECASE,
)
_THANKS = re.compile(
    r"(?:thanks?|you|very much|a lot|ok(?:ay)?|great|(?:good)?bye|谢谢你?|多谢|好的|再见|\W)+", re.IGNORECASE
)
FIRST_PERSON = re.compile(r"\b(?:i|my|me)\b|我", re.IGNORECASE)
_STATEMENT = re.compile(
    r"(?:\W|hi|hello|你好)*(?:my .+ (?:is|are)\b|i(?: am|'m| like| live| work| prefer)\b|我(?:叫|是|喜欢|住|的.+是))",
    re.IGNORECASE,
)
_WHOSE = re.compile(r"\bmy (\w+)'s|我的(\w{1,3}?)(?:叫|的)")
_SKILLS = ("calculator", "get_weather", "convert_currency", "read_file", "search_docs")


def is_courtesy(request: str) -> bool:
    return bool(_HELLO.fullmatch(request) or _THANKS.fullmatch(request))


def abilities(talk: Talk) -> str:
    skills = [say(f"offline.skill.{tool}") for tool in _SKILLS if tool in talk.tools]
    can = say("offline.can", skills=joined(skills, say("offline.between_skills"))) if skills else ""
    return say("offline.abilities", can=can)


def cannot_help(request: str, talk: Talk) -> str:
    if not talk.earlier_argument("search_docs", "query"):
        return say("offline.cannot_help", request=request)
    if talk.came_near():
        return say("offline.nearly_found", request=request, hint=say("rag.try_local"))
    return say("offline.not_found", request=request)


def chat(request: str, talk: Talk) -> str | None:
    if request.strip(" .!").lower() == "ping":
        return "pong"
    if _HELLO.fullmatch(request):
        return say("offline.hello", abilities=abilities(talk))
    if _THANKS.fullmatch(request):
        return say("offline.welcome")
    if _STATEMENT.match(request) and not ASKING.search(request):
        return say("offline.noted")
    if (
        re.search(r"(?i)did i (?:just )?(?:ask|say)\W*$|my (?:last|previous) question|我?刚才[问说]", request)
        and talk.earlier_questions
    ):
        return say("offline.you_said", text=talk.earlier_questions[-1])
    return None


def recollect(request: str, talk: Talk) -> str | None:
    """Answer a question about the user from what they said."""
    said = [text for text in reversed(talk.earlier_questions) if _STATEMENT.match(text) and not ASKING.search(text)]
    if FIRST_PERSON.search(request) and (best := closest(request, said)):
        return say("offline.you_told_me", text=best)
    return None


def closest(request: str, notes: list[str], share: float = 0.5) -> str | None:
    """The note that holds most of what the request is about, if any holds enough of it and is about the same one."""
    wanted = set(query_terms(re.sub(r"叫什么(?:名字)?|是谁|(?i:who am i)", " name ", request)))
    wanted = {term for term in wanted if len(term) > 1} or wanted
    named = [re.sub("叫|名字", r" name \g<0>", note) if _is_about_the_same(request, note) else "" for note in notes]
    shares = [len(wanted & set(terms(note))) / len(wanted) for note in named if wanted]
    return notes[shares.index(max(shares))] if shares and max(shares) >= share else None


def _is_about_the_same(one: str, other: str) -> bool:
    """My dog's name is neither my name nor my wife's."""
    whose = [["".join(found) for found in _WHOSE.findall(text.lower())] for text in (one, other)]
    return all(name in other.lower() for name in whose[0]) and all(name in one.lower() for name in whose[1])
