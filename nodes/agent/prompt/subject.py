"""Keep recalled experience for a thread's follow-ups, until the subject changes."""

import re
from collections.abc import Sequence

from langchain_core.messages import AnyMessage

from surefoot.stores.experience.evidence import topic_words
from surefoot.stores.experience.matching import Advisor
from surefoot.text.strings import asks_back
from surefoot.text.terms import is_cjk
from surefoot.types.report import Experience

MAX_FOLLOW_UPS = 30
FEW_WORDS = 3  # so short a statement brings no subject of its own

_NEW_REQUEST = re.compile(
    r"(?i)^(?:\W*(?:now|ok|okay|thanks|also|please|and|by the way|btw)\b)*\W*"
    r"(?:what|who|where|when|why|how|which|can you|could you|write|tell|give|show|translate|explain|calculate|find"
    r"|search|list|recommend|help|i (?:want|need|would like))\b|[?？]\s*$|帮我|我想|写一|讲|翻译|介绍|怎么|什么|多少"
)
_POINTS_BACK = re.compile(
    r"(?i)\b(?:it|that|this|them|those|one|again|instead)\b\W*$|\b(?:that|those)\b|[它这那]个?|呢"
)


def experience_for(messages: Sequence[AnyMessage], advisor: Advisor, family: str | None) -> Experience | None:
    """That which fits the latest question, or else the question that it follows up."""
    asked = [position for position, message in enumerate(messages) if message.type == "human"][-MAX_FOLLOW_UPS:]
    for earlier, position in reversed(list(zip([None, *asked], asked, strict=False))):
        question = str(messages[position].text)
        experience = advisor.advise(question, family)
        if experience or earlier is None or not _is_follow_up(question, messages[earlier:position]):
            return experience
    return None


def _is_follow_up(question: str, exchange: Sequence[AnyMessage]) -> bool:
    words = _words(question)
    before = _words(" ".join(message.text[:1000] for message in (exchange[0], exchange[-1])))
    if not words or len(words & before) >= len(words) / 2:
        return True
    if _NEW_REQUEST.search(question[:2000]):
        return bool(_POINTS_BACK.search(question[:2000])) and len(words) <= FEW_WORDS
    return len(words) <= FEW_WORDS or bool(words & before) or asks_back(str(exchange[-1].text))


def _words(text: str) -> set[str]:
    """A single Chinese character says too little."""
    return {word for word in topic_words(text) if len(word) > 1 or not is_cjk(word)}
