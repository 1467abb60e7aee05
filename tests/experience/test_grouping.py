"""Runs that nobody has sorted, names in two spellings, and documents that must not be recalled or exported."""

import json
import random
import shutil
from pathlib import Path

import pytest

from surefoot import build_agent, build_distiller, learn
from surefoot.testing import ScriptedModel, call
from tests.experience.test_learn import World, is_recalled, tasks
from tests.helpers import ROOT, ask, thread, write

KINDS = {
    "refund": (
        ["Refund order {n}.", "I want a refund for order {n}, it arrived broken."],
        ["get_order", "refund_order"],
    ),
    "cancel": (["Cancel order {n}.", "Please cancel my order {n} before it ships."], ["get_order", "cancel_order"]),
    "weather": (["What is the weather forecast for day {n}?", "Weather on day {n}?"], ["search"]),
    "发票": (["请给订单 {n} 开发票", "我要开发票，订单号 {n}"], ["find_order", "issue_invoice"]),
}


def run_of(kind, number, kinds=KINDS, **more):
    questions, tools = kinds[kind]
    messages = [{"role": "user", "content": questions[number % len(questions)].format(n=100 + number)}]
    for tool in tools:
        asked = {"id": tool, "function": {"name": tool, "arguments": json.dumps({"n": 100 + number})}}
        messages += [
            {"role": "assistant", "tool_calls": [asked]},
            {"role": "tool", "tool_call_id": tool, "content": "ok"},
        ]
    return {"id": f"{kind}-{number}", "environment_score": 1, "messages": messages, **more}


def batch(kinds, numbers):
    return [run_of(kind, number) for kind in kinds for number in numbers]


def grouped(runs, model=None, out="out"):
    state = build_distiller(model, out=out, group=True).invoke({"trajectories": runs})
    return {each["task_family"]: sorted(each["runs"]) for each in state["documents"]}


def recalled(text, **configurable):
    return ask(build_agent(ScriptedModel(["ok"]), [], experience="out"), text, thread(**configurable))["experience"]


def test_unnamed_runs_get_readable_families_in_any_order():
    runs = batch(KINDS, range(4))
    families = grouped(runs)

    assert {name: {run.split("-")[0] for run in own} for name, own in families.items()} == {
        "refund order": {"refund"},
        "cancel order": {"cancel"},
        "weather forecast day": {"weather"},
        "开发票 订单": {"发票"},
    }
    assert grouped(random.Random(0).sample(runs, len(runs)), out=None) == families
    assert recalled("Could you cancel order 900?")[0].startswith("cancel-order")


def test_names_stay_as_runs_arrive_one_at_a_time():
    first = grouped(batch(["refund"], range(6)))
    assert grouped(batch(["cancel"], [0])) == {}

    assert grouped(batch(["cancel"], [1])) == {"cancel order": ["cancel-0", "cancel-1"]}
    assert json.loads(Path("out/.ungrouped.json").read_bytes())["evidence"] == []
    later = grouped(batch(["refund", "cancel"], range(8)))
    assert later.keys() == {*first, "cancel order"}
    assert [len(runs) for runs in later.values()] == [8, 8]


def test_an_unnamed_run_joins_a_family_that_a_person_named():
    runs = [run_of("refund", number, task_family="Money back") for number in range(2)] + batch(
        ["refund", "weather"], [2, 3]
    )
    assert len(grouped(runs)["money back"]) == 4


def test_a_stored_run_that_was_set_aside_finds_its_family():
    shutil.copytree(ROOT / "tests" / "formats" / "ungrouped-1", "out")
    assert grouped(batch(["cancel"], [1])) == {"cancel order": ["cancel-0", "cancel-1"]}


def test_a_model_may_name_families_but_not_merge_those_of_different_purposes():
    def model(messages):
        if not messages[-1].text.startswith("Group 1"):
            return call("propose_lessons", mistakes=[])
        lines = messages[-1].text.lower().splitlines()
        number = {kind: next(n for n, line in enumerate(lines, 1) if kind in line) for kind in KINDS}
        families = [
            {"name": "everything", "groups": [number["weather"], number["发票"]]},
            {"name": "Order changes", "groups": [number["refund"], number["cancel"]]},
            {"name": "Money back", "groups": [number["refund"], 99]},
            {"name": "../../etc 123", "groups": [number["weather"]]},
        ]
        return call("propose_families", families=families)

    families = grouped(batch(KINDS, range(4)), ScriptedModel([model] * 17))

    assert {name: len(runs) for name, runs in families.items()} == {
        "money back": 4,
        "cancel order": 4,
        "weather forecast day": 4,
        "开发票 订单": 4,
    }


def test_a_score_needs_no_family_and_the_command_says_how_to_go_on(cli):
    for number in (2, 3):
        cli("ask", f"Calculate the product {number} * 7.")
        assert "--group" in cli("runs", "score", "last", 1).out
    cli("runs", "export", "--out", "runs.jsonl")

    assert "--group" in cli.refuses("distill", "runs.jsonl")
    (document,) = cli("distill", "runs.jsonl", "--group", "--json").json["documents"]
    assert document["task_family"] == "calculator"


@pytest.mark.parametrize("other", ["Order-Refunds", "order refund", "OrderRefund"])
def test_two_spellings_are_one_family(other):
    distil = build_distiller(out="out").invoke
    distil({"trajectories": [run_of("refund", 0, task_family="order_refund")]})
    (document,) = distil({"trajectories": [run_of("refund", 1, task_family=other)]})["documents"]

    assert (document["task_family"], len(document["runs"])) == ("order_refund", 2)
    assert recalled("Hello.", task_family=other) == ["order_refund.md"]


def test_names_that_differ_in_more_than_spelling_stay_apart():
    names = ["level 1-2", "level 12", "c++", "c#", "new", "news"]
    assert grouped([run_of("refund", n, task_family=name) for n, name in enumerate(names)]).keys() == set(names)


def test_applies_when_is_in_the_words_of_the_requests():
    runs = [run_of(kind, n, task_family=name) for kind, name in (("cancel", "f1"), ("发票", "f2")) for n in range(4)]
    english, chinese = build_distiller().invoke({"trajectories": runs})["documents"]

    assert "The request speaks of cancel, order, ships, as in `" in english["markdown"]
    assert "请求中提到开发票、订单，" in chinese["markdown"]
    assert "101" not in english["markdown"]


def test_a_document_with_no_lesson_is_never_in_the_way():
    teaching = [run_of("refund", number, task_family="money") for number in range(2)]
    grouped([*teaching, run_of("refund", 2, task_family="refund order")])

    assert recalled("Refund order 900.") == ["money.md"]
    assert recalled("Refund order 900.", task_family="refund order") == ["money.md"]


def test_a_document_that_helped_no_task_is_recalled_only_by_name(cli):
    learn(World(lambda number: number % 3 > 0), tasks(*range(9)), out="out")

    assert "only when `task_family` names it" in Path("out/stock.md").read_text(encoding="utf-8")
    assert "helped no task" in cli("experience", "list", "out").out
    assert not is_recalled()
    assert recalled("Hello.", task_family="stock") == ["stock.md"]
    assert cli("experience", "export", "out", "--skills", "skills", "--json").json["skills"] == []

    grouped([run_of("refund", number, task_family="stock") for number in range(3)])  # its text changes, untried
    assert not is_recalled()


def test_skills_are_written_for_what_helped_and_a_persons_edit_is_kept(cli):
    from skills_ref import validate

    learn(World(), tasks(*range(9)), out="out")
    odd = ["开发票", 'a "b": --- <c> ' + "x" * 80, "???"]
    grouped([run_of("发票", n, task_family=name) for name in odd for n in range(2)])
    command = ["experience", "export", "--experience", "out", "--skills", "skills", "--json"]

    assert [skill["name"] for skill in cli(*command).json["skills"]] == ["stock"]
    skills = cli(*command, "--all").json["skills"]
    assert [validate(Path(skill["path"]).parent) for skill in skills] == [[]] * 4
    agent = build_agent(ScriptedModel([call("read_skill", name="stock"), "ok"]), [], skills="skills")
    assert "Call count_stock with shelf" in ask(agent)["calls"][0]["result"]
    assert len(cli(*command).json["outdated"]) == 3

    edited = write("skills/stock/SKILL.md", Path("skills/stock/SKILL.md").read_text(encoding="utf-8") + "Mine.")
    assert "edited" in cli.refuses(*command)
    assert edited.read_text(encoding="utf-8").endswith("Mine.")


def kinds_in(families):
    return sorted(sorted({run.split("-")[0] for run in runs}) for runs in families.values())


def test_shared_bookkeeping_and_shared_lookups_do_not_merge_families():
    kinds = {
        "refund": (["Refund order {n}."], ["get_order", "refund_order", "send_email", "add_note"]),
        "cancel": (["Cancel order {n}."], ["get_order", "cancel_order", "send_email", "add_note"]),
        "track": (["Where is order {n}?"], ["get_order"]),
    }
    families = grouped([run_of(kind, number, kinds) for kind in kinds for number in range(3)])
    assert kinds_in(families) == [["cancel"], ["refund"], ["track"]]


def test_requests_with_no_word_in_common_are_grouped_by_their_tools():
    kinds = {"sky": (["Will it rain?", "Is Oslo cold?", "Bring an umbrella?"], ["get_weather"])}
    assert grouped([run_of("sky", number, kinds) for number in range(3)]) == {
        "get weather": ["sky-0", "sky-1", "sky-2"]
    }


def test_a_model_may_merge_two_wordings_of_one_task():
    kinds = {
        "a": (["Weather forecast for day {n}?"], ["search"]),
        "b": (["Will it rain on the {n}th day?"], ["search"]),
    }
    runs = [run_of(kind, number, kinds) for kind in kinds for number in range(2)]
    runs = [run | {"question": run["messages"][0]["content"].replace("day", "")} for run in runs]
    script = [call("propose_families", families=[{"name": "Weather", "groups": [1, 2]}])]

    assert len(grouped(runs, out=None)) == 2
    assert grouped(runs, ScriptedModel(script + [call("propose_lessons", mistakes=[])] * 4)) == {
        "weather": ["a-0", "a-1", "b-0", "b-1"]
    }


def test_files_that_number_their_runs_alike_lose_none():
    for numbers in ([0, 1], [2, 3], [2, 3]):
        families = grouped([run_of("refund", number, id=str(number % 2)) for number in numbers])
    assert len(families["refund order"]) == 4


def test_a_grouped_run_moves_when_a_person_names_its_family():
    grouped([*batch(["refund", "cancel"], range(2)), run_of("weather", 0)])
    named = [
        run_of(kind, n, task_family="mine") for kind, n in (("refund", 0), ("refund", 1), ("cancel", 0), ("weather", 0))
    ]

    documents = build_distiller(out="out").invoke({"trajectories": named})["documents"]

    assert {each["task_family"]: len(each["runs"]) for each in documents} == {"mine": 4, "cancel order": 1}
    assert not list(Path("out").glob("refund*"))
    assert grouped([run_of("refund", 0)]).keys() == {"mine"}
    assert json.loads(Path("out/.ungrouped.json").read_bytes())["evidence"] == []
