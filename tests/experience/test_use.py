import json
from pathlib import Path

import pytest

from surefoot import build_agent
from surefoot.evals.scoring import final_answer, is_correct
from surefoot.evals.transfer import SAMPLE
from surefoot.testing import ScriptedModel
from tests.experience.samples import distil, record
from tests.helpers import ask, write
from tests.server import Fail, calling


@pytest.fixture
def experience(cli):
    cli("distill", SAMPLE, "--out", "learnt")
    return "learnt"


@pytest.mark.parametrize(
    ("text", "used", "words"),
    [
        ("Search the web for the current opening hours", ["web_research.md"], "primary source"),
        ("表格里的平均工资是多少？", ["表格分析.md"], "统一单位"),
        ("Hi, I need help with a poem", [], "careful assistant"),
        ("今天北京天气怎么样？", [], "careful assistant"),
    ],
)
def test_the_document_that_fits_is_recalled_and_named(experience, text, used, words):
    model = ScriptedModel(["Fine."])
    assert ask(build_agent(model, [], experience=experience), text)["experience"] == used
    prompt = model.requests[0][0].text
    assert (words in prompt, "<experience" in prompt, "web-1" in prompt) == (True, bool(used), False)


def test_a_long_document_keeps_to_the_budget_and_a_struck_line_is_gone():
    distil([record(name, 1, *(f"Follow rule number {n} with care" for n in range(500))) for name in "ab"], out="out")
    path, model = Path("out/research.md"), ScriptedModel(["Fine."])
    path.write_text(path.read_text().replace("- Follow rule number 0 with care [1, 2]\n", ""))
    ask(build_agent(model, [], experience="out"), "Research the museum")
    prompt = model.requests[0][0].text
    assert (len(prompt) < 3000, "number 1 " in prompt, "number 0 " in prompt) == (True, True, False)


def test_the_text_check(cli):
    result = cli("eval", "transfer", SAMPLE, "--json").json
    rates = [(row["transfer_success_rate"], row["negative_transfer_rate"]) for row in result["conditions"].values()]
    assert (rates[0], rates[2], rates[1][0] < 1, rates[1][1] > 0) == ((0, 0), (1, 0), True, True)
    assert "No agent ran" in cli("eval", "transfer").out


@pytest.mark.parametrize("leak", [{"id": "web-1"}, {"query": "who is the CURRENT director of the  botanical garden"}])
def test_a_task_that_was_learnt_from_is_refused(cli, leak):
    sample = json.loads(SAMPLE.read_bytes())
    sample["transfer_cases"][1] |= leak
    assert "record 2" in cli.refuses("eval", "transfer", write("leaky.json", json.dumps(sample)))


@pytest.mark.parametrize(
    ("reply", "truth", "correct"),
    [
        ("So.\n**FINAL ANSWER:** $1,200.0", "1200", True),
        ("17%", "17", True),
        ("2500", "2,500", True),
        ("2, 500", "2,500", True),
        ("25", "2,5", False),
        ("17 km", "17", False),
        ("FINAL ANSWER: Sea  gull! [1]", "seagull", True),
        ("a; B ,3.0", "A, b, 3", True),
        ("b, a", "a, b", False),
        ("a, b, c", "a, b", False),
        ("最终答案：北京。", "北京", True),
    ],
)
def test_scoring(reply, truth, correct):
    assert is_correct(final_answer(reply), truth) == correct


def tasks(*rows):
    keys = ("task_id", "Question", "Final answer", "file_name")
    return write(
        "set/tasks.jsonl", "\n".join(json.dumps({"Level": 1, **dict(zip(keys, row, strict=False))}) for row in rows)
    )


def test_tasks_are_scored_and_ready_to_distil(cli, experience):
    file = tasks(("t1", "What is 6 * 7?", "42"), ("t2", "What is 2 + 2?", "5"))
    result = cli("eval", "tasks", file, "--compare", "--experience", experience, "--json").json
    assert [row["transfer_success_rate"] for row in (*result["conditions"].values(), result["control"])] == [0.5] * 4
    assert len(cli("distill", result["out"], "--json").json["documents"][0]["runs"]) == 8
    assert "8 of them from before" in cli("eval", "tasks", file, "--compare", "--experience", experience).out


def test_attachments_can_be_read_but_the_answers_cannot_and_a_stop_can_be_resumed(cli, server):
    write("set/note.txt", "The word is plum.")
    file = tasks(("t1", "Which word?", "plum", "note.txt"), ("t2", "And now?", "pear"))
    command = [
        "eval",
        "tasks",
        file,
        "--live",
        "--base-url",
        server.url,
        "--workers",
        1,
        "--out",
        "runs.jsonl",
        "--json",
    ]
    reads = [calling("read_file", path=name) for name in ("note.txt", "tasks.jsonl")]
    server.play(*reads, "FINAL ANSWER: plum", Fail(401))
    assert cli(*command, status=1).json["unscored"] == 1
    assert [result[:17] for result in server.results(2)] == ["The word is plum.", "Error: not_found:"]
    with Path("runs.jsonl").open("a") as journal:
        journal.write('{"format": 1, "id": "torn')
    server.play("FINAL ANSWER: Pear")
    assert (cli(*command).json["conditions"]["no_experience"]["transfer_success_rate"], len(server.requests)) == (1, 1)
    assert "outside" in cli.refuses("eval", "tasks", tasks(("t", "Q", "A", "../runs.jsonl")))
