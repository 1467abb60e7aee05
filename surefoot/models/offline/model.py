"""The offline chat model: split the message into requests, and let the first skill that fits answer each."""

import re
import uuid
from collections.abc import Sequence
from typing import Any

from langchain_core.language_models import BaseChatModel, LanguageModelInput
from langchain_core.messages import AIMessage, BaseMessage, ToolCall
from langchain_core.outputs import ChatGeneration, ChatResult
from langchain_core.runnables import Runnable
from langchain_core.utils.function_calling import convert_to_openai_tool

from surefoot.messages import joined, say, shown
from surefoot.models.offline import documents, everyday, memory, own_tools, small_talk, tables
from surefoot.models.offline.arithmetic import find_expression
from surefoot.models.offline.talk import HALF_WIDTH, Pending, Talk
from surefoot.text.strings import one_line
from surefoot.types.passages import without_marks

MAX_QUESTION_CHARS = 2000
SKILLS = (
    memory.remember,
    memory.forget,
    tables.tables,
    own_tools.own_tool,
    everyday.web,
    everyday.currency,
    documents.read_file,
    everyday.calculate,
    everyday.weather,
    documents.list_files,
    small_talk.chat,
    small_talk.recollect,
    memory.from_facts,
    documents.search,
)
_JOINT = re.compile(
    r"((?:(?<=[?!])|[;。\n]|\.(?=\s)(?<!\.\.)|(?<!\d),|,(?!\d{3}(?!\d))|\b(?:and|also|then)\b|然后|还有|另外"
    r"|以及|顺便|并且?|同时|[、和]|(?<=[^\x00-\x7f])再)[\s,]*)+",
    re.IGNORECASE,
)


class OfflineModel(BaseChatModel):
    """Rules that handle the built-in tools in English and Chinese. It is no language model, and uses no tokens."""

    model_name: str = "offline rules"

    @property
    def _llm_type(self) -> str:
        return "surefoot-offline"

    def bind_tools(self, tools: Sequence[Any], **kwargs: Any) -> Runnable[LanguageModelInput, AIMessage]:
        return self.bind(tools=[convert_to_openai_tool(tool) for tool in tools])

    def _generate(self, messages: list[BaseMessage], *args: Any, **kwargs: Any) -> ChatResult:
        talk = Talk(messages, kwargs.get("tools", ()))
        answer = shown(_answer(talk), talk.language)
        calls = [ToolCall(name=name, args=given, id=f"call_{uuid.uuid4().hex[:12]}") for name, given in talk.wanted]
        usage = {"input_tokens": 0, "output_tokens": 0, "total_tokens": 0}
        reply = AIMessage("" if calls else answer, tool_calls=calls, usage_metadata=usage)
        return ChatResult(generations=[ChatGeneration(message=reply)])


def _answer(talk: Talk) -> str:
    if len(talk.question) > MAX_QUESTION_CHARS:
        return say("offline.too_long", most=MAX_QUESTION_CHARS, abilities=small_talk.abilities(talk))
    lines, has_failed = [], False
    for request in _requests(talk):
        try:
            line = next(filter(None, (skill(request, talk) for skill in SKILLS)), None)
        except Pending:
            continue
        has_failed = has_failed or not line
        lines.append(line or small_talk.cannot_help(one_line(without_marks(talk.as_written(request)), 80), talk))
    if "FINAL ANSWER:" in talk.system and not talk.wanted and (last := talk.last(numeric=True)):
        lines.append(f"FINAL ANSWER: {last.number}")
    return joined([*dict.fromkeys(lines), *([small_talk.abilities(talk)] if has_failed else [])], "\n")


def _requests(talk: Talk) -> list[str]:
    """Split where both sides ask for something, so that "Beijing and Shanghai" or "3 and 4" stay together."""
    text = talk.question.translate(HALF_WIDTH).strip()
    if memory.REMEMBER.match(text) and not text.endswith("?"):
        return [text]
    requests, start = [], 0
    joints = [joint for joint in _JOINT.finditer(text) if joint.start() > 0 and joint.end() < len(text)]
    for joint, following in zip(joints, [*joints[1:], None], strict=False):
        left, right = text[start : joint.start()], text[joint.end() : following.start() if following else None]
        ends_sentence = left.endswith(("?", "!")) or re.match(r"[.;。\n]", joint[0])
        if (
            left.count("(") <= left.count(")")
            and _asks(left, talk)
            and (ends_sentence or _asks(right, talk, alone=True))
        ):
            requests.append(left)
            start = joint.end()
    requests = [request.strip() for request in [*requests, text[start:]] if request.strip()] or [text]
    return [request for request in requests if not small_talk.is_courtesy(request)] or requests[:1]


def _asks(text: str, talk: Talk, *, alone: bool = False) -> bool:
    """With `alone`, a mere tail of a request, such as "是多少", does not count."""
    if alone and not re.sub(
        r"结果|答案|等于|分别|是|多少|几|怎么样|怎么办|如何|呢|吗|(?i:what is|the result|the answer|tell me)|\W",
        "",
        text,
    ):
        return False
    text = text.replace("?", "") if alone else text
    converts = everyday.names_two_currencies(text) or re.search(r"(?i)convert|换", text)
    triggers = (everyday.WEATHER, everyday.WEB, documents.LIST, documents.READ, small_talk.ASKING)
    is_triggered = any(trigger.search(text) for trigger in triggers)
    return bool(is_triggered or converts or find_expression(text) or own_tools.matching_tool(text, talk))
