"""Two server processes on one database, on loopback: python -m benchmarks.serving DATABASE_URL REDIS_URL

Use an empty database. `--python` names an interpreter that has the extra `server`, if this one does not.
"""

import argparse
import asyncio
import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import httpx
from langgraph_sdk import get_client

from benchmarks.common import print_table

TOOLS = """
import os, time
from surefoot import ToolPolicy

def note(what):
    with open("effects", "a") as log:
        log.write(f"{what} {os.getpid()}\\n")

def refund(amount: int) -> str:
    note(f"refund-{amount}")
    return "refunded"

def charge(amount: int) -> str:
    note(f"charge-{amount}")
    time.sleep(50)
    return "charged"

TOOLS, POLICIES = [refund, charge], {"refund": ToolPolicy(needs_approval=True)}
"""
# Aegra's defaults take up to 45 s to notice a dead process.
QUICK = {"LEASE_DURATION_SECONDS": "6", "HEARTBEAT_INTERVAL_SECONDS": "2", "REAPER_INTERVAL_SECONDS": "1"}


@dataclass
class Cluster:
    folder: Path
    urls: list[str]
    processes: list[subprocess.Popen]
    tokens: dict[str, str]
    database_url: str

    def client(self, server: int, user: str = "ann"):
        return get_client(url=self.urls[server], api_key=None, headers={"Authorization": f"Bearer {self.tokens[user]}"})

    def effects(self, name: str) -> list[int]:
        """The process that did it, each time."""
        lines = (self.folder / "effects").read_text().splitlines()
        return [int(line.split()[1]) for line in lines if line.split()[0] == name]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return free.getsockname()[1]


def await_server(url: str, process: subprocess.Popen, log: Path) -> None:
    for _ in range(600):
        try:
            httpx.get(url, trust_env=False)
            return
        except httpx.TransportError:
            assert process.poll() is None, log.read_text()[-3000:]
            time.sleep(0.2)
    raise TimeoutError(log.read_text()[-3000:])


@contextmanager
def cluster(
    database_url: str, redis_url: str, python: str = sys.executable, flags: Sequence[str] = ()
) -> Iterator[Cluster]:
    with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
        found = Cluster(Path(name), [], [], {user: secrets.token_hex(16) for user in ("ann", "bo")}, database_url)
        (found.folder / "tools.py").write_text(TOOLS)
        (found.folder / "effects").touch()
        env = {
            "SUREFOOT_DATABASE_URL": database_url,
            "SUREFOOT_REDIS_URL": redis_url,
            "SUREFOOT_TOOLS": "tools.py",
            "SUREFOOT_TOKENS": ",".join(f"{user}:{token}" for user, token in found.tokens.items()),
        }
        for port in (free_port(), free_port()):
            log, command = found.folder / f"{port}.log", [python, "-m", "surefoot", "serve", "--port", str(port)]
            command += flags
            output = stack.enter_context(log.open("w"))
            process = subprocess.Popen(command, cwd=name, env=os.environ | env | QUICK, stdout=output, stderr=output)
            stack.enter_context(process)
            stack.callback(process.kill)
            found.urls.append(f"http://127.0.0.1:{port}")
            found.processes.append(process)
            await_server(f"{found.urls[-1]}/health", process, log)
        yield found


def asking(text: str) -> dict:
    return {"input": {"messages": [{"role": "user", "content": text}]}}


async def crowd(servers: Cluster, size: int = 50) -> dict[str, object]:
    """Each conversation asks on one server, and follows up on the other."""

    async def one(n: int) -> tuple[bool, float]:
        first, second = (servers.client((n + turn) % 2, ("ann", "bo")[n % 2]) for turn in range(2))
        thread, started = (await first.threads.create())["thread_id"], time.perf_counter()
        await first.runs.wait(thread, "agent", **asking(f"What is {n} + 1000?"))
        state = await second.runs.wait(thread, "agent", **asking("Double that"))
        return [call["result"] for call in state["report"]["calls"]] == [
            str(2 * n + 2000)
        ], time.perf_counter() - started

    started, results = time.perf_counter(), await asyncio.gather(*map(one, range(size)))
    return {
        "conversations answered rightly": sum(right for right, _ in results),
        "seconds for all": time.perf_counter() - started,
        "median seconds for one": median(seconds for _, seconds in results),
    }


async def handed_over(servers: Cluster) -> dict[str, object]:
    """An approval is asked for through one server, and given twice at once, through both."""
    thread = (await servers.client(0).threads.create())["thread_id"]
    waiting = await servers.client(0).runs.wait(thread, "agent", **asking("Refund 7"))
    before = len(servers.effects("refund-7"))
    yes = [servers.client(n).runs.wait(thread, "agent", command={"resume": True}) for n in (1, 0)]
    await asyncio.gather(*yes, return_exceptions=True)
    report = (await servers.client(1).threads.get_state(thread))["values"]["report"]
    return {
        "approval: status before, and after": f"{waiting['report']['status']}, {report['status']}",
        "approval: effects before, and after": f"{before}, {len(servers.effects('refund-7'))}",
    }


async def killed(servers: Cluster) -> dict[str, object]:
    """A thread also waits for approval meanwhile. The survivor must finish both."""
    client = servers.client(0)
    thread, other = [(await client.threads.create())["thread_id"] for _ in range(2)]
    await client.runs.wait(other, "agent", **asking("Refund 8"))
    await client.runs.wait(thread, "agent", **asking("What is 6 * 7?"))
    run = await client.runs.create(thread, "agent", **asking("Charge 9"))
    async with asyncio.timeout(90):
        while not servers.effects("charge-9"):
            await asyncio.sleep(0.05)
        victim = [process.pid for process in servers.processes].index(servers.effects("charge-9")[0])
        servers.processes[victim].kill()
        client, started = servers.client(1 - victim), time.perf_counter()
        while (await client.runs.get(thread, run["run_id"]))["status"] in ("pending", "running"):
            await asyncio.sleep(0.2)
    seconds, state = time.perf_counter() - started, (await client.threads.get_state(thread))["values"]
    await client.runs.wait(other, "agent", command={"resume": True})
    return {
        "kill: seconds until the survivor finished the run": seconds,
        "kill: outcomes reported": [call["outcome"] for call in state["report"]["calls"]],
        "kill: questions in the thread": [m["content"] for m in state["messages"] if m["type"] == "human"],
        "kill: effects of that call, and of the waiting one": [
            len(servers.effects(n)) for n in ("charge-9", "refund-8")
        ],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("database_url")
    parser.add_argument("redis_url")
    parser.add_argument("--python", default=sys.executable)
    with cluster(**vars(parser.parse_args())) as servers:
        rows = [row for scene in (crowd, handed_over, killed) for row in asyncio.run(scene(servers)).items()]
    print_table([["", "value"], *map(list, rows)])


if __name__ == "__main__":
    main()
