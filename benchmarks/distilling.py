"""Distil recorded runs of real models: python -m benchmarks.distilling DATA [--retrieval DATA]

DATA holds *.jsonl files of scored runs with OpenAI-format messages.
"""

import argparse
import random
import re
import time
from collections import Counter, defaultdict
from pathlib import Path
from statistics import mean

from benchmarks.common import print_table, read_lines
from surefoot import build_distiller
from surefoot.nodes.distill.habits import real_habits
from surefoot.nodes.distill.procedures import follows, procedures
from surefoot.stores.experience.evidence import tasks
from surefoot.stores.experience.matching import Documents, Family

SPLITS, SHUFFLES = 10, 100


def distil(runs: list[dict]) -> dict:
    return build_distiller().invoke({"trajectories": runs})


def seconds(runs: list[dict]) -> float:
    started = time.process_time()
    distil(runs)
    return time.process_time() - started


def split(runs: list[dict], seed: int) -> tuple[list[dict], list[dict]]:
    """A fifth of the tasks is held out."""
    ids = sorted({run["task_id"] for run in runs})
    held = set(random.Random(seed).sample(ids, len(ids) // 5))
    return [run for run in runs if run["task_id"] not in held], [run for run in runs if run["task_id"] in held]


def held_out(runs: list[dict], seed: int, outside: list[str]) -> tuple[list[bool], list[str], list[bool]]:
    learning, held = split(runs, seed)
    state = distil(learning)
    lessons = "\n".join(lesson["text"] for document in state["documents"] for lesson in document["lessons"])
    quoted = set(re.findall(r"fail\w+ with `([^`]+)`", lessons))
    patterns = [re.compile(re.sub(r"<\w+>", ".+", re.escape(text)), re.IGNORECASE) for text in quoted]
    errors = [
        m["content"] for run in held for m in run["messages"] if m["role"] == "tool" and m["content"][:5] == "Error"
    ]
    documents = Documents(
        [Family.of("", d["markdown"], state["evidence"][d["task_family"]]) for d in state["documents"]]
    )
    chosen = []
    for run in held:
        name, wanted = getattr(documents.best(run["question"]), "name", ""), run["task_family"]
        chosen.append(
            "family" if name == wanted else "domain" if name.split("_")[0] == wanted.split("_")[0] else name and "wrong"
        )
    covered = [any(pattern.fullmatch(error) for pattern in patterns) for error in errors]
    return covered, chosen, [documents.best(question) is not None for question in outside]


def grouped(runs: list[dict], seed: int) -> tuple[int, float, float, list[bool]]:
    """With the families hidden: how many are found, their purity, the share of runs set aside, and the recall.

    A run that is set aside counts against the purity. A held-out question is recalled if most runs of the document that
    it is given are of its true family.
    """
    learning, held = split(runs, seed)
    truth = {run["id"]: run["task_family"] for run in runs}
    state = build_distiller(group=True).invoke({"trajectories": [run | {"task_family": None} for run in learning]})
    most = {d["task_family"]: Counter(truth[name] for name in d["runs"]).most_common(1)[0] for d in state["documents"]}
    documents = Documents(
        [Family.of("", d["markdown"], state["evidence"][d["task_family"]]) for d in state["documents"]]
    )
    given = [documents.best(run["question"]) for run in held]
    recalled = [bool(best) and most[best.name][0] == run["task_family"] for best, run in zip(given, held, strict=True)]
    purity = sum(count for _, count in most.values()) / len(learning)
    return len(most), purity, len(state["ungrouped"]) / len(learning), recalled


def following(runs: list[dict], evidence: dict[str, list[dict]], seed: int) -> list[tuple[bool, bool]]:
    """For each held-out run: did it succeed, and did it follow a procedure that the others gave?"""
    held = {run["id"] for run in split(runs, seed)[1]}
    found = []
    for own in evidence.values():
        known = procedures([run for run in own if run["id"] not in held])
        for run in (run for run in own if run["id"] in held):
            found.append((run["score"] == 1, any(follows(run, procedure.tools) for procedure in known)))
    return found


def shuffled_habits(evidence: dict[str, list[dict]], seed: int) -> int:
    draw, found = random.Random(seed), 0
    for runs in evidence.values():
        scores = draw.sample([run["score"] for run in runs], len(runs))
        found += len(real_habits([run | {"score": score} for run, score in zip(runs, scores, strict=True)]))
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--retrieval", type=Path, help="retrieval sets, whose questions no document should fit")
    arguments = parser.parse_args()
    runs = [run for path in sorted(arguments.data.glob("*.jsonl")) for run in read_lines(path)]
    sets = sorted(arguments.retrieval.glob("*/queries.jsonl")) if arguments.retrieval else []
    outside = [query["question"] for path in sets for query in read_lines(path)[:100]]
    evidence, pooled = distil(runs)["evidence"], defaultdict(list)
    for seed in range(SPLITS):
        for name, values in zip(("covered", "chosen", "outside"), held_out(runs, seed, outside), strict=True):
            pooled[name] += values
    copies = [run | {name: f"{run[name]}/{n}" for name in ("id", "task_id")} for n in range(10) for run in runs]
    once, tenfold = seconds(runs), seconds(copies)
    rows = {
        f"CPU seconds for {len(runs)} runs": once,
        "ten times the runs, times as long": tenfold / once,
        "held-out tool errors that match a quoted pattern": float(mean(pooled["covered"])),
        "habits found": sum(len(real_habits(runs)) for runs in evidence.values()),
        "habits found with shuffled scores, mean": float(mean(shuffled_habits(evidence, n) for n in range(SHUFFLES))),
    }
    pairs = [pair for seed in range(SPLITS) for pair in following(runs, evidence, seed)]
    large = [own for own in evidence.values() if tasks(run for run in own if run["score"] == 1) >= 5]
    rows["families with five successful tasks"] = len(large)
    rows["of those, with a procedure"] = sum(bool(procedures(own)) for own in large)
    for name, succeeded in (("successful", True), ("failed", False)):
        rows[f"held-out {name} runs that follow one"] = float(mean(f for s, f in pairs if s == succeeded))
    kinds = {
        "family": "their family's document",
        "domain": "another of their domain",
        "wrong": "a wrong one",
        "": "none",
    }
    rows |= {
        f"held-out questions given {text}": pooled["chosen"].count(kind) / len(pooled["chosen"])
        for kind, text in kinds.items()
    }
    rows |= {"unrelated questions given a document": float(mean(pooled["outside"]))} if outside else {}
    found, purity, aside, recalled = zip(*(grouped(runs, seed) for seed in range(SPLITS)), strict=True)
    rows |= {
        "with the families hidden: families found": float(mean(found)),
        "their purity": mean(purity),
        "runs set aside": mean(aside),
        "held-out questions given a document of mostly their family": float(
            mean(each for own in recalled for each in own)
        ),
    }
    print_table([["", "value"], *map(list, rows.items())])


if __name__ == "__main__":
    main()
