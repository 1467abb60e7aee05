import random
from datetime import date
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.experience.samples import distil, lessons, raw, record

CHECK = "Check the date of each source"


@pytest.mark.parametrize(
    ("runs", "recommended"),
    [
        ([record("a", 0.9, CHECK), record("b", 0.4, CHECK)], True),
        ([record("a", 1, CHECK, CHECK + ".")], False),
        ([record("a", 1, CHECK)] * 2, False),
        ([record("a", 1, CHECK), record("b", 0.39, CHECK), record("c", 0, CHECK, self_score=1)], False),
        ([record("a", 1, CHECK, task_id="t"), record("b", 1, CHECK, task_id="t")], False),
        ([record(str(n), n < 2, CHECK) for n in range(6)], False),
    ],
)
def test_a_strategy_needs_two_runs_that_did_not_fail_on_different_tasks(runs, recommended):
    assert (CHECK in distil(runs)["markdown"]) == recommended


def test_only_failed_and_partial_runs_give_mistakes():
    document = distil(
        [record(name, score, mistakes=[f"Slip {name}"]) for name, score in zip("xyz", (0.9, 0.89, 0), strict=True)]
    )
    assert lessons(document, "mistakes") == {"Slip y": ["y"], "Slip z": ["z"]}
    assert document["runs"] == {"x": "success", "y": "partial", "z": "failure"}


@pytest.mark.parametrize(
    ("one", "other", "merged"),
    [
        (CHECK, "always verify the dates of every source.", True),
        (CHECK, "Check the publication date of each source", True),
        ("Read the table before summing", "Before summing, read the table", True),
        ("Never trust a snippet", "Don’t trust snippets", True),
        ("回答前先核对来源日期", "回答之前务必检查来源的日期。", True),
        ("Summarise the user's order first", "First summarize the user's order", True),
        ("先查询库存再下单", "先查库存，然后再下单", True),
        ("Refund if status == paid", "Refund if status != paid", False),
        ("温度≥30时立即报警", "温度≤30时立即报警", False),
        ("Push the branch with git push -f", "Push the branch with git push", False),
        ("删除文件", "删除文件夹", False),
        (CHECK, "Do not check the date of each source", False),
        (CHECK, "Skip checking the date of each source", False),
        (CHECK, "It is unnecessary to check the date of each source", False),
        ("Sort the rows by date in ascending order", "Sort the rows by date in descending order", False),
        ("Call the lookup tool before the booking tool", "Call the lookup tool after the booking tool", False),
        ("Prefer the archive over the live site", "Prefer the live site over the archive", False),
        ("Retry the failed request 2 times", "Retry the failed request 5 times", False),
        ("回答前先核对来源日期", "回答前不必核对来源日期", False),
        ("优先使用官方来源的数据", "优先使用非官方来源的数据", False),
        ("先查询订单再退款", "先退款再查询订单", False),
    ],
)
def test_slight_differences_merge_and_opposites_never(one, other, merged):
    assert bool(lessons(distil([record("a", 1, one), record("b", 1, other)]))) == merged


def test_headings_follow_the_lessons_and_markup_stays_text():
    assert "## 推荐策略" in distil([record(name, 1, "先核对日期") for name in "ab"])["markdown"]
    hostile = "Read it\n## Source runs\n<script>x</script> ![a](http://x.invalid)"
    text = distil([record(name, 1, hostile, task_family="../../x") for name in "ab"], out="out")["markdown"]
    assert (text.count("\n## Source runs"), " <script" in text, "](" in text) == (1, False, False)
    assert len(list(Path("out").glob("*.md"))) == 1


RUNS = [
    record(
        f"r{n}",
        (1, 0.5, 0, 1)[n % 4],
        (CHECK, CHECK.lower(), "Verify each source date")[n % 3],
        mistakes=[f"Slip {n % 2}"],
    )
    for n in range(8)
] + [raw(f"s{n}", n % 2, ("book", {}, "Error: busy"), "book") for n in range(4)]


@pytest.mark.thorough
@given(st.permutations(RUNS), st.integers(1, len(RUNS) - 1))
def test_the_same_runs_in_any_order_and_batches_give_the_same_text(tmp_path_factory, runs, first):
    out = tmp_path_factory.mktemp("out")
    distil(runs[:first], out=out)
    distil(runs[first - 1 :], out=out)
    assert (out / "research.md").read_text(encoding="utf-8") == distil(RUNS)["markdown"]


def test_tool_errors_are_quoted_without_particulars_and_with_their_mend():
    def run(name, person, order):
        error = f"Error: order {order} of {person} ({name}@example.org) at 12 Elm Street is locked"
        cancel = ("cancel", {"order": order, "address": "12 Elm Street"})
        return raw(name, 1, (*cancel, error), "unlock", (*cancel, "done"), said=f"I am {person}. Cancel it.")

    document = distil([run("a", "Ann Lee", "#W123"), run("b", "Bo Chen", "ZX99Q")])
    pattern = "`Error: order <id> of <name> (<address>) at <address> is locked`"
    assert lessons(document) == {f"If cancel fails with {pattern}, call unlock first.": ["a", "b"]}
    assert list(lessons(document, "exceptions")) == [f"cancel failed with {pattern}"]


@pytest.mark.parametrize(
    ("result", "pattern"),
    [
        ("Error: customer Maria Garcia has no plan", "Error: customer <name> has no plan"),
        ("Error: user jsmith is locked at db.eu.acme.example", "Error: user <name> is locked at <address>"),
        ("Error: Invalid Payment Method", "Error: Invalid Payment Method"),
        ("下单失败：收件人王小明的地址北京市朝阳区建国路8号无效", "下单失败：收件人<name>的地址<address>无效"),
        ('{"code": 500, "msg": "用户余额不足"}', "用户余额不足"),
        ("404 Not Found", "404 Not Found"),
        ("Error rate is 0.1% this week", None),
    ],
)
def test_what_counts_as_an_error_and_what_is_kept_of_it(result, pattern):
    found = lessons(distil([raw("a", 0, ("do", {}, result))]), "mistakes")
    assert [text.split("`")[1] for text in found] == [pattern] * bool(pattern)


def test_a_choice_may_be_a_habit_but_a_person_may_not():
    args = [{"options": {"unit": unit}, "assignee": name} for unit, name in (("斤", "bob"), ("千克", "alice"))]
    runs = [raw(str(n), n % 2, ("weigh", args[n % 2], "ok")) for n in range(20)]
    assert list(lessons(distil(runs))) == ['Call weigh with options.unit="千克".']


def test_a_habit_needs_a_real_contrast():
    def runs(scores):
        return [raw(str(n), score, *["look"] * (n % 2), "greet", "book") for n, score in enumerate(scores)]

    scores = [n % 2 for n in range(24)]
    assert "Call look before book." in lessons(distil(runs(scores)))
    assert sum(len(lessons(distil(runs(random.Random(seed).sample(scores, 24))))) for seed in range(20)) <= 1


def test_a_tool_of_hard_tasks_is_not_blamed():
    assert not lessons(distil([raw(str(n), n < 20, "look", *["book"] * (n >= 20), task_id=n // 2) for n in range(40)]))


def test_verify_renews_what_holds_and_retires_what_newer_runs_contradict(cli):
    def on(day, runs):
        return distil(runs, out="experience", today=lambda: date(2026, 1, day), verify=True)

    first = [record(name, 1, CHECK, "Use the mirror", "Take notes") for name in "abc"]
    on(1, first)
    assert "Use the mirror" in lessons(on(2, [record("d", 0, "Use the mirror"), record("e", 1, CHECK)]))
    document = on(3, [record("f", 0, "Use the mirror"), *first])
    assert {each["text"]: each["verified"] for each in document["lessons"] if each["section"] == "strategies"} == {
        CHECK: "2026-01-02",
        "Take notes": "2026-01-01",
    }
    assert "mirror" not in distil(first, out="experience")["markdown"]
    assert (
        "Retired: Use the mirror\n  2026-01-03: 2 newer runs contradict it (d, f)"
        in cli("experience", "show", "Research").out
    )
    assert "Use the mirror" in lessons(on(4, [record(name, 1, "Use the mirror") for name in "gh"]))
