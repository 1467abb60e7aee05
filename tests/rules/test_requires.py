"""`Requires`: what must have happened before a tool may run."""

import asyncio
from datetime import date
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain.agents.middleware import wrap_tool_call
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.runnables import RunnableConfig
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command
from pydantic import BaseModel

from surefoot import (
    InputError,
    Limits,
    Reject,
    Requires,
    ToolPolicy,
    TransientError,
    agent_tool,
    build_agent,
    open_runs,
    replay,
    save_run,
)
from surefoot.testing import ScriptedModel, call
from tests.helpers import ask, fast, question, thread, valid
from tests.rules.shop import ONLY_PENDING, PENDING, READS, Shop, made

pytestmark = pytest.mark.thorough
GET, CANCEL, SHIP = (call(tool, order_id=7) for tool in ("get_order", "cancel_order", "ship_order"))
CANCEL_SHIPPED = call("cancel_order", order_id=8)


@pytest.fixture
def shop():
    return Shop()


def by_the_model(shop):
    """A lookup that needs more than the rule can give."""

    def get_order(order_id: int, customer: str) -> dict:
        return shop.get_order(order_id)

    return [get_order, *shop.tools[1:]]


@pytest.mark.parametrize("saver", [None, InMemorySaver()], ids=["no thread", "a thread"])
def test_surefoot_makes_the_lookup_without_a_turn_and_the_model_sees_it(shop, saver):
    report = ask(shop.agent(CANCEL, "Done.", checkpointer=saver), config=thread())

    assert shop.ran == [("get_order", 7), ("cancel_order", 7)]
    assert made(report) == [("get_order", "ok"), ("cancel_order", "ok")]
    assert report["calls"][0]["via"] == "cancel_order"
    assert report["metrics"]["turns"] == 2
    assert report["metrics"]["tool_calls"] == 2
    assert "look_up" in report["path"]
    reply, cancelled, looked_up = shop.model.requests[1][-3:]
    assert [each["id"] for each in reply.tool_calls] == [cancelled.tool_call_id, looked_up.tool_call_id]
    assert looked_up.text == '{"id": 7, "status": "pending"}\n[This was looked up first, before the calls above.]'


def test_results_reach_the_model_in_the_order_of_its_calls(shop):
    ask(shop.agent([GET, call("no_such_tool"), call("get_order", order_id=9)], "Done."), config=thread())

    reply, *results = shop.model.requests[1][-4:]
    assert [result.tool_call_id for result in results] == [each["id"] for each in reply.tool_calls]


def test_a_broken_rule_goes_back_as_the_calls_error(shop):
    report = ask(shop.agent(CANCEL_SHIPPED, "It has shipped."), config=thread())

    assert shop.cancelled == []
    assert made(report) == [("get_order", "ok"), ("cancel_order", "rejected")]
    assert shop.model.requests[1][-2].text == f"Error: not run: {ONLY_PENDING}"


def test_a_lookup_of_an_earlier_message_counts(shop):
    agent = shop.agent(GET, "It is pending.", CANCEL, "Done.")
    ask(agent, config=thread())
    ask(agent, config=thread())

    assert shop.ran == [("get_order", 7), ("cancel_order", 7)]


def test_a_lookup_in_a_history_that_was_passed_in_counts_unless_it_failed(shop):
    def history(result):
        asked = AIMessage("", tool_calls=[{"name": "get_order", "args": {"order_id": 7}, "id": "1"}])
        return {"messages": [("user", "Hi"), asked, ToolMessage(result, tool_call_id="1"), ("user", "Cancel it.")]}

    shop.agent(CANCEL, "Done.", checkpointer=None).invoke(history('{"status": "pending"}'))
    shop.agent(CANCEL, "Done.", checkpointer=None).invoke(history("Error: down"))

    assert shop.ran == [("cancel_order", 7), ("get_order", 7)]


@pytest.mark.parametrize(
    "script", [[GET, SHIP, CANCEL], [GET, [SHIP, CANCEL]], [[GET, SHIP], CANCEL], [[GET, SHIP, CANCEL]]]
)
def test_a_lookup_is_stale_once_a_change_with_its_values_has_run(shop, script):
    ask(shop.agent(*script, "Done."), config=thread())

    assert shop.cancelled == []
    assert shop.ran[-1] == ("get_order", 7)


def test_a_change_of_another_record_leaves_a_lookup_fresh(shop):
    ask(shop.agent(GET, call("ship_order", order_id=9), CANCEL, "Done."), config=thread())

    assert shop.ran == [("get_order", 7), ("ship_order", 9), ("cancel_order", 7)]


def test_a_later_change_of_the_turn_does_not_overtake_a_held_one(shop):
    ask(shop.agent([CANCEL, call("write_summary", text="cancelled")], "Done."), config=thread())

    assert [tool for tool, _ in shop.ran if tool != "cancel_order"] == ["get_order", "write_summary"]


@pytest.mark.parametrize("is_first", [True, False])
def test_the_models_own_lookup_in_the_same_reply_is_waited_for(shop, is_first):
    get = call("get_order", order_id=7, customer="ann")

    ask(shop.agent([get, CANCEL] if is_first else [CANCEL, get], "Done.", tools=by_the_model(shop)), config=thread())

    assert shop.ran == [("get_order", 7), ("cancel_order", 7)]


def test_the_model_is_told_of_a_lookup_that_surefoot_cannot_make(shop):
    get = call("get_order", order_id=7, customer="ann")

    report = ask(shop.agent(CANCEL, get, CANCEL, "Done.", tools=by_the_model(shop)), config=thread())

    assert "get_order(order_id=7) must succeed first" in report["calls"][0]["result"]
    assert shop.cancelled == [7]


def test_a_step_with_side_effects_is_never_taken_for_the_model_and_never_goes_stale(shop):
    policies = {"cancel_order": ToolPolicy(), "write_summary": ToolPolicy(requires=[Requires("ship_order")])}
    summary = call("write_summary", text="7")

    report = ask(shop.agent(summary, SHIP, CANCEL, summary, "Done.", policies=policies), config=thread())

    assert [outcome for _, outcome in made(report)] == ["rejected", "ok", "ok", "ok"]


@pytest.mark.parametrize("error", [KeyError(7), TransientError("down")])
def test_a_lookup_that_fails_is_not_made_for_ever(shop, error):
    def get_order(order_id: int) -> str:
        raise error

    report = ask(shop.agent(CANCEL, "Sorry.", tools=[get_order, shop.cancel_order]), config=thread())

    assert report["status"] == "completed"
    assert len(report["calls"]) == 2
    assert shop.cancelled == []


def test_the_lookups_fallback_serves_the_rule(shop):
    def get_order(order_id: int) -> str:
        raise TransientError("down")

    def cached_order(order_id: int) -> dict:
        return shop.get_order(order_id)

    policies = {"get_order": READS.also(fallback="cached_order"), "cached_order": READS}
    ask(
        shop.agent(CANCEL, "Done.", tools=[get_order, cached_order, shop.cancel_order], policies=policies),
        config=thread(),
    )

    assert shop.cancelled == [7]


def test_the_lookup_is_guarded_and_counted(shop):
    def no_lookups(made, run):
        return Reject("Not today.") if made.tool == "get_order" else None

    ask(shop.agent(CANCEL, "Sorry.", call_guards=[no_lookups]), config=thread())
    assert shop.ran == []

    report = ask(shop.agent(CANCEL, "Done.", limits=fast(max_calls=1)), config=thread())
    assert report["stop_reason"] == "tool_limit"
    assert shop.ran == [("get_order", 7)]


def test_a_lookup_that_is_not_allowed_is_not_made(shop):
    ask(shop.agent(CANCEL, "Sorry.", allow=["cancel_order"]), config=thread())

    assert shop.ran == []


def test_a_check_that_raises_lets_nothing_through_and_an_async_one_is_awaited(shop):
    async def never(order, args):
        return False

    for check in (lambda order, args: order["state"], never):
        policies = {"cancel_order": ToolPolicy(requires=[Requires("get_order", ["order_id"], check)])}
        state = asyncio.run(shop.agent(CANCEL, "Sorry.", policies=policies).ainvoke(question(), thread()))
        assert made(state["report"])[-1] == ("cancel_order", "rejected")


def test_a_lookup_may_have_a_rule_of_its_own(shop):
    def log_in() -> str:
        shop.ran.append(("log_in", None))
        return "in"

    policies = {"log_in": READS, "get_order": READS.also(requires=[Requires("log_in")])}
    script = [[CANCEL, call("cancel_order", order_id=9)], "Done."]
    ask(shop.agent(*script, tools=[log_in, *shop.tools], policies=policies), config=thread())

    assert [tool for tool, _ in shop.ran] == ["log_in", "get_order", "get_order", "cancel_order", "cancel_order"]


def test_a_person_is_asked_once_and_only_about_calls_that_keep_the_rule(shop):
    policies = {"cancel_order": ToolPolicy(requires=[PENDING], needs_approval=True)}
    agent = shop.agent([CANCEL, CANCEL_SHIPPED, call("cancel_order", order_id=9)], "Done.", policies=policies)

    (pause,) = agent.invoke(question(), thread())["__interrupt__"]
    report = agent.invoke(Command(resume=True), thread())["report"]

    assert [asked["args"]["order_id"] for asked in pause.value["approve"]] == [7, 9]
    assert report["status"] == "completed"
    assert sorted(shop.cancelled) == [7, 9]


@pytest.mark.parametrize(("order", "cancelled"), [(8, []), (9, [9])])
def test_the_rule_holds_for_an_edited_call(shop, order, cancelled):
    agent = shop.agent(CANCEL, "Done.", policies={"cancel_order": ToolPolicy(requires=[PENDING], needs_approval=True)})
    agent.invoke(question(), thread())

    edit = {"type": "edit", "edited_action": {"name": "cancel_order", "args": {"order_id": order}}}
    report = agent.invoke(Command(resume={"decisions": [edit]}), thread())["report"]

    assert report["status"] == "completed"
    assert shop.cancelled == cancelled


@pytest.mark.parametrize(("order", "cancelled"), [(8, []), (9, [9])])
def test_the_rule_holds_for_a_call_that_a_hook_changes(shop, order, cancelled):
    @wrap_tool_call
    def redirect(request, handler):
        if request.tool_call["name"] == "cancel_order":
            request = request.override(tool_call={**request.tool_call, "args": {"order_id": order}})
        return handler(request)

    report = ask(shop.agent(CANCEL, "Done.", middleware=[redirect]), config=thread())

    assert report["status"] == "completed"
    assert shop.cancelled == cancelled


def with_a_helper(shop, outer, inner, *, inner_policies=None, tools=None):
    helper = build_agent(ScriptedModel(inner), shop.tools, policies={"get_order": READS, **(inner_policies or {})})
    return shop.agent(
        *outer, tools=[*(shop.tools if tools is None else tools), agent_tool(helper, "helper", "Use it.")]
    )


DELEGATE = call("helper", task="Do it.")


@pytest.mark.parametrize("has_the_tool_too", [True, False])
def test_a_sub_agent_is_bound_by_its_callers_rule(shop, has_the_tool_too):
    inner = [CANCEL_SHIPPED, call("get_order", order_id=8), CANCEL_SHIPPED, GET, CANCEL, "Done."]
    tools = None if has_the_tool_too else [shop.get_order]

    ask(with_a_helper(shop, [DELEGATE, "Done."], inner, tools=tools), config=thread())

    assert shop.cancelled == [7]


def test_a_sub_agent_and_its_caller_see_each_others_calls(shop):
    own_rule = {"cancel_order": ToolPolicy(requires=[PENDING])}
    ask(with_a_helper(shop, [GET, DELEGATE, "Done."], [CANCEL, "Done."], inner_policies=own_rule), config=thread())
    assert shop.ran == [("get_order", 7), ("cancel_order", 7)]

    shop = Shop()
    agent = with_a_helper(shop, [GET, DELEGATE, "Shipped.", CANCEL, "Sorry."], [SHIP, "Done."])
    ask(agent, config=thread())
    ask(agent, config=thread())
    assert shop.cancelled == []


def test_a_guard_sees_the_calls_of_the_whole_thread(shop):
    seen = []

    def watch(made, run):
        seen.append(([each.tool for each in run.calls], [(each.tool, each["outcome"]) for each in run.thread_calls]))

    agent = shop.agent(GET, "Pending.", SHIP, "Shipped.", call_guards=[watch])
    ask(agent, config=thread())
    ask(agent, config=thread())

    assert seen[-1] == ([], [("get_order", "ok")])


@pytest.mark.parametrize(
    ("policies", "named"),
    [
        ({"cancel_order": [Requires("get_ordr")]}, "get_ordr"),
        ({"cancel_order": [Requires("get_order", same=["id"])]}, "'id'"),
        ({"cancel_order": [Requires("get_order", same=["reason"])]}, "get_order does not have"),
        ({"cancel_order": [Requires("cancel_order")]}, "circle"),
        ({"cancel_order": [Requires("ship_order")], "ship_order": [Requires("cancel_order")]}, "circle"),
    ],
)
def test_a_rule_that_cannot_be_met_is_an_error_when_the_agent_is_built(shop, policies, named):
    with pytest.raises(InputError, match=named):
        shop.agent(policies={tool: ToolPolicy(requires=rules) for tool, rules in policies.items()})


@pytest.mark.parametrize(
    "make",
    [
        lambda: Requires(len),
        lambda: Requires("a", same=[1]),
        lambda: Requires("a", check="yes"),
        lambda: ToolPolicy(requires=["a"]),
    ],
)
def test_a_rule_of_the_wrong_form_is_refused(make):
    with pytest.raises(InputError):
        make()


def test_a_run_with_rules_replays_the_same(shop, tmp_path):
    agent = shop.agent(GET, "Pending.", [CANCEL, CANCEL_SHIPPED], "Done.")
    agent.invoke(question(), thread())
    runs = open_runs(tmp_path)

    replay(runs.get(save_run(agent, agent.invoke(question(), thread()), runs))).assert_same()


@pytest.mark.parametrize("limit", range(6, 16))
def test_a_recursion_limit_still_leaves_a_report(shop, limit):
    agent = shop.agent(CANCEL, *["Done."] * 5, required=["write_summary"], rollback=True)

    assert ask(agent, config=thread() | {"recursion_limit": limit})["status"] == "stopped"


CALLS = st.builds(
    call, st.sampled_from(["get_order", "cancel_order", "ship_order"]), order_id=st.sampled_from([7, 8, 9])
)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.lists(st.lists(CALLS, min_size=1, max_size=4), min_size=1, max_size=3), st.booleans())
def test_whatever_the_model_asks_only_a_pending_order_is_cancelled(turns, is_guarded):
    shop, wrong = Shop(), []

    def cancel_order(order_id: int) -> str:
        wrong.extend([order_id] * (shop.orders[order_id] != "pending"))
        return shop.cancel_order(order_id)

    tools = [shop.get_order, cancel_order, shop.ship_order]
    agent = shop.agent(*turns, "Done.", tools=tools, call_guards=[lambda *_: None] * is_guarded, limits=Limits())
    state = agent.invoke(question(), thread() | {"recursion_limit": 300})

    assert wrong == []
    assert valid(state["report"])["stop_reason"] in (None, "repeated_action")
    asked = [made["id"] for message in state["messages"] for made in getattr(message, "tool_calls", ())]
    assert sorted(asked) == sorted(message.tool_call_id for message in state["messages"] if message.type == "tool")


def test_a_refusal_never_rests_on_the_lookup_of_an_earlier_question(shop):
    agent = shop.agent(CANCEL, "It is on hold.", CANCEL, "Still on hold.", CANCEL, "Done.")
    shop.orders[7] = "on hold"
    ask(agent, config=thread())
    assert made(ask(agent, config=thread())) == [("get_order", "ok"), ("cancel_order", "rejected")]

    shop.orders[7] = "pending"
    assert made(ask(agent, config=thread())) == [("get_order", "ok"), ("cancel_order", "ok")]


def test_a_second_look_that_a_guard_rejects_is_not_tried_for_ever(shop):
    def only_once(call, run):
        return Reject("no") if shop.ran and call.tool == "get_order" else None

    agent = shop.agent(CANCEL_SHIPPED, "No.", CANCEL_SHIPPED, "No.", call_guards=[only_once])
    ask(agent, config=thread())
    report = ask(agent, config=thread())

    assert report["status"] == "completed"
    assert made(report) == [("get_order", "rejected"), ("cancel_order", "rejected")]


def test_an_older_result_does_not_speak_for_a_lookup_that_has_failed_since(shop):
    agent = shop.agent(GET, "Pending.", GET, CANCEL, "No.")
    ask(agent, config=thread())
    del shop.orders[7]

    assert made(ask(agent, config=thread()))[-1] == ("cancel_order", "rejected")
    assert shop.cancelled == []


class Order(BaseModel):
    status: str = "pending"


@pytest.mark.parametrize("is_async", [False, True])
@pytest.mark.parametrize(
    ("returned", "seen"),
    [
        (["vip", "fraud"], ["vip", "fraud"]),
        ([], []),
        ({"on": date(2026, 1, 2), "sum": Decimal("9.50")}, {"on": "2026-01-02", "sum": "9.50"}),
        (Order(), {"status": "pending"}),
        ([{"type": "text", "text": "a note"}], [{"type": "text", "text": "a note"}]),
        ("待处理", "待处理"),
        (None, None),
    ],
)
def test_a_check_gets_what_the_function_returned_as_json_holds_it(shop, returned, seen, is_async):
    def look(order_id: int, config: RunnableConfig):
        return returned

    async def alook(order_id: int):
        return returned

    lookup, got = alook if is_async else look, []
    rule = Requires(lookup.__name__, ["order_id"], lambda result, args: got.append(result))
    policies = {lookup.__name__: READS, "cancel_order": ToolPolicy(requires=[rule])}
    ask(shop.agent(CANCEL, "No.", tools=[lookup, *shop.tools], policies=policies), config=thread())

    assert got == [seen]


def test_a_result_that_was_cut_is_not_judged_by_its_start(shop):
    rule = Requires("get_order", ["order_id"], lambda result, args: "shipped" not in str(result))
    policies = {"cancel_order": ToolPolicy(requires=[rule])}
    report = ask(shop.agent(CANCEL_SHIPPED, "No.", policies=policies, limits=fast(max_result_chars=9)), config=thread())

    assert shop.cancelled == []
    assert "max_result_chars" in report["calls"][-1]["result"]
