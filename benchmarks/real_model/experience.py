"""Does a model's own experience help it? python -m benchmarks.real_model.experience URL MODEL --cache FILE --out DIR

`learn` gets seeded tasks of every kind, in three ways: plain, with a careful second try at what failed, and careful.
Then other tasks are run. They name no family, so a document is recalled only if it fits the question.
"""

import argparse
from pathlib import Path
from statistics import mean

from benchmarks.common import print_table
from benchmarks.real_model.__main__ import interval
from benchmarks.real_model.agents import answer_of, surefoot_state
from benchmarks.real_model.kinds import KINDS, make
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
        families.append(Family.of("", text, each["evidence"], each["document"].get("asked")))
    return SingleRun(Documents(families))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("model")
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True, help="for the documents")
    parser.add_argument("--learning", type=int, default=8, help="tasks of each kind to learn from and to try on")
    parser.add_argument("--unseen", type=int, default=4, help="tasks of each kind to measure on")
    arguments = parser.parse_args()
    url = Proxy(arguments.url, arguments.cache).url

    def attempt(kind: str, seed: int, experience: object, careful: bool) -> tuple[dict, float]:
        task = make(kind, seed)
        state = surefoot_state(task, url, arguments.model, experience=experience, careful=careful)
        return state, float(task.is_solved(answer_of(state)))

    seeds = range(FIRST_LEARNING_SEED, FIRST_LEARNING_SEED + arguments.learning)
    learning = [make(kind, seed) for kind in KINDS for seed in seeds]
    given = [{"task_id": t.id, "task_family": t.kind, "question": t.question, "seed": t.seed} for t in learning]

    def plain(task: dict, experience: object) -> tuple[dict, float]:
        return attempt(task["task_family"], task["seed"], experience, careful=False)

    def careful(task: dict, experience: object) -> tuple[dict, float]:
        return attempt(task["task_family"], task["seed"], experience, careful=True)

    out = arguments.out
    ways = {"plain": (plain, None), "second-try": (plain, careful), "careful": (careful, None)}
    for name, (run, second_try) in ways.items():
        documents = learn(run, given, out / name, second_try=second_try, progress=None)["documents"]
        kept = sum("withdrawn" not in document for document in documents)
        print(f"{name}: {kept} of {len(documents)} documents are kept.", flush=True)

    asked = {task.question for task in learning}
    unseen = [
        (kind, seed) for kind in KINDS for seed in range(arguments.unseen) if make(kind, seed).question not in asked
    ]
    conditions = {
        "no experience": (False, None),
        "the most similar run": (False, single_runs(out / "plain")),
        "the documents": (False, out / "plain"),
        "the documents, with a second try": (False, out / "second-try"),
        "careful, no experience": (True, None),
        "careful, the documents": (True, out / "careful"),
    }
    table = [["", f"solved of {len(unseen)}", "recalled", "helped", "harmed", "points", "95%"]]
    without = {}
    for name, (is_careful, experience) in conditions.items():
        results = [attempt(kind, seed, experience, is_careful) for kind, seed in unseen]
        scores = [score for _, score in results]
        gains = [ours - theirs for ours, theirs in zip(scores, without.setdefault(is_careful, scores), strict=True)]
        recalled = sum(bool(state["report"]["experience"]) for state, _ in results)
        effect = [gains.count(1), gains.count(-1), f"{100 * mean(gains):+.0f}", interval(gains, [k for k, _ in unseen])]
        table.append([name, int(sum(scores)), recalled, *effect])
    print_table(table)


if __name__ == "__main__":
    main()
