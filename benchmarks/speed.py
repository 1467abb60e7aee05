"""Surefoot beside its peers, all in one run: python -m benchmarks.speed [--rounds N]

Contenders take turns in each round, and a figure is the median of the rounds. Tracing is off.
"""

import argparse
import gc
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path
from statistics import median

from benchmarks import contenders
from benchmarks.common import print_table
from surefoot import ToolPolicy

os.environ |= {"LANGSMITH_TRACING_V2": "false", "OTEL_SDK_DISABLED": "true"}
PEERS = {name: getattr(contenders, name) for name in ("surefoot", "bare", "guarded", "pydantic_ai", "smolagents")}
WITH_CHECKPOINTS = ("surefoot", "bare", "guarded")
HEADLINE = "What is (12 + 3) * 2, and where do I keep my API key?"
COMMANDS = {
    "import": ["-c", "from langchain.agents import create_agent; from langchain_openai import ChatOpenAI"],
    "--help": ["-m", "surefoot", "--help"],
    "offline ask": ["-m", "surefoot", "ask", HEADLINE],
}


def timed(job: contenders.Job, clock=time.process_time) -> float:
    gc.collect()
    started = clock()
    assert job() == "done"
    return clock() - started


def stored(name: str, turns: int) -> tuple[float, float]:
    """CPU ms a turn, and the database's MB."""
    with tempfile.TemporaryDirectory() as folder:
        seconds = timed(PEERS[name](turns, Path(folder)))
        with closing(sqlite3.connect(Path(folder, "threads.db"))) as database:
            (size,) = database.execute(
                "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
            ).fetchone()
    return 1000 * seconds / turns, size / 1e6


def ledger_cost() -> float:
    """The CPU of checkpointed turns whose calls have side effects, against those of calls that need no row."""

    def seconds(*, idempotent: bool) -> float:
        with tempfile.TemporaryDirectory() as folder:
            return timed(contenders.surefoot(100, Path(folder), policies={"fetch": ToolPolicy(idempotent=idempotent)}))

    return seconds(idempotent=False) / seconds(idempotent=True)


def side_by_side(name: str) -> float:
    def fetch(n: int) -> str:
        """Wait.

        Args:
            n: Anything.
        """
        time.sleep(0.5)
        return str(n)

    one, many = (timed(PEERS[name](2, None, width, fetch), time.perf_counter) for width in (1, 16))
    return many / one


def measures(name: str) -> dict[str, float]:
    row = {"CPU ms a turn, 100 turns": 10 * timed(PEERS[name](100))}
    if name in WITH_CHECKPOINTS:
        row["CPU ms a turn, 200 turns, SQLite"], row["database MB, 200 turns"] = stored(name, 200)
        row["database, 200 turns against 20"] = row["database MB, 200 turns"] / stored(name, 20)[1]
    return row | {"16 waiting calls against one": side_by_side(name)}


def command_seconds(arguments: list[str], folder: str) -> float:
    started = time.perf_counter()
    subprocess.run([sys.executable, *arguments], cwd=folder, capture_output=True, check=True)
    return time.perf_counter() - started


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=5)
    count = parser.parse_args().rounds
    for build in PEERS.values():
        timed(build(5))
    gc.freeze()  # so that no contender pays for collecting the others' modules
    rounds = [{name: measures(name) for name in PEERS} for _ in range(count)]
    table: list[list[object]] = [["", *PEERS, "÷ bare", "÷ guarded"]]
    for measure in rounds[0]["surefoot"]:
        row = [median(r[name][measure] for r in rounds) if measure in rounds[0][name] else "" for name in PEERS]
        table.append([measure, *row, row[0] / row[1], row[0] / row[2]])
    print_table(table)
    print(f"With the ledger ÷ without: {median(ledger_cost() for _ in range(2 * count)):.3f}\n")

    with tempfile.TemporaryDirectory() as folder:
        runs = [
            {name: command_seconds(arguments, folder) for name, arguments in COMMANDS.items()} for _ in range(2 * count)
        ]
    seconds = {name: median(run[name] for run in runs) for name in COMMANDS}
    print_table(
        [["", "seconds", "÷ import"], *([name, value, value / seconds["import"]] for name, value in seconds.items())]
    )


if __name__ == "__main__":
    main()
