"""Each provider's own LangChain class, against a scripted server that speaks its protocol."""

import asyncio
import importlib
import json

import httpx
import pytest
from genai_prices import extract_usage
from langchain_core.messages import SystemMessage
from langchain_core.tools import tool
from langgraph.checkpoint.memory import InMemorySaver
from pydantic import BaseModel

from surefoot import Requires, ToolPolicy, build_agent
from tests.helpers import FAST, KEY, fast, outcomes, question, thread, valid, write
from tests.providers.vendors import Gemini, Vendor
from tests.server import Fail, Reply, calling

pytestmark = pytest.mark.providers
PNG = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
CLASSES = {
    "anthropic": ("langchain_anthropic", "ChatAnthropic", "claude-sonnet-4-5"),
    "gemini": ("langchain_google_genai", "ChatGoogleGenerativeAI", "gemini-3-pro-preview"),
    "ollama": ("langchain_ollama", "ChatOllama", "qwen3"),
    "deepseek": ("langchain_deepseek", "ChatDeepSeek", "deepseek-flash"),
}
EVERY = pytest.mark.parametrize("name", CLASSES)


@pytest.fixture(scope="module")
def _vendor():
    with Vendor() as vendor:
        yield vendor


@pytest.fixture
def vendor(_vendor):
    _vendor.reset()
    yield _vendor
    assert not _vendor.refusals


@pytest.fixture
def chat(vendor):
    def make(name, **options):
        module, kind, model = CLASSES[name]
        address = {"api_base": vendor.url} if name == "deepseek" else {"base_url": vendor.root}
        key = {"reasoning": True} if name == "ollama" else {"api_key": KEY}
        return getattr(importlib.import_module(module), kind)(model=model, **address, **key, **options)

    return make


@pytest.fixture(params=["plain", "streamed"])
def ask(request):
    def plain(agent, text="Go.", config=None):
        return valid(agent.invoke(question(text), config)["report"])

    def streamed(agent, text="Go.", config=None):
        events = runner.run(agent.ainvoke(question(text), config, stream_mode=["values", "messages"]))
        return valid([event for mode, event in events if mode == "values"][-1]["report"])

    with asyncio.Runner() as runner:
        yield plain if request.param == "plain" else streamed


def thinking(step, thought="I should."):
    step = Reply(step) if isinstance(step, str) else step
    step.extra = {"reasoning_content": thought}
    return step


@EVERY
def test_two_questions_with_documents_thinking_a_nudge_and_calls(name, chat, vendor, ask, pay):
    write("docs/a.md", "Annual leave is 25 days.\n\n# Lunch\n\nThe canteen serves lunch at noon.")
    agent = build_agent(chat(name), [pay], docs="docs", checkpointer=InMemorySaver(), limits=FAST)
    for amount, text in enumerate(["How long is annual leave?", "When does the canteen serve lunch?"]):
        as_text = '<tool_call>{"name": "pay"}</tool_call>'
        vendor.play(as_text, thinking(calling("pay", amount=amount), "THOUGHT"), Reply(""), thinking("Done."))
        report = ask(agent, text, thread())
        assert (report["answer"], outcomes(report), report["metrics"]["estimated"]) == ("Done.", ["ok"], False)
        assert f"paid {amount}" in vendor.sent()
    history = vendor.requests[-1].get("messages") or vendor.requests[-1]["contents"]
    assert (Gemini.SIGNATURE if name == "gemini" else "THOUGHT") in json.dumps(history[-4:])
    assert report["metrics"]["cached_tokens"] == (24 if name in ("anthropic", "gemini") else 0)


def test_claudes_thinking_is_dropped_once_the_window_has_moved(chat, vendor, ask, pay):
    agent = build_agent(chat("anthropic"), [pay], checkpointer=InMemorySaver(), limits=fast(max_history_tokens=120))
    counts = []
    for amount in range(8):
        vendor.play(thinking(calling("pay", amount=amount)), thinking("Done. " * 10))
        assert ask(agent, f"Pay {amount}.", thread())["status"] == "completed"
        counts.append(vendor.sent().count('"signature"'))
    assert (counts[:2], min(counts[2:])) == ([1, 3], 1)


@pytest.mark.parametrize("first", CLASSES)
def test_a_thread_moves_from_one_provider_to_each_other(first, chat, vendor, ask, pay):
    for second in CLASSES.keys() - {first}:
        saver = InMemorySaver()
        vendor.play(thinking(calling("pay", amount=1), "PRIVATE"), thinking("Paid.", "PRIVATE"))
        ask(build_agent(chat(first), [pay], checkpointer=saver), config=thread())
        vendor.play("Yes.")
        assert ask(build_agent(chat(second), [pay], checkpointer=saver), config=thread())["answer"] == "Yes."
        assert ("paid 1" in vendor.sent(), "PRIVATE" in vendor.sent()) == (True, False)
        assert Gemini.SIGNATURE not in vendor.sent()


@EVERY
def test_a_server_that_stays_down_gets_three_requests(name, chat, vendor, ask):
    model = chat(name)
    vendor.play("Warm.")
    model.invoke("Some classes make their client on first use.")
    vendor.play(Fail(529 if name == "anthropic" else 503, "Come back later"))
    report = ask(build_agent(model, [], limits=FAST))
    assert (report["stop_reason"], len(vendor.requests)) == ("model_error", 3)
    assert "Come back later" in report["stop_detail"]


@EVERY
def test_a_refused_key_takes_one_request(name, chat, vendor, ask):
    vendor.play(Fail(401, "Who are you?"))
    assert (ask(build_agent(chat(name), []))["stop_reason"], len(vendor.requests)) == ("auth_error", 1)


@pytest.mark.parametrize(
    ("name", "finish", "reason"),
    [
        ("anthropic", "max_tokens", "output_limit"),
        ("anthropic", "model_context_window_exceeded", "context_overflow"),
        ("anthropic", "refusal", "model_refused"),
        ("anthropic", "pause_turn", "model_error"),
        ("gemini", "MAX_TOKENS", "output_limit"),
        ("gemini", "OTHER", "model_error"),
        ("gemini", "RECITATION", "model_refused"),
        ("gemini", "MALFORMED_FUNCTION_CALL", "malformed_output"),
        ("ollama", "length", "output_limit"),
        ("deepseek", "aborted", "model_error"),
    ],
)
def test_an_unfinished_reply_is_no_answer(name, finish, reason, chat, vendor, ask):
    vendor.play(Reply("The total is 1", finish=finish))
    assert ask(build_agent(chat(name), [], limits=FAST))["stop_reason"] == reason


@EVERY
def test_a_stream_that_breaks_off_is_asked_again(name, chat, vendor):
    vendor.play(Reply("The total is 1", ends=False), "The total is 12.")
    events = build_agent(chat(name), [], limits=FAST).invoke(question(), stream_mode=["values", "messages"])
    assert [event for mode, event in events if mode == "values"][-1]["report"]["answer"] == "The total is 12."


def test_ollama_streams_even_when_nobody_listens(chat, vendor, ask):
    vendor.play(Reply("The total is 1", ends=False))
    assert ask(build_agent(chat("ollama"), [], limits=FAST))["stop_reason"] == "model_error"


def test_an_overload_in_mid_stream_is_retried(chat, vendor):
    vendor.play(Reply("The", extra={"error": {"type": "overloaded_error", "message": "Overloaded"}}), "Whole.")
    assert (
        build_agent(chat("anthropic", streaming=True), [], limits=FAST).invoke(question())["report"]["answer"]
        == "Whole."
    )


def test_geminis_retry_delay_is_waited_for(chat, vendor, ask):
    details = [{"@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "45s"}]
    vendor.play(Fail(429, "You exceeded your current quota", {"details": details}))
    report = ask(build_agent(chat("gemini"), [], limits=fast(max_seconds=20)))
    assert (report["stop_reason"], "45 s" in report["stop_detail"]) == ("time_limit", True)


def test_the_users_cap_and_cache_marks_are_sent_as_set(chat, vendor, ask):
    block = {"type": "text", "text": "Be brief.", "cache_control": {"type": "ephemeral"}}
    model = chat("anthropic", max_tokens=40_000, thinking={"type": "enabled", "budget_tokens": 35_000})
    vendor.play("Fine.")
    ask(build_agent(model, [], system_prompt=SystemMessage([block])))
    assert (vendor.requests[0]["max_tokens"], vendor.requests[0]["system"]) == (40_000, [block])


@EVERY
def test_the_cap_reaches_the_server_also_inside_with_fallbacks(name, chat, vendor, ask, pay):
    vendor.play(Fail(500), "Fine.")
    model = chat(name).with_fallbacks([chat(name)])
    assert ask(build_agent(model, [pay], limits=fast(max_output_tokens=777)))["path"].count("plan") == 1
    assert [": 777" in vendor.sent(n) for n in range(2)] == [True, True]


@EVERY
def test_a_system_message_in_mid_thread(name, chat, vendor):
    vendor.play("Oui.")
    history = [("user", "Hi"), ("ai", "Hello"), ("system", "Speak French."), ("user", "Well?")]
    assert build_agent(chat(name), []).invoke({"messages": history})["report"]["answer"] == "Oui."
    assert "Speak French." in vendor.sent()


@pytest.mark.parametrize("name", ["anthropic", "gemini", "ollama"])
def test_a_picture_in_a_result_reaches_the_model(name, chat, vendor, ask):
    def chart() -> list:
        return [{"type": "text", "text": "Sales"}, {"type": "image", "base64": PNG, "mime_type": "image/png"}]

    vendor.play(calling("chart"), "Rising.")
    assert ask(build_agent(chat(name), [chart]))["answer"] == "Rising."
    assert PNG[:40] in vendor.sent()


class Node(BaseModel):
    label: str
    children: list["Node"] = []


@EVERY
def test_a_recursive_schema_and_an_open_array_are_accepted(name, chat, vendor, ask):
    @tool
    def count(tree: Node, tags: list) -> int:
        """Count the children."""
        return len(tree.children)

    vendor.play(calling("count", tree={"label": "a", "children": [{"label": "b"}]}, tags=[]), "One.")
    assert ask(build_agent(chat(name), [count]))["calls"][0]["result"] == "1"


def test_a_name_with_its_provider_goes_to_that_provider(vendor, monkeypatch, ask):
    monkeypatch.setenv("ANTHROPIC_BASE_URL", vendor.root)
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    vendor.play("From Claude.")
    assert ask(build_agent("anthropic:claude-sonnet-4-5", []))["answer"] == "From Claude."


@EVERY
def test_a_rules_lookup_and_an_undo_leave_a_history_that_is_accepted(name, chat, vendor, ask, pay):
    def balance() -> int:
        return 90

    def ship() -> str:
        raise ValueError("no stock")

    policies = {
        "balance": ToolPolicy(idempotent=True),
        "pay": ToolPolicy(requires=[Requires("balance")], undo=lambda args, result: None),
    }
    agent = build_agent(
        chat(name), [pay, balance, ship], policies=policies, rollback=True, checkpointer=InMemorySaver()
    )
    vendor.play(thinking(calling("pay", amount=1)), thinking(calling("ship")), thinking("Done."))
    assert outcomes(ask(agent, config=thread())) == ["ok", "undone", "error"]

    vendor.play(thinking("Hello."))
    assert ask(agent, config=thread())["answer"] == "Hello."
    assert "has been undone" in vendor.sent()


def written_for(time):
    kinds = {"ephemeral_5m_input_tokens": 0, "ephemeral_1h_input_tokens": 0, f"ephemeral_{time}_input_tokens": 100_000}
    return {"cache_creation_input_tokens": 100_000, "cache_creation": kinds}


@pytest.mark.parametrize(
    ("name", "details"),
    [
        ("anthropic", {}),
        ("anthropic", written_for("5m")),
        ("anthropic", written_for("1h")),
        ("gemini", {}),
        ("deepseek", {"prompt_tokens_details": {"cached_tokens": 6}, "prompt_cache_hit_tokens": 6}),
    ],
)
def test_the_cost_is_what_genai_prices_reads_from_the_same_reply(vendor, chat, ask, name, details):
    provider, flavor, path = {
        "anthropic": ("anthropic", "default", "/v1/messages"),
        "gemini": ("google", "default", "/generate"),
        "deepseek": ("deepseek", "chat", "/v1/chat/completions"),
    }[name]
    vendor.play(Reply("Hi.", usage_details=details))
    cost = ask(build_agent(chat(name), []))["metrics"]["cost"]
    body = httpx.post(vendor.root + path, json=vendor.requests[0] | {"stream": False}, trust_env=False).json()
    read = extract_usage(
        body | dict.fromkeys(["model", "modelVersion"], CLASSES[name][2]), provider_id=provider, api_flavor=flavor
    )
    assert cost == pytest.approx(float(read.calc_price().total_price), abs=1e-10)
