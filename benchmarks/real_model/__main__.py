"""Tasks for a real model, beside other agents: python -m benchmarks.real_model URL MODEL --cache FILE"""

import argparse
import random
from pathlib import Path
from statistics import mean

from benchmarks.common import print_table
from benchmarks.real_model.agents import CONTENDERS, PEERS
from benchmarks.real_model.harder_kinds import HARDER
from benchmarks.real_model.held_out_kinds import HELD_OUT
from benchmarks.real_model.kinds import KINDS, make
from benchmarks.real_model.later_kinds import LATER
from benchmarks.real_model.proxy import Proxy

SETS = {
    "held-out": sorted(HELD_OUT),
    "harder": sorted(HARDER),
    "tuning": sorted(KINDS),
    "later": sorted(LATER),
    "all": sorted(KINDS | HARDER | HELD_OUT | LATER),
}


def attempt(contender: str, kind: str, seed: int, proxy: Proxy, model: str, verbose: bool) -> dict:
    task, before = make(kind, seed), proxy.tokens
    try:
        answer = said = CONTENDERS[contender](task, proxy.url, model)
    except Exception as error:
        answer, said = None, repr(error)
    solved = task.is_solved(answer)
    if verbose:
        print(contender, task.id, solved, task.question, task.changes, repr(said)[:200], sep=" | ", flush=True)
    return {"kind": kind, "solved": solved, "unwanted": task.unwanted, "tokens": proxy.tokens - before}


def interval(values: list[float], kinds: list[str]) -> str:
    """A 95% bootstrap interval, in points. Kinds are drawn, not tasks, as the tasks of one kind are much alike."""
    means = [
        mean(value for value, own in zip(values, kinds, strict=True) if own == kind) for kind in sorted(set(kinds))
    ]
    draw = random.Random(0)
    drawn = sorted(mean(draw.choices(means, k=len(means))) for _ in range(2000))
    return f"{100 * drawn[50]:.0f} to {100 * drawn[-50]:.0f}"


def report(results: dict[str, list[dict]]) -> None:
    solved = {name: [row["solved"] for row in rows] for name, rows in results.items()}
    kinds = [row["kind"] for row in next(iter(results.values()))]
    best = max([name for name in results if name in PEERS] or results, key=lambda name: sum(solved[name]))
    table = [["", "solved", "95%", f"points over {best}", "95%", "unwanted side effects", "tokens a task"]]
    for name, rows in results.items():
        gains = [ours - theirs for ours, theirs in zip(solved[name], solved[best], strict=True)]
        share = f"{sum(solved[name])} of {len(rows)} ({mean(solved[name]):.0%})"
        costs = [sum(row["unwanted"] for row in rows), round(mean(row["tokens"] for row in rows))]
        table.append(
            [name, share, interval(solved[name], kinds), f"{100 * mean(gains):+.0f}", interval(gains, kinds), *costs]
        )
    print_table(table)
    by_kind = [[kind, *(solved_and_unwanted(rows, kind) for rows in results.values())] for kind in dict.fromkeys(kinds)]
    print_table([["kind: solved, unwanted", *results], *by_kind])


def solved_and_unwanted(rows: list[dict], kind: str) -> str:
    own = [row for row in rows if row["kind"] == kind]
    return f"{sum(row['solved'] for row in own)}, {sum(row['unwanted'] for row in own)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("model")
    parser.add_argument("--cache", type=Path, required=True, help="where replies are kept")
    parser.add_argument("--set", choices=SETS, default="held-out")
    parser.add_argument("--kinds", nargs="+", choices=SETS["all"], help="in place of a set")
    parser.add_argument("--seeds", type=int, default=8, help="tasks of each kind")
    parser.add_argument("--only", nargs="+", choices=CONTENDERS, default=list(CONTENDERS))
    parser.add_argument("--verbose", action="store_true")
    arguments = parser.parse_args()
    proxy = Proxy(arguments.url, arguments.cache)
    results: dict[str, list[dict]] = {name: [] for name in arguments.only}
    for kind in arguments.kinds or SETS[arguments.set]:  # in this order, a local server can reuse what it has read
        for name, rows in results.items():
            rows += [
                attempt(name, kind, seed, proxy, arguments.model, arguments.verbose) for seed in range(arguments.seeds)
            ]
    report(results)


if __name__ == "__main__":
    main()
