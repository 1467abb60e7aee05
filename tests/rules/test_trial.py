"""`try_rules`, `surefoot rules try`, and the rules that `distill` proposes."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import convert_to_openai_messages

from surefoot import Ask, InputError, Reject, Requires, ToolPolicy, build_distiller, open_runs, save_run, try_rules
from surefoot.testing import call
from tests.helpers import ask, question, thread, write
from tests.rules.shop import ONLY_PENDING, PENDING, READS, Shop

POLICIES = {"get_order": READS, "cancel_order": ToolPolicy(requires=[PENDING])}


def run(name, score, *steps):
    """A step is a user's message, or a tool with its order and its result."""
    messages = [{"role": "user", "content": f"Please cancel my order, says {name}."}]
    for number, step in enumerate(steps):
        if isinstance(step, str):
            messages.append({"role": "user", "content": step})
            continue
        function = {"name": step[0], "arguments": json.dumps({"order_id": step[1]})}
        asked = {"id": str(number), "type": "function", "function": function}
        messages.append({"role": "assistant", "content": None, "tool_calls": [asked]})
        messages.append({"role": "tool", "tool_call_id": str(number), "content": step[2]})
    return {"id": name, "task_id": name, "task_family": "cancel", "environment_score": score, "messages": messages}


IS_PENDING, IS_SHIPPED = (("get_order", 7, json.dumps({"status": status})) for status in ("pending", "shipped"))
CANCELLED = ("cancel_order", 7, "cancelled")
RUNS = [
    run("good", 1, IS_PENDING, "Yes, please.", CANCELLED),
    run("lucky", 1, IS_SHIPPED, CANCELLED),
    run("bad", 0, IS_SHIPPED, CANCELLED),
    run("blind", 0, CANCELLED),
    run("refused", 0, IS_SHIPPED, ("cancel_order", 7, "Error: too late")),
    run("half", 0.5, IS_SHIPPED, CANCELLED),
]
RULES_FILE = """
from surefoot import Requires, ToolPolicy

pending = Requires("get_order", ["order_id"], lambda order, args: order["status"] == "pending")
POLICIES = {"get_order": ToolPolicy(idempotent=True), "cancel_order": ToolPolicy(requires=[pending])}
"""


def test_a_trial_names_the_runs_and_links_to_each_call():
    trial = try_rules(RUNS, policies=POLICIES)

    assert trial["runs"] == 6
    assert trial["blocked_successful"] == ["lucky"]
    assert trial["caught_failed"] == ["bad"]
    assert trial["untested"] == 1
    (rule,) = trial["rules"]
    found = rule["calls"][0]
    assert (found["run"], found["call"], found["where"]) == ("bad", 2, "Run 3")
    assert ONLY_PENDING in found["why"]
    assert json.loads(json.dumps(trial)) == trial


def test_a_lookup_that_surefoot_could_not_make_blocks():
    assert try_rules(RUNS, policies={"cancel_order": POLICIES["cancel_order"]})["caught_failed"] == ["bad", "blind"]


def test_guards_see_the_run_as_it_was():
    def looked_in_this_run(made, view):
        assert view.messages[-1].tool_calls[0]["name"] == made.tool
        return Reject("Look first.") if made.tool == "cancel_order" and not view.calls else None

    async def looked_on_the_thread(made, view):
        return Ask("Sure?") if made.tool == "cancel_order" and not view.thread_calls else None

    def broken(made, view):
        return view.nothing

    first, second, third = try_rules(RUNS, call_guards=[looked_in_this_run, looked_on_the_thread, broken])["rules"]

    assert (first["blocked_successful"], first["caught_failed"]) == (["good"], ["blind"])
    assert (second["caught_failed"], second["asked"]) == ([], 1)
    assert "nothing" in third["calls"][0]["why"]


def test_a_saved_run_is_judged_with_the_calls_before_it(tmp_path):
    shop, runs = Shop(), open_runs(tmp_path)
    script = [call("get_order", order_id=8), "Shipped.", call("cancel_order", order_id=8), "Done."]
    agent = shop.agent(*script, policies={"cancel_order": ToolPolicy()})
    saved = [save_run(agent, agent.invoke(question(), thread()), runs) for _ in range(2)]
    runs.score(saved[1], 0, "cancel")

    for each in (runs, runs.get(saved[1]), [runs.export(saved[1])]):
        assert try_rules(each, POLICIES)["caught_failed"] == saved[1:]


@pytest.mark.parametrize(
    ("runs", "policies", "named"),
    [
        (RUNS, {}, "nothing to try"),
        (RUNS, {"cancel_order": ToolPolicy(requires=[Requires("get_order", ["orderid"])])}, "orderid"),
        (RUNS, {"cancel_order": ToolPolicy(requires=[Requires("cancel_order")])}, "circle"),
        ([{"id": "a", "question": "Hi"}], POLICIES, "environment_score"),
        ("missing.jsonl", POLICIES, "missing.jsonl"),
        (5, POLICIES, "runs must be"),
    ],
)
def test_bad_input_is_named(runs, policies, named):
    with pytest.raises(InputError, match=named):
        try_rules(runs, policies)


def test_on_the_command_line(cli):
    runs, rules = write("runs.jsonl", "\r\n".join(map(json.dumps, RUNS))), write("rules.py", RULES_FILE)

    done = cli("rules", "try", runs, "--tools", rules)

    assert "bad, call 2: cancel_order(order_id=7)" in done.out
    assert "blocked 1 of 2 successful, and caught 1 of 3 failed" in done.out
    assert cli("rules", "try", runs, "--tools", rules, "--json").json["caught_failed"] == ["bad"]
    assert "score" in cli.refuses("rules", "try", "--tools", rules)


def test_distill_proposes_code_whose_trial_gives_its_counts(cli):
    runs = [*(run(f"good {n}", 1, IS_PENDING, CANCELLED) for n in range(5)), RUNS[3]]

    (rule,) = build_distiller().invoke({"trajectories": runs})["rules"]
    printed = cli("distill", write("runs.json", json.dumps(runs))).out

    assert rule["code"] == 'Requires("get_order", same=["order_id"])'
    pasted = write("pasted.py", printed[printed.index("from surefoot import") :])
    trial = cli("rules", "try", "runs.json", "--tools", pasted, "--json").json
    assert trial["caught_failed"] == rule["caught_failed"] == ["blind"]


CALLS = st.builds(call, st.sampled_from(["get_order", "cancel_order", "ship_order"]), order_id=st.sampled_from([7, 8]))


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(CALLS, min_size=1, max_size=5))
def test_a_run_that_kept_the_rules_passes_their_trial(script):
    agent = Shop().agent(*script, "Done.")
    ask(agent, config=thread())
    messages = convert_to_openai_messages(agent.get_state(thread()).values["messages"])

    trial = try_rules([{"id": "a", "environment_score": 1, "messages": messages}], POLICIES)

    assert trial["rules"][0]["calls"] == []
