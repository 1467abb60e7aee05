"""What a run costs, and what it tells OpenTelemetry and `logging`."""

import asyncio
import itertools
import logging
import threading
from types import SimpleNamespace

import httpx2
import pytest
from genai_prices import Usage, calc_price
from langchain.agents.middleware import before_model
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import AIMessage
from opentelemetry import metrics, trace
from opentelemetry.sdk.metrics import MeterProvider
from opentelemetry.sdk.metrics.export import InMemoryMetricReader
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
    chat_model,
    open_runs,
    replay,
    save_run,
)
from surefoot.models.prices import cost_of
from surefoot.models.sellers import Seller
from surefoot.testing import ScriptedModel, call
from tests.helpers import ask, question, write
from tests.server import Reply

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


def test_a_sub_agent_spends_from_its_callers_budget_and_at_its_prices():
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
    assert ask(caller(), "Go.")["metrics"]["cost"] == report["metrics"]["cost"]
    with pytest.raises(InputError, match="price of scripted is not known"):
        build_agent(
            None, [agent_tool(build_agent(ScriptedModel([]), []), "helper", "Helps.")], limits=Limits(max_cost=1)
        )


def test_a_misspelt_name_is_refused_and_a_shared_table_is_not():
    other = {"scriptd": PRICES["scripted"]}
    with pytest.raises(InputError, match=r"'scriptd'.*none for: scripted"):
        build_agent(ScriptedModel([]), [], prices=other)
    assert ask(build_agent(ScriptedModel([paid()]), [], prices=PRICES | other), "Hi")["metrics"]["cost"] == 0.12


@pytest.mark.parametrize(
    ("name", "seller", "provider"),
    [
        ("deepseek-r1-distill-llama-70b", Seller(provider="groq"), "groq"),
        ("openai/gpt-oss-120b", Seller("https://api.groq.com/openai/v1", "openai"), "groq"),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", Seller(provider="aws"), "aws"),
        ("deepseek-r1", Seller("http://127.0.0.1:8000/v1", "openai"), None),
        ("deepseek-r1", Seller("http://192.168.1.7/v1", "openai"), None),
        ("deepseek-r1", Seller(provider="ollama"), None),
        ("gpt-oss-120b", Seller("http://localhost/v1", "openai"), None),
    ],
)
def test_a_model_is_priced_by_who_sells_it(name, seller, provider):
    counts = {"input_tokens": 1000, "output_tokens": 100}
    right = provider and float(calc_price(Usage(**counts), name, provider_id=provider).total_price)
    assert cost_of({"model": name, **counts}, {}, seller) == right


@pytest.mark.parametrize(("tier", "times"), [("priority", 2), ("flex", 0.5), ("auto", 1)])
def test_the_tier_counts(server, tier, times):
    server.play(Reply("Hi.", usage=(1_000_000, 0)))
    agent = build_agent(chat_model("gpt-5", base_url=server.url, service_tier=tier), [])
    assert ask(agent, "Hi")["metrics"]["cost"] == 1.25 * times


def test_a_stream_that_breaks_off_or_is_stopped_is_charged_by_estimate(server):
    agent = build_agent(chat_model("gpt-4o", base_url=server.url), [], limits=Limits(retry_delay=0))
    server.play(Reply("word " * 100, ends=False), "Hi.")
    *_, (_, state) = agent.stream(question("Hi"), stream_mode=["messages", "values"])
    cut, whole = state["report"]["metrics"]["model_calls"]
    assert (cut["estimated"], cut["cost"] > 0, whole["estimated"]) == (True, True, False)

    class Stopping(BaseCallbackHandler):
        def on_llm_new_token(self, token, **kwargs):
            heard.append(token)
            if len(heard) == 5:
                cancel.set()
                ended.wait(5)

    heard, cancel, ended = [], threading.Event(), threading.Event()
    server.play("word " * 100)
    config = {"configurable": {"cancel": cancel}, "callbacks": [Stopping()]}
    *_, (_, state) = agent.stream(question("Hi"), config, stream_mode=["messages", "values"])
    ended.set()
    assert (state["report"]["stop_reason"], state["report"]["metrics"]["cost"] > 0) == ("cancelled", True)


def test_a_healthy_stream_may_outlast_the_timeout(server, monkeypatch):
    monkeypatch.setattr("surefoot.models.wire.time", SimpleNamespace(monotonic=itertools.count().__next__))
    events = [f'data: {{"choices": [{{"delta": {{"content": "{n}"}}}}]}}\n\n'.encode() for n in range(9)]
    client = httpx2.Client(transport=httpx2.MockTransport(lambda _: httpx2.Response(200, content=iter(events))))
    model = chat_model("m", base_url=server.url, timeout=3, http_client=client, require_finish_signal=False)
    assert "".join(chunk.text for chunk in model.stream("Hi")) == "012345678"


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
    assert [span.name for span in spans() if "gen_ai.usage.input_tokens" in span.attributes] == ["chat scripted"] * 2
    assert any("plum" in span.to_json() for span in spans()) == captures


@pytest.mark.parametrize("is_async", [False, True])
def test_one_trace_with_the_provider_the_cost_and_two_histograms(spans, server, monkeypatch, is_async):
    @before_model
    def hook(state, runtime):
        trace.get_tracer("mine").start_span("in a hook").end()

    reader = InMemoryMetricReader()
    meters = MeterProvider([reader])
    monkeypatch.setattr(metrics, "get_meter_provider", lambda: meters)
    server.play("Hi.")
    model = chat_model("deepseek-chat", provider="deepseek", base_url=server.url, api_key="none")
    agent = build_agent(model, [], middleware=[hook])
    state = asyncio.run(agent.ainvoke(question("Hi"))) if is_async else agent.invoke(question("Hi"))
    inner, chat, run = spans()
    assert inner.parent.span_id == chat.parent.span_id == run.context.span_id
    assert chat.attributes["gen_ai.provider.name"] == "deepseek"
    assert chat.attributes["gen_ai.usage.cost"] == pytest.approx(state["report"]["metrics"]["cost"])
    found = {each.name: each.data for each in reader.get_metrics_data().resource_metrics[0].scope_metrics[0].metrics}
    assert [point.sum for point in found["gen_ai.client.token.usage"].data_points] == [10, 5]
    assert [point.count for point in found["gen_ai.client.operation.duration"].data_points] == [1]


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
