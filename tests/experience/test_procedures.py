"""What successful runs did, as a procedure and an example."""

import json
import shutil
from pathlib import Path

import pytest
from langgraph.checkpoint.memory import InMemorySaver

from surefoot import build_agent
from surefoot.testing import ScriptedModel, call
from tests.experience.samples import distil, lessons, raw, record
from tests.helpers import ROOT, ask, outcomes, thread


def cancelling(name, person, code, order, score=1, **fields):
    user = json.dumps({"full_name": person, "orders": [order]}, ensure_ascii=False)
    failed = ("cancel_order", {"order_id": "1"}, "Error: no such order")
    calls = [failed, ("find_user", {"name": person, "zip": code}, user), ("cancel_order", {"order_id": order}, "ok")]
    return raw(name, score, *calls, said=f"{person} here, zip {code}. Cancel my kettle order.", **fields)


RUNS = [cancelling("run-a", "Ann Lee", "19122", "W1234"), cancelling("run-b", "bo chen", "80279", "W9876")]


def test_a_procedure_has_the_good_steps_and_the_origin_of_each_argument():
    document = distil(RUNS, out="out")
    assert lessons(document, "procedures") == {
        "(1) Call find_user with name, zip from the user. (2) Call cancel_order with order_id from step 1.": [
            "run-a",
            "run-b",
        ]
    }
    (example,) = lessons(document, "example")
    assert example.startswith("`<name> here, zip <zip>. Cancel my kettle order.` → `find_user(name=<name>, zip=<zip>)`")
    stored = "".join(path.read_text(encoding="utf-8") for path in Path("out").glob("*.*")).lower()
    assert [word for word in ("lee", "chen", "19122", "w1234") if word in stored] == []
    assert [document["markdown"].count(name) for name in ("run-a", "run-b")] == [1, 1]
    assert (
        document["markdown"].index("(1) Call")
        < document["markdown"].index("not been tried")
        < document["markdown"].index("run-a")
    )


def test_a_procedure_needs_two_tasks_that_succeeded():
    one_task = [run | {"task_id": "t"} for run in RUNS]
    for runs in (one_task, [RUNS[0], RUNS[1] | {"environment_score": 0.5}]):
        assert not lessons(distil(runs), "procedures")


def test_each_common_way_gets_its_own_procedure():
    runs = [raw(f"{goal}{n}", 1, "get_order", goal) for goal in ("refund", "exchange") for n in range(2)]
    assert [text.partition(":")[0] for text in lessons(distil(runs), "procedures")] == ["For exchange", "For refund"]


def test_no_lesson_advises_other_values_against_a_check():
    def run(name, score):
        calls = [("find_user", {"zip": "1"}, "Error: user not found"), ("find_user", {"zip": "2"}, "u1")]
        return raw(name, score, *calls) | {"observed_strategies": ["If the login fails, try another password"]}

    markdown = distil([run("a", 1), run("b", 1), run("c", 0)])["markdown"]
    assert ("change its" in markdown, "another password" in markdown, "Instead: ask the user" in markdown) == (
        False,
        False,
        True,
    )


def test_a_mistake_says_what_to_do_or_that_the_runs_do_not_show_it():
    fixed = [
        raw(name, score, ("book", {}, "Error: locked"), "unlock", "book")
        for name, score in zip("abc", (1, 1, 0), strict=True)
    ]
    markdown = distil([*fixed, raw("d", 0, ("book", {}, "Error: full"))])["markdown"]
    assert "`Error: locked`. Instead: call unlock first." in markdown
    assert "`Error: full`. The runs do not show what to do instead." in markdown


def test_a_document_with_nothing_to_teach_is_never_recalled():
    distil([raw(name, 0, ("book", {}, "Error: full")) for name in "ab"], out="out")
    config = {"configurable": {"task_family": "research"}}
    assert ask(build_agent(ScriptedModel(["Fine."]), [], experience="out"), config=config)["experience"] == []


def test_a_value_from_a_lesson_or_an_example_reaches_no_side_effect():
    def cancel_order(order_id: str) -> str:
        return "ok"

    distil([*RUNS, *(record(name, 1, "Orders look like W5555") for name in "xy")], out="out")
    script = [*(call("cancel_order", order_id=value) for value in ("<order_id>", "W5555", "W7777")), "Done."]
    agent = build_agent(ScriptedModel(script), [cancel_order], experience="out")
    assert outcomes(ask(agent, "Cancel my kettle order W7777.")) == ["rejected", "rejected", "ok"]


@pytest.mark.parametrize(
    ("turns", "recalled"),
    [
        (["Yes"], [True]),
        (["I am Ann Lee, and I live in Boston near the harbour", "是的", "Thanks!"], [True, True, True]),
        (["What is the weather in Paris?", "Yes"], [False, False]),
        (["Write me a poem about the sea"], [False]),
        (["今天北京天气怎么样？"], [False]),
    ],
)
def test_what_was_recalled_stays_until_the_subject_changes(turns, recalled):
    distil([run | {"task_family": "cancel order"} for run in RUNS], out="out")
    agent = build_agent(ScriptedModel(["Who are you?"] * 4), [], experience="out", checkpointer=InMemorySaver())
    used = [bool(ask(agent, text, thread())["experience"]) for text in ["Please cancel my order.", *turns]]
    assert used == [True, *recalled]


def test_a_scored_thread_exports_as_one_run(cli):
    for text in ("Hello", "What is 6 * 7?", "Goodbye"):
        cli("ask", text, "--thread", "t")
    cli("threads", "score", "t", 0.5, "--family", "sums")
    cli("threads", "score", "t", 1, "--family", "sums")
    cli("ask", "One more thing", "--thread", "t")
    (run,) = cli("runs", "export", "--json").json["learning_trajectories"]
    said = [message["content"] for message in run["messages"] if message["role"] == "user"]
    assert (said, run["environment_score"]) == (["Hello", "What is 6 * 7?", "Goodbye"], 1)
    assert "from 0 to 1" in cli.refuses("threads", "score", "t", -1, "--family", "sums")
    assert "no thread" in cli.refuses("threads", "score", "u", 1, "--family", "sums")
    cli("threads", "delete", "t")
    assert "No run has a score" in cli.refuses("runs", "export")


def test_an_old_folder_takes_new_runs():
    shutil.copytree(ROOT / "tests/formats/1/experience", "out")
    (stored, *_) = sorted(Path("out").glob("*.evidence.json"))
    old = json.loads(stored.read_bytes())["document"]
    document = distil([run | {"task_family": old["task_family"]} for run in RUNS], out="out")
    assert (document["runs"].keys() > old["runs"].keys(), len(lessons(document, "procedures")) > 0) == (True, True)


def test_a_model_may_write_its_proposal_as_text():
    written = '<tool_call>{"name": "propose_lessons", "arguments": {"observed_strategies": ["Ask twice"]}}</tool_call>'
    assert "Ask twice" in lessons(distil(RUNS, model=ScriptedModel([written] * 2)))
