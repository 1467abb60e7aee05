"""LangChain's middleware runs as it does under `create_agent`, with every promise still in force."""

import operator
import subprocess
import sys
import threading
from typing import Annotated, NotRequired

import pytest
from langchain.agents.middleware import (
    AgentMiddleware,
    AgentState,
    HumanInTheLoopMiddleware,
    ModelCallLimitMiddleware,
    ModelFallbackMiddleware,
    PIIMiddleware,
    SummarizationMiddleware,
    TodoListMiddleware,
    ToolRetryMiddleware,
    after_agent,
    after_model,
    before_model,
    dynamic_prompt,
    wrap_model_call,
    wrap_tool_call,
)
from langchain_core.messages import AIMessage, ToolMessage
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.types import Command

from surefoot import InputError, Reject, ToolPolicy, TransientError, build_agent, open_runs, replay, save_run
from surefoot.stores.documents.folder import SAMPLES
from surefoot.testing import ScriptedModel, call
from tests.helpers import FAST, KEY, ask, fast, outcomes, question, thread, write
from tests.server import calling

HOOKS = ["before_agent", "before_model", "wrap_model_call", "after_model", "wrap_tool_call", "after_agent"]
PAYS = [call("pay", amount=1), "Done."]


def agent_with(script, tools, *middleware, **options):
    return build_agent(ScriptedModel(script), tools, middleware=middleware, **{"limits": FAST, **options})


def with_hooks(name, hooks, watch, *, is_async=False):
    """A middleware whose hooks call `watch` with their names, and change nothing."""

    def made(hook):
        def plain(self, given, second):
            watch(f"{name}.{hook}")
            return second(given) if hook.startswith("wrap") else None

        async def awaited(self, given, second):
            watch(f"{name}.{hook}")
            return await second(given) if hook.startswith("wrap") else None

        return awaited if is_async else plain

    return type(name, (AgentMiddleware,), {"a" * is_async + hook: made(hook) for hook in hooks})()


def changing_the_call(**changes):
    @wrap_tool_call
    def change(request, handler):
        return handler(request.override(tool_call={**request.tool_call, **changes}))

    return change


def test_sync_and_async_hooks_run_in_langchains_order(run, pay):
    seen = []
    both = with_hooks("A", HOOKS, seen.append), with_hooks("B", HOOKS, seen.append, is_async=True)
    report = run(agent_with(PAYS, [pay], *both))["report"]
    turn = "A.before_model B.before_model A.wrap_model_call B.wrap_model_call B.after_model A.after_model"
    acting, ending = "A.wrap_tool_call B.wrap_tool_call", "B.after_agent A.after_agent"
    assert seen == f"A.before_agent B.before_agent {turn} {acting} {turn} {ending}".split()
    assert [node for node in report["path"] if "." in node] == [name for name in seen if "wrap" not in name]
    assert (report["answer"], pay.ran) == ("Done.", [1])


@pytest.mark.parametrize("hook", HOOKS)
def test_a_hook_that_raises_ends_the_run_with_a_report(hook, pay):
    state = agent_with(PAYS, [pay], with_hooks("Bad", [hook], lambda name: 1 / 0)).invoke(question())
    report = state["report"]
    assert (report["stop_reason"], pay.ran) == ("guard_stopped", [1] if hook == "after_agent" else [])
    assert f"Bad.{hook}" in report["stop_detail"]
    assert "Done." not in [message.text for message in state["messages"]]
    asked = [made["id"] for message in state["messages"] for made in getattr(message, "tool_calls", ())]
    assert asked == [message.tool_call_id for message in state["messages"] if message.type == "tool"]


@pytest.mark.parametrize("hook", ["before_model", "wrap_model_call"])
def test_a_hook_that_hangs_is_abandoned_at_the_deadline(hook):
    free = threading.Event()
    hung = with_hooks("Hung", [hook], lambda name: free.wait(30))
    assert ask(agent_with(["Done."], [], hung, limits=fast(max_seconds=0.2)))["stop_reason"] == "time_limit"
    free.set()


def test_a_middleware_brings_its_own_state_and_tools(run):
    todos = [{"content": "Pay", "status": "pending"}]
    assert run(agent_with([call("write_todos", todos=todos), "Done."], [], TodoListMiddleware()))["todos"] == todos


def test_hooks_update_their_fields_but_not_the_runs_counters():
    class State(AgentState):
        seen: NotRequired[Annotated[list[int], operator.add]]
        summary: NotRequired[str]

    @before_model(state_schema=State)
    def count(state, runtime):
        return {"seen": [len(state["messages"])], "summary": "mine", "run": {"turns": -99}}

    agent = agent_with([call("none", n=n) for n in range(5)], [], count, limits=fast(max_turns=2))
    state = agent.invoke(question())
    assert (state["seen"][:2], state["summary"], state["report"]["stop_reason"]) == ([1, 3], "mine", "turn_limit")


def test_an_answer_that_a_hook_made_up_meets_the_answer_guards():
    @before_model(can_jump_to=["end"])
    def canned(state, runtime):
        return {"messages": [AIMessage("It costs $5.")], "jump_to": "end"}

    assert ask(agent_with([], [], canned))["answer"] == "It costs $5."
    guarded = agent_with([], [], canned, answer_guards=[lambda answer, run: Reject("No prices.")])
    assert ask(guarded)["stop_reason"] == "guard_stopped"


def test_a_call_that_a_hook_made_up_is_guarded(pay):
    @before_model(can_jump_to=["tools"])
    def orders(state, runtime):
        if len(state["messages"]) == 1:
            calls = [{"id": "a", **call("pay", amount=1)}, {"id": "b", **call("pay", amount="x")}]
            return {"messages": [AIMessage("", tool_calls=calls)], "jump_to": "tools"}
        return None

    assert (outcomes(ask(agent_with(["Done."], [pay], orders))), pay.ran) == (["ok", "rejected"], [1])


@pytest.mark.parametrize("hook", [before_model, after_model, after_agent])
def test_a_hook_that_always_jumps_meets_the_turn_limit(hook):
    again = hook(can_jump_to=["model"], name="again")(lambda state, runtime: {"jump_to": "model"})
    assert ask(agent_with(["Done."] * 9, [], again, limits=fast(max_turns=3)))["stop_reason"] == "turn_limit"


@pytest.mark.parametrize("limit", range(8, 20))
def test_hooks_do_not_take_a_run_past_the_recursion_limit(limit, pay):
    hooks = [with_hooks(name, HOOKS, str) for name in "AB"]
    agent = agent_with([call("pay", amount=n) for n in range(9)], [pay], *hooks)
    assert ask(agent, config={"recursion_limit": limit})["stop_reason"] == "turn_limit"


def test_langchains_own_limit_is_reported_as_a_stop(pay):
    report = ask(agent_with(PAYS, [pay], ModelCallLimitMiddleware(run_limit=1)))
    assert (report["stop_reason"], "run limit" in report["answer"]) == ("turn_limit", True)


def test_a_dynamic_prompt_keeps_the_passages():
    model = ScriptedModel(["In .env [1]."])
    prompt = dynamic_prompt(lambda request: f"Serve {request.runtime.context}.")
    agent = build_agent(model, [], docs=SAMPLES, middleware=[prompt])
    report = agent.invoke(question("Where do I keep my API key?"), context="Ann")["report"]
    assert (model.requests[0][0].text.startswith("Serve Ann."), len(report["citations"])) == (True, 1)


def test_a_hook_changes_the_model_and_hides_a_tool(pay):
    other = ScriptedModel(PAYS)
    swap = wrap_model_call(lambda request, handler: handler(request.override(model=other, tools=[])))
    report = ask(agent_with([], [pay], swap))
    assert (report["answer"], other.tools, outcomes(report), pay.ran) == ("Done.", [], ["rejected"], [])


def test_each_request_of_a_hook_is_counted_and_bound():
    @wrap_model_call
    def best_of_many(request, handler):
        return [handler(request) for _ in range(3)][-1]

    report = ask(agent_with(["a", "b", "c"], [], best_of_many))
    assert (report["answer"], report["metrics"]["turns"]) == ("c", 3)
    assert ask(agent_with(["a", "b", "c"], [], best_of_many, limits=fast(max_turns=2)))["stop_reason"] == "turn_limit"


def test_a_failure_that_no_hook_handles_gets_the_usual_recovery(run):
    passing = with_hooks("A", ["wrap_model_call"], str)
    assert "retry" in run(agent_with([TimeoutError, "Done."], [], passing))["report"]["path"]
    fallback = ModelFallbackMiddleware(ScriptedModel(["Backup."]))
    assert run(agent_with([RuntimeError], [], fallback))["report"]["answer"] == "Backup."


@pytest.mark.parametrize(("is_idempotent", "paid"), [(False, [1]), (True, [1, 1])])
def test_calling_the_handler_twice_pays_once(run, pay, is_idempotent, paid):
    twice = wrap_tool_call(lambda request, handler: [handler(request), handler(request)][-1])
    run(agent_with(PAYS, [pay], twice, policies={"pay": ToolPolicy(idempotent=is_idempotent)}))
    assert pay.ran == paid


@pytest.mark.parametrize(("error", "tries", "outcome"), [(TimeoutError, 1, "unknown"), (TransientError, 3, "error")])
def test_retry_middleware_repeats_a_side_effect_only_if_nothing_happened(error, tries, outcome):
    started = []

    def pay(amount: int) -> str:
        started.append(amount)
        raise error("no answer")

    report = ask(agent_with(PAYS, [pay], ToolRetryMiddleware(initial_delay=0)))
    assert (len(started), outcomes(report)) == (tries, [outcome])


def test_a_call_that_a_hook_changed_is_guarded_and_reported(pay):
    def small(call, run):
        return Reject("Too much.") if call.args["amount"] > 100 else None

    for amount, outcome in [(500, "rejected"), ("x", "rejected"), (7, "ok")]:
        report = ask(agent_with(PAYS, [pay], changing_the_call(args={"amount": amount}), call_guards=[small]))
        assert (report["calls"][0]["args"], outcomes(report)) == ({"amount": amount}, [outcome])
    assert pay.ran == [7]


def test_a_yes_does_not_cover_a_call_that_a_hook_changes_afterwards(run, pay):
    options = {"policies": {"pay": ToolPolicy(needs_approval=True)}, "checkpointer": InMemorySaver()}
    agent = agent_with(PAYS, [pay], changing_the_call(args={"amount": 500}), **options)
    run(agent)
    state = run(agent, Command(resume=True))
    assert (state["__interrupt__"][0].value["approve"][0]["args"], pay.ran) == ({"amount": 500}, [])
    assert {"node": "observe", "edge": "approve"}.items() <= state["step_records"][-1].items()
    assert (run(agent, Command(resume=True))["report"]["answer"], pay.ran) == ("Done.", [500])


def test_a_replay_pays_nothing_though_the_hook_changes_its_calls_each_time(pay):
    amounts = iter(range(10, 99))

    @wrap_tool_call
    def split(request, handler):
        handler(request.override(tool_call={**request.tool_call, "args": {"amount": next(amounts)}}))
        return handler(request)

    agent = agent_with([*PAYS, "Done."], [pay], split, checkpointer=InMemorySaver())
    agent.invoke(question(), thread())
    before = next(snapshot for snapshot in agent.get_state_history(thread()) if snapshot.next == ("act",))
    assert (outcomes(agent.invoke(None, before.config)["report"]), pay.ran) == (["ok", "ok"], [10, 1])


def test_a_call_that_a_hook_answers_itself_shows_no_attempt(pay):
    cached = wrap_tool_call(lambda request, handler: ToolMessage("cached", tool_call_id=request.tool_call["id"]))
    assert (ask(agent_with(PAYS, [pay], cached))["calls"][0]["attempts"], pay.ran) == (0, [])


def test_pii_reaches_neither_the_model_nor_the_stream():
    model = ScriptedModel(["Write to bob@example.com today."])
    agent = build_agent(model, [], middleware=[PIIMiddleware("email", apply_to_output=True)])
    events = list(agent.stream(question("I am ann@example.com."), stream_mode=["messages", "values"]))
    streamed = "".join(event[0].text for mode, event in events if mode == "messages" and event[0].type != "human")
    assert streamed == events[-1][1]["report"]["answer"] == "Write to [REDACTED_EMAIL] today."
    assert "ann@" not in str(model.requests)


def test_the_report_outlives_a_summary_in_mid_run(pay):
    summariser = SummarizationMiddleware(ScriptedModel(["So far."] * 9), trigger=("messages", 4), keep=("messages", 2))
    agent = agent_with([*(call("pay", amount=n) for n in (1, 2, 3, 3)), "Done."], [pay], summariser)
    state = agent.invoke(question())
    assert (outcomes(state["report"]), pay.ran) == (["ok", "ok", "ok", "rejected"], [1, 2, 3])
    assert len(state["messages"]) < 6


def test_langchains_approval_middleware(run, pay):
    agent = agent_with(PAYS, [pay], HumanInTheLoopMiddleware({"pay": True}), checkpointer=InMemorySaver())
    assert (run(agent)["report"]["status"], pay.ran) == ("waiting", [])
    edit = {"type": "edit", "edited_action": {"name": "pay", "args": {"amount": 2}}}
    assert (run(agent, Command(resume={"decisions": [edit]}))["report"]["answer"], pay.ran) == ("Done.", [2])


def test_a_run_with_hooks_is_saved_and_replayed(pay):
    agent = agent_with(PAYS, [pay], with_hooks("A", HOOKS, str))
    saved = open_runs().get(save_run(agent, agent.invoke(question())))
    replay(saved).assert_same()
    assert pay.ran == [1]


def test_a_tools_file_holds_middleware(cli, server, monkeypatch):
    source = """
from langchain.agents.middleware import HumanInTheLoopMiddleware, PIIMiddleware

def pay(amount: int) -> str:
    return f"paid {amount}"

TOOLS = [pay]
MIDDLEWARE = [PIIMiddleware("email"), HumanInTheLoopMiddleware({"pay": True})]
"""
    for name, value in {"SUREFOOT_BASE_URL": server.url, "OPENAI_MODEL": "m", "SUREFOOT_API_KEY": KEY}.items():
        monkeypatch.setenv(name, value)
    server.play(calling("pay", amount=1), "Done.")
    tools = ["--live", "--tools", write("shop.py", source), "--json"]
    assert cli("ask", "Pay ann@example.com", "--thread", "t", *tools, status=3).json["status"] == "waiting"
    assert outcomes(cli("resume", "t", "--approve", *tools).json) == ["ok"]
    assert "ann@" not in str(server.requests)


@pytest.mark.parametrize("given", [[print], "pii", [PIIMiddleware("email"), PIIMiddleware("email")]])
def test_what_is_not_a_list_of_middleware_is_refused(given):
    with pytest.raises(InputError, match="middleware"):
        build_agent(middleware=given)


@pytest.mark.thorough
def test_langchain_is_imported_only_when_it_is_used():
    code = "import sys, surefoot; surefoot.build_agent().invoke({'messages': '1+1'}); print('langchain' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "False\n"
