"""Small pure functions on text that came from users, models, tools or documents."""

import json
import re
import unicodedata
from typing import Any

from surefoot.errors import InputError
from surefoot.messages import Language, say
from surefoot.text.secrets import redact

MAX_QUESTION_CHARS = 1_000_000
MAX_NAME_CHARS = 200

HAN = r"\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U0002ffff"
CJK = HAN + r"\u3040-\u30ff\uac00-\ud7af"

_HAN = re.compile(f"[{HAN}]")
_NOT_PROSE = re.compile(r'`[^`]*`|"[^"]*"|“[^”]*”|「[^」]*」')
_ENGLISH = re.compile(
    r"\b(?:the|a|is|are|in|of|to|for|do|does|i|you|what|how|where|who|why|which|read|open|show|list|search)\b",
    re.IGNORECASE,
)
_ASKS_BACK = re.compile(r"(?i)[?？]|\bplease\b|\b(?:let me know|tell me)\b|(?<![申邀])请(?![求假])|麻烦")
_SURROGATES = re.compile(r"[\ud800-\udfff]")
# Fillers, joiners and variation selectors, which Python counts as printable.
_BLANKS = re.compile(
    r"[\u034f\u115f\u1160\u17b4\u17b5\u180b-\u180f\u2800\u3164\ufe00-\ufe0f\uffa0\U000e0100-\U000e01ef]"
)
# Escape sequences and direction overrides would let a document redraw or reorder the user's screen.
_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def language(text: str) -> Language:
    """The language to reply in. A Chinese name in an English sentence, or the reverse, does not change it."""
    text = text[:2000]
    prose = _NOT_PROSE.sub(" ", text).strip() or text
    han = len(_HAN.findall(prose))
    if han and _ENGLISH.match(prose):
        return "zh" if re.search(r"[是的吗呢么怎哪？]", prose) and len(_ENGLISH.findall(prose)) < 2 else "en"
    return "zh" if han > 2 * len(_ENGLISH.findall(prose)) else "en"


def asks_back(answer: str) -> bool:
    """Does an answer put a question to the user?"""
    return bool(_ASKS_BACK.search(answer))


def estimate_tokens(text: str) -> int:
    """About four Latin characters, or one Chinese character, to a token."""
    wide = 0 if text.isascii() else (len(text.encode("utf-8", "replace")) - len(text)) // 2
    return wide + (max(len(text) - wide, 0) + 3) // 4


def folded(text: str) -> str:
    """For comparing: the same whatever the case, width and spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def well_formed(text: str) -> str:
    """Replace lone surrogates, which can be neither stored nor sent."""
    return text if text.isascii() else _SURROGATES.sub("\ufffd", text)


def printable(text: str) -> str:
    """Show control characters instead of letting a terminal obey them."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text.replace("\r\n", "\n"))


def cut(text: str, limit: int) -> str:
    """Keep the start of a long text, and say how much is missing."""
    if len(text) <= limit:
        return text
    return f"{text[:limit]}\n[cut: {len(text) - limit:,} of {len(text):,} characters are not shown]"


def was_cut(text: str) -> bool:
    return text.rpartition("\n")[2].startswith("[cut: ") and text.endswith(" characters are not shown]")


def one_line(text: str, limit: int = 120) -> str:
    line = " ".join(text[: limit * 8].split())
    return line if len(line) <= limit and len(text) <= limit * 8 else line[: limit - 1] + "…"


def call_text(tool: str, args: dict[str, object], limit: int = 120) -> str:
    """A call as people write it: `get_weather(city="Beijing")`."""
    inside = ", ".join(f"{key}={json.dumps(value, ensure_ascii=False, default=str)}" for key, value in args.items())
    return f"{tool}({one_line(inside, limit)})"


def call_name(tool: str, args: dict[str, object]) -> str:
    """A text that two calls share only if they have the same tool and arguments."""
    return json.dumps([tool, dict(sorted(args.items()))], default=str)


def whole_call_text(tool: str, args: dict[str, object]) -> str:
    """A call for a person to approve: nothing is cut, and no character is invisible."""
    inside = ", ".join(f"{key}={json.dumps(value, ensure_ascii=False, default=str)}" for key, value in args.items())
    return visible(f"{tool}({inside})")


def visible(text: str) -> str:
    """Write as its code each character that shows as nothing, or that changes how others show."""
    return "".join(char if char.isprintable() and not _BLANKS.match(char) else ascii(char)[1:-1] for char in text)


def message_text(message: Any, limit: int = 120) -> str:
    """A message's text, and then each of its calls on a line, in at most `limit` characters each."""
    calls = [call_text(call["name"], call["args"], limit) for call in getattr(message, "tool_calls", ())]
    return "\n".join(filter(None, [str(message.text), *calls]))


def checked_question(question: str) -> str:
    if not question.strip():
        raise InputError(say("errors.empty_question"))
    if len(question) > MAX_QUESTION_CHARS:
        raise InputError(say("errors.long_question", most=MAX_QUESTION_CHARS))
    return redact(well_formed(question))


def check_name(what: str, name: str) -> str:
    if not name.strip() or len(name) > MAX_NAME_CHARS or not name.isprintable():
        raise InputError(say("errors.bad_name", what=what, most=MAX_NAME_CHARS, name=one_line(ascii(name), 60)))
    return name


def dollars(cost: float | None) -> str:
    """For a table."""
    return "?" if cost is None else f"${cost:.6f}" if 0 < cost < 0.0001 else f"${cost:.4f}"
