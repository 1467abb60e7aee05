"""`learn` keeps a document only if its trial did no harm."""

import json
from pathlib import Path

import pytest

from surefoot import InputError, build_agent, build_distiller, learn
from surefoot.testing import ScriptedModel, call
from tests.experience.samples import raw
from tests.helpers import ask, question, write

pytestmark = pytest.mark.thorough


def tasks(*numbers):
    return [{"task_id": f"t{n}", "task_family": "stock", "question": f"Count the stock of shelf {n}."} for n in numbers]


class World:
    """Without advice, every third task fails. `advised` gives a task's score with it."""

    def __init__(self, advised=lambda number: 1):
        self.advised, self.ran = advised, []

    def __call__(self, task, experience):
        def count_stock(shelf: int) -> int:
            return 7

        number = int(task["task_id"][1:])
        self.ran.append((number, experience is not None))
        agent = build_agent(
            ScriptedModel([call("count_stock", shelf=number), "7"]), [count_stock], experience=experience
        )
        return agent.invoke(question(task["question"])), self.advised(number) if experience else number % 3 > 0


def is_recalled():
    return bool(
        ask(build_agent(ScriptedModel(["7"]), [], experience="out"), "Count the stock of shelf 99.")["experience"]
    )


def test_a_document_that_helps_is_kept_with_its_trial_and_nothing_runs_twice(capsys):
    world = World()
    (document,) = learn(world, tasks(*range(9)), out="out")["documents"]
    tried = {f"t{number}" for number, is_advised in world.ran if is_advised}
    assert (len(tried), [run for run in document["runs"] if run.partition("-")[0] in tried]) == (5, [])
    assert "on 5 other task(s): it helped 2 and harmed 0" in Path("out/stock.md").read_text(encoding="utf-8")
    assert (is_recalled(), "stock: with its document, 5 of 5" in capsys.readouterr().err) == (True, True)
    assert (learn(world, tasks(*range(9)), out="out")["documents"], len(world.ran)) == ([document], 14)


@pytest.mark.parametrize(
    ("advised", "reason"),
    [(lambda number: number < 9, "did harm on"), (lambda number: number < 9 or number % 3 > 0, "stopped helping")],
)
def test_a_document_that_stops_helping_is_withdrawn_with_the_reason(advised, reason, cli):
    world = World(advised)
    learn(world, tasks(*range(9)), out="out")
    for _ in range(2):
        (document,) = learn(world, tasks(*range(21)), out="out")["documents"]
        assert (reason in document["withdrawn"], is_recalled()) == (True, False)
    assert reason in cli("experience", "list", "out").out
    assert reason in cli("experience", "show", "stock", "--out", "out").out
    build_distiller(out="out").invoke({"trajectories": [raw("more", 1, "look", task_family="stock")]})
    assert not is_recalled()


def test_a_document_that_could_not_be_tried_is_not_used():
    (document,) = learn(World(), tasks(1, 2), out="out")["documents"]
    assert ("no task was left" in document["withdrawn"], is_recalled()) == (True, False)
    learn(World(), tasks(1, 2, 4), out="out")
    assert Path("out/stock.md").exists()


def test_it_goes_on_after_an_interruption_and_no_untried_text_is_in_use():
    def interrupt(number):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        learn(World(interrupt), tasks(*range(9)), out="out")
    assert not is_recalled()
    learn(world := World(), tasks(*range(9)), out="out", workers=3)
    assert (all(is_advised for _, is_advised in world.ran), is_recalled()) == (True, True)


@pytest.mark.parametrize(
    ("run", "given", "words"),
    [
        (World(), [{"task_id": "a", "question": "?"}], "task_family is missing"),
        (World(), tasks(1, 1), "another task has this id"),
        (World(), [], "no tasks"),
        (lambda task, experience: 1, tasks(1), "final state and a score"),
        (lambda task, experience: World()(task, None), tasks(1, 2, 4), "pass its second argument on"),
    ],
)
def test_a_mistake_is_named(run, given, words):
    with pytest.raises(InputError, match=words):
        learn(run, given, out="out")


def test_the_command_takes_tasks_in_gaias_format(cli):
    rows = [{"task_id": n, "Question": f"What is {n} * 7?", "Final answer": n * 7} for n in range(2, 6)]
    file = write("sums.jsonl", "\n".join(map(json.dumps, rows)))
    assert "helped 0, harmed 0 of 2" in cli("learn", file, "--out", "out").out
    assert "Call calculator" in Path("out/sums.md").read_text(encoding="utf-8")
    assert "Convert it" in cli.refuses("learn", write("metadata.parquet", b"PAR1\x00"))


def test_what_a_second_try_solves_is_learnt_and_the_trial_uses_the_usual_run():
    world, helper = World(), World()

    def run(task, experience):
        return world(task, experience)[0], experience is not None

    def second_try(task, experience):
        return helper(task, experience)[0], 1

    (alone,) = learn(run, tasks(*range(8)), out="out")["documents"]
    assert ("nothing to teach" in alone["withdrawn"], is_recalled()) == (True, False)
    for _ in range(2):
        (document,) = learn(run, tasks(*range(8)), out="out", second_try=second_try)["documents"]
    assert (document["trial"]["helped"], len(helper.ran), is_recalled()) == (4, 4, True)
    assert {number for number, is_advised in world.ran if is_advised}.isdisjoint(number for number, _ in helper.ran)


def test_a_question_like_any_that_was_given_recalls_the_document():
    given = [*tasks(*range(9)), {"task_id": "t10", "task_family": "stock", "question": "盘点一下货架上的存货"}]
    learn(World(), given, out="out")
    agent = build_agent(ScriptedModel(["7", "7"]), [], experience="out")
    assert [bool(ask(agent, text)["experience"]) for text in ("盘点货架上的存货", "书架上有什么")] == [True, False]
