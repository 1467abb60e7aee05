"""Search many saved runs: python -m benchmarks.finding_runs [--runs 100000]

Twenty real runs are saved, and copied with new ids, users and dates. Each command is timed as a whole process, and
against `surefoot --version`, which does nothing. Set SUREFOOT_DATABASE_URL to an empty database to try PostgreSQL.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta

from langgraph.store.base import PutOp

from benchmarks.common import print_table
from surefoot import Limits, ToolPolicy, build_agent, open_runs, open_store, save_run
from surefoot.stores.items import namespace
from surefoot.testing import ScriptedModel, call

COMMANDS = [
    "runs list",
    "runs list --failed",
    "runs list --tool look_up --outcome error --since 30d",
    "runs list --text warehouse-7",
    "runs list --stop-reason turn_limit --json",
    "runs stats",
    "runs stats --failed",
]


def look_up(order: int) -> str:
    if order % 7 == 0:
        raise ValueError(f"warehouse-{order} is closed")
    return "It is on its way. " * 20


def notify(order: int) -> str:
    return "sent"


def fill(count: int) -> None:
    for number in range(1, 21):
        script = [call("look_up", order=number), call("notify", order=number), "Your order is on its way. " * 12]
        limits = Limits(max_turns=2 if number == 20 else 30)
        policies = {"look_up": ToolPolicy(idempotent=True)}
        agent = build_agent(ScriptedModel(script), [look_up, notify], policies=policies, limits=limits)
        save_run(
            agent, agent.invoke({"messages": [("user", f"Where is order {number}? It is late, so tell me more.")]})
        )

    store, draw = open_store(name="runs"), random.Random(0)
    samples = [(entry, store.get(namespace("default", "bodies"), entry["id"]).value) for entry in open_runs().entries()]
    for start in range(len(samples), count, 200):
        writes = []
        for number in range(start, min(start + 200, count)):
            (entry, body), user, run_id = draw.choice(samples), f"user-{number % 50}", f"{draw.getrandbits(48):012x}"
            saved_at = datetime.now(UTC) - timedelta(days=365 * (1 - number / count))
            own = {"id": run_id, "saved_at": saved_at.isoformat(), "summary": entry["summary"] | {"user": user}}
            writes.append(PutOp(namespace(user, "runs"), run_id, entry | own))
            writes.append(PutOp(namespace(user, "bodies"), run_id, body))
        store.batch(writes)


def seconds(command: str) -> float:
    """The median of three."""
    times = []
    for _ in range(3):
        started = time.perf_counter()
        subprocess.run([sys.executable, "-m", "surefoot", *command.split()], check=True, capture_output=True)
        times.append(time.perf_counter() - started)
    return sorted(times)[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100_000)
    with tempfile.TemporaryDirectory() as home:
        os.environ["SUREFOOT_HOME"] = home
        fill(parser.parse_args().runs)
        idle = seconds("--version")
        times = {command: seconds(command) for command in COMMANDS}
    print_table([["", "seconds", "÷ --version"], *([name, took, took / idle] for name, took in times.items())])


if __name__ == "__main__":
    main()
