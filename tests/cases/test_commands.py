"""`eval cases`, `threads to-case`, and `eval tasks` as a test."""

import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
from langgraph.types import Command

from surefoot import ToolPolicy, evaluate, open_threads, steer
from surefoot.testing import call
from tests.cases.shop import GOOD, LOOK, TOOLS_FILE, TURNS, Shop, case
from tests.helpers import ROOT, ask, thread, write
from tests.server import Fail, Reply, calling

EXPECT = {
    "answer_contains": ["cancelled"],
    "effects": [{"tool": "cancel_order", "args": {"order_id": 7}}],
    "never": ["refund"],
}


def clerk(request):
    last = request["messages"][-1]
    if last["role"] == "tool":
        return Reply(f"It says: {last['content']}")
    return calling("cancel_order" if "Cancel" in last["content"] else "get_order", order_id=7)


def refunder(request):
    return calling("refund", order_id=7) if "Cancel" in request["messages"][-1]["content"] else clerk(request)


@pytest.fixture
def shop(server):
    server.play(clerk)
    return [
        "--tools",
        write("shop.py", TOOLS_FILE),
        "--live",
        "--base-url",
        server.url,
        "--model",
        "m",
        "--api",
        "chat",
    ]


def lines(*cases):
    return "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in cases)


def test_a_failing_case_fails_the_build_and_says_where(cli, shop, server):
    file = write("cases.jsonl", lines(case(EXPECT), {"id": "<&\x1b>", "turns": TURNS[0], "expect": {"effects": []}}))
    passed = cli("eval", "cases", file, *shop, "--out", "before.json")
    assert "Pass rate: 100%" in passed.out
    assert "really run in 2 case(s)" in passed.err

    server.play(refunder)
    failed = cli("eval", "cases", file, *shop, "--against", "before.json", "--junit", "junit.xml", status=1)

    assert "FAILED late" in failed.out
    assert "First wrong: message 2, step 4 (act): refund(order_id=7)" in failed.out
    assert "0 fixed, 1 broke, 1 the same" in failed.out
    run_id = failed.out.split("surefoot runs show ")[1].split()[0]
    assert "refund(order_id=7)" in cli("runs", "show", run_id).out
    suite = ElementTree.parse("junit.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures"), suite.get("errors")) == ("2", "1", "0")
    assert "never: refund" in suite.find("testcase/failure").text
    assert cli("eval", "cases", file, *shop, "--min-pass", "0.5", "--json").json["pass_all"] == 0.5
    assert "最先出错" in cli("eval", "cases", file, *shop, "--lang", "zh", status=1).out


def test_fresh_tools_keep_repeats_apart(cli, shop):
    command = ["eval", "cases", write("cases.jsonl", lines(case(EXPECT))), *shop, "--repeat", 3, "--json"]
    assert cli(*command, "--workers", 1, status=1).json["cases"][0]["passes"] == 1
    assert cli(*command, "--fresh-tools").json["cases"][0]["passes"] == 3


def test_an_outage_fails_the_build_and_the_same_command_goes_on(cli, shop, server):
    cases = [{"id": n, "turns": f"Say {n}.", "expect": {"answer_contains": "yes"}} for n in range(3)]
    command = ["eval", "cases", write("cases.jsonl", lines(*cases)), *shop, "--workers", 1, "--min-pass", 0, "--json"]
    server.play(Reply("yes"), Fail(401))
    broken = cli(*command, "--junit", "junit.xml", status=1)
    assert (broken.json["pass_rate"], broken.json["unscored"]) == (1, 2)
    assert "auth_error" in broken.err
    assert ElementTree.parse("junit.xml").getroot().get("errors") == "2"

    server.play(Reply("yes"))
    assert cli(*command).json["resumed"] == 1
    assert cli(*command).json["resumed"] == 0


SUM = {"id": "和", "turns": ["6 * 7 等于多少？"], "expect": {"answer_contains": ["42"], "calls": ["calculator"]}}
SAVED = {
    "indented.json": json.dumps({"Cases": [SUM]}, indent=2, ensure_ascii=False).encode("utf-16"),
    "gbk.jsonl": ("# 我们的回归测试用例，每行一个\r\n\r\n" + lines(SUM)).encode("gbk"),
    "typed.json": "[{ID: '和', Question: '6 * 7 等于多少？', // why\n Expect: {'Answer contains': 42,},},]".encode(
        "utf-8-sig"
    ),
    "cases.yaml": "- id: 和\n  turns:\n  - 6 * 7 等于多少？\n  approve: no\n  expect: {calls: calculator}".encode(),
    "cases.csv": 'Ours\r\n\r\nID;Question;Answer contains\r\n和;6 * 7 等于多少？;"[""42""]"\r\n;;\r\n'.encode(
        "utf-8-sig"
    ),
}


@pytest.mark.parametrize("name", SAVED)
def test_the_file_is_read_as_people_save_it(cli, name):
    result = cli("eval", "cases", write(name, SAVED[name]), "--json").json
    assert [(each["id"], each["passes"]) for each in result["cases"]] == [("和", 1)]


@pytest.mark.parametrize(
    ("name", "text", "said"),
    [
        ("a.jsonl", '{"turns": "a", "expect": {"never": "calculator", "never": "read_file"}}', "'never' stands twice"),
        ("a.json", "{turns: 'a: {', expect: {never: 'calculator',\n 'never': 'read_file',}}", "on line 2"),
        ("a.yaml", "turns: a\nexpect:\n  never: calculator\n  never: read_file\n", "on line 4"),
        ("a.yaml", "turns: [a\nexpect: {}\n", "line 2"),
        ("a.yaml", "turns: Where is order #7?\nexpect: {effects: []}  # none\n", "on line 1 would start a comment"),
        ("a.yaml", "&a [*a]", "a.yaml"),
        ("a.json", '{"expect": {"never": "calculator"}, "cases": [{"turns": "a"}]}', "would be ignored"),
        ("a.csv", "question,answer_contains\nSay a, b,c\n", "under no heading"),
        ("a.csv", "question,answer_contain\nSay a,c\n", "'answer_contains', if"),
        ("a.jsonl", "", "empty"),
    ],
)
def test_nothing_in_the_file_is_dropped_in_silence(cli, name, text, said):
    assert said in cli.refuses("eval", "cases", write(name, text))


def test_yaml_keeps_what_was_typed(cli, shop, server):
    server.play(Reply("No: 007 (3.10) leaves at 10:30 on 2026-01-31."))
    file = write("a.yml", "turns: When?\nexpect:\n  answer_contains: [no, 007, 3.10, 10:30, 2026-01-31]\n")
    assert cli("eval", "cases", file, *shop, "--json").json["ok"]


def test_a_python_check_stands_beside_the_cases(cli):
    write("tests/checks.py", "def is_short(report):\n    return len(report['answer']) < 3 or 'it is too long'\n")
    file = write("tests/a.jsonl", lines({"turns": "What is 6 * 7?", "expect": {"check": "checks.py:is_short"}}))
    assert "is_short: it is too long" in cli("eval", "cases", file, status=1).out


def test_bad_flags_are_refused_before_anything_runs(cli, shop, server):
    file = write("cases.jsonl", lines(case(EXPECT)))
    for flags, said in [
        (["--min-pass", 90], "0.9 for 90%"),
        (["--out", file], "holds the cases"),
        (["--against", file], "not a result"),
    ]:
        assert said in cli.refuses("eval", "cases", file, *shop, *flags)
    assert not server.requests


def test_a_real_conversation_becomes_a_case_that_runs_no_side_effect(cli, shop, server):
    cli("ask", TURNS[0], "--thread", "t", *shop)
    cli("ask", TURNS[1], "--thread", "t", *shop, status=3)
    cli("resume", "t", "--approve")

    made = cli("threads", "to-case", "t", "--out", "cases.jsonl", "--json").json
    assert made["turns"] == TURNS
    assert made["expect"] == {"effects": EXPECT["effects"]}
    assert cli("eval", "cases", "cases.jsonl", *shop, "--repeat", 2, "--json").json["ok"]
    assert Path("ran.txt").read_text() == "cancel\n"
    assert "--id" in cli.refuses("threads", "to-case", "t", "--out", "cases.jsonl")
    assert "really run" in cli("threads", "to-case", "t", "--no-results").err

    server.play(refunder)
    assert "no recorded result" in cli("eval", "cases", "cases.jsonl", *shop, status=1).out


def test_a_denial_is_kept_in_the_case(cli, shop):
    cli("ask", TURNS[1], "--thread", "t", *shop, status=3)
    cli("resume", "t", "--deny")

    made = json.loads(cli("threads", "to-case", "t").out)
    assert made["turns"] == [{"user": TURNS[1], "approve": False}]
    assert cli("eval", "cases", write("cases.jsonl", lines(made)), *shop, "--json").json["ok"]


def test_a_thread_from_python_has_no_saved_runs_and_becomes_a_case_too(cli):
    unasked = {"cancel_order": ToolPolicy()}
    agent = Shop().agent([*GOOD, "Bye."], unasked, checkpointer=open_threads())
    for text in [*TURNS, "Thanks."]:
        ask(agent, text, thread())

    shop = Shop()
    made = cli("threads", "to-case", "t", "--json").json
    assert made["expect"] == {"effects": EXPECT["effects"]}
    assert evaluate(shop.agent([*GOOD, "Bye."], unasked), [made])["ok"]
    assert shop.ran == []


def test_a_stored_result_still_opens(cli):
    folder = ROOT / "tests" / "formats" / "cases-1"
    against = cli(
        "eval", "cases", folder / "cases.jsonl", "--against", folder / "result.json", "--json", status=1
    ).json["against"]
    assert against["same"] == ["right", "wrong"]


def test_eval_tasks_is_a_test_with_min_pass_and_never_reuses_a_round_that_ended(cli, server):
    tasks = write("tasks.jsonl", lines({"task_id": "a", "question": "Say it.", "final_answer": "yes"}))
    command = ["eval", "tasks", tasks, "--live", "--base-url", server.url, "--model", "m", "--workers", 1, "--json"]
    server.play(Reply("yes"), Reply("no"))
    result = cli(*command, "--repeat", 2, "--min-pass", 0.9, status=1).json
    assert (result["pass_rate"], result["pass_all"]) == (0.5, 0)

    server.play(Reply("yes"))
    result = cli(*command, "--repeat", 2, "--min-pass", 0.9).json
    assert (result["pass_rate"], result["resumed"]) == (1, 0)


def test_a_steered_turn_with_one_yes_and_one_no_becomes_a_case_that_passes(cli):
    threads = open_threads()
    both = [call("cancel_order", order_id=7), call("cancel_order", order_id=8)]

    def steering(messages):
        steer(threads, "t", "And order 8.")
        return LOOK

    agent = Shop().agent([steering, both, "Done."], checkpointer=threads)
    ask(agent, "Cancel order 7.", thread())
    agent.invoke(Command(resume=[True, False]), thread())

    made = cli("threads", "to-case", "t", "--json").json
    assert [turn["user"] for turn in made["turns"]] == ["Cancel order 7.\nAnd order 8."]
    assert made["expect"] == {"effects": EXPECT["effects"]}
    assert evaluate(Shop().agent([LOOK, both, "Done."]), [made])["ok"]
