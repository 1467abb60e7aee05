"""Write the samples of a new format of threads and runs: python -m tests.formats.make_samples N

It needs `pg_dump`, and the PostgreSQL that TEST_POSTGRES_URL names. Experience and scored runs are copied from the
samples before, so replace those if their format has changed too.
"""

import gzip
import multiprocessing
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import chdir, closing
from pathlib import Path

from surefoot import Limits, build_agent, open_threads, steer
from surefoot.stores.documents.folder import SAMPLES
from surefoot.testing import ScriptedModel, call
from tests.formats.shop import QUESTION, shop
from tests.helpers import SUREFOOT, ask, fresh_database, thread

HERE = Path(__file__).parent.resolve()


def surefoot(*arguments):
    return subprocess.run([*SUREFOOT, *arguments], capture_output=True, stdin=subprocess.DEVNULL).stdout


def finished_work():
    surefoot("memory", "set", "--id", "city", "--content", "我住在杭州", "--ttl-days", "365", "--confirmed")
    surefoot("ask", "What is 6 * 7, and where do I keep my API key?", "--thread", "week1")
    surefoot("runs", "score", "last", "1", "--family", "sums")
    Path("run.json").write_bytes(surefoot("runs", "show", "last", "--json"))
    surefoot("ask", "Remember that my name is Ann", "--thread", "week1")


def die(*_):
    time.sleep(1)  # for the calls beside this one to be stored
    os._exit(0)


def leave_unfinished(name):
    pen, ink, pay = call("look", item="pen"), call("look", item="ink"), call("pay", amount=1)
    script = {
        "waiting": [pay, [call("refund", amount=5), ink]],
        "killed": [pen, [ink, call("pay", amount=5), call("slow_look", item="ink")]],
        "paused": [pen, call("sign")],
        "corrected": [pay, "It is in .env [7].", die],
    }[name]
    fatal = ("pay", "slow_look") if name == "killed" else ()
    agent, _ = shop(["Hello.", *script], SAMPLES, lambda tool: tool in fatal and die())
    ask(agent, "Hi", thread(name))
    ask(agent, QUESTION, thread(name))


def unfinished_work():
    for name in ("waiting", "killed", "paused", "corrected"):
        process = multiprocessing.get_context("spawn").Process(target=leave_unfinished, args=[name])
        process.start()
        process.join()


def long_work():
    """A kept result, and a message that no run has read."""

    def log() -> str:
        return "all is well\n" * 1000 + "disk 7 has failed"

    model = ScriptedModel([call("log") | {"id": "log"}, "Read."])
    ask(build_agent(model, [log], limits=Limits.long(), checkpointer=open_threads()), "Read the log.", thread())
    steer(open_threads(), "t", "Mind the disks.")


def sample(work, folder):
    """Do the work once on SQLite, and once on PostgreSQL."""
    folder.mkdir()
    with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
        work()
        for path in Path(".surefoot").glob("*.db"):
            with closing(sqlite3.connect(path)) as database:
                database.execute("VACUUM INTO ?", [str(folder / path.name)])
        if Path("run.json").exists():
            shutil.copy("run.json", folder)

    with tempfile.TemporaryDirectory() as scratch, chdir(scratch), fresh_database() as url:
        os.environ["SUREFOOT_DATABASE_URL"] = url
        work()
        del os.environ["SUREFOOT_DATABASE_URL"]
        dump = subprocess.run(["pg_dump", "--no-owner", "--inserts", url], capture_output=True, check=True).stdout
    statements = re.sub(rb"(?m)^(?:--|\\|SET |SELECT pg_catalog).*\n", b"", dump)
    (folder / "postgres.sql.gz").write_bytes(gzip.compress(statements, mtime=0))


if __name__ == "__main__":
    number = int(sys.argv[1])
    new, before = HERE / str(number), HERE / str(number - 1)
    sample(finished_work, new)
    sample(unfinished_work, HERE / f"{number}-unfinished")
    sample(long_work, HERE / f"{number}-long")
    shutil.copytree(before / "experience", new / "experience")
    for name in ("scored.jsonl", "tasks.jsonl"):
        shutil.copy(before / name, new)
