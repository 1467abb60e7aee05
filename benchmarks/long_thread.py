"""The CPU of a turn on a long thread, with `careful` and a payment in each: python -m benchmarks.long_thread

Turns 26 to 75 of one thread alternate with the 50 turns around the last of another, so both meet the same machine.
"""

import argparse
import tempfile
import time
from itertools import count
from pathlib import Path
from statistics import mean, median

from langgraph.checkpoint.memory import InMemorySaver

from benchmarks.common import print_table
from surefoot import build_agent, open_threads
from surefoot.testing import ScriptedModel, call

EARLY, AROUND = 50, 25


def pay(invoice: str, amount: int) -> str:
    """Pay an invoice."""
    return f"Paid {amount} for {invoice}."


def reply(messages):
    words = messages[-1].text.split()
    return "I have paid it." if messages[-1].type == "tool" else call("pay", invoice=words[2], amount=int(words[-1]))


def turns_of(saver, thread: str):
    """Gives the milliseconds of each turn."""
    model = ScriptedModel([reply] * 2)
    agent = build_agent(model, [pay], careful=True, checkpointer=saver)
    for number in count(1):
        question = {"messages": [("user", f"Pay invoice INV-{number:05} with {100 + number}")]}
        started = time.process_time()
        report = agent.invoke(question, {"configurable": {"thread_id": thread}})["report"]
        spent = time.process_time() - started
        assert len(report["effects"]) == 1
        assert not report["unfinished"]
        model.requests.clear()
        yield 1000 * spent


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=2000)
    parser.add_argument("--in-memory", action="store_true", help="use LangGraph's InMemorySaver")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        saver = InMemorySaver() if given.in_memory else open_threads(folder)
        short, long = turns_of(saver, "short"), turns_of(saver, "long")
        before = [next(long) for _ in range(given.turns - AROUND)]
        for _ in range(EARLY - AROUND):
            next(short)
        early, late = zip(*((next(short), next(long)) for _ in range(2 * AROUND)), strict=True)
        rows = [["CPU ms a turn", "median", "mean"]]
        for name, times in {f"turn {EARLY}": early, f"turn {given.turns}": late, "the last 500": before[-500:]}.items():
            rows.append([name, f"{median(times):.1f}", f"{mean(times):.1f}"])
        rows.append(["ratio", f"{median(late) / median(early):.2f}", f"{mean(late) / mean(early):.2f}"])
        if not given.in_memory:
            cold = next(turns_of(open_threads(folder), "long"))
            megabytes = sum(file.stat().st_size for file in Path(folder).glob("threads.db*")) / 1e6
            rows += [["the first turn after a restart", f"{cold:.0f}", ""], ["database, MB", f"{megabytes:.0f}", ""]]
    print_table(rows)


if __name__ == "__main__":
    main()
