"""Find what does not belong in an answer: thinking, and tool calls written as text.

Markup counts only where a model would emit it. An answer that talks about it is left whole.
"""

import itertools
import json
import re
from collections.abc import Collection

MAX_TRIED = 20  # places in one reply where a call may start

_THINK = r"(?:think|thinking|thought)"
_SENTENCE_GOES_ON = r" [a-z(]| ?(?:…|[,.，。、`'\"”)）]|标签|标记)"
_OPEN = re.compile(rf"<(?i:{_THINK})>(?!{_SENTENCE_GOES_ON}| ?(?:[和与及]|是[^的否]|</{_THINK}> [a-z]))")
_CLOSE = re.compile(rf"</{_THINK}>", re.IGNORECASE)
# Some templates put the opening tag into the prompt. The closing one then follows the end of a thought.
_LONE_CLOSE = re.compile(
    rf"(?:\A(?=\S+\s)|(?<=[\n.。!！?？A-Za-z0-9])|(?<=[.。!！?？] ))</(?i:{_THINK})>(?!{_SENTENCE_GOES_ON})"
)

_CALL_MARK = re.compile(
    r"</?(?:\w{1,20}:)?(?:tool_calls?|tool_use|function_calls?)>|<function=[\w.-]{1,64}>?"
    r"|<(?:function|invoke) name=[^<>\n]{1,80}>|<[｜|]{1,2}\s?(?:tool|DSML|python_tag)[^<>\n]{0,80}>"
    r"|\[TOOL_(?:CALLS|REQUEST)\]|✿FUNCTION✿:?|^Action: *[\w.-]+\s+Action Input:",
    re.IGNORECASE | re.MULTILINE,
)
_PAYLOAD = re.compile(r"\s*(?:[{\[]|<[^/]|[\w.-]+\s*(?:[({\[<✿]|\Z))")
_FENCE = re.compile(r"```\w*\s*")
NAME_KEYS = ("name", "tool", "tool_name", "function", "action", "recipient_name")
ARGUMENT_KEYS = ("arguments", "parameters", "args", "input", "action_input", "tool_input")
_KEYS = "|".join([*NAME_KEYS, *ARGUMENT_KEYS, "tool_calls?", "function_call", "type", "id"])
_CALL_JSON = re.compile(rf"(?:```\w*\s*)?(?:\[\s*)?(\{{\s*[\"'](?:{_KEYS})[\"']\s*:)")
_CALL_CODE = re.compile(r"(?:```\w*\s*)?\[?(?:functions\.)?([\w.-]+) ?[({]")


def without_thinking(text: str) -> str:
    """Remove the thinking that a reply starts with. A thought that is never closed takes the whole reply."""
    text = text.strip()
    position = 0
    while _OPEN.match(text, position):
        closing = _CLOSE.search(text, position)
        if closing is None:
            return ""
        position = closing.end()
        while text[position : position + 1].isspace():
            position += 1
    if position:
        return text[position:]

    closing = _CLOSE.search(text)
    if closing is None or not _LONE_CLOSE.match(text, closing.start()):
        return text
    before = text[: closing.start()].rstrip()
    is_shown = _is_in_code(text, closing.start()) or before.endswith((":", "：")) or "<think" in before.lower()
    return text if is_shown else text[closing.end() :].strip()


def _is_in_code(text: str, position: int) -> bool:
    if text.count("```", 0, position) % 2:
        return True
    line = text[text.rfind("\n", 0, position) + 1 : position]
    return line.replace("```", "").count("`") % 2 == 1


def call_as_text_at(text: str, tools: Collection[str], *, expects_json: bool = False) -> int | None:
    """Where a call written as text starts. An example in the middle of an explanation is not one."""
    for mark in itertools.islice(_CALL_MARK.finditer(text), MAX_TRIED):
        if _is_used(mark, text, tools):
            return mark.start()
    if expects_json or not tools:
        return None
    code = _CALL_CODE.match(text)
    if code and code[1] in tools and text.rstrip("`; \n]").endswith((")", "}")):
        return 0
    for found in itertools.islice(_CALL_JSON.finditer(text), MAX_TRIED):
        if _is_json_call(found, text, tools):
            return found.start()
    return None


def _is_used(mark: re.Match[str], text: str, tools: Collection[str]) -> bool:
    """Does this mark start a call, or is it only mentioned?"""
    before, after = text[: mark.start()], text[mark.end() :]
    if not after.strip():  # all that a server's parser has left of a call
        return not before or (before.endswith("\n") and not before.rstrip().endswith((":", "：")))
    if not _PAYLOAD.match(after):
        return False
    if not before or (_FENCE.fullmatch(before) and text.endswith("```")):
        return True
    names_a_tool = not set(tools).isdisjoint(re.findall(r"[\w.-]+", mark[0] + after[:200]))
    if not names_a_tool or _is_in_code(text, mark.start()):
        return False
    return before.endswith("\n") or text.endswith((">", "}", "]"))


def _is_json_call(found: re.Match[str], text: str, tools: Collection[str]) -> bool:
    try:
        value, end = json.JSONDecoder().raw_decode(text, found.start(1))
    except (ValueError, RecursionError):
        named = re.match(r"""\{\s*["'](?:name|tool)["']\s*:\s*["']([\w.-]+)""", text[found.start(1) :])
        is_at_an_edge = found.start() == 0 or not text.endswith((".", "。", "?", "？", "!", "！"))
        return bool(named and named[1] in tools and is_at_an_edge)
    is_at_an_edge = found.start() == 0 or not text[end:].strip("`] \n")
    return is_at_an_edge and _is_call(value, tools)


def _is_call(value: object, tools: Collection[str]) -> bool:
    if isinstance(value, list):
        return any(_is_call(item, tools) for item in value)
    if not isinstance(value, dict):
        return False
    names = [value[key] for key in NAME_KEYS if isinstance(value.get(key), str)]
    if names and "description" not in value:
        is_known = any(name.removeprefix("functions.") in tools for name in names)
        has_arguments = any(key in value for key in ARGUMENT_KEYS)
        return is_known and (has_arguments or len(value) == 1)
    wrappers = ("function", "function_call", "tool_call", "tool_calls")
    return any(_is_call(value.get(key), tools) for key in wrappers)


_SUSPECT = re.compile(r"[<{\[`✿]|^A(?:c|$)", re.MULTILINE)
_LOOKAHEAD = 40  # enough characters after a suspect one to know whether markup starts there
_LONGEST_TAG = len("</thinking>")


class Gate:
    """Lets streamed text through, except for what may turn out to be thinking or a call.

    It holds back only a few characters, so each piece costs the same however long the reply grows.
    """

    def __init__(self, tools: Collection[str]) -> None:
        self._tools = tools
        self._pending = ""
        self._spaces: list[str] = []  # these wait, so that what is shown is always a prefix of the stripped answer
        self._has_started = False
        self._is_thinking = False
        self._is_closed = False  # the rest is shown only once the whole reply has been judged

    def feed(self, piece: str) -> str:
        """Take the next piece, and return what may be shown now."""
        if self._is_closed:
            return ""
        self._pending += piece
        if not self._has_started and not self._reach_the_answer():
            return ""
        for found in _SUSPECT.finditer(self._pending):
            at = found.start()
            self._is_closed = any(markup.match(self._pending, at) for markup in (_CALL_MARK, _CALL_JSON, _CLOSE))
            if self._is_closed or len(self._pending) - at < _LOOKAHEAD:
                return self._release(at)
        return self._release(len(self._pending))

    def _reach_the_answer(self) -> bool:
        """Drop the thinking. True once it is clear that ordinary text follows."""
        while True:
            if self._is_thinking:
                closing = _CLOSE.search(self._pending)
                if closing is None:
                    self._pending = self._pending[-_LONGEST_TAG:]
                    return False
                self._pending = self._pending[closing.end() :]
            self._pending = self._pending.lstrip()
            if self._pending.startswith("<") and len(self._pending) < _LONGEST_TAG + 3:
                self._is_thinking = False
                return False
            self._is_thinking = bool(_OPEN.match(self._pending))
            if not self._is_thinking:
                break

        code = _CALL_CODE.match(self._pending)
        self._is_closed = bool(code and code[1] in self._tools)
        may_be_a_call = self._is_closed or any(f"{name} ".startswith(self._pending) for name in self._tools)
        self._has_started = bool(self._pending) and not may_be_a_call
        return self._has_started

    def _release(self, end: int) -> str:
        text, self._pending = self._pending[:end], self._pending[end:]
        words = text.rstrip()
        if not words:
            self._spaces.append(text)
            return ""
        shown = "".join(self._spaces) + words
        self._spaces = [text[len(words) :]]
        return shown
