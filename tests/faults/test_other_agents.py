"""What one agent has changed binds the next: after a handoff, and after a sub-agent has failed."""

import asyncio

import pytest
from langchain.agents.middleware import before_model, wrap_tool_call
from langchain.tools import ToolRuntime
from langchain_core.messages import AIMessage, ToolMessage, convert_to_openai_messages
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command, Send

from surefoot import Ask, Limits, ToolPolicy, agent_tool, build_agent, settle, unknown_calls
from surefoot.testing import ScriptedModel, call
from tests.helpers import ask, outcomes, question, thread
from tests.server import objection

pytestmark = pytest.mark.thorough
PAY = call("pay", amount=40)
STYLES = ["nothing", "result", "pair", "all", "send", "brief"]
ASKS = {"pay": ToolPolicy(needs_approval=True)}


class Team(MessagesState):
    report: dict


@pytest.fixture
def pay():
    def pay(amount: int) -> str:
        pay.made.append(amount)
        if amount == 13:
            raise TimeoutError
        return "paid"

    pay.made = []
    return pay


def handing_over(style):
    def transfer(runtime: ToolRuntime) -> Command:
        history = runtime.state["messages"]
        done = ToolMessage("Transferred.", tool_call_id=runtime.tool_call_id)
        if style == "send":
            return Command(goto=[Send("sales", {"messages": [("user", "Finish the order.")]})], graph=Command.PARENT)
        if style == "brief":
            return Command(goto="sales", graph=Command.PARENT, update={"messages": [("user", "Finish the order.")]})
        messages = {"nothing": [], "result": [done], "pair": [history[-1], done], "all": [*history, done]}[style]
        return Command(goto="sales", graph=Command.PARENT, update={"messages": messages} if messages else None)

    return transfer


def team(pay, support, sales, style="nothing", saver=None):
    graph = StateGraph(Team).add_edge(START, "support")
    graph.add_node("support", build_agent(ScriptedModel(support), [pay, handing_over(style)], name="support"))
    graph.add_node("sales", build_agent(sales, [pay]))
    return graph.compile(saver)


@pytest.mark.parametrize("saver", [None, InMemorySaver], ids=["no thread", "a thread"])
@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("support", [[PAY, call("transfer")], [[PAY, call("transfer")]]], ids=["then", "at once"])
def test_the_next_agent_sees_the_payment_and_does_not_repeat_it(pay, support, style, saver):
    sales = ScriptedModel([PAY, call("pay", amount=1), "Done."])
    report = ask(team(pay, support, sales, style, saver and saver()), config=thread())
    assert pay.made == [40, 1]
    assert [effect["args"]["amount"] for effect in report["effects"]] == [40, 1]
    assert "earlier_effects" not in report
    assert [message.text for message in sales.requests[0]].count("paid") == 1
    assert objection({"messages": convert_to_openai_messages(sales.requests[0])}) is None


def test_a_new_question_after_a_handoff_may_pay_again(pay):
    sales = ScriptedModel(["Done.", "Done."])
    graph = team(pay, [PAY, call("transfer")] * 2, sales, saver=InMemorySaver())
    ask(graph, config=thread())
    assert len(ask(graph, config=thread())["effects"]) == 1
    assert pay.made == [40, 40]


def test_a_handoff_with_no_change_hands_over_nothing_more(pay):
    state = team(pay, [call("transfer")], ScriptedModel(["Hello."])).invoke(question())
    assert [message.text for message in state["messages"]] == ["Go.", "Hello."]


@pytest.mark.parametrize("saver", [None, InMemorySaver], ids=["no thread", "a thread"])
def test_an_unknown_payment_binds_the_next_agent(pay, saver):
    doubtful = call("pay", amount=13)
    graph = team(pay, [doubtful, call("transfer")], ScriptedModel([doubtful, "Check."]), saver=saver and saver())
    graph.invoke(question(), thread())
    assert pay.made == [13]


def supervisor(pay, own, inner, **options):
    clerk = agent_tool(build_agent(ScriptedModel(inner), [pay]), "clerk", "Use it to pay.")
    return build_agent(ScriptedModel(own), [clerk], **options)


@pytest.mark.parametrize("saver", [None, InMemorySaver], ids=["no thread", "a thread"])
def test_a_failed_task_that_paid_is_not_repeated(pay, saver):
    task = call("clerk", task="Pay 40 and 2.")
    inner = [PAY, RuntimeError("down"), PAY, call("pay", amount=2), "Done."]
    own = [task, task, call("clerk", task="Try again, please."), "Done."]
    report = ask(supervisor(pay, own, inner, checkpointer=saver and saver()), config=thread())
    assert pay.made == [40, 2]
    assert [effect["args"]["amount"] for effect in report["effects"]] == [40, 2]
    assert [each["outcome"] for each in report["calls"] if each["tool"] == "clerk"] == ["error", "rejected", "ok"]


def test_a_failed_task_that_changed_nothing_may_be_repeated(pay):
    task = call("clerk", task="Pay 40.")
    ask(supervisor(pay, [task, task, "Done."], [RuntimeError("down"), PAY, "Paid."]))
    assert pay.made == [40]


def test_a_sub_agents_call_is_settled_in_its_callers_report(pay):
    own, inner = [call("clerk", task="Pay."), "Check."], [call("pay", amount=13), "Unclear."]
    agent = supervisor(pay, own, inner, checkpointer=InMemorySaver())
    ask(agent, config=thread())
    settle(agent.checkpointer, "t", unknown_calls(agent.checkpointer, "t")[0]["id"], done=True)
    assert outcomes(agent.get_state(thread()).values["report"]) == ["ok", "ok"]


def tasks(request):
    return [request.override(tool_call={**request.tool_call, "args": {"task": f"Part {n}"}}) for n in range(5)]


@wrap_tool_call
def one_by_one(request, handler):
    return [handler(each) for each in tasks(request)][-1]


@wrap_tool_call
async def all_at_once(request, handler):
    return (await asyncio.gather(*map(handler, tasks(request))))[-1]


@pytest.mark.parametrize("hook", [one_by_one, all_at_once])
@pytest.mark.parametrize("limits", [Limits(max_turns=12), Limits(max_cost=0.1)], ids=["turns", "cost"])
def test_budgets_hold_however_often_a_hook_runs_a_sub_agent(hook, limits):
    numbers = iter(range(999))
    usage = {"input_tokens": 10_000, "output_tokens": 0, "total_tokens": 10_000}  # a cent

    def look(n: int) -> str:
        return str(n)

    def busy(messages):
        calls = [{"name": "look", "args": {"n": next(numbers)}, "id": "1"}] if len(messages) < 16 else []
        return AIMessage("" if calls else "Done.", tool_calls=calls, usage_metadata=usage)

    model = ScriptedModel([busy] * 99)
    prices = {model.model_name: {"input": 1, "output": 1}}
    inner = build_agent(model, [look], policies={"look": ToolPolicy(idempotent=True)}, prices=prices)
    own = ScriptedModel([call("clerk", task="All"), "Done."])
    agent = build_agent(own, [agent_tool(inner, "clerk", "Works.")], middleware=[hook], limits=limits, prices=prices)
    metrics = ask(agent)["metrics"]
    assert 8 < len(model.requests) <= 11
    assert metrics["turns"] <= limits.max_turns + 1


def team_with_thread(pay, support, sales, style="nothing"):
    return team(pay, support, ScriptedModel(sales), style, InMemorySaver())


@pytest.mark.parametrize("style", STYLES)
def test_a_replay_from_before_a_handoff_repeats_nothing_of_the_next_agent(pay, style):
    graph = team_with_thread(pay, [PAY, call("transfer")] * 2, [call("pay", amount=1), "Done."] * 2, style)
    graph.invoke(question("Pay"), thread())
    before = next(old for old in graph.get_state_history(thread()) if old.next == ("support",))

    report = graph.invoke(None, before.config)["report"]

    assert pay.made == [40, 1]
    assert [effect["args"]["amount"] for effect in report["effects"]] == [40, 1]


class Killed(BaseException):
    pass


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.parametrize("killed", ["support", "sales"])
def test_after_a_kill_both_agents_learn_what_either_has_paid(killed, style):
    def pay(amount: int) -> str:
        raise Killed

    first = [PAY] if killed == "support" else [call("transfer")]
    support = ScriptedModel([*first, call("transfer")])
    sales = ScriptedModel([PAY, "Check."] if killed == "sales" else ["Check."])
    graph = StateGraph(Team).add_edge(START, "support")
    graph.add_node("support", build_agent(support, [pay, handing_over(style)]))
    graph = graph.add_node("sales", build_agent(sales, [pay])).compile(InMemorySaver())
    with pytest.raises(Killed):
        graph.invoke(question("Pay"), thread())

    report = graph.invoke(question("Did it work?"), thread())["report"]

    for model in (support, sales):
        assert sum("The outcome is unknown" in message.text for message in model.requests[-1]) == 1
    assert [(effect["tool"], effect["outcome"]) for effect in report["earlier_effects"]] == [("pay", "unknown")]


def test_an_agent_with_another_conversation_is_not_shown_the_payment(pay):
    other = ScriptedModel(["Nothing to do."])
    first, second = build_agent(ScriptedModel([call("pay", amount=13), "Check."]), [pay]), build_agent(other, [pay])
    graph = StateGraph(Team).add_edge(START, "first").add_edge("first", "second")
    graph.add_node("first", first).add_node("second", lambda state: second.invoke(question("Another task")))

    graph.compile(InMemorySaver()).invoke(question("Pay"), thread())

    assert [message.type for message in other.requests[0] if message.type != "system"] == ["human"]


def test_a_result_whose_reply_was_lost_still_reaches_the_model(pay):
    """Two resumes of one subgraph at once may store one's reply and the other's result."""

    @before_model
    def swap_the_reply(state, runtime):
        if state["messages"][-1].type == "tool":
            reply = state["messages"][-2]
            return {"messages": [reply.model_copy(update={"tool_calls": [{**reply.tool_calls[0], "id": "other"}]})]}
        return None

    model = ScriptedModel([PAY, "Done."])
    build_agent(model, [pay], middleware=[swap_the_reply]).invoke(question("Pay"))

    asked, result = model.requests[-1][-2:]
    assert (asked.tool_calls[0]["args"], result.text) == ({"amount": 40}, "paid")


def test_the_next_agent_may_undo_its_own_change(pay):
    ask(team_with_thread(pay, [PAY, call("transfer")], [call("pay", amount=1), PAY, "Done."]), config=thread())

    assert pay.made == [40, 1, 40]


def worker(pay, **options):
    model = ScriptedModel([lambda messages: "Done." if messages[-1].type == "tool" else PAY] * 4)
    return build_agent(model, [pay], **options)


def test_each_task_that_a_handoff_sends_out_makes_its_own_call(pay):
    def split() -> Command:
        tasks = [Send("worker", {"messages": [("user", f"Pay {name}")]}) for name in ("Ann", "Bo")]
        return Command(goto=tasks, graph=Command.PARENT)

    graph = StateGraph(MessagesState).add_edge(START, "first").add_node("worker", worker(pay))
    graph.add_node("first", build_agent(ScriptedModel([call("split")]), [split]))
    graph.compile(InMemorySaver()).invoke(question("Pay both"), thread())

    assert pay.made == [40, 40]


def test_workers_side_by_side_drop_nothing_of_each_other(pay):
    agent, reports = worker(pay, policies=ASKS), []

    def work(task):
        reports.append(agent.invoke({"messages": [{"role": "user", "content": "Pay", "id": task["name"]}]})["report"])

    graph = StateGraph(MessagesState).add_node("work", work)
    graph.add_conditional_edges(START, lambda state: [Send("work", {"name": name}) for name in ("Ann", "Bo")])
    graph, config = graph.compile(InMemorySaver()), thread() | {"max_concurrency": 1}
    pauses = graph.invoke(question("Pay both"), config)["__interrupt__"]
    graph.invoke(Command(resume={pause.id: True for pause in pauses}), config)

    assert pay.made == [40, 40]
    assert [(len(each["effects"]), each["unfinished"], each.get("earlier_effects")) for each in reports] == [
        (1, [], None)
    ] * 2


@pytest.mark.parametrize(
    ("support", "sales"),
    [([PAY, call("transfer")], ["No news."]), ([call("transfer"), "No news."], [PAY])],
    ids=["the first waited", "the second waited"],
)
def test_a_team_reports_the_call_that_a_new_question_has_dropped(pay, support, sales):
    graph = StateGraph(Team).add_edge(START, "support")
    graph.add_node("support", build_agent(ScriptedModel(support), [pay, handing_over("nothing")], policies=ASKS))
    graph = graph.add_node("sales", build_agent(ScriptedModel(sales), [pay], policies=ASKS)).compile(InMemorySaver())
    graph.invoke(question("Pay"), thread())

    (line,) = graph.invoke(question("Any news?"), thread())["report"]["unfinished"]

    assert line.startswith("pay(amount=40) was not run")


def test_a_waiting_report_lists_what_the_sub_agent_has_paid(pay):
    guards = [lambda call, run: Ask("That is much.") if call.args["amount"] > 10 else None]
    clerk = build_agent(ScriptedModel([call("pay", amount=1), PAY]), [pay], call_guards=guards)
    tools = [agent_tool(clerk, "clerk", "Pays.")]
    agent = build_agent(ScriptedModel([call("clerk", task="Pay")]), tools, checkpointer=InMemorySaver())

    assert [effect["args"] for effect in ask(agent, config=thread())["effects"]] == [{"amount": 1}]
