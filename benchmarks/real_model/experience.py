"""Does a model's own experience help it? python -m benchmarks.real_model.experience URL MODEL --cache FILE --out DIR

`learn` gets seeded tasks of every kind, with and without a careful second try.
Then other tasks are run. They name no family, so a document is recalled only if it fits the question.
"""

import argparse
from functools import partial
from pathlib import Path
from statistics import mean

from benchmarks.common import print_table
from benchmarks.real_model.__main__ import SETS, interval
from benchmarks.real_model.agents import answer_of, surefoot_state
from benchmarks.real_model.kinds import make
from benchmarks.real_model.proxy import Proxy
from surefoot import learn
from surefoot.stores.experience.folder import ExperienceFolder
from surefoot.stores.experience.matching import Documents, Family, SingleRun

FIRST_LEARNING_SEED = 100


def single_runs(folder: Path) -> SingleRun:
    """The most similar run, among those of every family, withdrawn or not."""
    place = ExperienceFolder(folder)
    families = []
    for each in place.families():
        text = place.path_of(each["document"]).read_text(encoding="utf-8")
        families.append(Family.of("", text, each["evidence"], each["document"]))
    return SingleRun(Documents(families))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("model")
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True, help="for the documents")
    parser.add_argument("--set", choices=SETS, default="later")
    parser.add_argument("--learning", type=int, default=8, help="tasks of each kind to learn from and to try on")
    parser.add_argument("--unseen", type=int, default=6, help="tasks of each kind to measure on")
    arguments = parser.parse_args()
    url = Proxy(arguments.url, arguments.cache).url

    kinds, out = SETS[arguments.set], arguments.out

    def run(given: dict, experience: object, **options: bool) -> tuple[dict, float]:
        task = make(given["task_family"], given["seed"])
        state = surefoot_state(task, url, arguments.model, experience=experience, **options)
        return state, float(task.is_solved(answer_of(state)))

    def tasks(seeds: range) -> list[dict]:
        made = [make(kind, seed) for kind in kinds for seed in seeds]
        return [{"task_id": t.id, "task_family": t.kind, "question": t.question, "seed": t.seed} for t in made]

    learning = tasks(range(FIRST_LEARNING_SEED, FIRST_LEARNING_SEED + arguments.learning))
    conditions = {"no experience": None}
    trials = [["in the trials", "tasks", "helped", "harmed", "documents that helped and did no harm"]]
    for name, second_try in {"documents": None, "second try": partial(run, careful=True)}.items():
        learnt = learn(run, learning, out / name, second_try=second_try, progress=None)
        tried = [document["trial"] for document in learnt["documents"] if "trial" in document]
        sums = [sum(trial[column] for trial in tried) for column in ("tasks", "helped", "harmed")]
        trials.append([name, *sums, sum(trial["helped"] > 0 == trial["harmed"] for trial in tried)])
        conditions[name] = out / name
    print_table(trials)
    conditions["the most similar run"] = single_runs(out / "documents")

    asked = {task["question"] for task in learning}
    unseen = [task for task in tasks(range(arguments.unseen)) if task["question"] not in asked]
    table = [["", f"solved of {len(unseen)}", "recalled", "helped", "harmed", "points", "95%"]]
    without: list[float] = []
    for name, experience in conditions.items():
        results = [run(task, experience) for task in unseen]
        scores = [score for _, score in results]
        without = without or scores
        gains = [ours - theirs for ours, theirs in zip(scores, without, strict=True)]
        recalled = sum(bool(state["report"]["experience"]) for state, _ in results)
        spread = interval(gains, [task["task_family"] for task in unseen])
        table.append(
            [name, int(sum(scores)), recalled, gains.count(1), gains.count(-1), f"{100 * mean(gains):+.0f}", spread]
        )
    print_table(table)


if __name__ == "__main__":
    main()
