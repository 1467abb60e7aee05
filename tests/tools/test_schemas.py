import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from surefoot import build_agent
from surefoot.evals.schemas.lint import lint
from surefoot.evals.schemas.variants import bundled
from tests.helpers import KEY, write
from tests.server import Reply, calling, wire_call

GOOD = "Find a shop. Use it when asked for one. Do not use it for maps."


def function(name="find", description=GOOD, required=(), **properties):
    return {
        "name": name,
        "description": description,
        "parameters": {"type": "object", "properties": properties, "required": list(required)},
    }


def text(description, **more):
    return {"type": "string", "description": description, **more}


@pytest.mark.parametrize(
    ("tool", "rules"),
    [
        (function(description="查找商店。当用户询问商店时使用；不要用于地图。"), []),
        (function(description="Find a shop."), ["when_to_use"]),
        (function(description=""), ["description"]),
        (function("shop.find"), ["legal_name"]),
        (function(maxPrice=text("The most to pay.")), ["number_type"]),
        (function(n=text("购买数量")), ["number_type"]),
        (
            function(
                zip_code=text("Five digits."), phone_number=text("To call."), price=text("A range such as '$5-10'.")
            ),
            [],
        ),
        (function(required=["ghost"]), ["required"]),
        (function(size=text("One of small, medium or large.")), ["enum"]),
        (function(size=text("尺码，可选值：大、中、小")), ["enum"]),
        (function(city=text("A city, such as 'Oslo' or 'Lima'."), town=text("城市，例如北京、上海")), []),
        (
            function(
                a=text("Urgency (low/medium/high)"),
                b=text("舱位：经济舱、商务舱或头等舱"),
                c=text("0-待支付，1-已支付"),
            ),
            ["enum"] * 3,
        ),
        (function(a=text("只能是字母、数字或下划线"), weight=text("Font weight, e.g. bold"), b=text("Name or id")), []),
        (function(size={"type": "string"}), ["parameter_description"]),
        (function(size={"type": "float", "description": "-"}), ["valid_schema"]),
        (function(size={"$ref": "#/$defs/none"}), ["valid_schema"]),
        (function(size=text("-", enum=["s"], default="m")), ["default"]),
        (function(size=text("-")) | {"strict": True}, ["strict_mode"] * 2),
    ],
)
def test_each_rule(tool, rules):
    assert [finding["rule"] for finding in lint([tool])] == rules


def test_rules_on_the_whole_set():
    assert [(f["rule"], f["level"]) for f in lint([function()] * 21)] == [
        ("unique_name", "error"),
        ("too_many_tools", "warning"),
    ]


KEYWORDS = st.sampled_from(
    ["type", "properties", "required", "items", "default", "enum", "anyOf", "$ref", "$defs", "description"]
)
JUNK = st.recursive(
    st.sampled_from([None, True, 1, "string", "object", "#"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYWORDS, inner, max_size=3),
)


@given(JUNK, JUNK)
def test_no_schema_breaks_the_linter(name, part):
    findings = lint([function(name, size=part) | {"strict": True}])
    assert any(finding["level"] == "error" for finding in findings)


def test_our_own_tools_lint_clean():
    tools = build_agent(remember=True).parts.toolbox.all.values()
    assert (len(tools), lint([tool.schema["function"] for tool in tools])) == (9, [])


def test_every_form_gives_the_same_findings_and_the_exit_status_follows_them(cli):
    careless = bundled("zh")[0]["careless"][0]
    about, schema = {key: careless[key] for key in ("name", "description")}, careless["parameters"]
    forms = [
        [{"type": "function", "function": careless}, {"type": "web_search"}],
        {"tools": [{"type": "function", **careless}]},
        about | {"input_schema": schema},
        {"jsonrpc": "2.0", "result": {"tools": [about | {"inputSchema": schema}]}},
    ]
    for form in forms:
        assert cli("schema", "lint", write("t.json", json.dumps(form)), "--json").json["findings"] == lint([careless])
    cli("schema", "lint", "t.json", "--strict", status=1)
    assert "[number_type]" in cli("schema", "lint", write("t.py", "def pay(amount: str): ...\nTOOLS = [pay]")).out
    assert "no tool" in cli.refuses("schema", "lint", write("t.json", '{"a": 1}'))


def test_offline_it_says_that_no_model_was_asked(cli):
    result = cli("schema", "compare", "--json").json
    for experiment in (result["experiments"]["en"], result["experiments"]["zh"]):
        assert [set(each["lets_through"].values()) for each in experiment["schemas"].values()] == [{True}, {False}]
    assert "No model was asked" in result["note"]


def test_each_decision_is_scored_under_its_own_schema(cli, server, monkeypatch):
    def model(body):
        if "enum" not in str(body["tools"]):
            return calling("convert_currency", amount="100", from_currency="dollars", to_currency="yuan")
        good = calling("convert_currency", amount=100, from_currency="USD", to_currency="CNY")
        return good if "100" in body["messages"][0]["content"] else "No need."

    monkeypatch.setenv("DEEPSEEK_API_KEY", KEY)
    server.play(model)
    command = [
        "schema",
        "compare",
        "--live",
        "--provider",
        "deepseek",
        "--base-url",
        server.url,
        "--lang",
        "en",
        "--json",
    ]
    schemas = cli(*command, "--repeat", 2).json["experiments"]["en"]["schemas"]
    assert [[score["rate"] for score in each["scores"].values()] for each in schemas.values()] == [
        [1, 0, 1, 0, 1 / 3],
        [1] * 5,
    ]
    assert (len(server.requests), "tool_choice" in server.sent()) == (12, False)
    ablation = cli(*command, "--ablate").json["experiments"]["en"]["schemas"]
    assert [name for name, each in ablation.items() if each["scores"]["arguments_right"]["rate"] == 0] == ["no enum"]
    assert len(ablation) == 5


def test_a_users_pair_shows_raw_arguments_and_runs_no_tool(cli, server):
    files = [
        write("a.py", "def pay(amount: int):\n    open('ran', 'w')\nTOOLS = [pay]"),
        write("b.json", json.dumps(function("pay"))),
    ]
    questions = write("q.jsonl", '{"question": "Pay 5", "call": {"name": "pay", "arguments": {"amount": 5}}}')
    server.play(calling("pay", amount=5), Reply(calls=[wire_call("pay", '{"amount": 5,,}')]))
    out = cli("schema", "compare", *files, "--questions", questions, "--live", "--base-url", server.url).out
    assert ('pay {"amount": 5}' in out, 'pay {"amount": 5,,}' in out, files[0].with_name("ran").exists()) == (
        True,
        True,
        False,
    )


def test_a_question_names_the_tool_that_it_needs_or_none(cli, server):
    tools = write("tools.json", json.dumps([{"name": name, "description": "Search."} for name in ("kb", "web")]))
    needs = {"right": "kb", "wrong": "web", "chat": "None", "eager": None, "misspelt": "webb"}
    questions = write("questions.json", json.dumps([{"question": text, "tool": tool} for text, tool in needs.items()]))
    server.play(lambda body: "Hello." if body["messages"][0]["content"] == "chat" else calling("kb"))
    live = ["--live", "--base-url", server.url, "--model", "m", "--api", "chat"]

    done = cli("schema", "compare", tools, tools, "--questions", questions, *live, "--json")

    schema, _ = done.json["experiments"]["yours"]["schemas"].values()
    assert [decision["tool_right"] for decision in schema["decisions"]] == [True, False, True, False, None]
    assert [decision["called_when_it_should"] for decision in schema["decisions"][:2]] == [True, False]
    assert "'webb', which A: tools.json lacks" in done.err
