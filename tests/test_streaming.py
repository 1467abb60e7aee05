import sys

from hypothesis import given
from hypothesis import strategies as st

from surefoot import build_agent
from surefoot.models.markup import Gate, without_thinking
from surefoot.testing import ScriptedModel, call
from tests.helpers import question

KEY_QUESTION = "Where do I keep my API key?"


def streamed(agent, text="Go."):
    return [message for message, _ in agent.stream(question(text), stream_mode="messages") if "Chunk" in message.type]


def test_the_answer_comes_in_pieces_and_calls_come_whole():
    chunks = streamed(build_agent(ScriptedModel([call("calculator", expression="1+1"), "It is two, surely."])))
    assert chunks[0].tool_calls[0]["args"] == {"expression": "1+1"}
    pieces = [chunk.text for chunk in chunks if chunk.text]
    assert ("".join(pieces), len(pieces)) == ("It is two, surely.", 4)


def test_rejected_text_is_withdrawn():
    chunks = streamed(build_agent(ScriptedModel(["Under the mat [7].", "In .env [1]."])), KEY_QUESTION)
    (withdrawn,) = [chunk.id for chunk in chunks if chunk.response_metadata.get("withdrawn")]
    assert "".join(chunk.text for chunk in chunks if chunk.id != withdrawn) == "In .env [1]."


def test_a_terminal_sees_the_withdrawal_and_a_pipe_only_the_answer(cli, server, monkeypatch):
    arguments = ["ask", KEY_QUESTION, "--live", "--base-url", server.url]
    server.play("It is under the mat [7].", "<think>hm</think>In .env [1].")
    assert cli(*arguments).out.startswith("In .env [1].\n\nSources:")
    server.play(*server.script)
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    out = cli(*arguments).out
    assert out.index("under the mat") < out.index("withdrawn") < out.index("In .env [1].")
    assert (out.count("In .env [1]."), "hm" in out) == (1, False)


@given(st.lists(st.sampled_from(["<think>x</think>", "word", " ", "\n", "<", "a[1]", "中文"])), st.integers(1, 9))
def test_however_text_is_cut_what_is_shown_starts_the_answer(parts, size):
    text, gate = "".join(parts), Gate(["pay"])
    shown = "".join(gate.feed(text[n : n + size]) for n in range(0, len(text), size))
    assert without_thinking(text).startswith(shown)
