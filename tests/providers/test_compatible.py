"""What OpenAI-compatible servers send, demand and refuse."""

import gzip
import json

import httpx2
import pytest
from langchain.agents.middleware import wrap_model_call
from langchain_core.messages import AIMessage, SystemMessage
from langchain_core.tools import StructuredTool
from langchain_openai import ChatOpenAI, OpenAIEmbeddings
from langgraph.checkpoint.memory import InMemorySaver

from surefoot import Retriever, build_agent, build_rag, chat_model
from tests.helpers import FAST, KEY, Way, ask, fast, outcomes, thread, write
from tests.providers.test_contracts import PNG, Node
from tests.server import Fail, Reply, calling, wire_call

pytestmark = pytest.mark.thorough
SIGNATURE = {"extra_content": {"google": {"thought_signature": "c2ln"}}}
DETAILS = [{"type": "reasoning.text", "text": "Hm.", "signature": "s", "format": "f", "index": 0}]


@pytest.fixture(params=[False, True], ids=["plain", "streamed"])
def chat(request, server):
    return Way(server, "chat", request.param, request.param)


@pytest.fixture(params=[False, True], ids=["plain", "streamed"])
def responses(request, server):
    return Way(server, "responses", request.param, request.param)


@pytest.fixture
def plain(server):
    return Way(server, "chat", False, False)


def assistant(server, request=-1):
    items = server.requests[request].get("messages") or server.requests[request]["input"]
    return [item for item in items if item.get("role") == "assistant"]


def test_commentary_is_no_answer_and_each_phase_goes_back(responses):
    server = responses.server
    server.play(Reply(commentary="Let me see."), Reply("Four.", commentary="Adding."), "Yes.")
    agent = build_agent(responses.model(), [], checkpointer=InMemorySaver())
    assert responses.ask(agent, config=thread())["answer"] == "Four."
    assert (responses.state["messages"][-1].content, "".join(c.text for c in responses.chunks)) == (
        "Four.",
        "Four." * responses.streamed,
    )
    responses.ask(agent, config=thread())
    sent = [[(item["phase"], item["content"][0]["text"]) for item in assistant(server, n)] for n in (1, 2)]
    assert sent == [[("commentary", "Let me see.")], [("commentary", "Adding."), ("final_answer", "Four.")]]


@pytest.mark.parametrize("own_class", [False, True])
def test_unknown_fields_go_back_to_their_server_and_to_no_other(chat, pay, own_class):
    def model(name):
        if own_class:
            return ChatOpenAI(model=name, base_url=chat.server.url, api_key=KEY)
        return chat_model(name, base_url=chat.server.url)

    calls = [wire_call("pay", '{"amount": 1}', ""), wire_call("pay", '{"amount": 2}')]
    calls[0]["extra"] = SIGNATURE
    chat.server.play(Reply(calls=calls, extra={"reasoning_details": DETAILS, "reasoning_content": "Hm."}), "Done.")
    saver = InMemorySaver()
    chat.ask(build_agent(model("m"), [pay], checkpointer=saver), config=thread())
    (sent,) = assistant(chat.server)
    assert [call.get("extra_content") for call in sent["tool_calls"]] == [SIGNATURE["extra_content"], None]
    assert (sent["reasoning_details"], sent["reasoning_content"]) == (DETAILS, "Hm.")
    chat.ask(build_agent(model("other"), [pay], checkpointer=saver), config=thread())
    assert ("reasoning" in chat.server.sent(), "c2ln" in chat.server.sent()) == (False, False)


def test_a_field_that_comes_in_pieces_goes_back_whole(server, pay):
    pieces = [
        {"reasoning_details": [DETAILS[0] | {"text": text, "signature": sign}]}
        for text, sign in (("H", ""), ("m.", "s"))
    ]
    first = calling("pay", amount=1)
    first.deltas = pieces
    Way(server, "chat", True, False).run([first, "Done."], [pay])
    assert assistant(server)[0]["reasoning_details"] == DETAILS


def test_a_server_that_refuses_its_own_field_or_demands_one(plain, pay):
    def refusing(body):
        return Fail(400, "property 'reasoning' is unsupported") if '"reasoning"' in json.dumps(body) else "Done."

    def demanding(body):
        return "Done." if "reasoning_content" in str(body) else Fail(400, "The reasoning_content must be passed back")

    for server in (refusing, demanding):
        first = Reply(calls=[wire_call("pay", '{"amount": 1}')], extra={"reasoning": "Hm."})
        assert plain.run([first, server], [pay], limits=fast(retries=0))["answer"] == "Done."


@pytest.mark.parametrize(
    ("finish", "is_answer"),
    [("eos", True), ("", True), ("end_turn", True), ("aborted", False), ("OTHER", False), ("something_new", False)],
)
def test_only_a_finished_reply_is_an_answer(chat, finish, is_answer):
    assert (chat.run([Reply("The total is 1", finish=finish)], [])["status"] == "completed") == is_answer


def test_incomplete_for_any_reason_is_no_answer(responses):
    report = responses.run([Reply("The total is 1", finish="max_messages")], [])
    assert (report["stop_reason"], "max_messages" in report["stop_detail"]) == ("model_error", True)


CAP_ERRORS = [
    "This model's maximum context length is 8192 tokens. However, you requested {total} tokens "
    "({size} in the messages, {cap} in the completion).",
    "max_tokens={cap} cannot be greater than max_model_len=max_total_tokens=8192",
    "Invalid max_tokens value, the valid range of max_tokens is [1, 8000]",
    "max_tokens参数非法：限制数值范围[1,4095]",
]


def window(message, tokens=8192):
    def server(body):
        size, cap = len(json.dumps(body["messages"])) // 4, body["max_tokens"]
        return Fail(400, message.format(size=size, cap=cap, total=size + cap)) if size + cap > tokens else "It fits."

    return server


@pytest.mark.parametrize("message", CAP_ERRORS)
def test_a_cap_that_does_not_fit_is_lowered_once_for_all_runs(plain, message):
    plain.server.play(window(message))
    agent = build_agent(plain.model(), [], limits=fast(retries=0))
    report = plain.ask(agent)
    assert (report["answer"], "compact" in report["path"], len(plain.server.requests) <= 3) == ("It fits.", False, True)
    assert (plain.ask(agent)["path"].count("plan"), plain.server.requests[-1]["max_tokens"]) == (1, 4096)


def test_of_a_long_prompt_and_the_cap_the_larger_gives_way(plain):
    def dump() -> str:
        return "x" * 19_000

    plain.server.play(calling("dump"), window(CAP_ERRORS[0], 4500))
    agent = build_agent(plain.model(), [dump])
    assert plain.ask(agent)["answer"] == "It fits."
    assert (plain.server.requests[-1]["max_tokens"], len(plain.server.results()[0]) > 4000) == (2048, True)
    plain.server.play("Short.")
    assert (plain.ask(agent)["answer"], plain.server.requests[0]["max_tokens"]) == ("Short.", 4096)


def test_the_cap_is_lowered_under_a_hook_that_changes_each_request(plain):
    @wrap_model_call
    def colder(request, handler):
        return handler(request.override(model_settings={"temperature": 0}))

    assert plain.run([window(CAP_ERRORS[1])], [], middleware=[colder])["answer"] == "It fits."


def test_whose_cap_is_sent(plain, cli):
    def sent(model, **limits):
        plain.run(["Hi."], [], model=model, limits=fast(**limits))
        return plain.server.requests[0].get("max_tokens")

    assert sent(plain.model()) == 32_768
    assert sent(plain.model(max_tokens=50_000)) == sent(plain.model().bind(max_tokens=50_000)) == 50_000
    assert sent(plain.model(extra_body={"max_tokens": 50_000})) == 50_000
    assert sent(plain.model(max_tokens=50_000), max_output_tokens=100) == 100
    assert sent(plain.model(), max_output_tokens=None) is None
    cli("ask", "Hi", "--live", "--base-url", plain.server.url, "--max-output-tokens", 0)
    assert "max_tokens" not in plain.server.requests[-1]


def test_roles_alternate_after_a_nudge_a_greeting_and_a_system_message(plain, pay):
    plain.server.play(calling("pay", amount=1), Reply(""), "Done.")
    history = [("ai", "Welcome."), ("ai", "Ask away."), ("user", "Hi"), ("system", "Be brief."), ("user", "Pay.")]
    build_agent(plain.model(), [pay]).invoke({"messages": history})
    roles = " ".join(message["role"] for message in plain.server.requests[-1]["messages"])
    assert roles == "system user assistant user assistant tool assistant user"
    assert all(words in plain.server.sent() for _, words in history)


def test_cache_marks_are_sent_wherever_the_user_set_them(plain):
    def marked(text):
        return [{"type": "text", "text": text, "cache_control": {"type": "ephemeral"}}]

    plain.server.play("Fine.")
    history = [SystemMessage(marked("b")), ("user", "Hi"), AIMessage(marked("c")), ("user", marked("API key?"))]
    build_agent(plain.model(), system_prompt=SystemMessage(marked("a"))).invoke({"messages": history})
    assert plain.server.sent().count("ephemeral") == 4


def chart() -> list:
    return [{"type": "image_url", "image_url": {"url": f"data:image/png;base64,{PNG}"}}]


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_a_picture_reaches_the_model_and_not_the_report(server, api):
    report = Way(server, api, False, False).run([calling("chart"), "Rising."], [chart])
    assert (PNG in server.sent(), report["calls"][0]["result"]) == (True, "[a picture]")
    assert api == "responses" or PNG in str(server.requests[-1]["messages"][-1])


def test_a_model_that_takes_no_pictures_is_told_so(plain):
    def blind(body):
        return Fail(400, "unknown variant `image_url`") if PNG in str(body) else "I cannot see it."

    assert plain.run([calling("chart"), blind], [chart])["answer"] == "I cannot see it."
    assert "not shown" in plain.server.results()[0]


@pytest.mark.parametrize(
    ("failure", "reason", "shown"),
    [
        (Fail(400, body='[{"error": {"code": 400, "message": "Bad tool name"}}]'), "model_error", "400: Bad tool name"),
        (Fail(422, body='{"detail": [{"loc": ["body", "x"], "msg": "extra"}]}'), "model_error", "body.x: extra"),
        (Fail(400, "Provider error", {"metadata": {"raw": "No such tool"}}), "model_error", "No such tool"),
        (Fail(403, "Sorry, your account balance is insufficient"), "quota_exceeded", "balance"),
        (Fail(400, "系统检测到输入或生成内容可能包含不安全或敏感内容"), "model_refused", "敏感"),
        (Fail(429, body='[{"error": {"message": "Slow", "details": [{"retryDelay": "41s"}]}}]'), "time_limit", "41 s"),
        (Fail(429, "Rate limit reached. Please try again in 1m3.5s."), "time_limit", "63.5 s"),
    ],
)
def test_an_error_is_read_from_its_body(plain, failure, reason, shown):
    report = plain.run([failure], [], limits=fast(max_seconds=30))
    assert (report["stop_reason"], shown in report["stop_detail"], len(plain.server.requests)) == (reason, True, 1)


def test_a_request_too_large_for_a_minutes_allowance_is_shrunk(plain):
    def dump() -> str:
        return "x" * 16_000

    def limited(body):
        size = len(str(body)) // 4
        return Fail(429, f"Request too large (TPM): Limit 3000, Requested {size}") if size > 3000 else "It fits."

    assert plain.run([calling("dump"), limited], [dump])["path"].count("compact") == 1


def test_embeddings_have_one_layer_of_retries(server):
    requests = []
    server.embed = lambda texts: requests.append(texts) or Fail(500, headers={"retry-after-ms": "1"})
    write("docs/a.md", "# A\n\nLeave is 25 days.\n\n# B\n\nLunch is at noon.")
    embeddings = OpenAIEmbeddings(base_url=server.url, api_key=KEY, check_embedding_ctx_length=False)
    ask(build_agent(docs=Retriever("docs", embeddings=embeddings, home=None), tools=[]), "Hello")
    assert len(requests) == 3


def test_cached_and_reasoning_tokens_are_reported(plain):
    details = {"prompt_cache_hit_tokens": 6, "completion_tokens_details": {"reasoning_tokens": 3}}
    metrics = plain.run([Reply("Hi.", usage_details=details)], [])["metrics"]
    assert (metrics["cached_tokens"], metrics["reasoning_tokens"], metrics["model_calls"][0]["cached_tokens"]) == (
        6,
        3,
        6,
    )


def test_a_users_own_http_client_is_used_and_repaired(pay):
    def respond(request):
        is_first = b"paid" not in request.content
        call = {"id": 7, "function": {"name": "pay", "arguments": {"amount": 1}}}
        message = {"tool_calls": [call]} if is_first else {"content": request.headers["x-team"]}
        body = gzip.compress(json.dumps({"choices": [{"message": message}]}, indent=2).encode())
        return httpx2.Response(
            200, content=body, headers={"content-encoding": "gzip", "content-type": "application/json"}
        )

    client = httpx2.Client(transport=httpx2.MockTransport(respond), headers={"x-team": "blue"})
    model = chat_model("m", base_url="http://127.0.0.1:9/v1", http_client=client)
    assert (ask(build_agent(model, [pay]))["answer"], pay.ran) == ("blue", [1])


def test_schemas_are_sent_whole_and_in_a_form_that_providers_accept(plain):
    def count(tree: Node) -> int:
        return len(tree.children)

    schema = {
        "properties": {"rows": {"type": "array"}, "pair": {"type": "array", "items": [{"type": "string"}]}},
        "oneOf": [{"properties": {"id": {"type": "integer"}}, "required": ["id"]}, {"required": ["rows"]}],
    }
    either = StructuredTool(name="either", description="Either.", args_schema=schema, func=lambda **_: "ran")
    report = plain.run([calling("either", id=1, rows=[]), calling("either", id=1), "Done."], [count, either])
    tree, choice = (tool["function"]["parameters"] for tool in plain.server.requests[0]["tools"])
    assert tree["$defs"]["Node"]["properties"]["children"]["items"] == {"$ref": "#/$defs/Node"}
    assert [choice["properties"][name]["items"] for name in ("rows", "pair")] == [{}, {}]
    assert ("oneOf" in choice, "id" in choice["properties"], outcomes(report)) == (False, True, ["rejected", "ok"])


def test_doctor_fails_where_a_run_would(server, cli):
    def no_results(body):
        return Fail(400, "Unknown role: tool") if body["messages"][-1]["role"] == "tool" else first

    for first in (calling("calculator", expression="2"), "I never call tools."):  # noqa: B007
        server.play(no_results)
        assert "Unknown role: tool" in cli("doctor", "--live", "--base-url", server.url, status=1).out
    checked = server.requests[0]
    server.play("Hi.")
    cli("ask", "Hi", "--live", "--base-url", server.url, "--no-save")
    assert {**checked, "messages": checked["messages"][0]} == {
        **server.requests[0],
        "messages": server.requests[0]["messages"][0],
    }


def test_rag_lowers_the_cap_too(server):
    write("docs/a.md", "Annual leave is 25 days.")
    server.play(lambda body: "25 [1]." if window(CAP_ERRORS[1])(body) == "It fits." else window(CAP_ERRORS[1])(body))
    state = build_rag("docs", chat_model("m", base_url=server.url), limits=FAST).invoke({"question": "annual leave"})
    assert state["answer"] == "25 [1]."


def test_the_users_own_fallbacks_work_inside_a_binding_too(plain):
    model = plain.model().with_fallbacks([chat_model("spare", base_url=plain.server.url)]).bind(temperature=0)
    report = plain.run([Fail(500), "Fine."], [], model=model)
    assert [(each["model"], each["temperature"]) for each in plain.server.requests] == [("m", 0), ("spare", 0)]
    assert report["metrics"]["model_calls"][0]["model"] == "spare"
