"""Does a side effect ever happen twice? python -m benchmarks.chaos [--schedules N] [--postgres URL] [--no-claim]

Each schedule asks for two orders, in nine or ten steps. A process may be killed, resumed twice, rewound or rolled back.
A person may edit a call, settle it or undo a run. The bank's files are compared with the thread and with the receipts.
Use a PostgreSQL of your own on loopback: its connections are cut, and with `--restart` it is restarted.
"""

import argparse
import itertools
import shlex
import sys
from collections import Counter

from benchmarks.chaos.schedule import Setting, play
from benchmarks.chaos.shop import SHAPES
from benchmarks.common import print_table
from surefoot.tools.tool import Tool


def settings(url: str = "", restart: str = "") -> list[Setting]:
    found = [Setting(shape, database) for database in ("sqlite", "memory") for shape in SHAPES]
    found += [Setting(shape, "last write wins") for shape in SHAPES if shape != "served"]
    return found + [Setting(shape, "postgres", url, tuple(shlex.split(restart))) for shape in SHAPES if url]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--schedules", type=int, default=345)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--postgres", default="", metavar="URL")
    parser.add_argument("--restart", default="", metavar="COMMAND")
    parser.add_argument("--no-claim", action="store_true", help="Take the claim out, to see the check fail.")
    parser.add_argument("--shape", choices=SHAPES, help="Only this one.")
    arguments = parser.parse_args()
    if arguments.no_claim:
        Tool.needs_a_row = False

    played, broken, twice = Counter(), Counter(), Counter()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.schedules)
    choices = settings(arguments.postgres, arguments.restart)
    choices = [each for each in choices if arguments.shape in (None, each.shape)]
    for seed in seeds:
        setting = choices[seed % len(choices)]
        problems = play(seed, setting)
        name = f"{setting.shape}, {setting.database}"
        played[name] += 1
        broken[name] += bool(problems)
        twice[name] += any("times" in problem for problem in problems)
        for problem in itertools.islice(problems, 2):
            print(f"seed {seed} ({name}): {problem}", flush=True)
    rows = [[name, count, broken[name], twice[name]] for name, count in played.items()]
    print_table([["setting", "schedules", "broke a promise", "paid twice"], *rows])
    print(f"{broken.total()} of {played.total()} schedules broke a promise; {twice.total()} paid twice.")
    sys.exit(broken.total() > 0)


if __name__ == "__main__":
    main()
