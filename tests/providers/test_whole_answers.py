"""An answer that talks about markup arrives whole, and arguments in JSON strings are decoded."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel

from surefoot import build_agent
from surefoot.models.markup import Gate, without_thinking
from surefoot.testing import ScriptedModel, call
from tests.helpers import ask, outcomes, question, write


def add(a: int, b: int) -> int:
    return a + b


@pytest.mark.parametrize(
    "text",
    [
        "R1 ends its reasoning with </think> and then answers.",
        "Remove all between <think> and </think>. Then strip it.",
        "<think> and </think> wrap the reasoning.",
        "</think> is the closing tag.",
        "模型用</think>结束思考，用<think>开始思考。",
        "<think>标签里是思考过程。",
        "It ends with this line:\n</think>\nThe answer follows it.",
        "The output is\n```\n<think>\nhm\n</think>\nFour.\n```",
        'Split on "</think>" first.',
        "Qwen wraps each call in <tool_call> tags, such as one of add.",
        "Calls start with <tool_call>",
        'Write <function name="add"> to declare it.',
        '<function name="add"> declares a function.',
        'It writes <tool_call>{"name": "add"}</tool_call> and waits.',
        'For example:\n```xml\n<tool_call>{"name": "add"}</tool_call>\n```',
        '{"name": "ls", "arguments": ["-l"]}',
    ],
)
def test_an_answer_that_mentions_markup(text):
    events = build_agent(ScriptedModel([text]), [add]).invoke(question(), stream_mode="messages")
    assert "".join(message.text for message, _ in events if "Chunk" in message.type) == text


@pytest.mark.parametrize(
    "text",
    [
        '<tool_call>\n{"name": "sub", "arguments": {}}\n</tool_call>',
        'Adding.\n<tool_call>{"name": "add", "arguments": {"a": 1}}</tool_call>\nIt is 3.',
        "Sure. <function=add><parameter=a>1</parameter></function>",
        '[TOOL_CALLS]add[ARGS]{"a": 1}',
        "<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>add<｜tool▁sep｜>{}",
        'Action: add\nAction Input: {"a": 1}',
        '<function_calls>\n<invoke name="add">',
    ],
)
def test_markup_that_a_model_emits_is_still_caught(text):
    assert ask(build_agent(ScriptedModel([text, "Three."]), [add]))["answer"] == "Three."


def test_a_structured_answer_may_look_like_a_call():
    class Command(BaseModel):
        name: str
        arguments: dict

    agent = build_agent(ScriptedModel(['{"name": "add", "arguments": {}}']), [add], response_format=Command)
    assert agent.invoke(question())["structured_response"].name == "add"


@pytest.mark.parametrize(
    ("text", "cited"),
    [
        ("Your options: [1] refund, [2] exchange.", 0),
        ("Reply [1] for a refund or [2] for an exchange.", 0),
        ("请选择：\n[1] 退款\n[2] 换货\n[3] 维修", 0),
        ("You have 30 days [1]. Options: [1] refund, [2] exchange.", 1),
    ],
)
def test_the_numbers_of_a_list_are_no_citations(text, cited):
    write("docs/a.md", "A refund takes 30 days.")
    report = ask(build_agent(ScriptedModel([text]), [], docs="docs"), "How long does a refund take?")
    assert (report["answer"], len(report["citations"])) == (text, cited)


@given(
    st.lists(st.sampled_from(["Four", " ", "\n", "字", "<b ", "`", "{", "A", "add"])), st.booleans(), st.integers(1, 9)
)
def test_what_is_streamed_is_the_start_of_the_answer(words, thinks, size):
    text = "<think>\nsecret</think>" * thinks + "".join(words)
    gate = Gate({"add"})
    shown = "".join(gate.feed(text[n : n + size]) for n in range(0, len(text), size))
    assert without_thinking(text).startswith(shown)


class Line(BaseModel):
    count: int


@pytest.mark.parametrize(
    ("args", "got"),
    [
        ({"ids": "[1, 2]", "price": "2.50", "note": "[3]"}, ([1, 2], 2.5, None, "[3]")),
        ({"ids": ["1"], "price": 1, "line": '{"count": "4"}'}, ([1], 1, Line(count=4), "")),
        ({"ids": ["007"], "price": 1}, None),
        ({"ids": [], "price": "0.12345678901234567890123"}, None),
        ({"ids": [], "price": "NaN"}, None),
        ({"ids": "1, 2", "price": 1}, None),
    ],
)
def test_json_strings_are_decoded_where_nothing_is_lost(args, got):
    ran = []

    def order(ids: list[int], price: float, line: Line | None = None, note: str = "") -> str:
        ran.append((ids, price, line, note))
        return "ok"

    report = ask(build_agent(ScriptedModel([call("order", **args), "Done."]), [order]))
    assert (outcomes(report), ran) == ((["ok"], [got]) if got else (["rejected"], []))
