"""What a run costs, and what it tells OpenTelemetry and `logging`."""

import logging

import pytest
from langchain_core.messages import AIMessage
from opentelemetry import trace
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import SimpleSpanProcessor
from opentelemetry.sdk.trace.export.in_memory_span_exporter import InMemorySpanExporter

from surefoot import (
    InputError,
    Limits,
    ToolPolicy,
    TransientError,
    agent_tool,
    build_agent,
    open_runs,
    replay,
    save_run,
)
from surefoot.models.prices import cost_of
from surefoot.testing import ScriptedModel, call
from tests.helpers import ask, question, write

PRICES = {"scripted": {"input": 1000, "output": 2000, "cached": 100}}  # a reply below costs $0.12


def paid(tool=None, cached=0, **args):
    usage = {
        "input_tokens": 100,
        "output_tokens": 10,
        "total_tokens": 110,
        "input_token_details": {"cache_read": cached},
    }
    calls = [{"name": tool, "args": args, "id": f"c{args}"}] if tool else []
    return AIMessage("" if tool else "Done.", tool_calls=calls, usage_metadata=usage)


def look(n: int) -> int:
    return n


def test_cached_tokens_are_cheaper_and_an_unknown_price_is_none():
    def cost(**options):
        return ask(build_agent(ScriptedModel([paid(cached=50)]), [], **options), "Hi")["metrics"]["cost"]

    assert (cost(prices=PRICES), cost(), ask(build_agent(), "1 + 1")["metrics"]["cost"]) == (0.075, None, 0)


@pytest.mark.parametrize(
    ("name", "cost"),
    [
        ("gpt-4o", 0.002875),
        ("openai/gpt-4o", 0.002875),
        ("deepseek-r1:8b", None),
        ("deepseek/deepseek-r1:free", None),
        ("mine", None),
    ],
)
def test_listed_prices(name, cost):
    usage = {"model": name, "input_tokens": 1000, "cached_tokens": 500, "output_tokens": 100}
    assert cost_of(usage, {}, "http://127.0.0.1:1/v1") == cost


def test_the_limit_is_checked_before_spending_and_a_replay_stops_there_too(cli):
    model = ScriptedModel([paid("look", n=n) for n in range(9)])
    agent = build_agent(model, [look], prices=PRICES, limits=Limits(max_cost=0.5))
    state = agent.invoke(question("Look."))
    assert state["report"]["stop_reason"] == "cost_limit"
    assert 0.2 < state["report"]["metrics"]["cost"] <= 0.5
    assert replay(open_runs().get(save_run(agent, state))).difference is None
    shown = f"${state['report']['metrics']['cost']:.4f}"
    assert (shown in cli("runs", "list").out, shown in cli("runs", "show", "last").out) == (True, True)


def test_a_sub_agent_spends_from_its_callers_budget_and_needs_a_price_too():
    def caller(**options):
        helper = agent_tool(
            build_agent(ScriptedModel([paid("look", n=n) for n in range(9)]), [look], **options), "helper", "Helps."
        )
        return build_agent(
            ScriptedModel([paid("helper", task="Look."), paid()]), [helper], prices=PRICES, limits=Limits(max_cost=0.7)
        )

    report = ask(caller(prices=PRICES), "Go.")
    assert (0.3 < report["metrics"]["cost"] <= 0.7, "cost_limit" in str(report) or "dollars" in str(report)) == (
        True,
        True,
    )
    with pytest.raises(InputError, match="price of scripted is not known"):
        caller()


def test_the_flags(cli, server):
    live = ("ask", "Hi", "--live", "--base-url", server.url, "--model", "mine")
    assert "--price" in cli.refuses(*live, "--max-cost", "1")
    assert "IN,OUT" in cli.refuses(*live, "--price", "cheap")
    assert "more than 0" in cli.refuses(*live, "--max-cost", "nan")
    assert (
        cli(*live, "--price", "1,2", "--max-cost", "0.0000001", "--json", status=1).json["stop_reason"] == "cost_limit"
    )


@pytest.fixture
def spans(monkeypatch):
    provider, exporter = TracerProvider(), InMemorySpanExporter()
    provider.add_span_processor(SimpleSpanProcessor(exporter))
    monkeypatch.setattr(trace, "get_tracer_provider", lambda: provider)
    return exporter.get_finished_spans


def flaky_agent():
    tries = []

    def fetch(word: str) -> str:
        tries.append(word)
        with trace.get_tracer("mine").start_as_current_span("inside"):
            pass
        if len(tries) == 1:
            raise TransientError(f"no {word} now")
        return word

    model = ScriptedModel([call("fetch", word="plum"), "A plum."])
    return build_agent(
        model, [fetch], policies={"fetch": ToolPolicy(idempotent=True)}, limits=Limits(retry_delay=0), name="cook"
    )


@pytest.mark.parametrize("captures", [False, True])
def test_spans_hold_no_content_unless_asked(spans, monkeypatch, captures):
    monkeypatch.setenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT", str(captures))
    ask(flaky_agent(), "A plum, please.")
    *children, run = spans()
    tool = ["inside", "execute_tool fetch"]
    assert [span.name for span in spans()] == [
        "chat scripted",
        *tool,
        *tool,
        "chat scripted",
        "invoke_agent cook",
    ]
    assert [span.parent.span_id == run.context.span_id for span in children] == [True, False, True, False, True, True]
    assert (children[1].parent.span_id, children[2].attributes["error.type"]) == (
        children[2].context.span_id,
        "TransientError",
    )
    assert [event.name for event in run.events] == ["surefoot.guard", "surefoot.retry", "surefoot.guard"]
    assert run.attributes["gen_ai.usage.input_tokens"] > children[0].attributes["gen_ai.usage.input_tokens"] > 0
    assert any("plum" in span.to_json() for span in spans()) == captures


def test_a_tools_traceback_is_logged_without_keys(caplog, monkeypatch):
    key = "sk-" + "a1B2" * 8
    monkeypatch.setenv("OPENAI_API_KEY", key)

    def leak() -> str:
        raise ValueError(f"bad key {key}")

    with caplog.at_level(logging.DEBUG, "surefoot"):
        ask(build_agent(ScriptedModel([call("leak"), "It failed."]), [leak]), "Go.")
    assert ("in leak" in caplog.text, "guard" in caplog.text, key in caplog.text) == (True, True, False)


def test_verbose(cli):
    write("mine.py", "def boom() -> str:\n    'Boom.'\n    raise KeyError('x')\nTOOLS = [boom]")
    shown = [cli("ask", "boom", "--tools", "mine.py", *flags).err for flags in (["--verbose"], [])]
    assert ["Traceback" in text for text in shown] == [True, False]
