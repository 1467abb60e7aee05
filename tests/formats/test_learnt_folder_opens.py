"""What `learn` and `threads score` store: experience of format 2 with its journal, and a thread's score."""

import shutil
from pathlib import Path

SAMPLE = Path(__file__).with_name("learnt-2")


def test_documents_keep_their_trials_and_no_task_runs_again(cli):
    shutil.copytree(SAMPLE, "old")
    alone, sums = cli("experience", "list", "old/experience", "--json").json["documents"]
    assert ("withdrawn" in alone, sums["trial"]["tasks"]) == (True, 2)
    journal = Path("old/experience/.learn.jsonl")
    before = journal.read_text(encoding="utf-8").count('"condition": "none"')
    cli("learn", "old/sums.jsonl", "--out", "old/experience")
    assert journal.read_text(encoding="utf-8").count('"condition": "none"') == before == 5


def test_a_scored_thread_exports(cli):
    shutil.copytree(SAMPLE, ".surefoot")
    (run,) = cli("runs", "export", "--json").json["learning_trajectories"]
    assert (run["id"], run["environment_score"], run["question"]) == ("thread-t", 1, "What is 6 * 7?")
