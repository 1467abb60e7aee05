"""Make a request smaller without making it invalid. The stored history is never touched."""

from collections.abc import Sequence

from langchain_core.messages import BaseMessage, SystemMessage, ToolMessage

from surefoot.models.client import message_tokens
from surefoot.models.pictures import TOKENS_A_PICTURE, pictures_in, without_pictures
from surefoot.nodes.agent.calls.closing import how_to_read
from surefoot.text.strings import cut

SHORTEST = 100
NO_ROOM = "The picture is not shown: the request was too large."
_MARK = 60  # about what `cut` adds


def size(messages: Sequence[BaseMessage]) -> int:
    """The characters of the messages' texts and of their calls' arguments. A picture counts as a long text."""
    total = 0
    for message in messages:
        total += len(message.text) + 4 * TOKENS_A_PICTURE * len(pictures_in(message))
        total += sum(len(str(call["args"])) for call in getattr(message, "tool_calls", ()))
    return total


def shrink(
    recalled: Sequence[str], earlier: list[BaseMessage], current: list[BaseMessage], room: int, can_be_read: bool
) -> tuple[list[str], list[BaseMessage], list[BaseMessage]]:
    """Fit `room` characters as far as that is possible. This run's messages in the user's role stay whole.

    In order: cut the largest texts, drop the oldest exchanges, cut harder.
    """
    pinned = {n: message for n, message in enumerate(current) if n == 0 or message.type == "human"}
    own = [message for n, message in enumerate(current) if n not in pinned]
    earlier = [without_pictures(message, NO_ROOM) for message in earlier]
    own = [without_pictures(message, NO_ROOM) for message in own]
    if size([message for message in own if not _can_cut(message)]) > room // 2:
        own = [_with_short_arguments(message) for message in own]
    room -= size(list(pinned.values()))
    passages: list[BaseMessage] = [SystemMessage(text) for text in recalled]
    for shortest in (max(room // 4, SHORTEST), SHORTEST):
        level = _level([*passages, *earlier, *own], room, shortest)
        cut_passages = _cut(passages, level, can_be_read)
        cut_earlier = _cut(earlier, level, can_be_read)
        cut_own = _cut(own, level, can_be_read)
        excess = size([*cut_passages, *cut_earlier, *cut_own]) - room

        dropped = _oldest(cut_earlier, excess)
        excess -= size(cut_earlier[:dropped])
        earlier = earlier[dropped:]
        cut_earlier = cut_earlier[dropped:]
        if excess <= 0:
            break

    for position, message in pinned.items():
        cut_own.insert(position, message)
    return [message.text for message in cut_passages], cut_earlier, cut_own


def cut_to_tokens(messages: list[BaseMessage], budget: int, can_be_read: bool) -> list[BaseMessage]:
    """Cut the largest texts until the messages fit."""
    tokens = sum(map(message_tokens, messages))
    if tokens <= budget or not any(map(_can_cut, messages)):
        return messages
    room = size(messages) * budget // tokens - _MARK  # a text that is just over its share is left whole
    return _cut(messages, _level(messages, room, SHORTEST), can_be_read)


def _with_short_arguments(message: BaseMessage) -> BaseMessage:
    """As when the model has written a whole file."""
    calls = []
    for call in getattr(message, "tool_calls", ()):
        long = {
            name: cut(str(value), SHORTEST) for name, value in call["args"].items() if len(str(value)) > 4 * SHORTEST
        }
        calls.append({**call, "args": call["args"] | long})
    return message.model_copy(update={"tool_calls": calls}) if calls else message


def _can_cut(message: BaseMessage) -> bool:
    return not getattr(message, "tool_calls", None)


def _level(messages: Sequence[BaseMessage], room: int, shortest: int) -> int:
    """The greatest length to which the longest texts can be cut so that all of them fit."""
    lengths = sorted(len(message.text) for message in messages if _can_cut(message))
    room -= size(messages) - sum(lengths)
    for position, length in enumerate(lengths):
        share = room // (len(lengths) - position)
        if length > share:
            return max(share - _MARK, shortest)
        room -= length
    return max(lengths)


def _cut(messages: Sequence[BaseMessage], level: int, can_be_read: bool) -> list[BaseMessage]:
    """The messages, with each text that is longer than `level` cut to it."""
    result = list(messages)
    for position, message in enumerate(messages):
        if _can_cut(message) and len(message.text) > level + _MARK:
            text = cut(message.text, level)
            if can_be_read and isinstance(message, ToolMessage):
                text += f"\n[{how_to_read(message.tool_call_id)}]"
            result[position] = message.model_copy(update={"content": text})
    return result


def _oldest(messages: Sequence[BaseMessage], excess: int) -> int:
    """How many messages to drop to save `excess`, so that the rest starts with a question."""
    for position, message in enumerate(messages):
        if excess <= 0 and (message.type == "human" or position == 0):
            return position
        excess -= size([message])
    return len(messages)
