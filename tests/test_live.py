"""Against the real server that SUREFOOT_BASE_URL names. These hold for any model, however weak."""

import os

import pytest

from surefoot import Limits, ToolPolicy, build_agent, chat_model
from tests.helpers import ask, outcomes, question

pytestmark = pytest.mark.live
LIMITS = Limits(max_output_tokens=100, max_turns=8)
ON_OLLAMA = "SUREFOOT_TEST_OLLAMA" in os.environ
PARIS = "What is the weather in Paris?"


def get_weather(city: str) -> str:
    """Get the current weather in a city."""
    return "17 C and cloudy"


def calculator(expression: str) -> str:
    """Evaluate an arithmetic expression."""
    return "Error: busy, call me again"


def agent_with(tool, **options):
    return build_agent(chat_model(temperature=0), [tool], system_prompt="", limits=LIMITS, **options)


@pytest.mark.parametrize("streamed", [False, True])
def test_a_tool_round_trip_with_real_token_counts(streamed):
    events = agent_with(get_weather).invoke(question(PARIS), stream_mode=["values", *["messages"] * streamed])
    report = [event for mode, event in events if mode == "values"][-1]["report"]
    first, second, *_ = report["metrics"]["model_calls"]
    assert outcomes(report)[0] == "ok"
    assert 0 < first["input_tokens"] < second["input_tokens"]
    assert not report["metrics"]["estimated"]


@pytest.mark.skipif(not ON_OLLAMA, reason="needs Ollama's own API")
@pytest.mark.parametrize("streamed", [False, True])
def test_ollamas_own_class(streamed):
    from langchain_ollama import ChatOllama

    address = os.environ["SUREFOOT_BASE_URL"].removesuffix("/v1")
    model = ChatOllama(model=os.environ["OPENAI_MODEL"], base_url=address, temperature=0)
    agent = build_agent(model, [get_weather], limits=LIMITS)
    events = agent.invoke(question(PARIS), stream_mode=["values", *["messages"] * streamed])
    report = [event for mode, event in events if mode == "values"][-1]["report"]
    assert (report["status"], outcomes(report)) == ("completed", ["ok"])


def test_a_real_reply_that_is_cut_off_is_no_answer():
    agent = build_agent(chat_model(temperature=0), [], limits=Limits(max_output_tokens=3))
    assert ask(agent, "Tell me a long story about the sea.")["stop_reason"] == "output_limit"


@pytest.mark.skipif(ON_OLLAMA, reason="Ollama ignores tool_choice")
def test_a_real_loop_is_stopped():
    """A model that is made to call a tool in every reply cannot leave the loop."""
    model = chat_model(temperature=0).bind(tool_choice="required")
    agent = build_agent(model, [calculator], system_prompt="", limits=LIMITS, policies={"calculator": ToolPolicy()})
    report = ask(agent, "What is (2+3)*6?")
    assert report["stop_reason"] in ("repeated_action", "turn_limit")


@pytest.mark.skipif(ON_OLLAMA, reason="Ollama cuts a long prompt without an error")
def test_a_real_context_overflow():
    """The words must not fit the model's context: raise SUREFOOT_TEST_WORDS for a larger one."""
    words = " ".join(map(str, range(int(os.environ.get("SUREFOOT_TEST_WORDS", 1000)))))
    history = [("user", words), ("ai", "Noted."), ("user", "Say hello.")]
    report = build_agent(chat_model(temperature=0), [], limits=LIMITS).invoke({"messages": history})["report"]
    assert "compact" in report["path"]
    assert report["metrics"]["turns"] >= 1
    assert ask(agent_with(get_weather), words)["stop_reason"] == "context_overflow"


def test_doctor(cli):
    assert cli("doctor", "--live", "--timeout", 120, "--max-output-tokens", 200, "--json").json["input_tokens"] > 0
