import itertools
import threading

import pytest
from langchain_core.messages import AIMessage
from langgraph.types import Command

from surefoot import InputError, ToolPolicy, agent_tool, build_agent, open_runs, open_threads, replay, save_run
from surefoot.testing import ScriptedModel, call
from tests.faults.test_any_script import Crash
from tests.helpers import ask, fast, outcomes, question, thread

pytestmark = pytest.mark.thorough
TASK = call("clerk", task="Pay 5.")


def supervisor(clerk, *script, **options):
    return build_agent(ScriptedModel(script), [agent_tool(clerk, "clerk", "Use it to pay.")], **options)


def costing(text, tokens):
    return AIMessage(text, usage_metadata={"input_tokens": tokens, "output_tokens": 1, "total_tokens": tokens + 1})


def endless(pay):
    amounts = itertools.count()
    model = ScriptedModel([lambda _: call("pay", amount=next(amounts))] * 100)
    return build_agent(model, [pay]), model


def test_its_calls_and_tokens_count_in_the_parents_report(run, pay):
    clerk = build_agent(ScriptedModel([call("pay", amount=5), costing("Paid.", 1000)]), [pay])
    agent = supervisor(clerk, TASK, "It is paid.")
    state = run(agent)
    report = state["report"]
    assert [(made["tool"], made.get("via"), made["result"]) for made in report["calls"]] == [
        ("pay", "clerk", "paid 5"),
        ("clerk", None, "Paid."),
    ]
    assert (report["metrics"]["turns"], len(report["metrics"]["model_calls"])) == (4, 4)
    assert report["metrics"]["input_tokens"] > 1000
    assert list(agent.parts.toolbox.all["clerk"].schema["function"]["parameters"]["properties"]) == ["task"]
    replay(open_runs().get(save_run(agent, state))).assert_same()


def test_its_text_stays_out_of_the_stream():
    agent = supervisor(build_agent(ScriptedModel(["My own words."]), []), TASK, "The answer.")
    chunks = [message for message, _ in agent.stream(question(), stream_mode="messages") if message.type != "tool"]
    assert "".join(chunk.text for chunk in chunks) == "The answer."


@pytest.mark.parametrize("width", [1, 3])
@pytest.mark.parametrize(("limit", "metric"), [("max_turns", "turns"), ("max_calls", "tool_calls")])
def test_together_they_keep_the_parents_budget(limit, metric, width, pay):
    tasks = [call("clerk", task=f"Pay {n}.") for n in range(width)]
    report = ask(supervisor(endless(pay)[0], tasks, "It stopped.", limits=fast(**{limit: 9})))
    assert (report["answer"], report["calls"][-1]["outcome"]) == ("It stopped.", "error")
    assert 7 <= report["metrics"][metric] <= 9
    assert len(pay.ran) == sum(made["tool"] == "pay" and made["outcome"] == "ok" for made in report["calls"])


def test_it_keeps_the_token_budget(pay):
    clerk, model = endless(pay)
    report = ask(supervisor(clerk, TASK, "It stopped.", limits=fast(max_tokens=1000)))
    assert (report["metrics"]["input_tokens"] < 1000, len(model.requests) < 10) == (True, True)


@pytest.mark.parametrize("ending", ["time_limit", "cancelled"])
def test_it_ends_with_the_parent_and_still_reports(ending, pay):
    cancel = threading.Event()

    def hang() -> None:
        if ending == "cancelled":
            cancel.set()
        threading.Event().wait(30)

    clerk = build_agent(ScriptedModel([call("pay", amount=1), call("hang"), call("pay", amount=2)]), [pay, hang])
    limits = fast(max_seconds=1.5 if ending == "time_limit" else None)
    report = ask(supervisor(clerk, TASK, limits=limits), config=thread(cancel=cancel))
    assert (report["stop_reason"], outcomes(report), pay.ran) == (ending, ["ok", "unknown", "error"], [1])


def test_its_approval_surfaces(run, pay):
    policies = {"pay": ToolPolicy(needs_approval=True)}
    clerk = build_agent(ScriptedModel([call("pay", amount=5), "Paid."]), [pay], policies=policies)
    with pytest.raises(InputError, match="pay needs approval"):
        ask(supervisor(clerk, TASK))

    agent = supervisor(clerk, TASK, "It is paid.", checkpointer=open_threads())
    waiting = run(agent)["report"]
    assert (waiting["status"], "pay(amount=5)" in waiting["unfinished"][0], pay.ran) == ("waiting", True, [])
    with pytest.raises(InputError, match="still waits"):
        run(agent, Command(resume="hm"))
    assert (outcomes(run(agent, Command(resume=True))["report"]), pay.ran) == (["ok", "ok"], [5])


def test_after_a_crash_it_goes_on_and_repeats_nothing(pay):
    clerk = build_agent(ScriptedModel([call("pay", amount=5), Crash, "Paid."]), [pay])
    agent = supervisor(clerk, TASK, "It is paid.", checkpointer=open_threads())
    with pytest.raises(Crash):
        agent.invoke(question(), thread())
    assert (outcomes(agent.invoke(None, thread())["report"]), pay.ran) == (["ok", "ok"], [5])


def test_after_an_unknown_effect_another_task_needs_a_yes():
    def pay() -> None:
        raise TimeoutError

    clerk = build_agent(ScriptedModel([call("pay"), "I cannot tell."]), [pay])
    agent = supervisor(clerk, TASK, call("clerk", task="Try again."), checkpointer=open_threads())
    report = ask(agent, config=thread())
    assert (report["status"], "may or may not" in report["unfinished"][0]) == ("waiting", True)
