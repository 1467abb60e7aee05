import json
from pathlib import Path

import pytest

from surefoot import build_distiller
from surefoot.testing import ScriptedModel, call
from tests.experience.samples import lessons, raw, record
from tests.helpers import FAST, start, write
from tests.server import Fail, calling

PAIR = [record(name, 1, "核对日期") for name in "ab"]


def lines(records):
    return "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in records)


def distilled(cli, *arguments, **options):
    return cli("distill", *arguments, "--json", **options).json["documents"]


@pytest.mark.parametrize(
    "content",
    [
        json.dumps(PAIR, indent=1).encode("utf-16"),
        lines(PAIR).replace("\n", "\r\n\r\n").encode("gbk"),
        json.dumps({"learning_trajectories": PAIR, "transfer_cases": []}).encode("utf-8-sig"),
    ],
)
def test_each_form_gives_the_same(cli, content):
    assert lessons(distilled(cli, write("RUNS.JSON", content))[0]) == {"核对日期": ["a", "b"]}


@pytest.mark.parametrize("score", [None, 1.5, -1, "high", float("nan"), [1]])
def test_a_bad_score_names_the_file_and_the_record(cli, score):
    error = cli.refuses("distill", write("runs.jsonl", lines([*PAIR, record("odd", score)])))
    assert ("runs.jsonl, record 3 (odd): environment_score" in error, Path("experience").exists()) == (True, False)


def test_what_cannot_be_read_is_never_overwritten(cli):
    runs, mine = write("runs.jsonl", lines(PAIR)), write("experience/research.md", "My notes")
    assert "Move it away" in cli.refuses("distill", runs)
    for text, words in (("{", "damaged"), ('{"format": 9}', "newer Surefoot")):
        write("experience/research.evidence.json", text)
        assert words in cli.refuses("distill", runs)
    assert mine.read_text() == "My notes"


@pytest.mark.thorough
def test_two_processes_add_to_one_folder(cli):
    files = [write(f"{name}.jsonl", lines(record(f"{name}{n}", 1) for n in range(150))) for name in "ab"]
    for process in [start("distill", file) for file in files]:
        process.communicate()
    assert len(cli("experience", "list", "--json").json["documents"][0]["runs"]) == 300


def test_our_own_runs(cli):
    for name in ("gone.md", "lost.md"):
        cli("ask", f"Read {name}")
        assert "no score" in cli.refuses("runs", "export", "last")
        cli("runs", "score", "last", 1, "--family", "reading")
    assert "0 to 1" in cli.refuses("runs", "score", "last", -1, "--family", "reading")
    (document,) = distilled(cli, write("runs.jsonl", cli("runs", "export").out))
    assert [text.split(", ")[-1] for text in lessons(document)] == ["call list_files first."]
    assert "gone" not in document["markdown"]


def test_aworld_runs_in_both_layouts(cli):
    def messages(text):
        return raw("", 0, ("search", {}, '{"success": false, "message": "rate limit"}'), "search", said=text)[
            "messages"
        ]

    old = [
        {"exp_meta": {"task_id": "own-id"}, "exp_data": {"messages": messages("Who? Be brief.")[:n]}} for n in (1, 5)
    ]
    *earlier, asked, result = messages("Where?")
    new = {
        "meta": {"task_id": "t2"},
        "state": {"messages": earlier},
        "action": asked,
        "reward": {"tool_outputs": [result]},
    }
    write("gaia/one.json", json.dumps(old))
    write("gaia/deep/two.json", json.dumps([new]))
    assert "results file" in cli.refuses("distill", "gaia")
    results = [("t1", "Who?", True), ("t2", "Where?", True), ("t3", "Why?", False)]
    write("gaia/results.json", json.dumps([{"task_id": t, "question": q, "is_correct": ok} for t, q, ok in results]))
    (document,) = distilled(cli, "gaia")
    assert (document["task_family"], list(document["runs"].values())) == ("gaia", ["success", "success", "failure"])
    assert list(lessons(document)) == ["If search fails with `rate limit`, call it again."]


def test_a_model_only_proposes():
    def proposing(messages):
        return call(
            "propose_lessons",
            observed_strategies=["Mail ann@example.org first", f"Do {len(messages[1].text)} things"],
            score=1,
        )

    runs = [record("a", 1), record("bb", 1), record("ccc", 0), record("dddd", 0)]
    state = build_distiller(ScriptedModel([TimeoutError(), *[proposing] * 4]), limits=FAST).invoke(
        {"trajectories": runs}
    )
    assert lessons(state["documents"][0]) == {"Mail <address> first": ["a", "bb"]}


def test_a_rerun_pays_only_for_what_failed(cli, server):
    good, runs = calling("propose_lessons", observed_strategies=["Take notes"]), write("runs.jsonl", lines(PAIR))
    assert "--live" in cli.refuses("distill", runs, "--extractor", "llm")
    command = [runs, "--extractor", "llm", "--live", "--base-url", server.url]
    server.play(lambda body: Fail(400) if "museum b" in str(body) else good)
    assert "Take notes" not in lessons(distilled(cli, *command, status=1)[0])
    server.play(good)
    assert all("Take notes" in lessons(distilled(cli, *arguments)[0]) for arguments in (command, command, [runs]))
    assert len(server.requests) == 1
