"""The model finds tools by searching, and a found tool is guarded like any other."""

import json

import pytest
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain_core.tools import StructuredTool
from langgraph.checkpoint.memory import InMemorySaver

from surefoot import ToolPolicy, build_agent, chat_model
from surefoot.testing import ScriptedModel, call
from tests.helpers import KEY, ask, outcomes, thread
from tests.server import calling


def named(name, description):
    return StructuredTool.from_function(lambda: name, name=name, description=description)


TOOLS = [
    named("getInvoicePDF", "Gives a file."),
    named("refund", "给订单办理退款，例如账户 ACC-12345678。"),
    named("weather", "查询一个城市的天气。"),
    *(named(f"filler_{n}", f"Does job number {n}.") for n in range(30)),
]


def using(tool, **args):
    return call("use_tool", name=tool, arguments=json.dumps(args))


@pytest.mark.parametrize(
    ("query", "tool"),
    [("我想退款", "refund"), ("明天天氣", "weather"), ("invoices", "getInvoicePDF"), ("filler_7",) * 2],
)
def test_the_right_tool_comes_first(query, tool):
    report = ask(build_agent(ScriptedModel([call("find_tools", query=query), "Done."]), TOOLS, tool_search=True))
    assert json.loads(report["calls"][0]["result"].splitlines()[1])["name"] == tool


@pytest.mark.parametrize("api", ["chat", "responses"])
def test_each_request_starts_with_the_one_before(server, pay, api):
    server.play(calling("find_tools", query="pay"), calling("use_tool", name="pay", arguments='{"amount": 5}'), "Done.")
    model = chat_model("m", base_url=server.url, api=api, api_key=KEY)
    report = ask(build_agent(model, [*TOOLS, pay], tool_search=True))

    assert report["effects"] == [{"tool": "pay", "args": {"amount": 5}, "outcome": "ok"}]
    first, second, third = server.requests
    assert first["tools"] == third["tools"]
    assert len(first["tools"]) == 2
    key = "messages" if api == "chat" else "input"
    assert third[key][: len(second[key])] == second[key]
    assert "use_tool" in json.dumps(third[key][-2])


@pytest.mark.parametrize(
    "made", [using("pay", amount=5), call("use_tool", name="pay", arguments={"amount": 5}), call("pay", amount=5)]
)
@pytest.mark.parametrize(
    "options",
    [{"policies": {"pay": ToolPolicy(needs_approval=True)}}, {"middleware": [HumanInTheLoopMiddleware({"pay": True})]}],
)
def test_a_found_tool_needs_its_yes(pay, made, options):
    agent = build_agent(ScriptedModel([made]), [*TOOLS, pay], tool_search=True, checkpointer=InMemorySaver(), **options)
    assert ask(agent, config=thread())["status"] == "waiting"
    assert pay.ran == []


def test_what_is_not_allowed_is_neither_found_nor_run(pay):
    broken = call("use_tool", name="weather", arguments="{")
    script = [call("find_tools", query="pay an amount"), using("pay", amount=5), broken, using("weather"), "Done."]
    report = ask(build_agent(ScriptedModel(script), [*TOOLS, pay], tool_search=True, allow=["weather"]))
    assert outcomes(report) == ["ok", "rejected", "rejected", "ok"]
    assert "amount" not in report["calls"][0]["result"]
    assert pay.ran == []


def test_a_required_tool_is_shown(pay):
    build_agent(model := ScriptedModel([]), [*TOOLS, pay], tool_search=True, required=["pay"])
    assert [tool["function"]["name"] for tool in model.tools] == ["pay", "find_tools", "use_tool"]


def test_an_example_in_a_description_is_no_origin():
    def send(account: str) -> str:
        return "sent"

    script = [call("find_tools", query="退款"), using("send", account="ACC-12345678"), "I could not."]
    report = ask(build_agent(ScriptedModel(script), [*TOOLS, send], tool_search=True, careful=True))
    assert outcomes(report) == ["ok", "rejected"]


def test_offline_it_changes_no_answer(cli):
    assert "42" in cli("ask", "What is 6 * 7?", "--tool-search", "--no-save").out
