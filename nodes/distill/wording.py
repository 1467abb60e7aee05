"""Is this the same advice in other words, or the opposite?

Two wordings merge only if one is the other with a few words added, once fillers are dropped and common synonyms made
one. A word that is swapped for an unknown one may be its opposite, so that never merges; nor does another order.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from surefoot.text.terms import is_cjk, terms

LEAST_SHARE = 0.7  # of the longer wording that the shorter one makes up
_SYNONYMS = {
    "not": r"\b(?:never|no|cannot|avoid|skip|ignore|omit|stop|refrain from|without"
    r"|disable|rarely|seldom|fail(?:ed|s)? to|dont)\b|n't\b"
    r"|不要|不必|不用|不能|不得|不应|无需|无须|避免|禁[止用]|停用|切勿|跳过|忽略|省略|没有|(?<![分识区类级特性差个])别|[勿未没不]",
    "check": r"\b(?:(?:double|cross)[- ]?check|verif|confirm|validat)\w*|检查|核对|核实|核查|确认|验证|校验",
    "answer": r"\b(?:repl[yi]|respond)\w*|回答|作答|答复|回复",
    "use": r"\b(?:employ|utili[sz])\w*|[使采]?用(?!户)",
    "查": "查[询找看]",
    "get": r"\b(?:fetch|retriev|obtain)\w*|获取|取得",
    "each": r"\bevery\b|每一?[个次条]",
    "before": r"\bprior to\b",
    "then": "(?:然后|再)+",
    "前": "之前|以前",
    "后": "之后|以后",
}
_PATTERNS = [(re.compile(pattern), f" {word} ") for word, pattern in _SYNONYMS.items()]
_FILLERS = frozenset(
    terms("a an the of s its their your it you always please should must do does be sure that and is are use for to")
) | set("的了地得请要应该须先都")
_CHINESE_FILLERS = re.compile("务必|一定|总是|始终|必须|首先|记得|进行|应当")
_SIGN = re.compile(r"""[^\w\s.,;:!?'"`()\[\]。、“”‘《》「」—…-]|!(?==)|(?<!\w)-(?=\w)""")
_LEADING_CLAUSE = re.compile(r"^((?:before|after|when|if|while|for|once|in)\b[^,]*),(.*)")
# Adding one of these changes the advice, however few words it adds.
_TURNING = frozenset(
    terms("only unless except if when but instead rather than before after until last later less more over under or")
) | set("只仅除非若前后反少多")
_DOUBTING = re.compile(
    r"(?:un|non|mis|dis|in(?:val|cor|adv|acc))\w+|\w+less|wrong\w*|bad|hard(?:li)?|riski?|harm\w*|wast|option"
)
_SWAP = {"befor": "after", "after": "befor", "前": "后", "后": "前"}


@dataclass(frozen=True)
class Wording:
    words: tuple[str, ...]

    @classmethod
    def of(cls, text: str) -> "Wording":
        text = unicodedata.normalize("NFKC", text).casefold().replace("’", "'")
        text = _CHINESE_FILLERS.sub("", _LEADING_CLAUSE.sub(r"\2 \1", text)).replace("don't", "do not")
        text = re.sub(r"^\W*first\b|\bfirst\W*$", " ", text)
        text = re.sub(r"(?<=\w{3}[iy])s(?=e[sd]?\b|ing\b|ation)", "z", text)  # British spelling
        text = re.sub(r"^\W*(?:carefully|thoroughly|quickly|仔细|认真)", " ", text)
        text = _SIGN.sub(lambda sign: f" 0{ord(sign[0])} ", text)  # as a number, which must be equal
        for pattern, word in _PATTERNS:
            text = pattern.sub(word, text)
        words = [term for term in terms(text) if term not in _FILLERS and not (is_cjk(term) and len(term) == 2)]
        return cls(tuple(words) or (text,))

    @property
    def stance(self) -> tuple[str, ...]:
        """What must be equal, in this order: negations with the word that they negate, numbers and turning words."""
        marks = zip(self.words, (*self.words[1:], ""), strict=True)
        return tuple(
            f"not {following}" if word == "not" else word
            for word, following in marks
            if word == "not" or word in _TURNING or _DOUBTING.fullmatch(word) or any(map(str.isdigit, word))
        )

    def resembles(self, other: "Wording") -> bool:
        short, long = sorted((self.words, other.words), key=len)
        if len(short) < 6 and any(map(is_cjk, long)):  # there, one more character makes another word
            return short == long
        remaining = iter(long)
        starts_alike = short[0] == long[0]  # a word in front may turn it round
        return starts_alike and len(short) >= LEAST_SHARE * len(long) and all(word in remaining for word in short)

    def opposites(self) -> list["Wording"]:
        """Those that are certain: without its one negation, or with before and after swapped."""
        found = [Wording(tuple(w for w in self.words if w != "not"))] if self.words.count("not") == 1 else []
        if sum(word in _SWAP for word in self.words) == 1:
            found.append(Wording(tuple(_SWAP.get(word, word) for word in self.words)))
        return found


class Groups:
    """Gives each text its group's leading wording: the most used, whatever order they came in."""

    def __init__(self, texts: Iterable[str]) -> None:
        counts = Counter(texts)
        self._wordings = {text: Wording.of(text) for text in counts}
        self._spread = Counter(word for wording in self._wordings.values() for word in set(wording.words))
        self._leaders: dict[tuple[tuple[str, ...], str], list[str]] = defaultdict(list)
        self.leader: dict[str, str] = {}
        for text in sorted(counts, key=lambda text: (-counts[text], -len(text), text)):
            wording = self._wordings[text]
            self.leader[text] = self.find(wording) or text
            if self.leader[text] == text:
                stance = wording.stance
                for word in set(wording.words):
                    self._leaders[stance, word].append(text)

    def find(self, wording: Wording) -> str | None:
        """A leader that resembles it must hold one of its rarest words, so few are compared."""
        rarest = sorted(set(wording.words), key=lambda word: (self._spread[word], word))
        stance, enough = wording.stance, int(len(wording.words) * (1 - LEAST_SHARE)) + 1
        leaders = (text for word in rarest[:enough] for text in self._leaders.get((stance, word), ()))
        return next((text for text in leaders if wording.resembles(self._wordings[text])), None)

    def opposed(self) -> list[tuple[str, str]]:
        """Pairs of leaders, each both ways round."""
        leaders = set(self.leader.values())
        pairs = {(text, other) for text in leaders for w in self._wordings[text].opposites() if (other := self.find(w))}
        return sorted(pairs | {(other, text) for text, other in pairs})
